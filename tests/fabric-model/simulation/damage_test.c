/*
 * Laws that hold on a damaged fabric, tried on seeded random ones with every routing. What each cable can
 * carry is worked out here from the faults, and nothing of it is asked of the model. SEEDS=N tries more
 * seeds, and FIRST_SEED=N starts elsewhere.
 */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "tests/support/rig.h"

enum {
    USUAL_SEEDS = 8,
    MOST_FAULTS = 24,
    MOST_DEVICES = 64,
    SOURCE = MOST_DEVICES,
    SINK,
    VERTICES,
    LATE_JOBS = 30,
    GROUP = 4, /* the nodes of a pod in the three-tier fabric, and of a leaf in the two-tier one */
};

struct trial {
    struct rig rig;
    uint64_t seed;
    struct fault faults[MOST_FAULTS]; /* in order of time */
    uint32_t fault_count;
};

static uint64_t setting(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);

    return text ? strtoull(text, NULL, 10) : otherwise;
}

static struct fabric *random_fabric(struct random *random, enum routing routing)
{
    struct fabric_settings settings =
        fabric_settings_default(random_below(random, 2) ? LINK_LAYER_ROCE : LINK_LAYER_INFINIBAND);
    const bool two_tiers = random_below(random, 2);
    const struct fabric_design design = {
        .rails = 1, .radix = two_tiers ? 8 : 4, .nodes = two_tiers ? 32 : 16, .link_bps = NDR_BPS};
    struct error error;

    settings.routing = routing;
    settings.congestion_control = random_below(random, 2);
    if (random_below(random, 2))
        settings.reroute_delay_ps = 20 * PS_PER_US;

    struct fabric *fabric = fabric_build("tree", &design, &settings, &error);

    assert_ok(fabric, &error);
    assert_true(fabric->device_count <= MOST_DEVICES);
    return fabric;
}

/* Mostly a cable between switches near the first two groups, which the first job joins. */
static uint32_t random_cable(struct random *random, const struct fabric *fabric)
{
    uint32_t port = fabric->nics[random_below(random, 2 * GROUP)].port;

    for (uint32_t hops = random_below(random, 12) ? 1 + random_below(random, 2) : 0; hops > 0; hops--) {
        const struct device *above = &fabric->devices[fabric->ports[fabric->ports[port].peer].device];

        port = above->first_port + above->port_count / 2 + random_below(random, above->port_count / 2);
    }
    return port;
}

static void add_faults(struct trial *trial, struct random *random)
{
    static const uint32_t changes[] = {FAULT_STATE, FAULT_STATE, FAULT_WIDTH, FAULT_WIDTH,
                                       FAULT_WIDTH, FAULT_DELAY, FAULT_LOSS};
    const struct fabric *fabric = trial->rig.fabric;
    const uint32_t before = 2 + random_below(random, 4);
    uint64_t at_ps = 0;

    trial->fault_count = before + random_below(random, 5);
    for (uint32_t i = 0; i < trial->fault_count; i++) {
        struct fault *fault = &trial->faults[i];

        at_ps += i < before ? 0 : (1 + random_below(random, 20)) * PS_PER_US;
        *fault = (struct fault){
            .at_ps = at_ps, .port = random_cable(random, fabric), .device = NO_INDEX, .node = NO_INDEX};
        fault->changes = changes[random_below(random, ARRAY_LENGTH(changes))];
        fault->width = (uint8_t)(1 + random_below(random, 2));
        fault->delay_ps = random_below(random, 10) * PS_PER_US;
        fault->loss = random_unit(random) * 0.002;
        if (i >= before && random_below(random, 3) == 0) {
            *fault = trial->faults[random_below(random, i)];
            fault->at_ps = at_ps;
            fault->up = true;
            fault->width = 4;
        } else if (fault->changes == FAULT_STATE && random_below(random, 6) == 0) {
            fault->device = fabric->ports[fabric->ports[fault->port].peer].device;
            fault->port = NO_INDEX;
        }
        rig_fault(&trial->rig, *fault);
    }
}

/* From each node of one group to one of another. */
static struct job_spec *add_transfer(struct rig *rig, struct random *random, uint32_t from, uint32_t to,
                                     uint64_t bytes)
{
    static const char *const kinds[] = {"write", "send"};
    struct job_spec *spec = rig_job(rig, kinds[random_below(random, 2)], bytes);
    const uint32_t shift = random_below(random, GROUP);

    for (uint32_t i = 0; i < GROUP; i++)
        assert_true(index_list_add(&spec->from, from * GROUP + i) &&
                    index_list_add(&spec->to, to * GROUP + (i + shift) % GROUP));
    rig_set(spec, "qps", 1 + random_below(random, 3));
    rig_set(spec, "count", 1 + random_below(random, 4));
    return spec;
}

static struct job_spec *add_any_job(struct rig *rig, struct random *random, uint64_t bytes)
{
    static const char *const kinds[] = {"permutation", "all_reduce", "alltoall"};
    const uint32_t from = random_below(random, 3);

    if (random_below(random, 2))
        return add_transfer(rig, random, from, (from + 1 + random_below(random, 2)) % 3, bytes);

