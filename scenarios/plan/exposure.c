#include "scenarios/plan/exposure.h"

#include <netinet/in.h>
#include <string.h>

#include "emulator/cloud/settings.h"
#include "emulator/ibm/rule.h"
#include "emulator/ibm/vpc.h"
#include "emulator/nebius/resource.h"

enum {
    SITE_PREFIX_BITS = 16, /* a wider public range counts as open to anyone */
    /* RFC 6335. An ACL is stateless, so the ports above must stay open for replies. */
    LAST_SYSTEM_PORT = 1023,
};

/* RFC 1918 and RFC 6598. */
static const struct ipv4_prefix private_ranges[] = {
    {IPV4(10, 0, 0, 0), 8},
    {IPV4(172, 16, 0, 0), 12},
    {IPV4(192, 168, 0, 0), 16},
    {IPV4(100, 64, 0, 0), 10},
};

struct exposure {
    const char *kind;
    const char *owner, *part; /* the second may be NULL */
    const char *id;
    bool in_use;
    const char *evidence, *advice;
};

static json_t *describe(struct exposure exposure)
{
    return json_pack("{ss s[ss*] ss* sb ss ss}", "kind", exposure.kind, "where", exposure.owner,
                     exposure.part, "id", exposure.id, "in_use", exposure.in_use, "evidence",
                     exposure.evidence, "advice", exposure.advice);
}

static bool add(struct ibm_call *call, json_t *exposures, struct exposure exposure)
{
    return ibm_append(call, exposures, ibm_own(call, describe(exposure)));
}

static bool covers(struct ipv4_prefix outer, struct ipv4_prefix inner)
{
    return outer.length <= inner.length && ipv4_prefix_contains(outer, inner.address);
}

static bool is_open_source(struct ipv4_prefix source)
{
    for (size_t i = 0; i < ARRAY_LENGTH(private_ranges); i++)
        if (covers(private_ranges[i], source))
            return false;
    return source.length < SITE_PREFIX_BITS;
}

static bool is_inbound(const struct filter_rule *rule, uint16_t protocol)
{
    return rule->direction == FILTER_INBOUND &&
           (rule->protocol == protocol || rule->protocol == FILTER_ANY_PROTOCOL ||
            rule->protocol == FILTER_ICMP_TCP_UDP);
}

static bool is_every_port(struct filter_range ports)
{
    return !ports.limited || (ports.least <= 1 && ports.most == UINT16_MAX);
}

static const char *ports_name(struct ibm_call *call, struct filter_range ports)
{
    if (is_every_port(ports))
        return "every port";
    return ports.least == ports.most ? ibm_print(call, "port %u", ports.least)
                                     : ibm_print(call, "ports %u-%u", ports.least, ports.most);
}

static bool audit_group_rule(struct ibm_call *call, const json_t *group, const json_t *rule,
                             json_t *exposures)
{
    const struct filter_rule filter = ibm_rule_filter(rule);
    const json_t *remote = json_object_get(rule, "remote");
    const bool is_tcp = is_inbound(&filter, IPPROTO_TCP);

    if (!(is_tcp || is_inbound(&filter, IPPROTO_UDP)) || !ibm_string(remote, "cidr_block") ||
        !is_open_source(ibm_prefix(remote, "cidr_block")))
        return true;

    const size_t members = json_array_size(ibm_referrers(call, &ibm_vni_kind, "security_groups", group));

    return add(call, exposures,
               (struct exposure){
                   .kind = is_tcp ? "open_inbound_tcp" : "open_inbound_udp",
                   .owner = ibm_string(group, "name"),
                   .id = ibm_id(rule),
                   .in_use = members > 0,
                   .evidence = ibm_print(
                       call, "the security group admits %s to %s from %s, on %zu interface%s",
                       is_tcp ? "TCP" : "UDP", ports_name(call, ibm_rule_range(rule, "port_min", "port_max")),
                       ibm_string(remote, "cidr_block"), members, plural(members)),
                   .advice = "Narrow the rule's remote to a bastion's security group or your own addresses.",
               });
}

