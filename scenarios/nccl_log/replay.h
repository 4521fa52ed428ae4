/* A logged run as a scenario: the given fabric, with a job for each size in place of its own jobs and events.
 */
#ifndef SCENARIOS_NCCL_LOG_REPLAY_H
#define SCENARIOS_NCCL_LOG_REPLAY_H

#include "scenarios/nccl_log/setup.h"
#include "scenarios/spec/scenario.h"

enum {
    REPLAY_MOST_RANKS = 4096,
    REPLAY_MOST_ALLTOALL_RANKS = 1024,
};

/* How much of the fabric the user chose. */
enum given {
    GIVEN_NOTHING,
    GIVEN_NICS, /* their number or rate, with --set */
    GIVEN_FABRIC,
};

struct replay {
    struct setup *setup;
    struct scenario *scenario; /* the fabric, without jobs */
    struct index_list nodes;   /* those of the run, in its order */
    bool has_own_nodes;        /* the fabric has the log's names */
};

/* One size of a run. */
struct point {
    uint64_t size_bytes;
    double measured_us, modelled_us;
};

/* What a replay changes. Zero changes nothing. */
struct variation {
    json_t *settings;               /* an array of what --set takes */
    const struct index_list *nodes; /* NULL for the replay's */
    enum algorithm algorithm;
};

/*
 * `snapshot` is the fabric. An error of ERROR_INPUT says why the run
 * cannot be judged on it. Close the replay even when this fails.
 */
bool replay_open(struct replay *replay, struct setup *setup, const json_t *snapshot, enum given given,
                 struct error *error);
void replay_close(struct replay *replay);
/* Fills each point's modelled time. */
bool replay_run(const struct replay *replay, const struct variation *variation, struct point *points,
                uint32_t count, struct error *error);
/* Such as "2 nodes of 8 NVIDIA H200, with 8 ConnectX-7 at 400 Gb/s each". */
json_t *replay_describe(const struct replay *replay);

/* The preset for a GPU as nccl-tests names it; that of the H100 for any that Railyard lacks. */
const char *replay_preset(const char *gpu);

#endif
