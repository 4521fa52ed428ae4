#include "tests/support/rig.h"

static void a_job_starts_after_the_last_it_waits_for(void **engine)
{
    struct rig rig;

    rig_open(&rig, rig_fat_tree(4, NULL), *engine, 1);
    rig_write(&rig, 0, 1, MIB);
    rig_write(&rig, 2, 3, 2 * MIB);

    struct job_spec *last = rig_write(&rig, 4, 5, MIB);

    last->start_ps = 7 * PS_PER_US;
    assert_true(index_list_add(&last->after, 0) && index_list_add(&last->after, 1));
    rig_run(&rig);
    assert_int_equal(rig.batch->jobs[2].started_ps, rig.batch->jobs[1].finished_ps + 7 * PS_PER_US);
    rig_close(&rig);
}

static void a_timeout_stops_a_job_and_fails_those_after_it(void **engine)
{
    struct rig rig;

    rig_open(&rig, rig_fat_tree(4, NULL), *engine, 1);
    rig_write(&rig, 0, 1, GIB)->timeout_ps = PS_PER_MS;
    assert_true(index_list_add(&rig_write(&rig, 0, 1, MIB)->after, 0));
    rig_run(&rig);
    assert_int_equal(rig.batch->jobs[0].status, JOB_TIMEOUT);
    assert_between(rig_metric(&rig, 0, "gbps"), 390, 398);
    assert_int_equal(rig.batch->jobs[1].status, JOB_FAILED);
    assert_contains(rig.batch->jobs[1].reason, "which ended timeout");
    rig_close(&rig);
}

static void queue_pairs_share_the_payload(void **engine)
{
    struct rig rig;

    rig_open(&rig, rig_fat_tree(4, NULL), *engine, 1);
    rig_set(rig_write(&rig, 0, 1, 1000001), "qps", 3);

    struct job_spec *many = rig_write(&rig, 2, 3, 5000);

    rig_set(many, "count", 11);
    rig_set(many, "qps", 4);
    rig_run(&rig);
    assert_true(rig_metric(&rig, 0, "bytes") == 1000001);
    assert_true(rig_metric(&rig, 1, "bytes") == 55000);
    rig_close(&rig);
}

static void a_permutation_reaches_every_node_once(void **engine)
{
    struct rig rig;

    rig_open(&rig, rig_fat_tree(4, NULL), *engine, 9);
    rig_job(&rig, "permutation", MIB);
    rig_run(&rig);

    const struct port_counters *counters = simulation_counters(rig.simulation);

    for (uint32_t nic = 0; nic < 16; nic++)
        assert_between((double)counters[rig_nic_port(&rig, nic)].rcv_bytes, MIB, 1.01 * MIB);
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_starts_after_the_last_it_waits_for),
        cmocka_unit_test(a_timeout_stops_a_job_and_fails_those_after_it),
        cmocka_unit_test(queue_pairs_share_the_payload),
        cmocka_unit_test(a_permutation_reaches_every_node_once),
    };

    return rig_on_each_engine(tests, ARRAY_LENGTH(tests));
}
