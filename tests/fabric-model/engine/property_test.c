/* Laws that hold for any mix of jobs and faults, tried on seeded random ones. */
#include <string.h>

#include "tests/support/rig.h"

enum {
    SEEDS = 40,
    RADIX = 4,
    NODES = RADIX * RADIX * RADIX / 4,
};

static void add_random_jobs(struct rig *rig, struct random *random)
{
    static const char *const kinds[] = {"write", "read", "send"};

    for (uint32_t jobs = 1 + random_below(random, 12); jobs > 0; jobs--) {
        const uint32_t from = random_below(random, NODES);
        struct job_spec *spec = rig_job(rig, kinds[random_below(random, 3)],
                                        random_below(random, 1U << random_below(random, 19)));

        assert_true(index_list_add(&spec->from, from));
        assert_true(index_list_add(&spec->to, (from + 1 + random_below(random, NODES - 1)) % NODES));
        rig_set(spec, "count", 1 + random_below(random, 12));
        rig_set(spec, "qps", random_below(random, 4));
        rig_set(spec, "depth", random_below(random, 5));
        spec->mtu_bytes = 1024U << random_below(random, 3);
        spec->sl = (uint8_t)random_below(random, 3);
        spec->start_ps = random_below(random, 20) * PS_PER_US;
    }
}

static void add_random_faults(struct rig *rig, struct random *random, uint32_t allowed)
{
    for (uint32_t faults = random_below(random, 6); faults > 0; faults--) {
        const struct fault fault = {
            .at_ps = random_below(random, 40) * PS_PER_US,
            .port = random_below(random, rig->fabric->port_count),
            .device = NO_INDEX,
            .changes = random_below(random, 32) & allowed,
            .up = random_below(random, 3) == 0,
            .width = (uint8_t)(1 + random_below(random, 2)),
            .loss = random_unit(random) * 0.05,
            .delay_ps = random_below(random, 20) * PS_PER_US,
        };

        rig_fault(rig, fault);
    }
}

static struct fabric_settings random_settings(struct random *random, bool may_drop)
{
    const bool roce = random_below(random, 2);
    struct fabric_settings settings = fabric_settings_default(roce ? LINK_LAYER_ROCE : LINK_LAYER_INFINIBAND);

    fabric_settings_use_lanes(&settings, 1 + random_below(random, 3));
    for (uint32_t lane = 0; lane < settings.lane_count; lane++)
        settings.lane_weights[lane] = (uint8_t)(1 + random_below(random, 8));
    settings.priority_lanes = (uint16_t)random_below(random, 1U << settings.lane_count);
    settings.routing = (enum routing)random_below(random, ROUTING_COUNT);
    settings.congestion_control = random_below(random, 2);
    settings.lossy = roce && may_drop && random_below(random, 2);
    settings.buffer_bytes = random_below(random, 2) * 32 * KIB;
    return settings;
}

static void run_random(struct rig *rig, const char *engine, uint64_t seed, uint32_t faults)
{
    struct random random = {seed};
    const struct fabric_settings settings = random_settings(&random, faults & FAULT_LOSS);

    rig_open(rig, rig_fat_tree(RADIX, &settings), engine, seed);
    add_random_faults(rig, &random, faults);
    add_random_jobs(rig, &random);
    rig_run(rig);
    rig_drain(rig);
}

static void assert_payload_arrived(const struct rig *rig, uint32_t job)
{
    assert_true(rig_metric(rig, job, "bytes") ==
                (double)(*(uint64_t *)rig_setting(&rig->specs[job], "size") *
                         *(uint64_t *)rig_setting(&rig->specs[job], "count")));
}

static void a_lossless_fabric_conserves_bytes_within_its_rates(void **engine)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct rig rig;

        run_random(&rig, *engine, seed, FAULT_WIDTH | FAULT_DELAY);

        const struct port_counters *counters = simulation_counters(rig.simulation);
        const double most_bytes = NDR_BPS / 8.0 * (double)rig.simulation->timeline.now_ps / (double)PS_PER_S;

        /* The flow engine deals adaptive traffic out among a tier's links, so there it balances by tier. */
        const bool pooled = rig.fabric->settings.routing == ROUTING_ADAPTIVE && strcmp(*engine, "flow") == 0;
        const double rounding_bytes = pooled ? 40.0 * rig.fabric->port_count : 0;
        double surplus_bytes[4] = {0};

        for (uint32_t job = 0; job < rig.job_count; job++)
            assert_payload_arrived(&rig, job);
        for (const struct device *device = rig.fabric->devices;
             device < rig.fabric->devices + rig.fabric->device_count; device++) {
            uint64_t in_bytes = 0;
            uint64_t out_bytes = 0;

            for (uint32_t port = device->first_port; port < device->first_port + device->port_count; port++) {
                in_bytes += counters[port].rcv_bytes;
                out_bytes += counters[port].xmit_bytes;
                assert_int_equal(counters[port].xmit_discards + counters[port].relay_errors, 0);
                assert_between((double)counters[port].xmit_bytes, 0, most_bytes);
            }
            surplus_bytes[device->tier] += (double)in_bytes - (double)out_bytes;
            assert_true(device->kind == DEVICE_ADAPTER || pooled || in_bytes == out_bytes);
        }
        for (uint32_t tier = 1; tier < ARRAY_LENGTH(surplus_bytes); tier++) {
            assert_between(surplus_bytes[tier], -rounding_bytes, rounding_bytes);
        }
        rig_close(&rig);
    }
}

static void under_any_fault_every_run_ends_and_ok_means_all_arrived(void **engine)
{
    uint32_t failures = 0;

    for (uint64_t seed = 0; seed < 3 * SEEDS; seed++) {
        struct rig rig;

        run_random(&rig, *engine, seed, FAULT_STATE | FAULT_WIDTH | FAULT_LOSS | FAULT_DELAY);
        for (uint32_t job = 0; job < rig.job_count; job++) {
            if (rig.batch->jobs[job].status == JOB_OK)
                assert_payload_arrived(&rig, job);
            else
                failures++;
        }
        rig_close(&rig);
    }
    assert_true(failures > 0);
}

static void a_seed_gives_the_same_run(void **engine)
{
    for (uint64_t seed = 0; seed < 5; seed++) {
        struct rig first;
        struct rig second;

        run_random(&first, *engine, seed, FAULT_STATE | FAULT_LOSS);
        run_random(&second, *engine, seed, FAULT_STATE | FAULT_LOSS);
        assert_int_equal(first.simulation->timeline.now_ps, second.simulation->timeline.now_ps);
        assert_memory_equal(simulation_counters(first.simulation), simulation_counters(second.simulation),
                            first.fabric->port_count * sizeof(struct port_counters));
        rig_close(&first);
        rig_close(&second);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lossless_fabric_conserves_bytes_within_its_rates),
        cmocka_unit_test(under_any_fault_every_run_ends_and_ok_means_all_arrived),
        cmocka_unit_test(a_seed_gives_the_same_run),
    };

    return rig_on_each_engine(tests, ARRAY_LENGTH(tests));
}
