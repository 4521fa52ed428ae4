/*
 * Decides which rounds of a long operation are run in full. An all-to-all has as many rounds as nodes, each
 * with a flow from every NIC, so its cost is quadratic.
 *
 * The rounds are cut into spans. One round of each span is run and timed, and is then repeated for the rest
 * as steady traffic at that pace, which needs no solving. A change to the fabric ends a span, and a time that
 * a passing event has spoilt is not repeated for long. The last round may be shorter, and stands for no
 * other.
 */
#ifndef FABRIC_MODEL_ENGINE_SAMPLING_H
#define FABRIC_MODEL_ENGINE_SAMPLING_H

#include "fabric-model/engine/plan_runner.h"

struct sampling {
    uint32_t round_count, rounds_done;
    uint32_t span_rounds; /* 1 when every round is run */
    uint32_t samples;
    uint32_t contended_rounds; /* since a sample last had the fabric to itself */
    uint64_t pace_ps;          /* of the repeats: the time of the last sample that met no timeout */
};

/* For an operation whose first round is the runner's plan. */
struct sampling sampling_start(const struct plan_runner *runner, uint32_t round_count);
/* The round to run next. */
uint32_t sampling_next_round(const struct sampling *sampling);
enum plan_detail sampling_detail(const struct sampling *sampling, const struct plan_runner *runner);
/* The runner has ended that round in this time. Returns how often to repeat it, at `pace_ps`. */
uint32_t sampling_repeats(struct sampling *sampling, const struct plan_runner *runner, uint64_t time_ps);

#endif
