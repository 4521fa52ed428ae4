/* Machines on a real store and testbed, with no guest. Of 9 nodes with 2 rails, a scenario claims the first.
 */
#include <netinet/ip.h>
#include <stdio.h>
#include <string.h>

#include "emulator/cloud/machine.h"
#include "emulator/datapaths.h"
#include "emulator/store/store.h"
#include "emulator/testbed.h"
#include "tests/support/check.h"
#include "tests/support/fabrics.h"

enum {
    NODES = 9,
    ATTACHMENTS = 4,
};

static struct error error;
static struct fabric *fabric;
static struct networks *networks;
static struct testbed *testbed;
static struct store *store;
static struct machines *machines;

static void open_machines(void)
{
    machines = machines_open(&testbed->nodes, store, PLACEMENT_PACK, 1, &error);
    assert_ok(machines != NULL, &error);
}

static int set_up(void **state)
{
    (void)state;
    struct index_list claimed = {.items = (uint32_t[]){0}, .count = 1};
    fabric = fabrics_build((struct fabric_design){
        .nodes = NODES, .rails = 2, .radix = 16, .nodes_per_su = 5, .link_bps = UINT64_C(400000000000)});
    networks = networks_create(fabric, &error);
    assert_ok(networks && networks_add(networks, "lab", NETWORK_DEFAULT_PREFIX, &claimed, &error) &&
                  networks_add_default(networks, &error),
              &error);
    struct testbed_config config = {
        .fabric = fabric, .networks = networks, .datapath = datapath_find("rxe", &error)};
    testbed = testbed_create(&config, &error);
    store = store_open(NULL, &error);
    assert_ok(testbed && store, &error);
    open_machines();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    machines_close(machines);
    store_close(store);
    testbed_destroy(testbed);
    networks_destroy(networks);
    fabric_destroy(fabric);
    return 0;
}

static void commit(void)
{
    assert_ok(store_commit(store, &error), &error);
}

/* Machine N is "idN", named "nameN", in VPC "vpc" N % 2. Its attachment I is 10.(I % 3).0.(10 N + I). */
static enum machine_outcome start(uint32_t number, const char *cluster, uint32_t attachment_count)
{
    char id[16];
    char name[16];
    struct machine_interface attachments[ATTACHMENTS];
    (void)snprintf(id, sizeof id, "id%u", number);
    (void)snprintf(name, sizeof name, "name%u", number);
    for (uint32_t i = 0; i < ATTACHMENTS; i++)
        attachments[i] = (struct machine_interface){{IPV4(10, i % 3, 0, 0), 16},
                                                    IPV4(10, i % 3, 0, 10 * number + i),
                                                    {2, 9, 0, 0, (uint8_t)number, (uint8_t)i}};
    struct machine_spec spec = {
        .id = id,
        .name = name,
        .vpc = number % 2 ? "vpc1" : "vpc0",
        .vpc_interface = {{IPV4(10, 240, 0, 0), 24}, IPV4(10, 240, 0, 4 + number), {0}},
        .cluster = cluster,
        .cluster_prefix = NETWORK_DEFAULT_PREFIX,
        .attachments = attachments,
        .attachment_count = attachment_count};
    return machine_start(machines, &spec, &error);
}

static uint32_t node_of(const char *name)
{
    uint32_t node = fabric_find_node(fabric, name, &error);
    assert_ok(node != NO_INDEX, &error);
    return node;
}

static uint32_t launch(uint32_t number, const char *cluster, uint32_t attachment_count)
{
    char id[16];
    store_begin(store);
    assert_ok(start(number, cluster, attachment_count) == MACHINE_STARTED, &error);
    commit();
    (void)snprintf(id, sizeof id, "id%u", number);
    return node_of(id);
}

static bool connected(uint32_t node, uint32_t other)
{
    return networks_connected(networks, fabric->nodes[node].first_nic, fabric->nodes[other].first_nic);
}

