#include "scenarios/nccl_log/setup.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "scenarios/input/utf8.h"
#include "scenarios/json/fields.h"

enum {
    USUAL_NODE_GPUS = 8,
};

/* What a table's rows say of the call that made them. */
struct marks {
    double least_ratio, most_ratio; /* of busbw to algbw, given their rounding */
    uint64_t shares;                /* the size over the count: 1, or the ranks that each have a part */
    bool reduces, has_root;
    bool checks_first, checks_second;
};

/* As nccl-tests prints them. It cannot check an alltoall or a sendrecv in place, and shows N/A there. */
static const struct {
    bool reduces, divides, checks_in_place;
} traits[COLLECTIVE_COUNT] = {
    [COLLECTIVE_ALL_REDUCE] = {true, false, true},    [COLLECTIVE_ALL_GATHER] = {false, true, true},
    [COLLECTIVE_REDUCE_SCATTER] = {true, true, true}, [COLLECTIVE_ALLTOALL] = {false, true, false},
    [COLLECTIVE_BROADCAST] = {false, false, true},    [COLLECTIVE_SENDRECV] = {true, false, false},
    [COLLECTIVE_REDUCE] = {true, false, true},        [COLLECTIVE_GATHER] = {false, true, true},
    [COLLECTIVE_SCATTER] = {false, true, true},
};

void setup_note(struct setup *setup, const char *format, ...)
{
    char note[1200];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    push(&setup->notes, utf8_json_string(note));
}

double setup_busbw_gbs(const struct setup *setup, uint64_t size_bytes, double time_us)
{
    return (double)size_bytes / time_us / 1e3 * collective_bus_factor(setup->collective, setup->ranks);
}

static struct marks read_marks(const struct logged_run *run)
{
    const struct logged_row *fastest = &run->rows[0];
    struct marks marks = {0};

    for (uint32_t i = 0; i < run->row_count; i++) {
        const struct logged_row *row = &run->rows[i];

        fastest = row->algbw_gbs >= fastest->algbw_gbs ? row : fastest;
        marks.reduces |= row->reduces;
        marks.has_root |= row->has_root;
        marks.checks_first |= row->checks_first;
        marks.checks_second |= row->checks_second;
    }

    const double rounding_gbs = fastest->rounding_gbs * 1.01;

    marks.least_ratio = (fastest->busbw_gbs - rounding_gbs) / (fastest->algbw_gbs + rounding_gbs);
    marks.most_ratio = (fastest->busbw_gbs + rounding_gbs) / fmax(fastest->algbw_gbs - rounding_gbs, 1e-9);
    marks.shares = fastest->count_bytes ? fastest->size_bytes / fastest->count_bytes : 1;
    return marks;
}

static bool fits_ranks(const struct marks *marks, enum collective collective, uint32_t ranks)
{
    const double ratio = collective_bus_factor(collective, ranks);

    return ratio >= marks->least_ratio && ratio <= marks->most_ratio &&
           (marks->shares <= 1 || marks->shares == ranks);
}

/* The ranks that a collective would need to print these rows: how many counts would do, and the likeliest. */
static uint32_t count_ranks(const struct marks *marks, enum collective collective, uint32_t *likeliest)
{
    uint32_t counts[3] = {0}; /* any; whole nodes; powers of two */
    uint32_t found[3] = {0};

    for (uint32_t ranks = 2; ranks <= LOG_MOST_RANKS; ranks++) {
        const bool belongs[] = {true, ranks % USUAL_NODE_GPUS == 0, (ranks & (ranks - 1)) == 0};

        for (size_t i = 0; i < ARRAY_LENGTH(belongs) && fits_ranks(marks, collective, ranks); i++) {
            counts[i] += belongs[i];
            found[i] = belongs[i] ? ranks : found[i];
        }
    }
    *likeliest = counts[0] == 1 ? found[0] : counts[1] == 1 ? found[1] : counts[2] == 1 ? found[2] : 0;
    return counts[0];
}

static bool fits_collective(const struct marks *marks, enum collective collective)
{
    uint32_t ranks;

    return traits[collective].reduces == marks->reduces &&
           collective_has_root(collective) == marks->has_root &&
           traits[collective].divides == (marks->shares > 1) &&
           (!marks->checks_first || traits[collective].checks_in_place == marks->checks_second) &&
           count_ranks(marks, collective, &ranks) > 0;
}

static bool infer_collective(struct setup *setup, const struct marks *marks, struct error *error)
{
    const struct logged_header *header = &setup->run->header;
    struct text names = {0};
    uint32_t count = 0;

    for (enum collective each = 0; header->program[0] && each < COLLECTIVE_COUNT; each++) {
        setup->collective = each;
        if (strcmp(header->program, collective_names[each]) == 0)
            return true;
    }
    if (header->program[0])
        return error_set(error, ERROR_INPUT, "Railyard has no model of %s_perf", header->program);
    for (enum collective each = 0; each < COLLECTIVE_COUNT; each++) {
        /* Two ranks' all_reduce has the ratio of any sendrecv. */
        if (!fits_collective(marks, each) || (each == COLLECTIVE_ALL_REDUCE && header->ranks > 2 &&
                                              fits_ranks(marks, COLLECTIVE_SENDRECV, header->ranks)))
            continue;
        setup->collective = each;
        text_print(&names, "%s%s", count++ ? " or " : "", collective_names[each]);
    }
    if (count == 1)
        setup_note(
            setup,
            "The log does not name its collective; its columns and its busbw over algbw are those of %s.",
            text_string(&names));
    else
        error_format(error, ERROR_INPUT,
                     "the log does not name its collective, and its rows fit %s; put a line such as "
                     "\"# Collective test starting: %s_perf\" above it",
                     count ? text_string(&names) : "none", collective_names[count ? setup->collective : 0]);
    text_free(&names);
    return count == 1;
}

