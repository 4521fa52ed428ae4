/* What the diagnosis makes of runs, on both engines. */
#include <string.h>

#include "fabric-model/base/time.h"
#include "tests/support/findings.h"

/* The summary must be `expected`, or start with it if that ends in a space. */
static void expect(struct rig *rig, bool with_jobs, const char *expected, const char *evidence)
{
    struct findings findings = findings_of_rig(rig, with_jobs);
    struct text summary = findings_summary(&findings, rig->fabric);
    const size_t length = strlen(expected);

    if (length && expected[length - 1] == ' ' && summary.length > length && findings.count == 1)
        summary.bytes[length] = '\0';
    assert_string_equal(text_string(&summary), expected);
    if (findings.count)
        assert_contains(text_string(&findings.items[0].evidence), evidence);
    text_free(&summary);
    findings_free(&findings);
}

static void run_and_expect(struct rig *rig, const char *expected, const char *evidence)
{
    rig_run(rig);
    expect(rig, true, expected, evidence);
    rig_close(rig);
}

/* Four SUs of four nodes with one NIC each. */
static void open_tree(struct rig *rig, void **state, struct fabric_settings settings, double oversubscription)
{
    const struct fabric_design design = {
        .nodes = 16, .radix = 8, .nodes_per_su = 4, .oversubscription = oversubscription};
    struct error error;
    struct fabric *fabric = fabric_build("tree", &design, &settings, &error);

    assert_ok(fabric, &error);
    rig_open(rig, fabric, *state, 1);
}

static struct fabric_settings infiniband(void)
{
    return fabric_settings_default(LINK_LAYER_INFINIBAND);
}

static struct fault on_node(uint32_t node, uint32_t changes)
{
    return (struct fault){.port = NO_INDEX, .device = NO_INDEX, .node = node, .changes = changes};
}

static void an_incast_is_one_hot_spot_at_its_receiver(void **state)
{
    for (uint32_t variant = 0; variant < 3 * ROUTING_COUNT; variant++) {
        struct fabric_settings settings =
            variant % 3 ? fabric_settings_default(LINK_LAYER_ROCE) : infiniband();
        struct rig rig;

        settings.routing = (enum routing)(variant / 3);
        settings.congestion_control = variant % 3 == 2;
        open_tree(&rig, state, settings, 1);

        struct job_spec *spec = rig_write(&rig, 0, 15, 4 * MIB);

        assert_true(index_list_add(&spec->from, 1) && index_list_add(&spec->from, 4) &&
                    index_list_add(&spec->from, 8));
        rig_run(&rig);
        expect(&rig, true, "hot_spot leaf004/4 node0016/0", "from 4 NICs");
        expect(&rig, false, "hot_spot leaf004/4 node0016/0", "leaf004/4 sent 16.");
        rig_close(&rig);
    }
}

static void counters_tell_a_hot_spot_from_a_full_link_beside_it(void **state)
{
    struct rig rig;

    open_tree(&rig, state, infiniband(), 1);
    rig_write(&rig, 12, 15, 4 * MIB);
    rig_write(&rig, 13, 15, 4 * MIB);
    rig_write(&rig, 0, 14, 9 * MIB);
    rig_run(&rig);
    expect(&rig, false, "hot_spot leaf004/4 node0016/0", "PortXmitWait");
    rig_close(&rig);
}

static void a_victim_shares_the_lane_of_a_backlog(void **state)
{
    for (uint8_t sl = 0; sl < 2; sl++) {
        struct rig rig;

        rig_open(&rig, rig_two_switches(5, NULL), *state, 1);

        struct job_spec *spec = rig_write(&rig, 0, 8, 8 * MIB);

        assert_true(index_list_add(&spec->from, 5) && index_list_add(&spec->from, 6) &&
                    index_list_add(&spec->from, 7));
        rig_write(&rig, 1, 9, 6 * MIB)->sl = sl;
        rig_run(&rig);

        struct findings findings = findings_of_rig(&rig, true);
        struct text summary = findings_summary(&findings, rig.fabric);

        assert_contains(text_string(&summary), "hot_spot b/4 host8/0");
        assert_int_equal(strstr(text_string(&summary), "victim_flow a/6 b/6 host1 host9") != NULL, sl == 0);
        text_free(&summary);
        findings_free(&findings);
        rig_close(&rig);
    }
}

