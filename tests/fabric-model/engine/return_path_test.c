/* Faults on a cable that only a flow's acknowledgements cross. */
#include "fabric-model/routing/path.h"
#include "tests/support/rig.h"

#define TIMEOUT_US 67108.864

enum {
    FROM_NIC = 0,
    TO_NIC = 15,
};

static bool crosses_cable(const struct path *path, const struct fabric *fabric, uint32_t port)
{
    for (uint32_t i = 0; i < path->length; i++)
        if (path->ports[i] == port || path->ports[i] == fabric->ports[port].peer)
            return true;
    return false;
}

/* Opens the rig with the fault on such a cable, and returns the port by which they enter it. */
static uint32_t open_with_fault(struct rig *rig, const char *engine, uint64_t reroute_ms, struct fault fault)
{
    struct fabric_settings settings = fabric_settings_default(LINK_LAYER_INFINIBAND);
    struct path out;
    struct path back;
    uint32_t hop = 0;

    settings.reroute_delay_ps = reroute_ms * PS_PER_MS;
    rig_open(rig, rig_fat_tree(4, &settings), engine, 1);
    assert_true(path_find(&out, rig->fabric, rig->simulation->routes, FROM_NIC, TO_NIC, 0));
    assert_true(path_find(&back, rig->fabric, rig->simulation->routes, TO_NIC, FROM_NIC, 0));
    while (crosses_cable(&out, rig->fabric, back.ports[hop]))
        assert_true(++hop < back.length);
    fault.port = back.ports[hop];
    fault.device = NO_INDEX;
    rig_fault(rig, fault);
    return fault.port;
}

static const struct fault cut = {.at_ps = 100 * PS_PER_US, .changes = FAULT_STATE};

static void a_dead_way_back_ends_in_retry_exceeded(void **engine)
{
    struct rig rig;
    const uint32_t port = open_with_fault(&rig, *engine, 10000, cut);

    rig_write(&rig, FROM_NIC, TO_NIC, 16 * MIB);
    rig_run(&rig);
    assert_int_equal(rig.batch->jobs[0].status, JOB_RETRY_EXCEEDED);
    assert_between(rig_time_us(&rig, 0), 8 * TIMEOUT_US, 8 * TIMEOUT_US + 200);
    assert_true(simulation_counters(rig.simulation)[port].xmit_discards >= 8);
    rig_close(&rig);
}

/* The bytes take 338 us. */
static void a_rerouted_way_back_costs_one_timeout(void **engine)
{
    struct rig rig;

    open_with_fault(&rig, *engine, 10, cut);
    rig_write(&rig, FROM_NIC, TO_NIC, 16 * MIB);
    rig_run(&rig);
    assert_int_equal(rig.batch->jobs[0].status, JOB_OK);
    assert_between(rig_time_us(&rig, 0), TIMEOUT_US + 240, TIMEOUT_US + 400);
    rig_close(&rig);
}

/* The errors at the cable's far end, which must be the only ones. */
static uint64_t errors_beyond(struct rig *rig, uint32_t port)
{
    const struct port_counters *counters = simulation_counters(rig->simulation);
    const uint32_t far = rig->fabric->ports[port].peer;

    for (uint32_t other = 0; other < rig->fabric->port_count; other++)
        assert_true(other == far || counters[other].rcv_errors == 0);
    return counters[far].rcv_errors;
}

static void losing_every_answer_fails_and_shows(void **engine)
{
    struct rig rig;
    const uint32_t port =
        open_with_fault(&rig, *engine, 10, (struct fault){.changes = FAULT_LOSS, .loss = 1});

    rig_set(rig_write(&rig, FROM_NIC, TO_NIC, 4 * KIB), "count", 1000);
    rig_run(&rig);
    assert_int_equal(rig.batch->jobs[0].status, JOB_RETRY_EXCEEDED);
    assert_true(errors_beyond(&rig, port) >= 8);
    rig_close(&rig);
}

/* A quarter of 256 acknowledgements, each of which the next makes good. The bytes take 675 us. */
static void losing_some_answers_shows_and_costs_nothing(void **engine)
{
    struct rig rig;
    const uint32_t port =
        open_with_fault(&rig, *engine, 10, (struct fault){.changes = FAULT_LOSS, .loss = 0.25});

    rig_write(&rig, FROM_NIC, TO_NIC, 32 * MIB);
    rig_run(&rig);
    assert_between(rig_time_us(&rig, 0), 675, 685);
    assert_in_range(errors_beyond(&rig, port), 43, 85);
    rig_close(&rig);
}

static double one_at_a_time_us(const char *engine, struct fault fault, uint64_t count)
{
    struct rig rig;

    open_with_fault(&rig, engine, 10, fault);

    struct job_spec *spec = rig_write(&rig, FROM_NIC, TO_NIC, 64);

    rig_set(spec, "count", count);
    rig_set(spec, "depth", 1);
    rig_run(&rig);
    assert_int_equal(rig.batch->jobs[0].status, JOB_OK);

    const double time_us = rig_time_us(&rig, 0);

    rig_close(&rig);
    return time_us;
}

static void a_lost_answer_that_is_waited_for_costs_a_timeout(void **engine)
{
    const struct fault loss = {.changes = FAULT_LOSS, .loss = 0.05};

    assert_between(one_at_a_time_us(*engine, loss, 4000) / TIMEOUT_US, 165, 255);
}

static void a_delay_on_the_way_back_counts_once_in_each_round_trip(void **engine)
{
    const struct fault none = {.changes = FAULT_DELAY};
    const struct fault delay = {.changes = FAULT_DELAY, .delay_ps = 10 * PS_PER_US};

    assert_between(one_at_a_time_us(*engine, delay, 101) - one_at_a_time_us(*engine, none, 101), 995, 1015);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dead_way_back_ends_in_retry_exceeded),
        cmocka_unit_test(a_rerouted_way_back_costs_one_timeout),
        cmocka_unit_test(losing_every_answer_fails_and_shows),
        cmocka_unit_test(losing_some_answers_shows_and_costs_nothing),
        cmocka_unit_test(a_lost_answer_that_is_waited_for_costs_a_timeout),
        cmocka_unit_test(a_delay_on_the_way_back_counts_once_in_each_round_trip),
    };

    return rig_on_each_engine(tests, ARRAY_LENGTH(tests));
}
