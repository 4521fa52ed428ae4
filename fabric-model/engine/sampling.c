#include "fabric-model/engine/sampling.h"

#include <assert.h>
#include <math.h>
#include <sys/param.h>

enum {
    FLOWS_FOR_AN_OPERATION = 1 << 19,
    RUNS_OF_A_SPAN = 2, /* the sample, and its repeats */
    FEWEST_SPANS = 2,
    SPANS_ON_REQUEST = 16,
    FEWEST_COARSE_FLOWS = 1 << 14,
    FEWEST_COARSE_SAMPLE_FLOWS = 1 << 12,
    MOST_SEPARATE_FLOWS = 1 << 18,
    NEGLIGIBLE_PART = 32, /* a round that is at most one in so many need not be timed well */
};

/* Steps of the golden ratio never fall in with the period of a leaf or a POD. */
#define GOLDEN_STEP 0.6180339887498949

static bool may_take_shortcuts(const struct plan_runner *runner)
{
    const struct plan_sender *sender = runner->sender;

    return sender->engine->ops->post_together && sender->method != METHOD_EXACT &&
           plan_is_single_messages(&runner->plan);
}

struct sampling sampling_start(const struct plan_runner *runner, uint32_t round_count)
{
    struct sampling sampling = {.round_count = round_count, .span_rounds = 1};

    if (round_count == 1 || !may_take_shortcuts(runner))
        return sampling;

    const uint32_t affordable = FLOWS_FOR_AN_OPERATION / runner->plan.edge_count;

    if (runner->sender->method == METHOD_SAMPLED)
        sampling.span_rounds = MAX(2, (round_count - 2) / SPANS_ON_REQUEST + 1);
    else if (affordable < round_count)
        sampling.span_rounds = (round_count - 2) / MAX(affordable / RUNS_OF_A_SPAN, FEWEST_SPANS) + 1;
    return sampling;
}

/* The rounds that the next sample may stand for, itself among them. */
static uint32_t span_length(const struct sampling *sampling)
{
    assert(sampling->rounds_done < sampling->round_count);

    const uint32_t before_last = sampling->round_count - 1 - sampling->rounds_done;

    return MAX(1, MIN(sampling->span_rounds, before_last));
}

uint32_t sampling_next_round(const struct sampling *sampling)
{
    const double place = fmod(0.5 + sampling->samples * GOLDEN_STEP, 1);

    return sampling->rounds_done + (uint32_t)(place * span_length(sampling));
}

enum plan_detail sampling_detail(const struct sampling *sampling, const struct plan_runner *runner)
{
    if (!may_take_shortcuts(runner))
        return DETAIL_FULL;
    if (runner->plan.edge_count > MOST_SEPARATE_FLOWS) {
        assumptions_add(runner->sender->flow.assumptions, ASSUMED_JOINT_MESSAGES);
        return DETAIL_JOINT;
    }
    if (sampling->span_rounds > NEGLIGIBLE_PART && sampling->rounds_done == sampling->round_count - 1)
        return DETAIL_JOINT;
    if (runner->plan.edge_count >=
        (sampling->span_rounds > 1 ? FEWEST_COARSE_SAMPLE_FLOWS : FEWEST_COARSE_FLOWS))
        return DETAIL_COARSE;
    return DETAIL_FULL;
}

uint32_t sampling_repeats(struct sampling *sampling, const struct plan_runner *runner, uint64_t time_ps)
{
    uint32_t repeats = span_length(sampling) - 1;

    sampling->samples++;
    if (sampling->span_rounds > 1)
        assumptions_add(runner->sender->flow.assumptions, ASSUMED_SAMPLED_ROUNDS);
    if (runner->met.change)
        return 0;
    /* The repeats are charged timeouts of their own. */
    if (!runner->met.timeout)
        sampling->pace_ps = time_ps;
    /* Other traffic is expected to stay for as long as it has been there. */
    if (runner->met.traffic)
        repeats = MIN(repeats, sampling->contended_rounds);
    sampling->contended_rounds = runner->met.traffic ? sampling->contended_rounds + 1 + repeats : 0;
    return repeats;
}
