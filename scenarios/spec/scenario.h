/* A checked scenario: a fabric, its networks, and the jobs, events and expectations to run on it. */
#ifndef SCENARIOS_SPEC_SCENARIO_H
#define SCENARIOS_SPEC_SCENARIO_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "emulator/cloud/settings.h"
#include "fabric-model/jobs/job.h"
#include "fabric-model/simulation/simulation.h"
#include "scenarios/steps/step.h"

/* The largest integer that every reader of JSON results keeps exact. */
#define MAX_SEED ((UINT64_C(1) << 53) - 1)

enum {
    USUAL_ATTACHMENTS = 8, /* of an instance to its cluster network: one for each rail */
};

/* An entry of `cloud.instances`. */
struct planned_instances {
    const struct ibm_instance_profile *profile;
    uint32_t count;
    uint32_t attachments; /* of each, to a cluster network */
};

struct scenario {
    const char *name;
    char *description; /* may be NULL */
    uint64_t seed;
    const char *engine;   /* one of simulation_engine_name() */
    const char *datapath; /* "soft" or "rxe"; NULL when the scenario does not say */
    bool private_tmp;     /* each node has its own /tmp */
    bool gpus;            /* each node has emulated GPUs */
    struct fabric *fabric;
    struct fabric *grown; /* a copy as the `grow` events will leave it; NULL without any */
    uint32_t growth_count;
    struct networks *networks;   /* NULL with a live fabric */
    struct cloud_settings cloud; /* zero with a live fabric */
    struct planned_instances *planned;
    struct steps steps;
    struct job_spec *jobs;
    struct fault *faults;
    struct expectation *expectations;
    json_t *requirements; /* the texts in `expect` that are for `railyard plan` */
    uint32_t planned_count, job_count, fault_count, expectation_count;
    uint32_t fault_capacity;
    struct index_list fault_entries; /* for each fault, the position of its event */
    bool skips_cross_check;          /* nobody will read its assumptions */
    bool borrows_fabric;
    bool is_replay; /* of a testbed's history */
    /* Its text, its overrides and every file it drew on. Given this, scenario_restore() opens no file. */
    json_t *snapshot;
};

void scenario_destroy(struct scenario *scenario);

/* Frees its jobs, events and expectations. */
void scenario_clear_work(struct scenario *scenario);

/* The fabric that has every node, switch and port that its jobs, events and expectations name. */
static inline const struct fabric *scenario_last_fabric(const struct scenario *scenario)
{
    return scenario->grown ? scenario->grown : scenario->fabric;
}

/* Whether it runs real programs, and so needs a testbed. */
bool scenario_has_commands(const struct scenario *scenario);

#endif
