/* A fabric, a simulation and some jobs, for tests of the engines. Any error fails the test. */
#ifndef TESTS_SUPPORT_RIG_H
#define TESTS_SUPPORT_RIG_H

#include "fabric-model/jobs/job.h"
#include "fabric-model/simulation/simulation.h"
#include "fabric-model/topology/design.h"
#include "tests/support/check.h"

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define NDR_BPS UINT64_C(400000000000)

enum {
    RIG_JOBS = 64
};

struct rig {
    struct fabric *fabric;
    struct simulation *simulation;
    struct job_spec specs[RIG_JOBS];
    uint32_t job_count;
    struct job_batch *batch;
};

/* NULL settings are InfiniBand's defaults. Every node has one NDR NIC, so node and NIC indices are the same.
 */
struct fabric *rig_fat_tree(uint32_t radix, const struct fabric_settings *settings);
/* Two switches with one cable between, and `each` nodes on either: first those of the first switch. */
struct fabric *rig_two_switches(uint32_t each, const struct fabric_settings *settings);

/* Takes over the fabric. */
void rig_open(struct rig *rig, struct fabric *fabric, const char *engine, uint64_t seed);
void rig_close(struct rig *rig);

/* These return the job's spec, to adjust until it runs. */
struct job_spec *rig_job(struct rig *rig, const char *kind, uint64_t size_bytes);
struct job_spec *rig_write(struct rig *rig, uint32_t from_nic, uint32_t to_nic, uint64_t size_bytes);
/* The kind's own key of this name, or NULL. */
const struct key_spec *rig_key(const struct job_spec *spec, const char *name);
/* Where that key's value is kept. */
void *rig_setting(const struct job_spec *spec, const char *name);
/* Of a count, a size, a time or a choice. A count of 0 leaves the default. */
void rig_set(const struct job_spec *spec, const char *name, uint64_t value);
/* Gives a training job its collectives. */
void rig_set_calls(const struct job_spec *spec, const struct collective_call *calls, uint32_t count);
void rig_fault(struct rig *rig, struct fault fault);

/* Runs the jobs to their end, and fails if the simulation stalls first. */
void rig_run(struct rig *rig);
/* Runs until nothing more happens. */
void rig_drain(struct rig *rig);

double rig_metric(const struct rig *rig, uint32_t job, const char *name);
double rig_time_us(const struct rig *rig, uint32_t job);
uint32_t rig_nic_port(const struct rig *rig, uint32_t nic);

/* Runs the tests once on each engine, whose name each finds in *state. Returns main()'s result. */
int32_t rig_on_each_engine(const struct CMUnitTest *tests, size_t count);

#endif
