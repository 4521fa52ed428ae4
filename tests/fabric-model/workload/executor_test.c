/* Graphs over any GPUs, on each engine, against the rates of NVLink and of the NICs. */
#include <math.h>

#include "fabric-model/workload/executor.h"
#include "tests/support/fabrics.h"
#include "tests/support/rig.h"

#define SIZE_BYTES (256 * MIB)
#define NDR_GBS 50.0

struct bench {
    struct rig rig;
    struct workload workload;
    struct executor executor;
    bool done;
};

static void open_bench(struct bench *bench, const char *engine)
{
    *bench = (struct bench){0};
    rig_open(&bench->rig,
             fabrics_build((struct fabric_design){.nodes = 4, .rails = 8, .radix = 64, .link_bps = NDR_BPS}),
             engine, 1);
}

static void close_bench(struct bench *bench)
{
    executor_free(&bench->executor);
    workload_free(&bench->workload);
    rig_close(&bench->rig);
}

/* The GPUs whose bits are set, on each node from the first to the last. */
static uint32_t add_group(struct bench *bench, uint32_t first_node, uint32_t last_node, uint8_t gpu_bits)
{
    struct gpu gpus[32];
    uint32_t count = 0;

    for (uint32_t index = 0; index < 8; index++)
        for (uint32_t node = first_node; node <= last_node && gpu_bits >> index & 1; node++)
            gpus[count++] = (struct gpu){.node = node, .index = index};
    return workload_add_group(&bench->workload, bench->rig.fabric, gpus, count);
}

static uint32_t add_ring(struct bench *bench, uint32_t group, uint64_t size_bytes, uint32_t after)
{
    const struct task task = {TASK_COLLECTIVE, group,
                              .call = {COLLECTIVE_ALL_REDUCE, ALGORITHM_RING, .size_bytes = size_bytes}};

    return workload_add_task(&bench->workload, task, after);
}

static uint32_t add_compute(struct bench *bench, uint32_t group, uint64_t compute_us, uint32_t after)
{
    return workload_add_task(&bench->workload,
                             (struct task){TASK_COMPUTE, group, .compute_ps = compute_us * PS_PER_US}, after);
}

static void ended(void *context, const struct edge *failed)
{
    assert_null(failed);
    ((struct bench *)context)->done = true;
}

static void start(struct bench *bench, uint64_t steps)
{
    bench->executor = (struct executor){.workload = &bench->workload,
                                        .steps = steps,
                                        .qps = 1,
                                        .sender = {bench->rig.simulation->engine, .flow.mtu_bytes = 4096},
                                        .done = ended,
                                        .context = bench};
    executor_start(&bench->executor);
}

static double run_us(struct bench *bench, uint64_t steps)
{
    start(bench, steps);
    rig_drain(&bench->rig);
    assert_true(bench->done);
    return (double)bench->executor.last_step_ended_ps / (double)PS_PER_US;
}

static double task_us(const struct bench *bench, uint32_t task)
{
    return (double)bench->executor.records[task].total_ps / (double)PS_PER_US;
}

static double nvlink_us(const struct bench *bench, double bytes)
{
    return transfer_us(bytes, bench->rig.fabric->hardware.nvlink.gbs);
}

static uint64_t sent_bytes(const struct bench *bench, uint32_t nic)
{
    return simulation_counters(bench->rig.simulation)[rig_nic_port(&bench->rig, nic)].xmit_bytes;
}

static void expect_ratio(double value, double base, double least, double most)
{
    if (!(value >= least * base && value <= most * base))
        fail_msg("%g is not from %g to %g times %g", value, least, most, base);
}

static void a_step_lasts_as_long_as_its_longest_path(void **state)
{
    struct bench bench;

    open_bench(&bench, *state);

    const uint32_t healthy = add_group(&bench, 0, 0, 0xff);
    const uint32_t slow = add_group(&bench, 1, 2, 0x01);
    const uint32_t first = add_compute(&bench, healthy, 10, NO_INDEX);
    const uint32_t left = add_compute(&bench, healthy, 100, first);
    const uint32_t right = add_compute(&bench, slow, 60, first);

    workload_order(&bench.workload, right, add_compute(&bench, healthy, 1, left));
    bench.rig.fabric->nodes[2].host.slowdown = 2;
    assert_float_equal(run_us(&bench, 3), 3 * (10 + 2 * 60 + 1), 1e-6);
    assert_float_equal(executor_progress(&bench.executor), 1, 1e-9);
    close_bench(&bench);
}

