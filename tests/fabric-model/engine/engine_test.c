/* What every engine must get right. Expected rates are the link's, less the headers of the specification. */
#include <math.h>

#include "tests/support/rig.h"

#define INFINIBAND_GBPS (400.0 * 4096 / (4096 + 26))
#define ROCE_GBPS (400.0 * 4096 / (4096 + 82))

static struct fault link_fault(const struct rig *rig, uint32_t nic, uint64_t at_ps, uint32_t changes)
{
    return (struct fault){
        .at_ps = at_ps, .port = rig_nic_port(rig, nic), .device = NO_INDEX, .changes = changes};
}

static void one_flow_gets_the_link_less_its_headers(void **engine)
{
    const double expected_gbps[] = {[LINK_LAYER_INFINIBAND] = INFINIBAND_GBPS, [LINK_LAYER_ROCE] = ROCE_GBPS};

    for (enum link_layer layer = LINK_LAYER_INFINIBAND; layer <= LINK_LAYER_ROCE; layer++) {
        const struct fabric_settings settings = fabric_settings_default(layer);
        struct rig rig;

        rig_open(&rig, rig_fat_tree(4, &settings), *engine, 1);
        rig_write(&rig, 0, 15, 128 * MIB);
        rig_run(&rig);
        assert_between(rig_metric(&rig, 0, "gbps"), 0.995 * expected_gbps[layer], expected_gbps[layer]);
        rig_close(&rig);
    }
}

static double small_message_us(const char *engine, uint32_t to_nic)
{
    struct rig rig;

    rig_open(&rig, rig_fat_tree(4, NULL), engine, 1);
    rig_write(&rig, 0, to_nic, 64);
    rig_run(&rig);

    const double time_us = rig_time_us(&rig, 0);

    rig_close(&rig);
    return time_us;
}

/* 2.8 us under one leaf and 3.7 us across two: "Insights into DeepSeek-V3", table 5. */
static void latency_is_as_published(void **engine)
{
    assert_between(small_message_us(*engine, 1), 2.65, 2.95);
    assert_between(small_message_us(*engine, 2), 3.55, 3.85);
    assert_between(small_message_us(*engine, 15) - small_message_us(*engine, 2), 0.89, 0.91);
}

static void an_incast_shares_the_port_and_waits(void **engine)
{
    struct rig rig;

    rig_open(&rig, rig_two_switches(5, NULL), *engine, 1);
    for (uint32_t nic = 1; nic <= 4; nic++)
        rig_write(&rig, nic, 0, 16 * MIB);
    rig_run(&rig);

    const struct port_counters *counters = simulation_counters(rig.simulation);

    for (uint32_t job = 0; job < 4; job++) {
        const double wait_us =
            (double)counters[rig_nic_port(&rig, job + 1)].xmit_wait * XMIT_WAIT_TICK_PS / 1e6;

        assert_between(rig_metric(&rig, job, "gbps"), 0.98 * INFINIBAND_GBPS / 4, 1.01 * INFINIBAND_GBPS / 4);
        assert_between(wait_us / rig_time_us(&rig, job), 0.72, 0.76);
    }
    assert_int_equal(counters[rig_nic_port(&rig, 0)].xmit_wait, 0);
    rig_close(&rig);
}

static void a_narrow_link_gives_a_quarter_from_when_it_narrows(void **engine)
{
    struct rig rig;

    rig_open(&rig, rig_fat_tree(4, NULL), *engine, 1);

    struct fault fault = link_fault(&rig, 15, PS_PER_MS, FAULT_WIDTH);
    const double left_bits = 64.0 * MIB * 8 - INFINIBAND_GBPS * 1e6;
    const double expected_us = 1000 + left_bits / (INFINIBAND_GBPS / 4) / 1e3;

    fault.width = 1;
    rig_fault(&rig, fault);
    rig_write(&rig, 0, 15, 64 * MIB);
    rig_run(&rig);
    assert_between(rig_time_us(&rig, 0), expected_us, 1.01 * expected_us);
    rig_close(&rig);
}

/* Eight tries of 4.096 us * 2^14 each. */
static void a_dead_link_ends_in_retry_exceeded(void **engine)
{
    for (uint32_t nic = 0; nic < 16; nic += 15) {
        struct rig rig;

        rig_open(&rig, rig_fat_tree(4, NULL), *engine, 1);
        rig_fault(&rig, link_fault(&rig, nic, 100 * PS_PER_US, FAULT_STATE));
        rig_write(&rig, 0, 15, GIB);
        rig_run(&rig);
        assert_int_equal(rig.batch->jobs[0].status, JOB_RETRY_EXCEEDED);
        assert_between(rig_time_us(&rig, 0), 8 * 67108.0, 8 * 67109.0 + 200);
        assert_int_equal(simulation_counters(rig.simulation)[rig_nic_port(&rig, nic)].link_downed, 1);
        rig_close(&rig);
    }
}

