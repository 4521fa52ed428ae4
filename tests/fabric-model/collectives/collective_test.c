/* Collectives on each engine, against what their algorithms must send and what the links allow. */
#include <math.h>
#include <stdlib.h>

#include "fabric-model/collectives/tuning.h"
#include "tests/support/fabrics.h"
#include "tests/support/rig.h"

#define NODES 16
#define SIZE_BYTES (8 * MIB)
#define NDR_GBS 50.0

static struct job_spec *open_job(struct rig *rig, const char *engine, const char *kind, uint64_t size_bytes)
{
    rig_open(rig, rig_fat_tree(4, NULL), engine, 1);
    return rig_job(rig, kind, size_bytes);
}

static void take_nodes(struct job_spec *spec, uint32_t count)
{
    for (uint32_t node = 0; node < count; node++)
        assert_true(index_list_add(&spec->nodes, node));
}

static void expect_within(double value, double least, double most)
{
    if (!(value >= least && value <= most))
        fail_msg("%g is not from %g to %g", value, least, most);
}

static struct fault link_fault(const struct rig *rig, uint32_t nic, uint64_t at_ps, uint32_t changes)
{
    return (struct fault){
        .at_ps = at_ps, .port = rig_nic_port(rig, nic), .device = NO_INDEX, .changes = changes, .width = 1};
}

static void each_collective_sends_what_its_definition_needs(void **state)
{
    static const struct {
        const char *kind;
        enum algorithm algorithm;
        double sizes_per_other_node, sizes_more;
    } cases[] = {
        {"all_reduce", ALGORITHM_RING, 2, 0}, {"all_reduce", ALGORITHM_TREE, 2, 0},
        {"all_gather", ALGORITHM_AUTO, 1, 0}, {"reduce_scatter", ALGORITHM_AUTO, 1, 0},
        {"alltoall", ALGORITHM_AUTO, 1, 0},   {"broadcast", ALGORITHM_AUTO, 1, 0},
        {"sendrecv", ALGORITHM_AUTO, 1, 1},   {"reduce", ALGORITHM_AUTO, 1, 0},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        for (uint32_t nodes = 2; nodes <= 7; nodes++) {
            const double bytes = (cases[i].sizes_per_other_node * (nodes - 1) + cases[i].sizes_more) * MIB;
            struct rig rig;
            struct job_spec *spec = open_job(&rig, *state, cases[i].kind, MIB);

            rig_set(spec, "algorithm", cases[i].algorithm);
            rig_set(spec, "qps", 1 + nodes % 3);
            take_nodes(spec, nodes);
            rig_run(&rig);
            assert_int_equal(rig.batch->jobs[0].status, JOB_OK);
            expect_within(rig_metric(&rig, 0, "bytes") / bytes, 0.999, 1.001);
            expect_within(rig_metric(&rig, 0, "algbw_gbs"), 1, NDR_GBS * nodes / (nodes - 1));
            rig_close(&rig);
        }
    }
}

static void one_narrow_link_sets_the_pace_of_a_ring(void **state)
{
    struct rig rig;

    rig_set(open_job(&rig, *state, "all_reduce", SIZE_BYTES), "algorithm", ALGORITHM_RING);
    rig_fault(&rig, link_fault(&rig, 5, 0, FAULT_WIDTH));
    rig_run(&rig);
    expect_within(rig_metric(&rig, 0, "busbw_gbs"), 0.85 * NDR_GBS / 4, NDR_GBS / 4);
    rig_close(&rig);
}

static void a_link_that_narrows_halfway_slows_the_second_half(void **state)
{
    const uint64_t half_ps = 650 * PS_PER_US; /* 32 MiB at NDR */
    struct rig rig;

    take_nodes(open_job(&rig, *state, "all_reduce", 64 * MIB), 2);
    rig_fault(&rig, link_fault(&rig, 1, half_ps, FAULT_WIDTH));
    rig_run(&rig);
    expect_within(rig_time_us(&rig, 0) * PS_PER_US / (double)half_ps, 1 + 4, 1.15 * (1 + 4));
    rig_close(&rig);
}

static void a_dead_link_ends_the_job(void **state)
{
    static const char *const kinds[] = {"all_reduce", "alltoall", "broadcast", "sendrecv",
                                        "reduce",     "gather",   "scatter"};

    for (size_t i = 0; i < 2 * ARRAY_LENGTH(kinds); i++) {
        const bool from_the_start = i % 2;
        struct rig rig;

        take_nodes(open_job(&rig, *state, kinds[i / 2], SIZE_BYTES), 4);
        rig_fault(&rig, link_fault(&rig, 2, from_the_start ? 0 : 100 * PS_PER_US, FAULT_STATE));
        rig_run(&rig);
        assert_int_equal(rig.batch->jobs[0].status, JOB_RETRY_EXCEEDED);
        expect_within(rig_metric(&rig, 0, "busbw_gbs"), 0, 0);
        rig_drain(&rig);
        rig_close(&rig);
    }
}

static void a_timeout_keeps_the_sizes_that_finished(void **state)
{
    struct rig rig;
    struct job_spec *spec = open_job(&rig, *state, "all_gather", KIB);

    ((struct size_range *)rig_setting(spec, "size"))->last_bytes = GIB;
    rig_set(spec, "factor", 1024);
    spec->timeout_ps = 400 * PS_PER_US;
    rig_run(&rig);
    assert_int_equal(rig.batch->jobs[0].status, JOB_TIMEOUT);
    assert_int_equal(rig.batch->jobs[0].row_count, 2);
    assert_int_equal(rig.batch->jobs[0].rows[1].size_bytes, MIB);
    rig_drain(&rig);
    rig_close(&rig);
}

