/* The transport timer is the requester's (InfiniBand Architecture Specification, 9.7.6.1.3), so it is the
 * requester's port that counts a timeout, whichever way the data moves. */
#include "tests/support/rig.h"

enum {
    REQUESTER = 0,
    RESPONDER = 15,
    TRIES = 8,
};

static void expect_timeouts(const char *engine, const char *kind, uint32_t from_nic, uint32_t to_nic)
{
    struct rig rig;

    rig_open(&rig, rig_fat_tree(4, NULL), engine, 1);

    struct job_spec *spec = rig_job(&rig, kind, 8 * MIB);
    const struct fault cut = {.at_ps = 40 * PS_PER_US,
                              .port = rig_nic_port(&rig, RESPONDER),
                              .device = NO_INDEX,
                              .changes = FAULT_STATE};

    assert_true(index_list_add(&spec->from, from_nic) && index_list_add(&spec->to, to_nic));
    rig_fault(&rig, cut);
    rig_run(&rig);

    const struct port_counters *counters = simulation_counters(rig.simulation);

    assert_int_equal(counters[rig_nic_port(&rig, REQUESTER)].ack_timeouts, TRIES);
    assert_int_equal(counters[rig_nic_port(&rig, RESPONDER)].ack_timeouts, 0);
    rig_close(&rig);
}

static void a_writer_counts_its_timeouts(void **state)
{
    expect_timeouts(*state, "write", REQUESTER, RESPONDER);
}

static void a_reader_counts_its_timeouts(void **state)
{
    expect_timeouts(*state, "read", RESPONDER, REQUESTER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_writer_counts_its_timeouts),
        cmocka_unit_test(a_reader_counts_its_timeouts),
    };

    return rig_on_each_engine(tests, ARRAY_LENGTH(tests));
}
