/* The filter rules that a VNI's security groups and its subnet's ACL come to. */
#include <netinet/in.h>

#include "emulator/cloud/settings.h"
#include "emulator/datapaths.h"
#include "emulator/ibm/api.h"
#include "emulator/ibm/vpc.h"
#include "emulator/testbed.h"
#include "fabric-model/network/network.h"
#include "tests/support/check.h"
#include "tests/support/fabrics.h"

static struct error error;

struct lab {
    struct ibm_call *call;
    json_t *vpc, *subnet, *vni;
    struct filter_rules rules;
    void (*check)(struct lab *lab);
};

static json_t *create(struct lab *lab, const struct ibm_kind *kind, const json_t *parent, json_t *body)
{
    json_t *record = ibm_create(lab->call, kind, parent, body, NULL);
    assert_non_null(record);
    return record;
}

static json_t *add_vni(struct lab *lab)
{
    return create(lab, &ibm_vni_kind, NULL, ibm_json(lab->call, "{s:s}", "subnet", ibm_id(lab->subnet)));
}

static void read_rules(struct lab *lab)
{
    filter_rules_free(&lab->rules);
    lab->rules = (struct filter_rules){0};
    assert_true(ibm_vni_rules(lab->call, lab->vni, &lab->rules));
}

static bool build_and_check(struct ibm_call *call, void *context)
{
    struct lab *lab = context;
    lab->call = call;
    lab->vpc = create(lab, &ibm_vpc_kind, NULL, NULL);
    lab->subnet =
        create(lab, &ibm_subnet_kind, NULL,
               ibm_json(call, "{s:s, s:s}", "vpc", ibm_id(lab->vpc), "ipv4_cidr_block", "10.241.0.0/24"));
    lab->vni = add_vni(lab);
    lab->check(lab);
    filter_rules_free(&lab->rules);
    return true;
}

static void run_in_lab(void **state)
{
    static const struct cloud_part *const parts[] = {&ibm_part, NULL};
    struct cloud_settings settings;
    cloud_settings_init(&settings);
    struct fabric *fabric = fabrics_build((struct fabric_design){
        .nodes = 2, .rails = 1, .radix = 16, .nodes_per_su = 2, .link_bps = UINT64_C(400000000000)});
    struct networks *networks = networks_create(fabric, &error);
    assert_ok(networks && networks_add_default(networks, &error), &error);
    struct testbed_config config = {
        .fabric = fabric, .networks = networks, .datapath = datapath_find("rxe", &error)};
    struct testbed *testbed = testbed_create(&config, &error);
    struct store *store = store_open(NULL, &error);
    assert_ok(testbed && store, &error);
    struct cloud *cloud = cloud_create(
        &(struct cloud_config){
            .nodes = &testbed->nodes, .store = store, .settings = &settings, .parts = parts},
        &error);
    assert_ok(cloud && ibm_run(cloud, build_and_check, *state, &error), &error);
    cloud_destroy(cloud);
    store_close(store);
    testbed_destroy(testbed);
    networks_destroy(networks);
    fabric_destroy(fabric);
}

static void assert_ends(const struct filter_rule *rule, const char *source, const char *destination)
{
    assert_string_equal(ipv4_prefix_name(rule->source).text, source);
    assert_string_equal(ipv4_prefix_name(rule->destination).text, destination);
}

static void assert_range(struct filter_range range, uint16_t least, uint16_t most)
{
    assert_true(range.limited);
    assert_int_equal(range.least, least);
    assert_int_equal(range.most, most);
}

static void remote_group_follows_its_members(struct lab *lab)
{
    json_t *peer = add_vni(lab);
    read_rules(lab);
    const struct filter_rule *rules = lab->rules.groups.rules;
    assert_int_equal(lab->rules.groups.count, 3);
    assert_int_equal(rules[0].direction, FILTER_OUTBOUND);
    assert_ends(&rules[0], "0.0.0.0/0", "0.0.0.0/0");
    assert_int_equal(rules[2].direction, FILTER_INBOUND);
    assert_int_equal(rules[2].protocol, FILTER_ICMP_TCP_UDP);
    assert_ends(&rules[2], "10.241.0.5/32", "0.0.0.0/0");

    assert_true(ibm_delete(lab->call, peer));
    read_rules(lab);
    assert_int_equal(lab->rules.groups.count, 2);
}

static void remote_is_the_far_end(struct lab *lab)
{
    json_t *body =
        ibm_parse(lab->call,
                  "{\"rules\": ["
                  "{\"direction\": \"outbound\", \"protocol\": \"tcp\", \"port_min\": 22, \"port_max\": 23,"
                  " \"remote\": {\"cidr_block\": \"10.9.0.0/16\"}, \"local\": {\"address\": \"10.241.0.4\"}},"
                  "{\"direction\": \"inbound\", \"protocol\": \"icmp\", \"type\": 0}]}");
    ibm_set_string(lab->call, body, "vpc", ibm_id(lab->vpc));
    assert_true(ibm_vni_join(lab->call, lab->vni, create(lab, &ibm_security_group_kind, NULL, body)));
    assert_true(
        ibm_vni_leave(lab->call, lab->vni, ibm_follow(lab->call, lab->vpc, "default_security_group")));
    read_rules(lab);
    const struct filter_rule *rules = lab->rules.groups.rules;
    assert_int_equal(lab->rules.groups.count, 2);
    assert_int_equal(rules[0].protocol, IPPROTO_TCP);
    assert_ends(&rules[0], "10.241.0.4/32", "10.9.0.0/16");
    assert_range(rules[0].destination_ports, 22, 23);
    assert_false(rules[0].source_ports.limited);
    assert_range(rules[1].icmp_types, 0, 0);
    assert_false(rules[1].icmp_codes.limited);
}

static void acl_keeps_its_order(struct lab *lab)
{
    const json_t *acl = ibm_follow(lab->call, lab->subnet, "network_acl");
    const json_t *first = ibm_find_named(lab->call, &ibm_network_acl_rule_kind, ibm_id(acl), "allow-inbound");
    json_t *body =
        ibm_parse(lab->call, "{\"action\": \"deny\", \"direction\": \"inbound\", \"protocol\": \"udp\","
                             " \"source\": \"10.1.2.3\", \"destination\": \"10.241.0.0/24\","
                             " \"source_port_min\": 53, \"source_port_max\": 54}");
    ibm_set_string(lab->call, body, "before", ibm_id(first));
    create(lab, &ibm_network_acl_rule_kind, acl, body);
    read_rules(lab);
    const struct filter_rule *rules = lab->rules.acl.rules;
    assert_int_equal(lab->rules.acl.count, 3);
    assert_true(rules[0].deny && !rules[1].deny);
    assert_int_equal(rules[0].protocol, IPPROTO_UDP);
    assert_ends(&rules[0], "10.1.2.3/32", "10.241.0.0/24");
    assert_range(rules[0].source_ports, 53, 54);
    assert_range(rules[0].destination_ports, 1, UINT16_MAX);
}

#define LAB_TEST(function)                                                                                   \
    {                                                                                                        \
#function, run_in_lab, .initial_state = &(struct lab)                                                \
        {                                                                                                    \
            .check = (function)                                                                              \
        }                                                                                                    \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        LAB_TEST(remote_group_follows_its_members),
        LAB_TEST(remote_is_the_far_end),
        LAB_TEST(acl_keeps_its_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
