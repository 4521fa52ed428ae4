#include "scenarios/nccl_log/nccl_log.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "fabric-model/base/units.h"
#include "scenarios/input/utf8.h"
#include "scenarios/json/fields.h"
#include "scenarios/nccl_log/causes.h"
#include "scenarios/sections/load.h"

/* A little under 32 MiB, since nccl-tests rounds a size down to a multiple of its ranks. */
#define LARGE_BYTES UINT64_C(32000000)
/* A run this many times as fast as the model, at a large size, was on other hardware. */
#define MOST_LEAD 1.3
/* Between the two passes' times. */
#define MOST_PASS_RATIO 1.5

enum {
    MOST_POINTS = 48,
};

/* How far a healthy cluster may fall short of the model: a little more than any in bench/published/nccl.csv.
 */
static double healthy_spread(const struct setup *setup, uint64_t size_bytes)
{
    const bool shares_nic =
        setup->collective == COLLECTIVE_SENDRECV && setup->nodes > 2 && setup->gpus_per_node > 1;

    if (size_bytes < LARGE_BYTES)
        return 0.7;
    if (size_bytes < 1000000000)
        return 0.4;
    if (shares_nic)
        return 0.35;
    return size_bytes < 2000000000 && setup->collective != COLLECTIVE_ALL_REDUCE ? 0.25 : 0.15;
}

static bool falls_short(const struct setup *setup, const struct point *point)
{
    return point->modelled_us / point->measured_us < 1 - healthy_spread(setup, point->size_bytes);
}

/* A point for each size, with the mean of its repeats. Of too many sizes, evenly chosen ones and the last. */
static uint32_t choose_points(struct setup *setup, struct point points[MOST_POINTS])
{
    const struct logged_run *run = setup->run;
    uint32_t sizes = 0;
    uint32_t count = 0;

    for (uint32_t i = 0; i < run->row_count; i++)
        sizes += i == 0 || run->rows[i].size_bytes != run->rows[i - 1].size_bytes;

    const uint32_t stride = (sizes + MOST_POINTS - 1) / MOST_POINTS;

    for (uint32_t first = 0, end = 0, left = sizes; first < run->row_count; first = end) {
        double total_us = 0;

        for (; end < run->row_count && run->rows[end].size_bytes == run->rows[first].size_bytes; end++)
            total_us += run->rows[end].time_us;
        if (--left % stride == 0)
            points[count++] = (struct point){run->rows[first].size_bytes, total_us / (end - first), 0};
    }
    if (count < sizes)
        setup_note(setup, "Of its %u sizes, %u are replayed.", sizes, count);
    return count;
}

static json_t *list_rows(const struct setup *setup, const struct point *points, uint32_t count)
{
    json_t *rows = json_array();

    for (const struct point *point = points; point < points + count; point++)
        push(&rows, json_pack("{sI so so so so so sb}", "size_bytes", (json_int_t)point->size_bytes,
                              "measured_us", number_json(point->measured_us), "expected_us",
                              number_json(point->modelled_us), "measured_busbw_gbs",
                              number_json(setup_busbw_gbs(setup, point->size_bytes, point->measured_us)),
                              "expected_busbw_gbs",
                              number_json(setup_busbw_gbs(setup, point->size_bytes, point->modelled_us)),
                              "spread", number_json(healthy_spread(setup, point->size_bytes)), "short",
                              falls_short(setup, point)));
    return rows;
}

/* One slow size below the largest may be a passing disturbance, and small sizes say little of a fabric. */
static bool has_gap(const struct setup *setup, const struct point *points, uint32_t count)
{
    uint32_t short_sizes = 0;

    for (uint32_t i = 0; i < count; i++)
        short_sizes += points[i].size_bytes >= LARGE_BYTES && falls_short(setup, &points[i]);
    return short_sizes > 1 || falls_short(setup, &points[count - 1]);
}

/* The causes are fitted to the largest size, and to others that are each at most half of the one before. */
static json_t *rank_causes(const struct replay *replay, const struct point *points, uint32_t count,
                           struct error *error)
{
    struct point fitted[CAUSE_MOST_POINTS];
    uint32_t first = CAUSE_MOST_POINTS - 1;

    if (replay->setup->collective == COLLECTIVE_ALLTOALL &&
        replay->setup->ranks > CAUSE_MOST_ALLTOALL_RANKS) {
        setup_note(replay->setup,
                   "Causes are not tried for an alltoall of over %d ranks; run all_reduce_perf too.",
                   CAUSE_MOST_ALLTOALL_RANKS);
        return json_null();
    }
    fitted[first] = points[count - 1];
    for (uint32_t i = count; i-- > 0 && first > 0 && points[i].size_bytes >= LARGE_BYTES;) {
        if (points[i].size_bytes <= fitted[first].size_bytes / 2)
            fitted[--first] = points[i];
    }
    return causes_rank(replay, fitted + first, CAUSE_MOST_POINTS - first, error);
}

static bool stops_early(const struct logged_run *run)
{
    return run->row_count && run->header.has_settings && !run->ended && !run->failure_line;
}