static void healthy_collectives_have_no_findings(void **state)
{
    static const char *const kinds[] = {"all_reduce", "alltoall", "broadcast"};

    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
        struct rig rig;

        open_tree(&rig, state, infiniband(), 1);
        rig_job(&rig, kinds[i], 8 * MIB);
        rig_run(&rig);
        expect(&rig, false, "", "");
        expect(&rig, true, "", "");
        rig_close(&rig);
    }
}

static void flows_that_collide_beside_idle_links_are_uneven_routing(void **state)
{
    struct rig rig;

    open_tree(&rig, state, infiniband(), 1);
    rig_write(&rig, 0, 4, 4 * MIB);
    rig_write(&rig, 1, 8, 4 * MIB);
    rig_write(&rig, 2, 12, 4 * MIB);
    run_and_expect(&rig, "uneven_routing ", "Flows collide");
}

static void thin_uplinks_are_reported_when_they_hold_a_job_up(void **state)
{
    struct rig rig;

    open_tree(&rig, state, infiniband(), 2);
    rig_write(&rig, 0, 4, 4 * MIB);
    run_and_expect(&rig, "", "");
    open_tree(&rig, state, infiniband(), 2);
    for (uint32_t i = 0; i < 4; i++)
        rig_write(&rig, i, 4 + i, 4 * MIB);
    run_and_expect(&rig, "oversubscribed leaf001", "2:1");
}

static void ranks_out_of_order_are_poor_placement(void **state)
{
    struct rig rig;

    open_tree(&rig, state, infiniband(), 4);

    struct job_spec *spec = rig_job(&rig, "all_gather", 16 * MIB);

    for (uint32_t i = 0; i < 8; i++)
        assert_true(index_list_add(&spec->nodes, i / 2 + i % 2 * 4));
    rig_run(&rig);

    struct findings findings = findings_of_rig(&rig, true);

    assert_true(findings.count > 0);
    assert_int_equal(findings.items[0].kind, FINDING_POOR_PLACEMENT);
    assert_int_equal(findings.items[0].remedies[0].kind, REMEDY_PACK);
    assert_contains(text_string(&findings.items[0].evidence), "change SU 8 times");
    findings_free(&findings);
    rig_close(&rig);
}

static void a_jobs_own_settings_can_limit_it(void **state)
{
    static const struct {
        uint64_t size_bytes;
        uint32_t depth, mtu_bytes;
        const char *evidence;
    } cases[] = {
        {512, 0, 0, "messages of 512 B"},
        {16 * KIB, 1, 0, "1 message of 16 KiB in flight"},
        {64 * KIB, 0, 256, "MTU of 256"},
        {64 * KIB, 0, 0, NULL},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct rig rig;

        open_tree(&rig, state, infiniband(), 1);

        struct job_spec *spec = rig_write(&rig, 0, 1, cases[i].size_bytes);

        rig_set(spec, "count", 200);
        rig_set(spec, "depth", cases[i].depth);
        spec->mtu_bytes = cases[i].mtu_bytes;
        run_and_expect(&rig, cases[i].evidence ? "host_limited node0001/0" : "", cases[i].evidence);
    }
}

static void a_slow_host_is_blamed_and_not_the_ports_behind_it(void **state)
{
    struct fault faults[] = {on_node(5, FAULT_PCIE), on_node(5, FAULT_GPUDIRECT), on_node(5, FAULT_SLOWDOWN)};
    static const char *const evidence[] = {"x8 slot", "GPUDirect", "at about 3"};
    struct rig rig;

    faults[0].pcie.width = 8;
    faults[2].host.slowdown = 3;
    for (size_t i = 0; i < ARRAY_LENGTH(faults); i++) {
        open_tree(&rig, state, infiniband(), 1);
        rig_fault(&rig, faults[i]);
        rig_job(&rig, "all_reduce", 4 * MIB);
        run_and_expect(&rig, "host_limited node0006", evidence[i]);
    }
    open_tree(&rig, state, infiniband(), 1);
    rig_fault(&rig, faults[2]);
    rig_write(&rig, 5, 0, 8 * MIB);
    run_and_expect(&rig, "slow_stream node0006/0 node0001/0", "no counter shows why");
}

