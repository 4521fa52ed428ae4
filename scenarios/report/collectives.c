#include "scenarios/report/collectives.h"

#include <string.h>

#include "scenarios/json/fields.h"

enum {
    FLOAT_BYTES = 4
};

/* The columns in which nccl-tests describes a collective. Its count is of one rank's part where there are
 * parts. */
static const struct description {
    const char *redop;
    bool has_parts;
} descriptions[COLLECTIVE_COUNT] = {
    [COLLECTIVE_ALL_REDUCE] = {"sum", false},    [COLLECTIVE_ALL_GATHER] = {"none", true},
    [COLLECTIVE_REDUCE_SCATTER] = {"sum", true}, [COLLECTIVE_ALLTOALL] = {"none", true},
    [COLLECTIVE_BROADCAST] = {"none", false},    [COLLECTIVE_SENDRECV] = {"none", false},
    [COLLECTIVE_REDUCE] = {"sum", false},        [COLLECTIVE_GATHER] = {"none", true},
    [COLLECTIVE_SCATTER] = {"none", true},
};

static json_t *describe_row(const struct collective_row *row)
{
    return json_pack("{ss sI so so so ss ss so*}", "kind", collective_names[row->collective], "size_bytes",
                     (json_int_t)row->size_bytes, "time_us", number_json(row->time_us), "algbw_gbs",
                     number_json(row->algbw_gbs), "busbw_gbs", number_json(row->busbw_gbs), "algorithm",
                     row->algorithm, "protocol", row->protocol, "root",
                     collective_has_root(row->collective) ? json_integer(row->root) : NULL);
}

json_t *report_collective_keys(const struct job *job)
{
    const struct collective_row *last = job->main_row;
    json_t *rows = json_array();

    for (uint32_t i = 0; i < job->row_count; i++)
        push(&rows, describe_row(&job->rows[i]));
    if (!last)
        return json_pack("{so}", "rows", rows);
    return json_pack("{ss ss so}", "algorithm", last->algorithm, "protocol", last->protocol, "rows", rows);
}

static const struct description *description_of(const char *kind)
{
    uint32_t collective = 0;

    while (collective < COLLECTIVE_COUNT - 1 && strcmp(collective_names[collective], kind) != 0)
        collective++;
    return &descriptions[collective];
}

/* Returns the row's bus bandwidth. */
static double print_row(json_t *row, double ranks, bool with_kind, struct text *out)
{
    struct collective_row read = {.algorithm = "", .protocol = ""};
    const char *kind = "";
    double size_bytes = 0;

    (void)json_unpack(row, "{ss sF sF sF sF ss ss}", "kind", &kind, "size_bytes", &size_bytes, "time_us",
                      &read.time_us, "algbw_gbs", &read.algbw_gbs, "busbw_gbs", &read.busbw_gbs, "algorithm",
                      &read.algorithm, "protocol", &read.protocol);

    const struct description *description = description_of(kind);
    const double count = floor(size_bytes / FLOAT_BYTES / (description->has_parts ? ranks : 1));

    text_print(out, "%12.0f  %12.0f  %6s  %6s  %5d  %10.2f  %7.2f  %7.2f  %5s  %6s%s%s\n", size_bytes, count,
               "float", description->redop,
               json_object_get(row, "root") ? (int32_t)number_at(row, "root") : -1, read.time_us,
               read.algbw_gbs, read.busbw_gbs, read.algorithm, read.protocol, with_kind ? "  " : "",
               with_kind ? kind : "");
    return read.busbw_gbs;
}

static void print_table(const char *name, const json_t *job, struct text *out)
{
    const json_t *rows = json_object_get(job, "rows");
    const bool is_sweep = json_object_get(job, "algorithm");
    const double ranks = number_at(job, "ranks");
    double sum_gbs = 0;

    text_print(out, "\n# %s: %s, nRanks %.0f\n", name, json_string_value(json_object_get(job, "kind")),
               ranks);
    text_print(
        out,
        "#       size         count    type   redop   root        time    algbw    busbw   algo   proto\n"
        "#        (B)    (elements)                               (us)   (GB/s)   (GB/s)\n");
    for (size_t i = 0; i < json_array_size(rows); i++)
        sum_gbs += print_row(json_array_get(rows, i), ranks, !is_sweep, out);
    if (is_sweep && json_array_size(rows) > 1)
        text_print(out, "# Avg bus bandwidth    : %g\n", sum_gbs / (double)json_array_size(rows));
}

void report_collective_tables(json_t *jobs, struct text *out)
{
    const char *name = NULL;
    json_t *job = NULL;

    json_object_foreach (jobs, name, job) {
        if (json_object_get(job, "rows"))
            print_table(name, job, out);
    }
}