static bool audit_group(struct ibm_call *call, const json_t *group, json_t *exposures)
{
    const json_t *rules = ibm_list(call, &ibm_security_group_rule_kind, group);

    for (size_t i = 0; i < json_array_size(rules); i++)
        if (!audit_group_rule(call, group, json_array_get(rules, i), exposures))
            return false;
    return true;
}

static void mark_ports(bool open[LAST_SYSTEM_PORT + 1], struct filter_range ports, bool is_open)
{
    const uint32_t last = ports.limited && ports.most < LAST_SYSTEM_PORT ? ports.most : LAST_SYSTEM_PORT;

    for (uint32_t port = ports.limited ? ports.least : 1; port <= last; port++)
        open[port] = is_open;
}

/* Whether the rule lets TCP from an open source reach a system port in the subnet, past the denials ahead. */
static bool is_loose(const struct filter_list *acl, const struct filter_rule *rule, struct ipv4_prefix subnet)
{
    const struct ipv4_prefix target = covers(subnet, rule->destination) ? rule->destination : subnet;
    bool open[LAST_SYSTEM_PORT + 1] = {0};

    if (rule->deny || !is_inbound(rule, IPPROTO_TCP) || !is_open_source(rule->source) ||
        !ipv4_prefixes_overlap(rule->destination, subnet))
        return false;
    mark_ports(open, rule->destination_ports, true);
    for (const struct filter_rule *ahead = acl->rules; ahead < rule; ahead++)
        if (ahead->deny && is_inbound(ahead, IPPROTO_TCP) && covers(ahead->source, rule->source) &&
            covers(ahead->destination, target) && is_every_port(ahead->source_ports))
            mark_ports(open, ahead->destination_ports, false);
    return memchr(open, true, sizeof open) != NULL;
}

static bool audit_acl_rule(struct ibm_call *call, const json_t *acl, const struct filter_list *list,
                           uint32_t position, json_t *exposures)
{
    const struct filter_rule *filter = &list->rules[position];
    const json_t *subnets = ibm_referrers(call, &ibm_subnet_kind, "network_acl", acl);
    const json_t *rule = json_array_get(ibm_network_acl_rule_kind.list(call, (json_t *)acl), position);
    size_t reached = 0;

    for (size_t i = 0; i < json_array_size(subnets); i++)
        reached += is_loose(list, filter, ibm_prefix(json_array_get(subnets, i), "ipv4_cidr_block"));
    if (!reached && json_array_size(subnets))
        return true;
    return add(call, exposures,
               (struct exposure){
                   .kind = "loose_acl",
                   .owner = ibm_string(acl, "name"),
                   .part = ibm_string(rule, "name"),
                   .id = ibm_id(rule),
                   .in_use = reached > 0,
                   .evidence = ibm_print(call, "the ACL admits TCP to %s from %s, into %zu subnet%s",
                                         ports_name(call, filter->destination_ports),
                                         ipv4_prefix_name(filter->source).text, reached, plural(reached)),
                   .advice = "Narrow the rule's source, or admit only the ports from 1024 that replies need.",
               });
}

/* A VPC's default ACL starts open and cannot be deleted, so it counts only while a subnet uses it. */
static bool audit_acl(struct ibm_call *call, const json_t *acl, json_t *exposures)
{
    if (ibm_is(ibm_follow(call, acl, "vpc"), "default_network_acl", ibm_id(acl)) &&
        json_array_size(ibm_referrers(call, &ibm_subnet_kind, "network_acl", acl)) == 0)
        return true;

    struct filter_rules rules = {0};
    bool ok = ibm_network_acl_filter(call, acl, &rules.acl);

    for (uint32_t i = 0; ok && i < rules.acl.count; i++)
        if (is_loose(&rules.acl, &rules.acl.rules[i], (struct ipv4_prefix){0}))
            ok = audit_acl_rule(call, acl, &rules.acl, i, exposures);
    filter_rules_free(&rules);
    return ok;
}

