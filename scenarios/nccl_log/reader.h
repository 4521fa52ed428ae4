/*
 * Reads what nccl-tests prints, in any of its layouts since 2019. A row is known by its content, not by its
 * columns' places: a size, a count and a type, then for each pass a time and two bandwidths that agree with
 * the size. So launchers' prefixes, added columns and NCCL's messages inside a row do no harm.
 */
#ifndef SCENARIOS_NCCL_LOG_READER_H
#define SCENARIOS_NCCL_LOG_READER_H

#include <stddef.h>

#include "fabric-model/collectives/collective.h"
#include "fabric-model/topology/fabric.h"

enum {
    LOG_MOST_RUNS = 256,
    LOG_MOST_ROWS = 65536, /* of a run */
    LOG_MOST_RANKS = 16384,
    LOG_WORD_BYTES = 64,
};

struct logged_row {
    uint64_t size_bytes;
    uint64_t count_bytes; /* the count, times the size of its type */
    double time_us;       /* of the in-place pass, if there is one */
    double first_time_us; /* of the out-of-place pass */
    double algbw_gbs, busbw_gbs;
    double rounding_gbs; /* half of the last digit of those two */
    bool reduces, has_root;
    bool checks_first, checks_second; /* the pass has a figure for its wrong elements */
};

struct logged_host {
    char name[MAX_NAME_BYTES];
    uint32_t ranks;
};

/* What the lines above a table say. An empty string is what they leave out. */
struct logged_header {
    char program[LOG_WORD_BYTES]; /* "all_reduce" for all_reduce_perf */
    char gpu[LOG_WORD_BYTES];
    char network[LOG_WORD_BYTES];   /* as NCCL_DEBUG=INFO names it */
    char algorithm[LOG_WORD_BYTES]; /* NCCL_ALGO */
    uint32_t ranks;                 /* one more than the highest that is listed */
    uint32_t listed_ranks;
    uint32_t fewest_nics; /* that NCCL lists for a node; 0 when it lists none */
    bool mixed_gpus, split, has_settings;
    bool alternates; /* a node's ranks are not all in a row */
    bool has_net_channels, has_gpudirect;
};

struct logged_run {
    uint32_t line; /* its first */
    struct logged_header header;
    struct logged_host *hosts;
    struct logged_row *rows;
    uint32_t host_count, host_capacity, row_count, row_capacity;
    uint32_t unread_rows, first_unread_line; /* they start as rows do, but have no figures that agree */
    uint64_t largest_unread_bytes;
    uint32_t failure_line, wrong_line; /* 0 for none */
    bool ended;
};

struct logged_runs {
    struct logged_run *items;
    uint32_t count, capacity;
    bool *read_lines; /* by number: whether the line said something of a run */
    uint32_t line_capacity;
};

/* Free the runs even when this fails. A text of another kind has none. */
bool logged_runs_read(struct logged_runs *runs, const char *text, size_t length, struct error *error);
bool logged_runs_have_line(const struct logged_runs *runs, uint32_t line);
void logged_runs_free(struct logged_runs *runs);

#endif
