/* The flow engine's shortcuts through collectives, against its exact method and against the links' rates. */
#include <math.h>

#include "fabric-model/engine/plan_runner.h"
#include "tests/support/fabrics.h"
#include "tests/support/rig.h"

enum {
    NODES = 64,
};

#define PAIR_BYTES (4 * MIB)
/* What a healthy NIC needs for its messages, without their headers. */
#define SENDING_US ((NODES - 1) * (double)PAIR_BYTES / 50e3)

struct outcome {
    double time_us, bytes;
    uint64_t nic_packets;
    enum job_status status;
    struct assumptions assumptions;
};

/* Eight nodes on each leaf, in two tiers. */
static void open_rig(struct rig *rig, enum routing routing)
{
    struct fabric *fabric =
        fabrics_build((struct fabric_design){.nodes = NODES, .rails = 1, .radix = 16, .link_bps = NDR_BPS});

    fabric->settings.routing = routing;
    rig_open(rig, fabric, "flow", 1);
}

static struct outcome finish(struct rig *rig)
{
    rig_run(rig);

    const struct outcome outcome = {rig_time_us(rig, 0), rig_metric(rig, 0, "bytes"),
                                    simulation_counters(rig->simulation)[rig_nic_port(rig, 5)].xmit_packets,
                                    rig->batch->jobs[0].status, rig->batch->jobs[0].assumptions};

    rig_close(rig);
    return outcome;
}

static struct outcome run_alltoall(enum routing routing, enum plan_method method, const struct fault *faults,
                                   uint32_t fault_count)
{
    struct rig rig;

    open_rig(&rig, routing);
    rig_set(rig_job(&rig, "alltoall", NODES * PAIR_BYTES), "method", method);
    for (uint32_t i = 0; i < fault_count; i++)
        rig_fault(&rig, faults[i]);
    return finish(&rig);
}

static void expect_near(double value, double expected, double share)
{
    if (!(fabs(value - expected) <= share * expected))
        fail_msg("%g is not within %g of %g", value, share, expected);
}

/* Returns the exact time. */
static double expect_like_exact(enum routing routing, const struct fault *faults, uint32_t fault_count)
{
    const struct outcome exact = run_alltoall(routing, METHOD_EXACT, faults, fault_count);
    const struct outcome sampled = run_alltoall(routing, METHOD_SAMPLED, faults, fault_count);

    assert_int_equal(sampled.status, JOB_OK);
    assert_false(assumptions_have(exact.assumptions, ASSUMED_SAMPLED_ROUNDS));
    assert_true(sampled.bytes == NODES * (NODES - 1) * (double)PAIR_BYTES);
    expect_near(sampled.time_us, exact.time_us, 0.05);
    expect_near((double)sampled.nic_packets, (double)exact.nic_packets, 0.001);
    return exact.time_us;
}

/* The cable of node 9, or the first from its leaf to a spine. */
static struct fault fault_on(bool uplink, uint64_t at_us, uint32_t changes)
{
    struct rig rig;

    open_rig(&rig, ROUTING_STATIC);

    uint32_t port = rig.fabric->ports[rig_nic_port(&rig, 9)].peer;

    while (uplink && fabric_peer_switch(rig.fabric, port) == NO_INDEX)
        port++;
    rig_close(&rig);
    return (struct fault){.at_ps = at_us * PS_PER_US,
                          .port = port,
                          .device = NO_INDEX,
                          .node = NO_INDEX,
                          .changes = changes,
                          .width = 1};
}

static void a_sample_takes_as_long_as_every_round_and_says_so(void **state)
{
    (void)state;
    expect_near(expect_like_exact(ROUTING_STATIC, NULL, 0), 1.05 * SENDING_US, 0.05);
    assert_true(assumptions_have(run_alltoall(ROUTING_STATIC, METHOD_SAMPLED, NULL, 0).assumptions,
                                 ASSUMED_SAMPLED_ROUNDS));
    assert_int_equal(run_alltoall(ROUTING_STATIC, METHOD_AUTO, NULL, 0).assumptions.made, 0);
}

static void a_sample_feels_one_slow_link(void **state)
{
    const struct fault at_nic = fault_on(false, 0, FAULT_WIDTH);
    const struct fault uplink = fault_on(true, 0, FAULT_WIDTH);

    (void)state;
    assert_true(expect_like_exact(ROUTING_STATIC, &at_nic, 1) > 4 * SENDING_US);
    assert_true(expect_like_exact(ROUTING_STATIC, &uplink, 1) > 3 * SENDING_US);
}

static void a_sample_feels_a_fault_for_as_long_as_it_lasts(void **state)
{
    (void)state;
    for (uint64_t at_us = 1000; at_us < 4000; at_us += 730) {
        struct fault faults[] = {fault_on(false, at_us, FAULT_WIDTH),
                                 fault_on(false, at_us + 2000, FAULT_WIDTH)};

        faults[1].width = FULL_WIDTH;
        assert_true(expect_like_exact(ROUTING_STATIC, faults, 2) > SENDING_US + 1500);
    }
}

static void a_link_that_dies_between_samples_ends_the_job(void **state)
{
    const struct fault fault = fault_on(false, 2400, FAULT_STATE);

    (void)state;
    assert_int_equal(run_alltoall(ROUTING_STATIC, METHOD_SAMPLED, &fault, 1).status, JOB_RETRY_EXCEEDED);
}

static struct outcome run_ring(const struct fault *fault)
{
    struct rig rig;

    open_rig(&rig, ROUTING_STATIC);
    rig_set(rig_job(&rig, "all_reduce", GIB), "algorithm", ALGORITHM_RING);
    if (fault)
        rig_fault(&rig, *fault);
    return finish(&rig);
}

/* A window of 2 MiB over 500 us carries a twelfth of the link's rate. */
static void a_ring_feels_a_delay_that_comes_halfway(void **state)
{
    struct fault fault = fault_on(false, 0, FAULT_DELAY);

    (void)state;
    fault.delay_ps = 500 * PS_PER_US;

    const double healthy_us = run_ring(NULL).time_us;
    const double delayed_us = run_ring(&fault).time_us;

    assert_true(delayed_us > 5 * healthy_us);
    fault.at_ps = time_of_us(healthy_us / 2);
    expect_near(run_ring(&fault).time_us, (healthy_us + delayed_us) / 2, 0.02);
}

static void a_ring_too_large_for_chunks_says_so_when_it_meets_traffic(void **state)
{
    struct rig rig;

    (void)state;
    assert_int_equal(run_ring(NULL).assumptions.made, 0);
    open_rig(&rig, ROUTING_STATIC);
    rig_set(rig_job(&rig, "all_reduce", 64 * GIB), "algorithm", ALGORITHM_RING);
    rig_write(&rig, 0, 1, GIB);
    assert_true(assumptions_have(finish(&rig).assumptions, ASSUMED_COUPLED_PIPELINE));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_takes_as_long_as_every_round_and_says_so),
        cmocka_unit_test(a_sample_feels_one_slow_link),
        cmocka_unit_test(a_sample_feels_a_fault_for_as_long_as_it_lasts),
        cmocka_unit_test(a_link_that_dies_between_samples_ends_the_job),
        cmocka_unit_test(a_ring_feels_a_delay_that_comes_halfway),
        cmocka_unit_test(a_ring_too_large_for_chunks_says_so_when_it_meets_traffic),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