static void a_machine_has_its_own_addresses_and_gives_its_node_back(void **state)
{
    (void)state;
    uint32_t plain_address = networks_attachment(networks, 1, 1)->address;
    uint32_t first = launch(1, "blue", ATTACHMENTS);
    uint32_t second = launch(2, "blue", ATTACHMENTS);
    uint32_t outsider = launch(3, "green", ATTACHMENTS);
    assert_int_equal(first, 1);
    assert_true(connected(first, second));
    assert_false(connected(first, outsider) || connected(first, 8) || connected(first, 0));
    assert_int_not_equal(networks_network_of(networks, 2 * first)->partition_key,
                         networks_network_of(networks, 2 * outsider)->partition_key);
    for (uint32_t i = 0; i < ATTACHMENTS; i++) {
        const struct interface *interface = networks_attachment(networks, second, i);
        assert_ptr_equal(networks_interface_at(networks, interface->network, IPV4(10, i % 3, 0, 20 + i)),
                         interface);
        assert_int_equal(interface->nic, 2 * second + i % 2);
        assert_int_equal(interface->mac[5], i);
        assert_int_equal(networks_subnet_of(networks, interface)->gateway, IPV4(10, i % 3, 0, 1));
    }
    assert_null(networks_attachment(networks, second, ATTACHMENTS));

    store_begin(store);
    assert_ok(machine_stop(machines, "id1", &error) && machine_stop(machines, "id2", &error), &error);
    assert_true(machines_on_node(machines, first));
    commit();
    assert_null(machines_on_node(machines, first));
    assert_true(connected(first, 8));
    assert_int_equal(networks_attachment(networks, first, 1)->address, plain_address);
    assert_int_equal(name_map_get(&networks->names, "blue"), NO_INDEX);
}

static void a_cluster_alone_brings_addresses_and_no_cluster_brings_no_rdma(void **state)
{
    (void)state;
    assert_null(networks_attachment(networks, launch(1, NULL, 0), 0));
    uint32_t first = launch(2, "gpu", 0);
    uint32_t second = launch(3, "gpu", 0);
    assert_true(connected(first, second));
    assert_int_equal(fabric->nodes[first].su, fabric->nodes[second].su);
    assert_int_equal(networks_attachment(networks, second, 1)->address, IPV4(100, 65, 0, 4 + second));
}

static void a_full_fabric_refuses_and_a_rollback_leaves_no_trace(void **state)
{
    (void)state;
    uint32_t node = launch(1, "blue", ATTACHMENTS);
    store_begin(store);
    for (uint32_t number = 2; number < NODES; number++)
        assert_int_equal(start(number, "blue", ATTACHMENTS), MACHINE_STARTED);
    assert_int_equal(start(NODES, "blue", ATTACHMENTS), MACHINE_NO_CAPACITY);
    assert_ok(machine_stop(machines, "id1", &error), &error);
    assert_int_equal(start(NODES, "green", ATTACHMENTS), MACHINE_STARTED);
    struct machine_site site;
    assert_ok(machine_locate(machines, "id9", &site, &error), &error);
    assert_int_equal(site.node, node);
    store_rollback(store);
    assert_int_equal(machines_free_node_count(machines), NODES - 2);
    assert_int_equal(node_of("name1"), node);
    assert_int_equal(fabric_find_node(fabric, "name2", &error), NO_INDEX);
}

static void names_stand_for_nodes_unless_they_are_shared(void **state)
{
    (void)state;
    uint32_t node = launch(1, "blue", ATTACHMENTS);
    launch(2, "blue", ATTACHMENTS);
    launch(3, "green", ATTACHMENTS);
    assert_int_equal(fabric_find_port(fabric, "NAME1/1", &error), fabric->nics[2 * node + 1].port);
    store_begin(store);
    assert_ok(machine_rename(machines, "id2", "name1", &error), &error);
    commit();
    assert_int_equal(fabric_find_node(fabric, "name1", &error), NO_INDEX);
    assert_contains(error.message, "id1, id2");

    struct text hosts = {0};
    testbed->nodes.tenancy.write_hosts(machines, node_of("name3"), &hosts);
    assert_contains(text_string(&hosts), "10.240.0.5 name1\n");
    assert_contains(text_string(&hosts), "10.1.0.31 name3-rail1\n");
    assert_null(strstr(text_string(&hosts), "name1-rail"));
    assert_null(strstr(text_string(&hosts), "10.240.0.6"));
    text_free(&hosts);
}