    struct job_spec *spec = rig_job(rig, kinds[random_below(random, ARRAY_LENGTH(kinds))], bytes);

    for (uint32_t node = from; node < 3 * GROUP; node += 3)
        assert_true(index_list_add(&spec->nodes, node));
    return spec;
}

static void open_trial(struct trial *trial, const char *engine, uint64_t seed, enum routing routing)
{
    struct random random = {seed};

    trial->seed = seed;
    rig_open(&trial->rig, random_fabric(&random, routing), engine, seed);
    add_faults(trial, &random);
    add_transfer(&trial->rig, &random, 0, 1, MIB)->start_ps = random_below(&random, 2) * 30 * PS_PER_US;
    for (uint32_t more = random_below(&random, 3); more > 0; more--) {
        struct job_spec *spec = add_any_job(&trial->rig, &random, 256 * KIB);

        spec->start_ps = random_below(&random, 50) * PS_PER_US;
    }
}

/* Of the cable at this port, once the first `struck` faults have. */
static double cable_bps(const struct trial *trial, uint32_t port, uint32_t struck)
{
    const struct port *ports = trial->rig.fabric->ports;
    const uint32_t peer = ports[port].peer;
    bool cable_up = true;
    bool near_up = true;
    bool far_up = true;
    double width = 4;

    if (peer == NO_INDEX)
        return 0;
    for (const struct fault *fault = trial->faults; fault < trial->faults + struck; fault++) {
        const bool on_cable = fault->port == port || fault->port == peer;

        if (on_cable && fault->changes == FAULT_WIDTH)
            width = fault->width;
        if (on_cable && fault->changes == FAULT_STATE)
            cable_up = fault->up;
        if (fault->device == ports[port].device)
            near_up = fault->up;
        if (fault->device == ports[peer].device)
            far_up = fault->up;
    }
    return cable_up && near_up && far_up ? NDR_BPS * width / 4 : 0;
}

/* The most that can leave by this port between two times. */
static double cable_bytes(const struct trial *trial, uint32_t port, uint64_t from_ps, uint64_t to_ps)
{
    double bytes = 0;

    for (uint32_t struck = 0; struck <= trial->fault_count; struck++) {
        const uint64_t first_ps = MAX(from_ps, struck ? trial->faults[struck - 1].at_ps : 0);
        const uint64_t last_ps =
            MIN(to_ps, struck < trial->fault_count ? trial->faults[struck].at_ps : TIME_NEVER);

        if (last_ps > first_ps)
            bytes += cable_bps(trial, port, struck) / 8 * (double)(last_ps - first_ps) / (double)PS_PER_S;
    }
    return bytes;
}

/* Edmonds and Karp's method. It uses up `room`. */
static double max_flow(double room[VERTICES][VERTICES])
{
    for (double total = 0;;) {
        uint32_t queue[VERTICES] = {SOURCE};
        uint32_t before[VERTICES] = {0};
        double reach[VERTICES] = {[SOURCE] = INFINITY};

        for (uint32_t head = 0, tail = 1; head < tail; head++) {
            for (uint32_t from = queue[head], to = 0; to < VERTICES; to++) {
                if (reach[to] > 0 || room[from][to] <= 0)
                    continue;
                reach[to] = fmin(reach[from], room[from][to]);
                before[to] = from;
                queue[tail++] = to;
            }
        }
        if (reach[SINK] <= 0)
            return total;
        for (uint32_t to = SINK; to != SOURCE; to = before[to]) {
            room[before[to]][to] -= reach[SINK];
            room[to][before[to]] += reach[SINK];
        }
        total += reach[SINK];
    }
}

/* The most that the cables could carry from the job's senders to its receivers while it ran. */
static double cut_bytes(const struct trial *trial, const struct job *job)
{
    const struct fabric *fabric = trial->rig.fabric;
    double room[VERTICES][VERTICES] = {{0}};

    for (uint32_t port = 0; port < fabric->port_count; port++) {
        const struct port *near = &fabric->ports[port];

        if (near->peer != NO_INDEX)
            room[near->device][fabric->ports[near->peer].device] +=
                cable_bytes(trial, port, job->started_ps, job->finished_ps);
    }
    for (uint32_t i = 0; i < job->spec->from.count; i++) {
        room[SOURCE][fabric->ports[fabric->nics[job->spec->from.items[i]].port].device] = INFINITY;
        room[fabric->ports[fabric->nics[job->spec->to.items[i]].port].device][SINK] = INFINITY;
    }
    return max_flow(room);
}

/* A law returns whether the trial put it to a real test. */
typedef bool law(struct trial *trial, const char *engine);

static void try_on_every_routing(law *holds, const char *engine)
{
    const uint64_t first = setting("FIRST_SEED", 0);

    for (enum routing routing = 0; routing < ROUTING_COUNT; routing++) {
        uint32_t tested = 0;

        for (uint64_t seed = first; seed < first + setting("SEEDS", USUAL_SEEDS); seed++) {
            struct trial trial;

            open_trial(&trial, engine, seed, routing);
            tested += holds(&trial, engine);
            rig_close(&trial.rig);
        }
        assert_true(tested > 0);
    }
}