static void gpus_that_share_a_nic_share_its_rate(void **state)
{
    struct rig rig;
    struct job_spec *spec = open_job(&rig, *state, "alltoall", SIZE_BYTES);

    rig_set(spec, "gpus_per_node", 4);
    take_nodes(spec, 2);
    rig_run(&rig);
    /* Four GPUs each send half their buffer through one NIC. */
    expect_within(rig_metric(&rig, 0, "algbw_gbs"), 0.8 * NDR_GBS / 2, NDR_GBS / 2);
    rig_close(&rig);
}

static void a_straggler_stretches_every_training_step(void **state)
{
    struct rig rig;
    struct job_spec *spec = open_job(&rig, *state, "training", 0);

    rig_set(spec, "count", 3);
    rig_set(spec, "compute", PS_PER_MS);
    rig_set_calls(spec,
                  (struct collective_call[]){{COLLECTIVE_ALL_GATHER, ALGORITHM_AUTO, .size_bytes = MIB},
                                             {COLLECTIVE_ALLTOALL, ALGORITHM_AUTO, .size_bytes = MIB}},
                  2);
    rig.fabric->nodes[NODES - 1].host.slowdown = 2;
    rig_run(&rig);

    const struct collective_row *rows = rig.batch->jobs[0].rows;
    const double step_us = rig_metric(&rig, 0, "step_us");

    expect_within(3 * step_us - rig_time_us(&rig, 0), -0.01, 0.01);
    expect_within(step_us - rows[0].time_us - rows[1].time_us, 1999.99, 2000.01);
    expect_within(step_us * (1 - rig_metric(&rig, 0, "communication_share")), 1999.99, 2000.01);
    rig_close(&rig);
}

static double time_of_drawn_job_us(const char *engine, uint64_t seed)
{
    struct random random = {seed};
    const char *kind = collective_names[seed % COLLECTIVE_COUNT];
    struct rig rig;
    struct job_spec *spec = open_job(&rig, engine, kind, UINT64_C(8) << random_below(&random, 21));

    rig_set(spec, "algorithm", (enum algorithm)random_below(&random, ALGORITHM_P2P));
    rig_set(spec, "gpus_per_node", 1U << random_below(&random, 4));
    take_nodes(spec, 2 + random_below(&random, NODES - 1));
    if (random_below(&random, 2))
        rig_fault(&rig, link_fault(&rig, 1, 0, FAULT_WIDTH));
    rig_run(&rig);

    const double time_us = rig_time_us(&rig, 0);

    rig_close(&rig);
    return time_us;
}

static void the_engines_agree_within_a_fifth_and_nearly_always_a_twentieth(void **state)
{
    const uint32_t draws = 60;
    uint32_t close = 0;

    (void)state;
    for (uint64_t seed = 0; seed < draws; seed++) {
        const double ratio = time_of_drawn_job_us("flow", seed) / time_of_drawn_job_us("packet", seed);

        expect_within(ratio, 0.8, 1.2);
        close += fabs(ratio - 1) <= 0.05;
    }
    expect_within(close, 0.9 * draws, draws);
}

static void a_call_keeps_to_the_protocols_that_it_allows(void **state)
{
    const struct gpu gpus[] = {{.index = 0}, {.index = 1}, {.index = 2}, {.index = 3}};
    struct fabric *fabric = fabrics_equip(rig_fat_tree(4, NULL));
    struct communicator group;

    (void)state;
    assert_true(communicator_init(&group, fabric, gpus, ARRAY_LENGTH(gpus)));
    for (enum protocol protocol = 0; protocol < PROTOCOL_COUNT; protocol++) {
        for (enum algorithm algorithm = 0; algorithm < ALGORITHM_P2P; algorithm++) {
            const struct collective_call call = {COLLECTIVE_ALL_REDUCE, algorithm, .size_bytes = MIB,
                                                 .excluded_protocols = ~(1U << protocol)};
            const struct operation chosen = tuning_choose(&group, &call);

            assert_int_equal(chosen.protocol, protocol);
            assert_true(chosen.algorithm != ALGORITHM_NVLS || protocol == PROTOCOL_SIMPLE);
        }
    }
    communicator_free(&group);
    fabric_destroy(fabric);
}

int main(void)
{
    const struct CMUnitTest on_each[] = {
        cmocka_unit_test(each_collective_sends_what_its_definition_needs),
        cmocka_unit_test(one_narrow_link_sets_the_pace_of_a_ring),
        cmocka_unit_test(a_link_that_narrows_halfway_slows_the_second_half),
        cmocka_unit_test(a_dead_link_ends_the_job),
        cmocka_unit_test(a_timeout_keeps_the_sizes_that_finished),
        cmocka_unit_test(gpus_that_share_a_nic_share_its_rate),
        cmocka_unit_test(a_straggler_stretches_every_training_step),
    };
    const struct CMUnitTest on_both[] = {
        cmocka_unit_test(a_call_keeps_to_the_protocols_that_it_allows),
        cmocka_unit_test(the_engines_agree_within_a_fifth_and_nearly_always_a_twentieth)};

    return rig_on_each_engine(on_each, ARRAY_LENGTH(on_each)) + cmocka_run_group_tests(on_both, NULL, NULL);
}
