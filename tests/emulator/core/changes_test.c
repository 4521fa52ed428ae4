/* The subscription to changes in the fabric, on a testbed with no guests. */
#include "emulator/testbed.h"
#include "tests/emulator/node/bare_vswitch.h"
#include "tests/emulator/node/frames.h"

struct bench {
    struct two_networks setup;
    struct testbed *testbed;
    struct subscription subscription;
    uint32_t port, calls;
    bool seen_active;
};

static struct bench bench;
static struct error error;

static void on_changed(void *context)
{
    (void)context;
    bench.calls++;
    bench.seen_active = bench.setup.fabric->ports[bench.port].active;
}

static int set_up(void **state)
{
    (void)state;
    bench = (struct bench){.subscription = {.changed = on_changed}, .seen_active = true};
    two_networks_open(&bench.setup, NETWORK_DEFAULT_PREFIX);
    bench.port = bench.setup.fabric->nics[0].port;
    const struct testbed_config config = {
        .fabric = bench.setup.fabric, .networks = bench.setup.networks, .datapath = &bare_vswitch};
    bench.testbed = testbed_create(&config, &error);
    assert_ok(bench.testbed != NULL, &error);
    changes_subscribe(&bench.testbed->pacer.changes, &bench.subscription);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    changes_unsubscribe(&bench.subscription);
    testbed_destroy(bench.testbed);
    two_networks_close(&bench.setup);
    return 0;
}

static uint32_t calls_after_a_turn(void)
{
    uv_run(&bench.testbed->loop, UV_RUN_NOWAIT);
    return bench.calls;
}

static bool take_link_down(uint64_t at_ps)
{
    const struct fault fault = {
        .at_ps = at_ps, .port = bench.port, .device = NO_INDEX, .node = NO_INDEX, .changes = FAULT_STATE};
    return changes_add_faults(&bench.testbed->pacer.changes, &fault, 1, &error);
}

static void a_fault_is_delivered_once_after_it_strikes(void **state)
{
    (void)state;
    assert_int_equal(calls_after_a_turn(), 0);
    assert_ok(take_link_down(PS_PER_MS), &error);
    assert_int_equal(calls_after_a_turn(), 1);
    assert_false(bench.seen_active);
    assert_int_equal(calls_after_a_turn(), 1);
}

static void announcements_in_one_turn_are_delivered_together(void **state)
{
    (void)state;
    changes_publish(&bench.testbed->pacer.changes);
    changes_publish(&bench.testbed->pacer.changes);
    assert_int_equal(bench.calls, 0);
    assert_int_equal(calls_after_a_turn(), 1);
    assert_int_equal(calls_after_a_turn(), 1);
}

static bool refuse(void *context, const struct fault *faults, uint32_t count, struct error *cause)
{
    (void)context, (void)faults, (void)count;
    return error_set(cause, ERROR_MACHINE, "the disk is full");
}

static void a_fault_that_cannot_be_recorded_does_not_strike(void **state)
{
    (void)state;
    bench.testbed->pacer.changes.recorder.record = refuse;
    assert_false(take_link_down(0));
    assert_int_equal(calls_after_a_turn(), 0);
    assert_true(bench.setup.fabric->ports[bench.port].active);
}

#define CHANGES_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CHANGES_TEST(a_fault_is_delivered_once_after_it_strikes),
        CHANGES_TEST(announcements_in_one_turn_are_delivered_together),
        CHANGES_TEST(a_fault_that_cannot_be_recorded_does_not_strike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