#define fail_trial(trial, format, ...)                                                                       \
    fail_msg("seed %ju, routing %d: " format, (uintmax_t)(trial)->seed,                                      \
             (trial)->rig.fabric->settings.routing, __VA_ARGS__)

static bool within_max_flow(struct trial *trial, const char *engine)
{
    bool came_near = false;

    (void)engine;
    rig_run(&trial->rig);
    for (uint32_t i = 0; i < trial->rig.job_count; i++) {
        const struct job *job = &trial->rig.batch->jobs[i];

        if (job->spec->from.count == 0)
            continue;

        const double most_bytes = cut_bytes(trial, job);

        if (job_moved_bytes(job) > most_bytes)
            fail_trial(trial, "job %u moved %.0f bytes through a cut of %.0f", i, job_moved_bytes(job),
                       most_bytes);
        came_near |= job_moved_bytes(job) > 0.4 * most_bytes;
    }
    return came_near;
}

static void run_until(const struct rig *rig, uint64_t until_ps)
{
    struct error error;

    while (simulation_next_ps(rig->simulation) < until_ps ||
           (until_ps != TIME_NEVER && rig->simulation->timeline.now_ps < until_ps - 1))
        assert_ok(simulation_advance(rig->simulation, until_ps - (until_ps != TIME_NEVER), &error), &error);
}

/* The counters are read just after each fault, and just before the next. */
static bool dead_cables_are_silent(struct trial *trial, const char *engine)
{
    struct rig *rig = &trial->rig;
    const uint32_t port_count = rig->fabric->port_count;
    uint64_t *received_bytes = test_calloc(port_count, sizeof *received_bytes);
    bool any_was_busy = false;
    struct error error;

    (void)engine;
    rig->batch = job_batch_start(rig->simulation, rig->specs, rig->job_count, &error);
    assert_ok(rig->batch, &error);
    for (uint32_t struck = 1; struck <= trial->fault_count; struck++) {
        const uint64_t at_ps = trial->faults[struck - 1].at_ps;
        const uint64_t next_ps = struck < trial->fault_count ? trial->faults[struck].at_ps : TIME_NEVER;

        if (next_ps == at_ps)
            continue;
        run_until(rig, at_ps + 1);

        const struct port_counters *counters = simulation_counters(rig->simulation);

        for (uint32_t port = 0; port < port_count; port++)
            received_bytes[port] = counters[port].rcv_bytes;
        run_until(rig, next_ps);
        counters = simulation_counters(rig->simulation);
        for (uint32_t port = 0; port < port_count; port++) {
            if (cable_bps(trial, port, struck) > 0)
                continue;
            if (counters[port].rcv_bytes != received_bytes[port])
                fail_trial(trial, "dead port %u received %ju bytes after fault %u", port,
                           (uintmax_t)(counters[port].rcv_bytes - received_bytes[port]), struck);
            any_was_busy |= received_bytes[port] > 0;
        }
    }
    test_free(received_bytes);
    return any_was_busy;
}

static bool later_jobs_change_nothing(struct trial *trial, const char *engine)
{
    struct trial longer;
    struct random random = {~trial->seed};

    open_trial(&longer, engine, trial->seed, trial->rig.fabric->settings.routing);
    rig_run(&trial->rig);
    for (uint32_t i = 0; i < LATE_JOBS; i++)
        add_any_job(&longer.rig, &random, KIB)->start_ps = trial->rig.simulation->timeline.now_ps + 1;
    rig_run(&longer.rig);
    for (uint32_t i = 0; i < trial->rig.job_count; i++) {
        const struct job *alone = &trial->rig.batch->jobs[i];
        const struct job *followed = &longer.rig.batch->jobs[i];

        if (alone->status != followed->status || alone->finished_ps != followed->finished_ps)
            fail_trial(trial, "job %u took %f us, but %f with later jobs", i, rig_time_us(&trial->rig, i),
                       rig_time_us(&longer.rig, i));
        for (const struct job_metric *metric = alone->metrics; metric < alone->metrics + alone->metric_count;
             metric++)
            assert_true(metric->value == rig_metric(&longer.rig, i, metric->name));
    }
    rig_close(&longer.rig);
    return trial->rig.job_count > 1;
}

static void no_job_beats_the_max_flow_of_its_cut(void **engine)
{
    try_on_every_routing(within_max_flow, *engine);
}

static void no_bytes_cross_a_dead_cable(void **engine)
{
    try_on_every_routing(dead_cables_are_silent, *engine);
}

static void jobs_that_start_after_the_others_have_ended_change_nothing(void **engine)
{
    try_on_every_routing(later_jobs_change_nothing, *engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_job_beats_the_max_flow_of_its_cut),
        cmocka_unit_test(no_bytes_cross_a_dead_cable),
        cmocka_unit_test(jobs_that_start_after_the_others_have_ended_change_nothing),
    };

    return rig_on_each_engine(tests, ARRAY_LENGTH(tests));
}