/* A public gateway's address admits nothing inbound. */
static bool audit_floating_ip(struct ibm_call *call, const json_t *ip, json_t *exposures)
{
    const json_t *target = ibm_follow(call, ip, "target");

    if (target && ibm_kind_of(target) != &ibm_vni_kind)
        return true;

    const char *inside = target ? ibm_string(ibm_follow(call, target, "primary_ip"), "address") : NULL;

    return add(
        call, exposures,
        (struct exposure){
            .kind = "floating_ip",
            .owner = ibm_string(ip, "name"),
            .part = target ? ibm_string(target, "name") : NULL,
            .id = ibm_id(ip),
            .in_use = target != NULL,
            .evidence = ibm_print(call, "the public address %s leads to %s", ibm_string(ip, "address"),
                                  inside ? inside : "no interface yet"),
            .advice = "Release it; come in through a bastion or a VPN, and go out through a public gateway.",
        });
}

static bool audit_nebius_instance(struct ibm_call *call, const struct store_record *instance,
                                  json_t *exposures)
{
    const json_t *interfaces = nebius_at(instance->body, "status.network_interfaces");

    for (size_t i = 0; i < json_array_size(interfaces); i++) {
        const json_t *interface = json_array_get(interfaces, i);
        const char *address = json_string_value(nebius_at(interface, "public_ip_address.address"));

        if (address &&
            !add(call, exposures,
                 (struct exposure){
                     .kind = "public_ip",
                     .owner = instance->name ? instance->name : instance->id,
                     .part = ibm_string(interface, "name"),
                     .id = instance->id,
                     .in_use = true,
                     .evidence = ibm_print(call, "the instance has the public address %s", address),
                     .advice = "Create it without public_ip_address, and come in through a bastion.",
                 }))
            return false;
    }
    return true;
}

/* Both clouds share the store, so the one call holds the transaction and the strings for both. */
static bool audit_resources(struct ibm_call *call, void *exposures)
{
    static const struct check {
        const struct ibm_kind *kind;
        bool (*audit)(struct ibm_call *call, const json_t *record, json_t *exposures);
    } checks[] = {
        {&ibm_security_group_kind, audit_group},
        {&ibm_network_acl_kind, audit_acl},
        {&ibm_floating_ip_kind, audit_floating_ip},
    };

    for (const struct check *check = checks; check < checks + ARRAY_LENGTH(checks); check++) {
        const json_t *records = ibm_list(call, check->kind, NULL);

        for (size_t i = 0; i < json_array_size(records); i++)
            if (!check->audit(call, json_array_get(records, i), exposures))
                return false;
    }

    const struct store_page instances =
        store_list(ibm_cloud(call)->store, &(struct store_query){.kind = nebius_instance_kind.name});

    for (uint32_t i = 0; i < instances.count; i++)
        if (!audit_nebius_instance(call, instances.records[i], exposures))
            return false;
    return !ibm_failed(call);
}

/* A key is a secret, so it goes by its position. The default keys are the emulator's, not the design's. */
json_t *exposure_audit_keys(const struct cloud_settings *settings, struct error *error)
{
    const uint32_t count = cloud_settings_has_default_keys(settings) ? 0 : settings->key_count;
    json_t *exposures = json_array();
    bool ok = exposures != NULL;

    for (uint32_t i = 0; ok && i < count; i++) {
        char name[sizeof "cloud.api_keys.4294967295"];

        (void)snprintf(name, sizeof name, "cloud.api_keys.%u", i);
        if (settings->keys[i].role == ROLE_ADMINISTRATOR)
            ok = json_array_append_new(
                     exposures,
                     describe((struct exposure){
                         .kind = "broad_role",
                         .owner = name,
                         .in_use = true,
                         .evidence = "the API key has the Administrator role",
                         .advice = "Give it Editor to provision, Operator to start and stop, or Viewer.",
                     })) == 0;
    }
    if (ok)
        return exposures;
    json_decref(exposures);
    (void)error_out_of_memory(error);
    return NULL;
}

json_t *exposure_audit(struct cloud *cloud, struct error *error)
{
    json_t *exposures = exposure_audit_keys(cloud->settings, error);

    if (exposures && ibm_run(cloud, audit_resources, exposures, error))
        return exposures;
    json_decref(exposures);
    return NULL;
}