static void long_cables_and_small_buffers_are_no_fault_of_a_host(void **state)
{
    struct fabric_settings settings = infiniband();
    struct rig rig;

    settings.link_latency_ps = 50 * PS_PER_US;
    open_tree(&rig, state, settings, 1);
    rig_write(&rig, 0, 1, 8 * MIB);
    run_and_expect(&rig, "", "");
    for (uint64_t buffer_bytes = KIB; buffer_bytes <= 16 * KIB; buffer_bytes *= 4) {
        settings = infiniband();
        settings.buffer_bytes = buffer_bytes;
        open_tree(&rig, state, settings, 1);
        rig_write(&rig, 0, 1, 8 * MIB);
        run_and_expect(&rig, "slow_stream node0001/0 node0002/0", "too few credits");
    }
}

static void an_unseen_delay_is_no_fault_of_a_host(void **state)
{
    struct rig rig;

    open_tree(&rig, state, infiniband(), 1);
    rig_fault(&rig, (struct fault){.port = rig_nic_port(&rig, 1),
                                   .device = NO_INDEX,
                                   .changes = FAULT_DELAY,
                                   .delay_ps = 100 * PS_PER_US});
    rig_write(&rig, 0, 1, 8 * MIB);
    run_and_expect(&rig, "slow_stream node0001/0 node0002/0", "no counter shows why");
}

static void a_link_that_flapped_is_found_though_it_is_up(void **state)
{
    struct rig rig;

    open_tree(&rig, state, infiniband(), 1);
    rig_fault(&rig, (struct fault){.port = rig_nic_port(&rig, 2),
                                   .device = NO_INDEX,
                                   .changes = FAULT_FLAP,
                                   .flap = {10 * PS_PER_US, PS_PER_US, 3}});
    rig_drain(&rig);
    expect(&rig, false, "link_down node0003/0 leaf001/3", "went down 3 times");
    rig_close(&rig);
}

static void a_loss_that_no_counter_shows_stays_hidden(void **state)
{
    struct observation observation;
    struct error error;
    struct rig rig;

    open_tree(&rig, state, infiniband(), 1);
    rig_fault(&rig,
              (struct fault){
                  .port = rig_nic_port(&rig, 2), .device = NO_INDEX, .changes = FAULT_LOSS, .loss = 0.5});
    assert_ok(observation_open(&observation, rig.fabric, &error), &error);
    assert_true(observation.fabric.ports[rig_nic_port(&rig, 2)].loss == 0);
    observation_close(&observation);
    rig_write(&rig, 0, 1, MIB);
    run_and_expect(&rig, "", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_incast_is_one_hot_spot_at_its_receiver),
        cmocka_unit_test(counters_tell_a_hot_spot_from_a_full_link_beside_it),
        cmocka_unit_test(a_victim_shares_the_lane_of_a_backlog),
        cmocka_unit_test(healthy_collectives_have_no_findings),
        cmocka_unit_test(flows_that_collide_beside_idle_links_are_uneven_routing),
        cmocka_unit_test(thin_uplinks_are_reported_when_they_hold_a_job_up),
        cmocka_unit_test(ranks_out_of_order_are_poor_placement),
        cmocka_unit_test(a_jobs_own_settings_can_limit_it),
        cmocka_unit_test(a_slow_host_is_blamed_and_not_the_ports_behind_it),
        cmocka_unit_test(long_cables_and_small_buffers_are_no_fault_of_a_host),
        cmocka_unit_test(an_unseen_delay_is_no_fault_of_a_host),
        cmocka_unit_test(a_link_that_flapped_is_found_though_it_is_up),
        cmocka_unit_test(a_loss_that_no_counter_shows_stays_hidden),
    };

    return rig_on_each_engine(tests, ARRAY_LENGTH(tests));
}
