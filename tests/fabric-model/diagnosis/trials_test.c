/*
 * Seeded trials: a random fabric, job and engine run once healthy and once with one random fault. TRIALS_SEED
 * chooses other trials.
 */
#include <stdlib.h>

#include "fabric-model/base/time.h"
#include "tests/support/findings.h"

enum {
    TRIALS = 100,
    LEAST_NAMED = 95,
};

#define PICK(random, options) ((options)[random_below(random, ARRAY_LENGTH(options))])

static struct fabric *random_fabric(struct random *random)
{
    static const struct fabric_design designs[] = {
        {.nodes = 40, .rails = 8, .radix = 64},
        {.nodes = 12, .rails = 4, .radix = 16, .nodes_per_su = 4},
        {.nodes = 16, .rails = 2, .radix = 8, .sus_per_pod = 2},
        {.nodes = 24, .rails = 1, .radix = 12, .nodes_per_su = 8, .oversubscription = 2},
        {.rails = 1, .radix = 4},
        {.rails = 1, .radix = 6, .link_bps = NDR_BPS / 2},
    };
    struct fabric_settings settings =
        fabric_settings_default(random_below(random, 2) ? LINK_LAYER_ROCE : LINK_LAYER_INFINIBAND);
    struct error error;

    settings.routing = (enum routing)random_below(random, ROUTING_COUNT);
    settings.congestion_control = random_below(random, 4) == 0;

    struct fabric *fabric = fabric_build("trial", &PICK(random, designs), &settings, &error);

    assert_ok(fabric, &error);
    return fabric;
}

/* Every job crosses between SUs, and moves a few megabytes a link. */
static void add_random_job(struct rig *rig, struct random *random)
{
    static const char *const kinds[] = {"write",      "read",       "permutation",
                                        "all_reduce", "all_gather", "alltoall"};
    const struct fabric *fabric = rig->fabric;
    const uint32_t kind = random_below(random, ARRAY_LENGTH(kinds));
    struct job_spec *spec = rig_job(rig, kinds[kind], kind < 3 ? 2 * MIB : 4 * MIB);

    if (kind < 2) {
        const uint32_t rail = random_below(random, fabric->nodes[0].nic_count);

        for (uint32_t i = 0; i < 3; i++)
            assert_true(
                index_list_add(&spec->from, fabric->nodes[i].first_nic + rail) &&
                index_list_add(&spec->to, fabric->nodes[fabric->node_count - 1 - i].first_nic + rail));
        return;
    }
    if (kind > 2)
        rig_set(spec, "gpus_per_node", 1);
    for (uint32_t i = 0; i < 4; i++)
        assert_true(index_list_add(&spec->nodes, i));
    for (uint32_t i = 4; i > 0; i--)
        assert_true(index_list_add(&spec->nodes, fabric->node_count - i));
}

static void set_up(struct rig *rig, uint64_t seed)
{
    struct random random = {seed};
    const char *engine = simulation_engine_name(random_below(&random, 2));

    rig_open(rig, random_fabric(&random), engine, seed);
    add_random_job(rig, &random);
}

/* A cable that the healthy run sent data over: no operator could find a loss on any other. */
static uint32_t random_used_port(struct rig *healthy, struct random *random)
{
    const struct fabric *fabric = healthy->fabric;
    const struct port_counters *counters = simulation_counters(healthy->simulation);
    const bool of_host = random_below(random, 2);
    uint32_t chosen = NO_INDEX;
    uint32_t count = 0;

    for (uint32_t port = 0; port < fabric->port_count; port++) {
        if (counters[port].xmit_bytes < 32 * KIB)
            continue;
        if (of_host ==
                (fabric->ports[port].nic != NO_INDEX || fabric_peer_switch(fabric, port) == NO_INDEX) &&
            random_below(random, ++count) == 0)
            chosen = port;
    }
    assert_int_not_equal(chosen, NO_INDEX);
    return chosen;
}

