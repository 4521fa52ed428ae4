/*
 * The scenarios' part of a testbed's history: its setting, faults and jobs, by the names of nodes and links,
 * which outlast instances. Their times are on a clock that leaves out the testbed's idle spells.
 */
#ifndef SCENARIOS_HISTORY_RECORD_H
#define SCENARIOS_HISTORY_RECORD_H

#include "emulator/cloud/cloud.h"
#include "scenarios/spec/scenario.h"

/* In a recorded job: how it ended. */
#define RECORDED_STATUS "x-status"
/* In one that ran on all the nodes: which those were. */
#define RECORDED_NODES "x-nodes"
/* In one that comes after others: how far from it each of those is in the list. */
#define RECORDED_AFTER "x-after"

/* Where an applied scenario starts. */
struct record_mark {
    uint64_t began_ps;    /* on the history's clock */
    uint32_t jobs_before; /* on this simulation */
};

/* As a new testbed starts: its fabric, networks and cloud. */
bool record_setting(struct cloud *cloud, const struct scenario *scenario, struct error *error);
/* After its steps: the events at time 0, or all those of a replay. */
bool record_first_events(struct cloud *cloud, const struct scenario *scenario, struct error *error);
/* As an applied scenario starts; fills the mark. */
bool record_events(struct cloud *cloud, const struct scenario *scenario, struct record_mark *mark,
                   struct error *error);
/* As it ends. */
bool record_jobs(struct cloud *cloud, const struct scenario *scenario, const json_t *results,
                 const struct record_mark *mark, struct error *error);

#endif