static void a_short_outage_costs_one_timeout(void **engine)
{
    struct rig rig;

    rig_open(&rig, rig_fat_tree(4, NULL), *engine, 1);

    struct fault repair = link_fault(&rig, 15, 10 * PS_PER_MS, FAULT_STATE);

    repair.up = true;
    rig_fault(&rig, link_fault(&rig, 15, 100 * PS_PER_US, FAULT_STATE));
    rig_fault(&rig, repair);
    rig_write(&rig, 0, 15, 16 * MIB);
    rig_run(&rig);
    assert_int_equal(rig.batch->jobs[0].status, JOB_OK);
    assert_true(rig_metric(&rig, 0, "bytes") == 16.0 * MIB);
    assert_between(rig_time_us(&rig, 0), 67108 + 330, 67108 + 400);
    rig_close(&rig);
}

/* The median of five seeds' times for the last of `writes` equal writes over one lossy cable. */
static double lossy_median_us(const char *engine, double loss, uint32_t writes, uint64_t size_bytes)
{
    double times_us[5] = {0};

    for (uint32_t seed = 0; seed < ARRAY_LENGTH(times_us); seed++) {
        struct rig rig;
        double time_us = 0;
        uint32_t place = seed;

        rig_open(&rig, rig_two_switches(1, NULL), engine, seed);

        struct fault fault = link_fault(&rig, 0, 0, FAULT_LOSS);

        fault.loss = loss;
        rig_fault(&rig, fault);
        for (uint32_t job = 0; job < writes; job++)
            rig_write(&rig, 0, 1, size_bytes);
        rig_run(&rig);
        for (uint32_t job = 0; job < writes; job++)
            time_us = fmax(time_us, rig_time_us(&rig, job));
        rig_close(&rig);
        for (; place > 0 && times_us[place - 1] > time_us; place--)
            times_us[place] = times_us[place - 1];
        times_us[place] = time_us;
    }
    return times_us[ARRAY_LENGTH(times_us) / 2];
}

/* Of n packets, n p are lost and 2 n p^2 cost a timeout: here 8 and 0.016. The bytes take 675 us. */
static void light_loss_seldom_costs_a_timeout(void **engine)
{
    assert_between(lossy_median_us(*engine, 0.001, 1, 32 * MIB), 680, 720);
}

/* n p / (1 - p) * (1 / (1 - p)^2 - 1) is 23 timeouts. */
static void heavy_loss_costs_its_average(void **engine)
{
    assert_between(lossy_median_us(*engine, 0.05, 1, 16 * MIB) / 67109, 17, 29);
}

/* Each write has one chance in twenty of losing its only packet, and one of sixty nearly always does. */
static void rare_timeouts_add_up_over_flows(void **engine)
{
    assert_between(lossy_median_us(*engine, 0.05, 60, KIB), 67108, 67200);
}

/* Retries come at an eighth, a quarter and half of the timeout too, and the last is no later for them. */
static void lossy_roce_retries_early(void **engine)
{
    const struct {
        uint64_t outage_ms;
        double ends_us;
        enum job_status status;
    } cases[] = {
        {5, 8388, JOB_OK}, {10, 16777, JOB_OK}, {40, 67108, JOB_OK}, {600, 536870, JOB_RETRY_EXCEEDED}};
    struct fabric_settings settings = fabric_settings_default(LINK_LAYER_ROCE);

    settings.lossy = true;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct rig rig;

        rig_open(&rig, rig_fat_tree(4, &settings), *engine, 1);

        struct fault repair = link_fault(&rig, 15, cases[i].outage_ms * PS_PER_MS, FAULT_STATE);

        repair.up = true;
        rig_fault(&rig, link_fault(&rig, 15, 10 * PS_PER_US, FAULT_STATE));
        rig_fault(&rig, repair);
        rig_write(&rig, 0, 15, MIB);
        rig_run(&rig);
        assert_int_equal(rig.batch->jobs[0].status, cases[i].status);
        assert_between(rig_time_us(&rig, 0), cases[i].ends_us, cases[i].ends_us + 500);
        rig_close(&rig);
    }
}