static struct fault random_fault(struct rig *healthy, struct random *random, enum finding_kind *kind)
{
    static const uint32_t changes[] = {FAULT_STATE, FAULT_WIDTH, FAULT_RATE, FAULT_LOSS, FAULT_BIT_ERRORS};
    static const double losses[] = {0.02, 0.05, 0.1};
    const uint32_t port = random_used_port(healthy, random);
    const struct fault fault = {
        .at_ps = random_below(random, 2) * 5 * PS_PER_US,
        .port = port,
        .device = NO_INDEX,
        .changes = PICK(random, changes),
        .width = (uint8_t)(1 + random_below(random, 2)),
        .rate_bps = healthy->fabric->ports[port].rate_bps >> (1 + random_below(random, 3)),
        .loss = PICK(random, losses),
        .bit_error_rate = PICK(random, losses) / (8 * 4096),
    };

    *kind = fault.changes & (FAULT_LOSS | FAULT_BIT_ERRORS) ? FINDING_LOSSY_LINK : FINDING_DEGRADED_LINK;
    if (fault.changes == FAULT_STATE)
        *kind = FINDING_LINK_DOWN;
    return fault;
}

/* Beside the fault there may be only kinds of limit that the healthy run had too. */
static bool names_only(const struct findings *findings, enum finding_kind kind, uint32_t port,
                       uint32_t healthy_kinds)
{
    uint32_t named = 0;

    for (uint32_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];

        if (finding->kind == kind && finding->place_count == 2 && finding->places[0].kind == PLACE_PORT &&
            (finding->places[0].index == port || finding->places[1].index == port))
            named++;
        else if (!(healthy_kinds >> finding->kind & 1))
            return false;
    }
    return named == 1;
}

/* Fails the test on a fault, or on a limit that the jobs here cannot have. */
static uint32_t kinds_when_healthy(struct rig *rig)
{
    struct findings findings = findings_of_rig(rig, true);
    uint32_t kinds = 0;

    for (uint32_t i = 0; i < findings.count; i++) {
        const enum finding_kind kind = findings.items[i].kind;

        if (kind != FINDING_UNEVEN_ROUTING && kind != FINDING_OVERSUBSCRIBED &&
            kind != FINDING_POOR_PLACEMENT)
            fail_msg("%s in a healthy run: %s", finding_kind_name(kind),
                     text_string(&findings.items[i].evidence));
        kinds |= 1U << kind;
    }
    findings_free(&findings);
    return kinds;
}

static bool run_trial(uint64_t seed)
{
    struct random random = {~seed};
    struct rig rig;
    enum finding_kind kind;

    set_up(&rig, seed);
    rig_run(&rig);

    const uint32_t healthy_kinds = kinds_when_healthy(&rig);
    const struct fault fault = random_fault(&rig, &random, &kind);

    rig_close(&rig);
    set_up(&rig, seed);
    rig_fault(&rig, fault);
    rig_run(&rig);

    struct findings findings = findings_of_rig(&rig, true);
    const bool named = names_only(&findings, kind, fault.port, healthy_kinds);

    if (!named) {
        struct text summary = findings_summary(&findings, rig.fabric);

        print_message("missed %s in %s: \"%s\"\n", finding_kind_name(kind), rig.specs[0].name,
                      text_string(&summary));
        text_free(&summary);
    }
    findings_free(&findings);
    rig_close(&rig);
    return named;
}

static void random_faults_are_named_and_healthy_runs_raise_none(void **state)
{
    const char *seed = getenv("TRIALS_SEED");
    struct random random = {seed ? strtoull(seed, NULL, 10) : 1};
    uint32_t named = 0;

    (void)state;
    for (uint32_t trial = 0; trial < TRIALS; trial++)
        named += run_trial(random_next(&random));
    print_message("named %u of %d\n", named, TRIALS);
    assert_true(named >= LEAST_NAMED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_faults_are_named_and_healthy_runs_raise_none)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
