/* Floating IPs, and the public gateways that each hold one. A gateway carries no traffic. */
#include "emulator/ibm/relation.h"
#include "emulator/ibm/vpc.h"

#include "emulator/cloud/cloud.h"
#include "fabric-model/base/array.h"

#define ADDRESS_CLAIMS "ibm.floating_ips"

/* RFC 5737's ranges for documentation: a script that connects to a floating IP reaches nobody's machine. */
static const struct ipv4_prefix public_ranges[] = {
    {IPV4(203, 0, 113, 0), 24},
    {IPV4(198, 51, 100, 0), 24},
    {IPV4(192, 0, 2, 0), 24},
};

static bool take_address(struct ibm_call *call, json_t *ip)
{
    struct store *store = ibm_cloud(call)->store;
    for (size_t i = 0; i < ARRAY_LENGTH(public_ranges); i++) {
        int64_t network = public_ranges[i].address;
        int64_t broadcast = network + (int64_t)ipv4_prefix_size(public_ranges[i]) - 1;
        int64_t address;
        if (store_lowest_free(store, ADDRESS_CLAIMS, network + 1, broadcast - 1, &address) &&
            store_claim(store, ADDRESS_CLAIMS, address, ibm_id(ip)) == STORE_OK)
            return ibm_set_string(call, ip, "address", ipv4_name((uint32_t)address).text);
    }
    return ibm_refuse(call, 400, "over_quota", NULL, "every floating IP address is taken; release one");
}

json_t *ibm_floating_ip_at(struct ibm_call *call, uint32_t address)
{
    const struct store_record *ip = store_claimant(ibm_cloud(call)->store, ADDRESS_CLAIMS, address);
    return ip ? ibm_find(call, &ibm_floating_ip_kind, ip->id) : NULL;
}

static bool refuse_bound(struct ibm_call *call, const json_t *ip, const json_t *target)
{
    return ibm_refuse(call, 409, "floating_ip_in_use", NULL, "floating IP %s is bound to %s %s",
                      ibm_string(ip, "address"), ibm_kind_of(target)->type, ibm_string(target, "name"));
}

static bool check_target(struct ibm_call *call, const json_t *ip, const json_t *target)
{
    if (!ibm_check_shared(call, ip, target, "zone", "target"))
        return false;
    if (!ibm_flag(target, "enable_infrastructure_nat"))
        return true;
    json_t *bound = ibm_referrers(call, &ibm_floating_ip_kind, "target", target);
    size_t i;
    json_t *other;
    json_array_foreach (bound, i, other)
        if (other != ip)
            return refuse_bound(call, other, target);
    return true;
}

bool ibm_floating_ip_bind(struct ibm_call *call, json_t *ip, const json_t *target)
{
    const json_t *holder = ibm_follow(call, ip, "target");
    if (holder && holder != target)
        return refuse_bound(call, ip, holder);
    return ip && check_target(call, ip, target) && ibm_set_string(call, ip, "target", ibm_id(target)) &&
           ibm_save(call, ip);
}

/* An instance's network interface has the id of its VNI, so a client may name either. */
static bool take_target(struct ibm_call *call, json_t *ip)
{
    const json_t *vni = ibm_find(call, &ibm_vni_kind, ibm_string(ip, "target"));
    if (!vni)
        return ibm_refuse(
            call, 400, "bad_field", "target",
            "the target must be a virtual network interface or an instance's network interface");
    if (!ibm_string(ip, "zone") && !ibm_set_string(call, ip, "zone", ibm_string(vni, "zone")))
        return false;
    return check_target(call, ip, vni) && ibm_set_string(call, ip, "target", ibm_id(vni));
}

static bool floating_ip_create(struct ibm_call *call, json_t *ip)
{
    bool targeted = ibm_string(ip, "target") != NULL;
    if (targeted == (ibm_string(ip, "zone") != NULL))
        return ibm_refuse(call, 400, "validation_only_one", NULL,
                          "a floating IP needs one of zone and target");
    return (targeted ? take_target(call, ip) : ibm_zone_check(call, ip)) &&
           ibm_charge(call, ip, QUOTA_FLOATING_IPS, ibm_string(ip, "zone"), 1) && take_address(call, ip);
}