static void traffic_goes_round_a_lost_switch(void **engine)
{
    struct rig rig;
    uint32_t core = 0;

    rig_open(&rig, rig_fat_tree(4, NULL), *engine, 1);
    while (rig.fabric->devices[core].tier != 3)
        core++;
    rig_fault(&rig, (struct fault){
                        .at_ps = 20 * PS_PER_US, .port = NO_INDEX, .device = core, .changes = FAULT_STATE});
    for (uint32_t nic = 0; nic < 4; nic++)
        rig_write(&rig, nic, 12 + nic, 4 * MIB);
    rig_run(&rig);

    uint32_t delayed = 0;

    for (uint32_t job = 0; job < 4; job++) {
        assert_int_equal(rig.batch->jobs[job].status, JOB_OK);
        delayed += rig_time_us(&rig, job) > 50000;
    }
    assert_in_range(delayed, 1, 2);
    rig_close(&rig);
}

static void a_cut_fabric_is_unreachable(void **engine)
{
    struct rig rig;

    rig_open(&rig, rig_two_switches(1, NULL), *engine, 1);
    rig_fault(&rig, (struct fault){.port = 1, .device = NO_INDEX, .changes = FAULT_STATE});
    rig_write(&rig, 0, 1, MIB);
    rig_run(&rig);
    assert_int_equal(rig.batch->jobs[0].status, JOB_UNREACHABLE);
    rig_close(&rig);
}

/* With credits, a link carries at most one buffer in each round trip. */
static void a_long_cable_starves_a_small_buffer(void **engine)
{
    struct fabric_settings settings = fabric_settings_default(LINK_LAYER_INFINIBAND);
    struct rig rig;

    settings.buffer_bytes = 256 * KIB;
    rig_open(&rig, rig_two_switches(1, &settings), *engine, 1);
    rig_fault(&rig, (struct fault){
                        .port = 1, .device = NO_INDEX, .changes = FAULT_DELAY, .delay_ps = 10 * PS_PER_US});
    rig_write(&rig, 0, 1, 64 * MIB);
    rig_run(&rig);

    const double expected_gbps = 256.0 * KIB * 8 / (2 * 10150 + 300);

    assert_between(rig_metric(&rig, 0, "gbps"), 0.96 * expected_gbps, 1.03 * expected_gbps);
    rig_close(&rig);
}

static void counters_hold_payload_and_headers(void **engine)
{
    struct rig rig;

    rig_open(&rig, rig_fat_tree(4, NULL), *engine, 1);
    rig_set(rig_write(&rig, 0, 15, 64 * KIB), "count", 10);
    rig_run(&rig);
    rig_drain(&rig);

    const struct port_counters *counters = simulation_counters(rig.simulation);
    const uint64_t wire_bytes = 10 * (64 * KIB + 16 * 26 + 16);

    assert_int_equal(counters[rig_nic_port(&rig, 0)].xmit_packets, 160);
    assert_int_equal(counters[rig_nic_port(&rig, 0)].xmit_bytes, wire_bytes);
    assert_int_equal(counters[rig_nic_port(&rig, 15)].rcv_bytes, wire_bytes);
    assert_int_equal(counters[rig_nic_port(&rig, 1)].rcv_bytes, 0);
    rig_close(&rig);
}

static void dividing_rates_slows_a_flow_by_that_factor(void **engine)
{
    struct rig rig;

    rig_open(&rig, rig_fat_tree(4, NULL), *engine, 1);
    simulation_scale_rates(rig.simulation, 10000);
    rig_write(&rig, 0, 15, 4 * MIB);
    rig_run(&rig);
    assert_between(rig_metric(&rig, 0, "gbps") * 10000, 0.995 * INFINIBAND_GBPS, INFINIBAND_GBPS);
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_flow_gets_the_link_less_its_headers),
        cmocka_unit_test(latency_is_as_published),
        cmocka_unit_test(an_incast_shares_the_port_and_waits),
        cmocka_unit_test(a_narrow_link_gives_a_quarter_from_when_it_narrows),
        cmocka_unit_test(a_dead_link_ends_in_retry_exceeded),
        cmocka_unit_test(a_short_outage_costs_one_timeout),
        cmocka_unit_test(light_loss_seldom_costs_a_timeout),
        cmocka_unit_test(heavy_loss_costs_its_average),
        cmocka_unit_test(rare_timeouts_add_up_over_flows),
        cmocka_unit_test(lossy_roce_retries_early),
        cmocka_unit_test(traffic_goes_round_a_lost_switch),
        cmocka_unit_test(a_cut_fabric_is_unreachable),
        cmocka_unit_test(a_long_cable_starves_a_small_buffer),
        cmocka_unit_test(counters_hold_payload_and_headers),
        cmocka_unit_test(dividing_rates_slows_a_flow_by_that_factor),
    };

    return rig_on_each_engine(tests, ARRAY_LENGTH(tests));
}
