/*
 * Judges the output of nccl-tests: replays each run on a fabric, sets what it measured beside what the model
 * expects, and ranks the known causes of a gap. docs/guides/nccl-logs.md has the method and the results'
 * keys.
 */
#ifndef SCENARIOS_NCCL_LOG_NCCL_LOG_H
#define SCENARIOS_NCCL_LOG_NCCL_LOG_H

#include <jansson.h>

#include "fabric-model/base/text.h"
#include "scenarios/spec/snapshot.h"

/* What to replay on. Zero is the preset that suits the log's GPUs. */
struct nccl_log_fabric {
    const char *path;                       /* as scenario_capture() takes it: a file, or a preset's name */
    const struct scenario_options *options; /* may be NULL */
    const json_t *snapshot;                 /* in place of both, for a fabric that is already read */
};

/* An array with an element for each run. Lines of other programs are passed over. */
json_t *nccl_log_diagnose(const char *name, const char *text, size_t length,
                          const struct nccl_log_fabric *fabric, struct error *error);
void nccl_log_write(const json_t *runs, struct text *out);
/* The runs that fell short or failed. */
uint32_t nccl_log_gaps(const json_t *runs);
/* The runs that could not be compared with the model, and so pass no gate. */
uint32_t nccl_log_unjudged(const json_t *runs);

#endif
