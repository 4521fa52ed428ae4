/* The storage job, against Little's law and the link's rate. */
#include "fabric-model/jobs/latencies.h"
#include "tests/support/rig.h"

static struct job_spec *add_storage(struct rig *rig, uint32_t initiator, uint32_t target,
                                    uint64_t block_bytes, uint32_t depth)
{
    struct job_spec *spec = rig_job(rig, "storage", block_bytes);

    assert_true(index_list_add(&spec->from, initiator) && index_list_add(&spec->to, target));
    rig_set(spec, "depth", depth);
    return spec;
}

static void percentiles_are_within_half_a_percent(void **unused)
{
    struct latencies latencies = {0};

    (void)unused;
    for (uint64_t us = 1000; us > 0; us--)
        latencies_add(&latencies, us * PS_PER_US);
    assert_between(latencies_percentile_ps(&latencies, 0.5), 500e6, 502.5e6);
    assert_between(latencies_percentile_ps(&latencies, 0.99), 990e6, 995e6);
    assert_between(latencies_percentile_ps(&latencies, 1), 1000e6, 1000e6);
}

/* A read is two trips of 2.8 us under one switch. A write adds a round trip to fetch its data. */
static void an_idle_fabric_adds_only_its_trips(void **engine)
{
    for (uint32_t writes = 0; writes <= 1; writes++) {
        struct rig rig;

        rig_open(&rig, rig_two_switches(2, NULL), *engine, 1);

        struct job_spec *spec = add_storage(&rig, 0, 1, 4 * KIB, 1);

        rig_set(spec, "service_time", 1);
        *(double *)rig_setting(spec, "read_share") = 1 - writes;
        rig_set(spec, "count", 50);
        rig_run(&rig);
        assert_between(rig_metric(&rig, 0, "p50_us"), writes ? 10 : 5.4, writes ? 12 : 6.6);
        assert_int_equal(rig_metric(&rig, 0, "bytes"), 200 * KIB);
        rig_close(&rig);
    }
}

static void iops_follow_littles_law(void **engine)
{
    struct rig rig;

    rig_open(&rig, rig_two_switches(2, NULL), *engine, 1);
    rig_set(add_storage(&rig, 0, 1, 4 * KIB, 16), "duration", 20 * PS_PER_MS);
    rig_run(&rig);
    assert_between(rig_metric(&rig, 0, "iops"), 0.96 * 16 / 86e-6, 1.03 * 16 / 86e-6);
    assert_between(rig_time_us(&rig, 0), 20000, 20000 + rig_metric(&rig, 0, "max_us"));
    assert_true(rig_metric(&rig, 0, "p50_us") < rig_metric(&rig, 0, "p99_us"));
    assert_true(rig_metric(&rig, 0, "p99_us") < rig_metric(&rig, 0, "p999_us"));
    rig_close(&rig);
}

static void large_blocks_fill_the_link_in_their_direction(void **engine)
{
    for (uint32_t writes = 0; writes <= 1; writes++) {
        struct rig rig;

        rig_open(&rig, rig_two_switches(2, NULL), *engine, 1);

        struct job_spec *spec = add_storage(&rig, 0, 2, MIB, 32);

        *(double *)rig_setting(spec, "read_share") = 1 - writes;
        rig_set(spec, "count", 128);
        rig_run(&rig);
        assert_between(rig_metric(&rig, 0, "gbps"), 375, 398);
        assert_in_range(simulation_counters(rig.simulation)[rig_nic_port(&rig, writes ? 0 : 2)].xmit_bytes,
                        128 * MIB, 130 * MIB);
        rig_close(&rig);
    }
}

static void a_dead_target_ends_the_job(void **engine)
{
    struct rig rig;

    rig_open(&rig, rig_two_switches(2, NULL), *engine, 1);
    *(double *)rig_setting(add_storage(&rig, 0, 2, 4 * KIB, 8), "read_share") = 0.5;
    rig_fault(&rig, (struct fault){.at_ps = PS_PER_MS,
                                   .port = rig_nic_port(&rig, 2),
                                   .device = NO_INDEX,
                                   .changes = FAULT_STATE});
    rig_run(&rig);
    rig_drain(&rig);
    assert_int_equal(rig.batch->jobs[0].status, JOB_RETRY_EXCEEDED);
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentiles_are_within_half_a_percent),
        cmocka_unit_test(an_idle_fabric_adds_only_its_trips),
        cmocka_unit_test(iops_follow_littles_law),
        cmocka_unit_test(large_blocks_fill_the_link_in_their_direction),
        cmocka_unit_test(a_dead_target_ends_the_job),
    };

    return rig_on_each_engine(tests, ARRAY_LENGTH(tests));
}