static void note_oddities(struct setup *setup)
{
    const struct logged_run *run = setup->run;

    if (run->unread_rows)
        setup_note(setup,
                   "Left out: %u row%s without a time and bandwidths that agree with the size, from line %u.",
                   run->unread_rows, plural(run->unread_rows), run->first_unread_line);
    if (stops_early(run))
        setup_note(setup,
                   "The log stops before the run's last lines: it was cut, or the run hung or was ended.");
    for (uint32_t i = run->row_count; i-- > 0 && run->rows[i].size_bytes >= LARGE_BYTES;) {
        const struct logged_row *row = &run->rows[i];

        if (fmax(row->time_us, row->first_time_us) >
            MOST_PASS_RATIO * fmin(row->time_us, row->first_time_us)) {
            setup_note(setup, "The run is unsteady: at %s, one pass took %.0f us and the other %.0f us.",
                       units_size(row->size_bytes).text, row->first_time_us, row->time_us);
            break;
        }
    }
}

static bool crosses_fabric(const struct replay *replay)
{
    const struct hardware *hardware = &replay->scenario->fabric->hardware;
    const struct index_list *nodes = &replay->nodes;

    for (uint32_t i = 1; i < nodes->count; i++)
        if (hardware_domain_of(hardware, nodes->items[i]) != hardware_domain_of(hardware, nodes->items[0]))
            return true;
    return false;
}

static void note_clues(const struct replay *replay)
{
    const struct logged_header *header = &replay->setup->run->header;
    const uint32_t nics = replay->scenario->fabric->nodes[replay->nodes.items[0]].nic_count;

    if (replay->setup->nodes == 1)
        return;
    if (strcmp(header->network, "Socket") == 0)
        setup_note(replay->setup, "NCCL says that it used TCP sockets and no RDMA NIC. Mend that first.");
    else if (header->has_net_channels && !header->has_gpudirect)
        setup_note(replay->setup,
                   "None of NCCL's channels \"via NET\" ends in GDRDMA, so GPUDirect RDMA was off.");
    if (header->fewest_nics && header->fewest_nics < nics)
        setup_note(replay->setup, "NCCL lists only %u NIC%s on some node, where the fabric has %u.",
                   header->fewest_nics, plural(header->fewest_nics), nics);
}

/* What a run without a gap may still hide. */
static void note_blind_spots(const struct replay *replay)
{
    struct setup *setup = replay->setup;
    const struct fabric *fabric = replay->scenario->fabric;
    const uint32_t nics = fabric->nodes[replay->nodes.items[0]].nic_count;

    if (!crosses_fabric(replay))
        setup_note(setup, "NVLink carries all of this replay, so it says nothing of the NICs or the fabric.");
    else if (setup->gpus_per_node < MIN(nics, fabric->hardware.gpu.per_node))
        setup_note(
            setup,
            "With %u GPU%s a node, the run does not load all %u NICs, and a fault in an idle one would "
            "not show.",
            setup->gpus_per_node, plural(setup->gpus_per_node), nics);
    else if (setup->nodes == 2 && setup->collective == COLLECTIVE_ALL_REDUCE &&
             setup->algorithm != ALGORITHM_RING)
        setup_note(setup, "An all-reduce on two nodes can leave the NICs time to spare, so a narrow slot or "
                          "GPUDirect being off may not show. Run it on four nodes or more.");
}

/* Returns the verdict, or NULL with the error filled. */
static const char *compare(const struct replay *replay, json_t **result, struct error *error)
{
    struct setup *setup = replay->setup;
    struct point points[MOST_POINTS];
    const uint32_t count = choose_points(setup, points);
    const struct point *last = &points[count - 1];

    if (!replay_run(replay, &(struct variation){0}, points, count, error))
        return NULL;
    put(result, "nodes", json_integer(setup->nodes));
    put(result, "replayed_on", replay_describe(replay));
    put(result, "rows", list_rows(setup, points, count));
    note_clues(replay);
    if (has_gap(setup, points, count)) {
        json_t *causes = rank_causes(replay, points, count, error);

        if (!causes)
            return NULL;
        put(result, "causes", causes);
        if (setup->nodes > 1 && !replay->scenario->fabric->design)
            setup_note(setup, "An imported fabric keeps its cables, so fewer NICs or uplinks are not tried.");
        return "gap";
    }
    note_blind_spots(replay);
    if (stops_early(setup->run))
        error_format(error, ERROR_INPUT,
                     "its rows are as expected, but a run that hung would end like this; keep the log down "
                     "to \"Avg bus bandwidth\"");
    else if (setup->run->largest_unread_bytes > last->size_bytes)
        error_format(error, ERROR_INPUT, "the row of its largest size, %s, could not be read",
                     units_size(setup->run->largest_unread_bytes).text);
    else if (last->size_bytes < LARGE_BYTES)
        error_format(error, ERROR_INPUT, "sizes below 32 MiB say little of a fabric; run it with -e 8G -f 2");
    else if (last->modelled_us > MOST_LEAD * last->measured_us)
        error_format(
            error, ERROR_INPUT,
            "it is faster than this fabric allows, so it had more or faster NICs, other GPUs, or SHARP");
    else
        return "ok";
    return NULL;
}