static bool infer_ranks(struct setup *setup, const struct marks *marks, struct error *error)
{
    const struct logged_header *header = &setup->run->header;

    if (header->ranks > 1 && fits_ranks(marks, setup->collective, header->ranks)) {
        setup->ranks = header->ranks;
        return true;
    }

    const uint32_t count = count_ranks(marks, setup->collective, &setup->ranks);

    if (count == 0 || (setup->ranks && setup->ranks < header->ranks))
        return error_set(error, ERROR_INPUT, "its busbw over algbw is not that of %s on %s",
                         collective_names[setup->collective],
                         header->ranks ? "the ranks that it lists" : "any ranks");
    if (setup->ranks == 0)
        return error_set(
            error, ERROR_INPUT,
            "its busbw over algbw does not tell how many ranks ran; keep the lines under \"Using devices\"");
    setup_note(setup, "The log lists %s ranks; its busbw over algbw gives %u%s.",
               header->ranks ? "only some" : "no", setup->ranks,
               count > 1 ? ", as the roundest of the counts that its digits allow" : "");
    return true;
}

static void read_algorithm(struct setup *setup)
{
    const char *asked = setup->run->header.algorithm;

    for (enum algorithm each = ALGORITHM_RING; each <= ALGORITHM_NVLS; each++) {
        if (strcasecmp(asked, algorithm_choices[each]) == 0 && setup->collective == COLLECTIVE_ALL_REDUCE)
            setup->algorithm = each;
    }
    if (*asked && setup->collective == COLLECTIVE_ALL_REDUCE)
        setup_note(setup, "NCCL_ALGO was %s, %s.", asked,
                   setup->algorithm ? "and the replay follows it" : "but the replay takes NCCL's own choice");
}

bool setup_infer(struct setup *setup, struct error *error)
{
    const struct logged_run *run = setup->run;

    if (run->row_count == 0)
        return error_set(error, ERROR_INPUT,
                         "it has no row with a size, a time and the bandwidths that go with them");
    if (run->header.split)
        return error_set(error, ERROR_INPUT,
                         "NCCL_TESTS_SPLIT divided its ranks into groups; run it without");
    if (run->header.mixed_gpus)
        return error_set(error, ERROR_INPUT, "its ranks have GPUs of several kinds");

    const struct marks marks = read_marks(run);

    if (run->header.ranks <= 1 && marks.least_ratio <= 0 && marks.most_ratio < 0.4)
        return error_set(error, ERROR_INPUT,
                         "it has one rank, which sends nothing; build nccl-tests with MPI=1");
    if (!infer_collective(setup, &marks, error) || !infer_ranks(setup, &marks, error))
        return false;
    if (run->header.alternates && setup->collective == COLLECTIVE_SENDRECV)
        return error_set(
            error, ERROR_INPUT,
            "its ranks alternate between nodes, and a replay of sendrecv needs each node's in a row");
    read_algorithm(setup);
    return true;
}

bool setup_place(struct setup *setup, uint32_t node_gpus, struct error *error)
{
    const struct logged_run *run = setup->run;

    setup->lists_hosts = run->header.listed_ranks == setup->ranks;
    for (uint32_t i = 0; setup->lists_hosts && i < run->host_count; i++) {
        if (run->hosts[i].ranks != run->hosts[0].ranks)
            return error_set(
                error, ERROR_INPUT, "%s has %u ranks and %s has %u, and a replay needs as many on each",
                run->hosts[0].name, run->hosts[0].ranks, run->hosts[i].name, run->hosts[i].ranks);
    }
    /* More ranks under one name than a node has GPUs are those of a log whose names were blanked. */
    setup->lists_hosts = setup->lists_hosts && run->hosts[0].ranks <= node_gpus;
    setup->gpus_per_node = setup->lists_hosts ? run->hosts[0].ranks : MIN(node_gpus, setup->ranks);
    setup->nodes = setup->ranks / setup->gpus_per_node;
    if (setup->ranks % setup->gpus_per_node)
        return error_set(error, ERROR_INPUT,
                         "its %u ranks do not fill nodes of %u GPUs; keep the lines under \"Using devices\"",
                         setup->ranks, node_gpus);
    if (!setup->lists_hosts)
        setup_note(setup,
                   "The log does not show every rank's node; they are taken to be %u node%s of %u GPUs.",
                   setup->nodes, plural(setup->nodes), setup->gpus_per_node);
    return true;
}
