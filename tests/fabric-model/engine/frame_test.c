#include <string.h>

#include "tests/support/rig.h"

struct tally {
    uint32_t departed, crossed, arrived, dropped;
    uintptr_t last_arrived;
};

static void departed(void *context, void *payload)
{
    (void)payload;
    ((struct tally *)context)->departed++;
}

static void crossed(void *context, void *payload, uint32_t port)
{
    (void)payload, (void)port;
    ((struct tally *)context)->crossed++;
}

static void arrived(void *context, void *payload, bool marked)
{
    struct tally *tally = context;

    assert_false(marked);
    assert_true((uintptr_t)payload > tally->last_arrived);
    tally->last_arrived = (uintptr_t)payload;
    tally->arrived++;
}

static void dropped(void *context, void *payload)
{
    (void)payload;
    ((struct tally *)context)->dropped++;
}

static void open_and_send(struct rig *rig, const char *engine, struct tally *tally, uint32_t count)
{
    rig_open(rig, rig_two_switches(2, NULL), engine, 1);
    simulation_listen(rig->simulation, &(struct frame_listener){tally, departed, crossed, arrived, dropped});
    for (uintptr_t i = 1; i <= count; i++)
        assert_true(simulation_send_frame(rig->simulation,
                                          &(struct frame){.to_nic = 2, .bytes = 4118, .payload = (void *)i}));
    assert_int_equal(tally->departed, 0);
}

static void frames_arrive_in_order_and_are_counted(void **state)
{
    struct tally tally = {0};
    struct rig rig;

    open_and_send(&rig, *state, &tally, 100);
    rig_drain(&rig);
    assert_int_equal(tally.arrived, 100);
    assert_int_equal(tally.crossed, 300);
    assert_int_equal(simulation_counters(rig.simulation)[rig_nic_port(&rig, 2)].rcv_bytes, 100 * 4122);
    rig_close(&rig);
}

static void a_paused_receiver_holds_the_sender_back_and_loses_nothing(void **state)
{
    struct tally tally = {0};
    struct rig rig;

    open_and_send(&rig, *state, &tally, 1000);
    simulation_pause_nic(rig.simulation, 2, true);
    rig_drain(&rig);
    assert_int_equal(tally.arrived, 0);
    assert_in_range(tally.departed, 50, 2 * 128 * KIB / 4122);
    simulation_pause_nic(rig.simulation, 2, false);
    rig_drain(&rig);
    assert_int_equal(tally.arrived, 1000);
    rig_close(&rig);
}

static void a_lossy_link_drops_its_share(void **state)
{
    struct tally tally = {0};
    struct rig rig;

    open_and_send(&rig, *state, &tally, 10000);
    rig_fault(&rig, (struct fault){.port = 2, .device = NO_INDEX, .changes = FAULT_LOSS, .loss = 0.1});
    rig_drain(&rig);
    assert_in_range(tally.dropped, 900, 1100);
    assert_int_equal(tally.arrived + tally.dropped, 10000);
    if (strcmp(*state, "packet") == 0)
        assert_int_equal(simulation_counters(rig.simulation)[rig.fabric->ports[2].peer].rcv_errors,
                         tally.dropped);
    assert_in_range(simulation_counters(rig.simulation)[rig.fabric->ports[2].peer].rcv_errors, 900, 1100);
    rig_close(&rig);
}

static void frames_and_a_modelled_flow_take_turns(void **state)
{
    struct tally tally = {0};
    struct rig rig;

    open_and_send(&rig, *state, &tally, 5000);
    rig_write(&rig, 1, 3, 8 * MIB);
    rig_run(&rig);
    assert_between(rig_metric(&rig, 0, "gbps"), 192, 200);
    rig_close(&rig);
    assert_int_equal(tally.departed, 5000);
    assert_int_equal(tally.arrived + tally.dropped, 5000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(frames_arrive_in_order_and_are_counted, "packet"),
        cmocka_unit_test_prestate(frames_arrive_in_order_and_are_counted, "flow"),
        cmocka_unit_test_prestate(a_paused_receiver_holds_the_sender_back_and_loses_nothing, "packet"),
        cmocka_unit_test_prestate(a_lossy_link_drops_its_share, "packet"),
        cmocka_unit_test_prestate(a_lossy_link_drops_its_share, "flow"),
        cmocka_unit_test_prestate(frames_and_a_modelled_flow_take_turns, "packet"),
        cmocka_unit_test_prestate(frames_and_a_modelled_flow_take_turns, "flow"),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