static bool floating_ip_update(struct ibm_call *call, json_t *ip, const json_t *before)
{
    const char *old_target = ibm_string(before, "target");
    if (old_target && ibm_is(ip, "target", old_target))
        return true;
    const json_t *gateway = ibm_find(call, &ibm_public_gateway_kind, old_target);
    if (gateway)
        return refuse_bound(call, ip, gateway);
    return !ibm_string(ip, "target") || take_target(call, ip);
}

static const struct ibm_field floating_ip_fields[] = {
    {"zone", IBM_REFERENCE, .flags = IBM_CREATE, .kind = &ibm_zone_kind},
    {"target", IBM_REFERENCE, .flags = IBM_CREATE | IBM_PATCH | IBM_BINDING | IBM_FILTER},
    {"auto_delete", IBM_BOOLEAN, .flags = IBM_HIDDEN},
    {0},
};

const struct ibm_kind ibm_floating_ip_kind = {
    .type = "floating_ip",
    .path = "floating_ips",
    .id_style = IBM_ID_REGIONAL,
    .crn_type = "floating-ip",
    .flags = IBM_RESOURCE_GROUP | IBM_STATUS | IBM_SORTED | IBM_UNTYPED,
    .fields = floating_ip_fields,
    .reference_fields = "address",
    .in_use_code = "floating_ip_in_use",
    .create = floating_ip_create,
    .update = floating_ip_update,
};

static bool check_only_gateway(struct ibm_call *call, const json_t *gateway)
{
    json_t *gateways = ibm_referrers(call, &ibm_public_gateway_kind, "vpc", ibm_follow(call, gateway, "vpc"));
    size_t i;
    json_t *other;
    json_array_foreach (gateways, i, other)
        if (other != gateway && ibm_is(other, "zone", ibm_string(gateway, "zone")))
            return ibm_refuse(call, 400, "over_quota", "zone",
                              "a VPC has at most one public gateway in a zone, and %s is in %s",
                              ibm_string(other, "name"), ibm_string(other, "zone"));
    return true;
}

static json_t *floating_ip_at(struct ibm_call *call, const char *address)
{
    json_t *ips = ibm_list(call, &ibm_floating_ip_kind, NULL);
    size_t i;
    json_t *ip;
    json_array_foreach (ips, i, ip)
        if (ibm_is(ip, "address", address))
            return ip;
    ibm_refusal(call, 404, "not_found", "floating_ip.address", "there is no floating IP %s", address);
    return NULL;
}

/* The one named, or a new one that goes when the gateway does. */
static json_t *gateway_floating_ip(struct ibm_call *call, json_t *gateway)
{
    const json_t *given = json_object_get(gateway, "floating_ip");
    if (ibm_string(given, "address"))
        return floating_ip_at(call, ibm_string(given, "address"));
    if (!given && !ibm_set(call, gateway, "floating_ip", ibm_json(call, "{}")))
        return NULL;
    return ibm_resolve(
        call, gateway, "floating_ip", NULL,
        ibm_json(call, "{s:s, s:b}", "zone", ibm_string(gateway, "zone"), "auto_delete", true));
}

static bool gateway_create(struct ibm_call *call, json_t *gateway)
{
    if (!ibm_zone_check(call, gateway) || !check_only_gateway(call, gateway))
        return false;
    json_t *ip = gateway_floating_ip(call, gateway);
    return ibm_floating_ip_bind(call, ip, gateway) &&
           ibm_set_string(call, gateway, "floating_ip", ibm_id(ip));
}

static const struct ibm_field gateway_fields[] = {
    {"vpc", IBM_REFERENCE, .flags = IBM_REQUIRED, .kind = &ibm_vpc_kind},
    {"zone", IBM_REFERENCE, .flags = IBM_REQUIRED, .kind = &ibm_zone_kind},
    {"floating_ip", IBM_REFERENCE, .flags = IBM_CREATE | IBM_INLINE, .kind = &ibm_floating_ip_kind},
    {0},
};

const struct ibm_kind ibm_public_gateway_kind = {
    .type = "public_gateway",
    .path = "public_gateways",
    .name_scope = "vpc",
    .id_style = IBM_ID_REGIONAL,
    .crn_type = "public-gateway",
    .flags = IBM_RESOURCE_GROUP | IBM_STATUS,
    .fields = gateway_fields,
    .in_use_code = "public_gateway_in_use",
    .create = gateway_create,
};