/* Starts and stops at random, in transactions of which a third roll back. */
static void the_model_always_equals_one_rebuilt_from_the_store(void **state)
{
    (void)state;
    static const char *const clusters[] = {"a", "b", "c", "d", "e", NULL};
    struct random random = {1};
    for (uint32_t round = 0; round < 300; round++) {
        store_begin(store);
        for (uint32_t step = 0; step < 4; step++) {
            uint32_t number = 1 + random_below(&random, 12);
            char id[16];
            (void)snprintf(id, sizeof id, "id%u", number);
            if (random_below(&random, 2))
                assert_ok(machine_stop(machines, id, &error), &error);
            else
                assert_ok(start(number, clusters[random_below(&random, 6)], ATTACHMENTS) != MACHINE_FAILED,
                          &error);
        }
        if (random_below(&random, 3))
            commit();
        else
            store_rollback(store);
        if (round % 10)
            continue;
        struct text views[2] = {0};
        for (uint32_t view = 0; view < 2; view++) {
            text_print(&views[view], "%u free", machines_free_node_count(machines));
            for (uint32_t nic = 0; nic < fabric->nic_count; nic++) {
                const struct machine *machine = machines_on_node(machines, nic / 2);
                const struct interface *interface = networks_interface_of(networks, nic);
                text_print(&views[view], ", %s %s %x", machine ? machine->id : "plain",
                           interface ? networks->items[interface->network].name : "none",
                           interface ? interface->address : 0);
            }
            machines_close(machines);
            open_machines();
        }
        assert_string_equal(text_string(&views[0]), text_string(&views[1]));
        text_free(&views[0]);
        text_free(&views[1]);
    }
}

/* Everything may leave, and come in to the machine that the context names. */
static bool read_rules(void *context, const char *id, struct filter_rules *rules, struct error *failure)
{
    struct filter_rule out = {FILTER_OUTBOUND, .protocol = FILTER_ANY_PROTOCOL};
    struct filter_rule in = {FILTER_INBOUND, .protocol = FILTER_ANY_PROTOCOL};
    return filter_list_add(&rules->groups, &out, failure) &&
           (strcmp(id, context) != 0 || filter_list_add(&rules->groups, &in, failure));
}

static void a_change_of_rules_reaches_running_machines(void **state)
{
    (void)state;
    char open_machine[] = "id3";
    uint32_t from = launch(1, NULL, 0);
    uint32_t to = launch(3, NULL, 0);
    struct ip packet = {.ip_v = 4,
                        .ip_hl = 5,
                        .ip_len = htons(sizeof packet),
                        .ip_p = IPPROTO_GRE,
                        .ip_src = {htonl(IPV4(10, 240, 0, 5))},
                        .ip_dst = {htonl(IPV4(10, 240, 0, 7))}};
    machines_set_rule_source(machines, MACHINE_IBM, read_rules, open_machine);
    assert_true(testbed->nodes.tenancy.admit(machines, from, to, (const uint8_t *)&packet, sizeof packet, 0));
    open_machine[2] = '1';
    assert_false(testbed->nodes.tenancy.admit(machines, from, to, (const uint8_t *)&packet, sizeof packet,
                                              FILTER_RULE_LIFETIME_MS));
}

#define MACHINE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(a_machine_has_its_own_addresses_and_gives_its_node_back),
        MACHINE_TEST(a_cluster_alone_brings_addresses_and_no_cluster_brings_no_rdma),
        MACHINE_TEST(a_full_fabric_refuses_and_a_rollback_leaves_no_trace),
        MACHINE_TEST(names_stand_for_nodes_unless_they_are_shared),
        MACHINE_TEST(the_model_always_equals_one_rebuilt_from_the_store),
        MACHINE_TEST(a_change_of_rules_reaches_running_machines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
