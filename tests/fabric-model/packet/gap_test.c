/* A short outage anywhere on a flow's way is mended by the packets that follow it, and not by a timeout. */
#include "fabric-model/routing/path.h"
#include "tests/support/rig.h"

#define SIZE_BYTES (8 * MIB)
#define SENDING_US 168.0 /* of those bytes at 400 Gb/s */
#define TIMEOUT_US 67108.864
#define GAP_START_PS (40 * PS_PER_US)

enum {
    FROM_NIC = 0,
    TO_NIC = 15,
    CABLES_EACH_WAY = 6,
};

struct gap {
    uint32_t hop;
    bool on_way_back;
    bool of_switch; /* the one that the hop leaves, in place of its cable */
    uint64_t length_us;
};

static void run_with_gap(struct rig *rig, const struct fabric_settings *settings, struct gap gap)
{
    struct path path;

    rig_open(rig, rig_fat_tree(4, settings), "packet", 1);
    assert_true(path_find(&path, rig->fabric, rig->simulation->routes, gap.on_way_back ? TO_NIC : FROM_NIC,
                          gap.on_way_back ? FROM_NIC : TO_NIC, 0));
    assert_int_equal(path.length, CABLES_EACH_WAY);

    const uint32_t port = path.ports[gap.hop];
    struct fault fault = {
        .at_ps = GAP_START_PS,
        .port = gap.of_switch ? NO_INDEX : port,
        .device = gap.of_switch ? rig->fabric->ports[port].device : NO_INDEX,
        .changes = FAULT_STATE,
    };

    rig_fault(rig, fault);
    fault.at_ps += gap.length_us * PS_PER_US;
    fault.up = true;
    rig_fault(rig, fault);
    rig_write(rig, FROM_NIC, TO_NIC, SIZE_BYTES);
    rig_run(rig);
    assert_int_equal(rig->batch->jobs[0].status, JOB_OK);
}

static const struct port_counters *sender_counters(struct rig *rig)
{
    return &simulation_counters(rig->simulation)[rig_nic_port(rig, FROM_NIC)];
}

static void check_mended(const struct fabric_settings *settings, struct gap gap)
{
    struct rig rig;

    run_with_gap(&rig, settings, gap);
    assert_int_equal(sender_counters(&rig)->ack_timeouts, 0);
    /* Slow restart halves a lossy sender's rate for each request. */
    assert_between(rig_time_us(&rig, 0), SENDING_US,
                   settings->lossy ? 4 * SENDING_US : SENDING_US + (double)gap.length_us + 50);
    if (gap.hop == 0)
        assert_true(sender_counters(&rig)->naks_received > 0);
    rig_close(&rig);
}

static void check_everywhere(const struct fabric_settings *settings)
{
    for (uint64_t length_us = 1; length_us <= 30; length_us *= 30) {
        for (uint32_t hop = 0; hop < CABLES_EACH_WAY; hop++) {
            check_mended(settings, (struct gap){hop, false, false, length_us});
            check_mended(settings, (struct gap){hop, true, false, length_us});
            if (hop > 0)
                check_mended(settings, (struct gap){hop, false, true, length_us});
        }
    }
}

static void on_infiniband(void **state)
{
    const struct fabric_settings settings = fabric_settings_default(LINK_LAYER_INFINIBAND);

    (void)state;
    check_everywhere(&settings);
}

static void under_adaptive_routing(void **state)
{
    struct fabric_settings settings = fabric_settings_default(LINK_LAYER_INFINIBAND);

    (void)state;
    settings.routing = ROUTING_ADAPTIVE;
    check_everywhere(&settings);
}

static void on_roce_with_and_without_pfc(void **state)
{
    struct fabric_settings settings = fabric_settings_default(LINK_LAYER_ROCE);

    (void)state;
    check_everywhere(&settings);
    settings.lossy = true;
    check_everywhere(&settings);
}

/* Nothing is left to follow such a gap, at the sender's link as at the receiver's. */
static void a_long_gap_costs_a_timeout_at_either_end(void **state)
{
    const struct fabric_settings settings = fabric_settings_default(LINK_LAYER_INFINIBAND);

    (void)state;
    for (uint32_t hop = 0; hop < CABLES_EACH_WAY; hop += CABLES_EACH_WAY - 1) {
        struct rig rig;

        run_with_gap(&rig, &settings, (struct gap){.hop = hop, .length_us = 1000});
        assert_int_equal(sender_counters(&rig)->ack_timeouts, 1);
        assert_between(rig_time_us(&rig, 0), TIMEOUT_US + SENDING_US, TIMEOUT_US + SENDING_US + 50);
        rig_close(&rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_infiniband),
        cmocka_unit_test(under_adaptive_routing),
        cmocka_unit_test(on_roce_with_and_without_pfc),
        cmocka_unit_test(a_long_gap_costs_a_timeout_at_either_end),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