static void collectives_share_nvlink_only_on_the_same_gpus(void **state)
{
    static const struct {
        uint8_t other_gpus;
        double slowdown;
    } cases[] = {{0xf0, 1}, {0x0f, 2}, {0x78, 2}};

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct bench bench;

        open_bench(&bench, *state);
        add_ring(&bench, add_group(&bench, 1, 1, 0x0f), GIB, NO_INDEX);
        add_ring(&bench, add_group(&bench, 1, 1, cases[i].other_gpus), GIB, NO_INDEX);
        /* In a ring of four, each GPU sends one and a half times the size. */
        expect_ratio(run_us(&bench, 1), cases[i].slowdown * nvlink_us(&bench, 1.5 * GIB), 1, 1.01);
        assert_float_equal(executor_moved_bytes(&bench.executor), 0, 0);
        close_bench(&bench);
    }
}

static void nvlink_is_given_back_when_a_collective_ends(void **state)
{
    struct bench bench;

    open_bench(&bench, *state);

    const uint32_t pair = add_group(&bench, 0, 0, 0x03);
    const uint32_t large = add_ring(&bench, pair, 4 * GIB, NO_INDEX);
    const uint32_t small = add_ring(&bench, pair, GIB, add_compute(&bench, pair, 1000, NO_INDEX));

    run_us(&bench, 1);
    expect_ratio(task_us(&bench, small), nvlink_us(&bench, 2 * GIB), 1, 1.01);
    expect_ratio(task_us(&bench, large), nvlink_us(&bench, 5 * GIB), 1, 1.01);
    close_bench(&bench);
}

static void a_ring_between_nodes_loads_their_nvlink_too(void **state)
{
    struct bench bench;

    open_bench(&bench, *state);
    add_ring(&bench, add_group(&bench, 0, 1, 0xff), SIZE_BYTES, NO_INDEX);
    add_ring(&bench, add_group(&bench, 1, 1, 0xff), SIZE_BYTES, NO_INDEX);
    /* Seven of each GPU's eight rings leave it by NVLink. */
    expect_ratio(run_us(&bench, 1), nvlink_us(&bench, (2.0 * 15 / 16 * 7 / 8 + 2.0 * 7 / 8) * SIZE_BYTES), 1,
                 1.1);
    close_bench(&bench);
}

static void a_group_uses_the_nics_of_its_own_gpus(void **state)
{
    const uint64_t size_bytes = 16 * MIB;
    struct bench bench;

    open_bench(&bench, *state);
    add_ring(&bench, add_group(&bench, 0, 3, 1 << 5), size_bytes, NO_INDEX);
    add_ring(&bench, add_group(&bench, 0, 3, 1 << 2), size_bytes, NO_INDEX);
    expect_ratio(run_us(&bench, 1), transfer_us(1.5 * (double)size_bytes, NDR_GBS), 1, 1.25);
    for (uint32_t nic = 0; nic < bench.rig.fabric->nic_count; nic++)
        expect_ratio((double)sent_bytes(&bench, nic),
                     nic % 8 == 5 || nic % 8 == 2 ? 1.5 * (double)size_bytes : 0, 1, 1.08);
    close_bench(&bench);
}

static void a_transfer_takes_nvlink_inside_a_node_and_the_nics_between(void **state)
{
    const uint64_t size_bytes = 64 * MIB;
    struct bench bench;

    open_bench(&bench, *state);

    const uint32_t from = add_group(&bench, 0, 0, 0x03);
    const uint32_t near = workload_add_task(
        &bench.workload,
        (struct task){TASK_TRANSFER, from, .transfer = {add_group(&bench, 0, 0, 0x30), size_bytes}},
        NO_INDEX);
    const uint32_t far = workload_add_task(
        &bench.workload,
        (struct task){TASK_TRANSFER, from, .transfer = {add_group(&bench, 3, 3, 0x0c), size_bytes}}, near);

    run_us(&bench, 1);
    expect_ratio(task_us(&bench, near), nvlink_us(&bench, (double)size_bytes), 1, 1.4);
    expect_ratio(task_us(&bench, far), transfer_us((double)size_bytes, NDR_GBS), 1, 1.2);
    expect_ratio((double)sent_bytes(&bench, 1), (double)size_bytes, 1, 1.02);
    assert_float_equal(executor_moved_bytes(&bench.executor), 2.0 * (double)size_bytes, 0);
    close_bench(&bench);
}