static bool sets_nics(const struct scenario_options *options)
{
    static const char *const keys[] = {"fabric.rails=", "fabric.link=", "fabric.preset=", "fabric="};

    for (uint32_t i = 0; options && i < options->override_count; i++) {
        for (size_t key = 0; key < ARRAY_LENGTH(keys); key++) {
            if (strncmp(options->overrides[i].value, keys[key], strlen(keys[key])) == 0)
                return true;
        }
    }
    return false;
}

/* `given` is NULL when the user chose no fabric. Returns as compare() does. */
static const char *judge(struct setup *setup, const json_t *given, const struct scenario_options *options,
                         json_t **result, struct error *error)
{
    struct replay replay = {0};
    const char *verdict = NULL;
    const enum given chosen = given ? GIVEN_FABRIC : sets_nics(options) ? GIVEN_NICS : GIVEN_NOTHING;

    if (!setup_infer(setup, error))
        return NULL;
    put(result, "collective", json_string(collective_names[setup->collective]));
    put(result, "ranks", json_integer(setup->ranks));

    char text[64];

    (void)snprintf(text, sizeof text, "fabric: {preset: %s}", replay_preset(setup->run->header.gpu));

    json_t *preset = given ? NULL : snapshot_create(text, "the preset", ".", options, error);

    if ((given || preset) && replay_open(&replay, setup, given ? given : preset, chosen, error))
        verdict = compare(&replay, result, error);
    replay_close(&replay);
    json_decref(preset);
    return verdict;
}

static json_t *diagnose_run(const char *name, const struct logged_run *run, const json_t *given,
                            const struct scenario_options *options, struct error *error)
{
    struct setup setup = {.run = run, .notes = json_array()};
    json_t *result = json_pack("{so sI}", "file", utf8_json_string(name), "line", (json_int_t)run->line);
    struct error reason = {0};
    const char *verdict = judge(&setup, given, options, &result, &reason);

    if (run->header.gpu[0])
        put(&result, "gpu", utf8_json_string(run->header.gpu));
    note_oddities(&setup);
    if (run->wrong_line)
        put(&result, "failure", json_sprintf("line %u reports wrong results", run->wrong_line));
    else if (run->failure_line)
        put(&result, "failure",
            json_sprintf("line %u reports an error; NCCL_DEBUG=WARN shows its cause", run->failure_line));
    if (!verdict)
        put(&result, "reason", utf8_json_string(reason.message));
    put(&result, "verdict",
        json_string(run->wrong_line || run->failure_line ? "failed"
                    : verdict                            ? verdict
                                                         : "unjudged"));
    put(&result, "notes", setup.notes);
    if (result && reason.kind != ERROR_MACHINE)
        return result;
    error_format(error, ERROR_MACHINE, "%s", result ? reason.message : "out of memory");
    json_decref(result);
    return NULL;
}

/* A mistake in the fabric or in an option is the command's error, and no run's verdict. */
static bool check_fabric(const json_t *given, const struct scenario_options *options, struct error *error)
{
    struct scenario *scenario =
        given ? scenario_restore(given, NULL, error)
              : scenario_parse("fabric: {preset: superpod}", "the preset", ".", options, error);
    const bool ok = scenario != NULL;

    scenario_destroy(scenario);
    return ok;
}

json_t *nccl_log_diagnose(const char *name, const char *text, size_t length,
                          const struct nccl_log_fabric *fabric, struct error *error)
{
    const bool captures = fabric->path && !fabric->snapshot;
    json_t *captured = captures ? scenario_capture(fabric->path, fabric->options, error) : NULL;
    const json_t *given = captures ? captured : fabric->snapshot;
    struct logged_runs runs = {0};
    json_t *results = json_array();
    bool ok = (!captures || captured) && (results || error_out_of_memory(error)) &&
              check_fabric(given, fabric->options, error) &&
              (logged_runs_read(&runs, text, length, error) || error_prefix(error, "%s:", name)) &&
              (runs.count > 0 || error_set(error, ERROR_INPUT, "%s: it has no run of nccl-tests", name));

    for (uint32_t i = 0; ok && i < runs.count; i++) {
        json_t *result = diagnose_run(name, &runs.items[i], given, fabric->options, error);

        ok = result && (json_array_append_new(results, result) == 0 || error_out_of_memory(error));
    }
    logged_runs_free(&runs);
    json_decref(captured);
    if (ok)
        return results;
    json_decref(results);
    return NULL;
}

static uint32_t count_verdicts(const json_t *runs, const char *verdict)
{
    uint32_t count = 0;

    for (size_t i = 0; i < json_array_size(runs); i++)
        count += strcmp(string_at(json_array_get(runs, i), "verdict"), verdict) == 0;
    return count;
}

uint32_t nccl_log_gaps(const json_t *runs)
{
    return count_verdicts(runs, "gap") + count_verdicts(runs, "failed");
}

uint32_t nccl_log_unjudged(const json_t *runs)
{
    return count_verdicts(runs, "unjudged");
}