/* GPU 0 of one node and GPU 5 of another, which no switch joins. */
static void between_rails_data_crosses_nvlink_to_the_destinations_rail(void **state)
{
    const uint64_t size_bytes = 16 * MIB;
    const struct gpu gpus[] = {{.node = 0, .index = 0}, {.node = 1, .index = 5}};
    struct bench bench = {0};

    rig_open(&bench.rig,
             fabrics_build((struct fabric_design){.nodes = 2, .rails = 8, .wiring = WIRING_RAIL_ONLY}),
             *state, 1);

    const uint32_t from = workload_add_group(&bench.workload, bench.rig.fabric, &gpus[0], 1);
    const uint32_t to = workload_add_group(&bench.workload, bench.rig.fabric, &gpus[1], 1);
    const uint32_t send = workload_add_task(
        &bench.workload, (struct task){TASK_TRANSFER, from, .transfer = {to, size_bytes}}, NO_INDEX);

    add_ring(&bench, workload_add_group(&bench.workload, bench.rig.fabric, gpus, 2), size_bytes, send);
    run_us(&bench, 1);
    expect_ratio(task_us(&bench, send), transfer_us((double)size_bytes, NDR_GBS), 1, 1.25);
    expect_ratio((double)sent_bytes(&bench, 5), 2.0 * (double)size_bytes, 1, 1.05);
    expect_ratio((double)sent_bytes(&bench, 8), (double)size_bytes, 1, 1.08);
    expect_ratio((double)sent_bytes(&bench, 0), (double)size_bytes, 0, 0.01);
    close_bench(&bench);
}

static void rings_that_meet_halfway_still_send_each_byte_once(void **state)
{
    const uint64_t size_bytes = 32 * MIB;
    struct bench bench;

    open_bench(&bench, *state);

    const uint32_t group = add_group(&bench, 0, 3, 0x01);

    add_ring(&bench, group, size_bytes, NO_INDEX);
    add_ring(&bench, group, size_bytes, add_compute(&bench, group, 333, NO_INDEX));
    expect_ratio(run_us(&bench, 1), transfer_us(3.0 * (double)size_bytes, NDR_GBS), 1, 1.15);
    expect_ratio((double)sent_bytes(&bench, 0), 3.0 * (double)size_bytes, 1, 1.08);
    close_bench(&bench);
}

static void a_graph_that_is_stopped_leaves_nothing_behind(void **state)
{
    struct bench bench;
    struct error error;

    open_bench(&bench, *state);
    add_ring(&bench, add_group(&bench, 0, 0, 0xff), 1024 * GIB, NO_INDEX);
    add_ring(&bench, add_group(&bench, 0, 0, 0x0f), 1024 * GIB, NO_INDEX);
    add_compute(&bench, 0, 1000000, NO_INDEX);
    start(&bench, 1);
    assert_ok(simulation_advance(bench.rig.simulation, PS_PER_MS, &error), &error);
    executor_free(&bench.executor);
    bench.executor = (struct executor){0};
    assert_true(simulation_next_ps(bench.rig.simulation) == TIME_NEVER);
    close_bench(&bench);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_lasts_as_long_as_its_longest_path),
        cmocka_unit_test(collectives_share_nvlink_only_on_the_same_gpus),
        cmocka_unit_test(nvlink_is_given_back_when_a_collective_ends),
        cmocka_unit_test(a_ring_between_nodes_loads_their_nvlink_too),
        cmocka_unit_test(a_group_uses_the_nics_of_its_own_gpus),
        cmocka_unit_test(a_transfer_takes_nvlink_inside_a_node_and_the_nics_between),
        cmocka_unit_test(between_rails_data_crosses_nvlink_to_the_destinations_rail),
        cmocka_unit_test(rings_that_meet_halfway_still_send_each_byte_once),
        cmocka_unit_test(a_graph_that_is_stopped_leaves_nothing_behind),
    };

    return rig_on_each_engine(tests, ARRAY_LENGTH(tests));
}
