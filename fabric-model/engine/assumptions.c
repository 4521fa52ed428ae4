#include "fabric-model/engine/assumptions.h"

#include <sys/param.h>

/* A job is told of its unsettled rates when they last this part of it. */
#define MOST_UNSETTLED_SHARE 0.5

static const char *const texts[ASSUMPTION_COUNT] = {
    [ASSUMED_BATCHES] = "Its flows' rates were solved in batches, which makes it a few percent slower.",
    [ASSUMED_SAMPLED_PATHS] =
        "Its adaptive routes were too unlike to follow them all, so each flow took a sample of 32.",
    [ASSUMED_SAMPLED_ROUNDS] =
        "A sample of its rounds was timed, and the rest ran as steady traffic at that pace, "
        "which counts little xmit_wait. That can be 5% off on static routes, and 30% over ECMP or adaptive "
        "routing, mostly too slow; \"method: exact\" runs them all.",
    [ASSUMED_JOINT_MESSAGES] =
        "The messages of each round advanced together, which can be 15% too fast over ECMP; "
        "\"method: exact\" sends each on its own.",
    [ASSUMED_COUPLED_PIPELINE] =
        "It met other traffic, but was too large to send chunk by chunk, so its edges "
        "advanced together. Try the packet engine.",
    [ASSUMED_PXN] = "What it sent between planes or rails that no switch joins crossed NVLink first, as with "
                    "NCCL's PXN, at no cost in latency. Real NCCL cannot connect there unless the "
                    "communicator has a rank on the GPU that relays.",
    [ASSUMED_BUNDLED_CALLS] = "A sample of the calls that it repeats was timed, and the bytes of the rest "
                              "crossed the same links in bundles; \"method: exact\" times them all.",
    [ASSUMED_BUNDLES_MET] =
        "Its calls met each other or other traffic on full links, where those bundles can make a step "
        "up to 30% too long. Check it with \"method: exact\".",
    [ASSUMED_SHARP] =
        "It used SHARP, which is modelled from its mechanism and is unchecked against any measurement.",
    [ASSUMED_STEADY_RATES] = "For much of it buffers were filling or congestion control was converging, "
                             "which the flow engine skips. Try the packet engine.",
    [ASSUMED_OPEN_WINDOW] = "Its shallow queue depth met other traffic, where the flow engine gives it too "
                            "much. Try the packet engine.",
    [ASSUMED_TYPICAL_LOSS] = "Lost packets may or may not cost it a timeout; this is a typical run. Try the "
                             "packet engine with several seeds.",
};

const char *assumption_text(enum assumption assumption)
{
    return texts[assumption];
}

void assumptions_note_unsettled(struct assumptions *assumptions, uint64_t now_ps, uint64_t settling_ps)
{
    if (!assumptions || now_ps + settling_ps <= assumptions->settled_at_ps)
        return;
    assumptions->unsettled_ps += now_ps + settling_ps - MAX(now_ps, assumptions->settled_at_ps);
    assumptions->settled_at_ps = now_ps + settling_ps;
}

void assumptions_conclude(struct assumptions *assumptions, uint64_t started_ps, uint64_t now_ps)
{
    if ((double)assumptions->unsettled_ps > MOST_UNSETTLED_SHARE * (double)(now_ps - started_ps))
        assumptions_add(assumptions, ASSUMED_STEADY_RATES);
}

void assumptions_settle(struct assumptions *assumptions, struct second_opinion packets)
{
    assumptions->made &=
        ~(1U << ASSUMED_STEADY_RATES | 1U << ASSUMED_OPEN_WINDOW | 1U << ASSUMED_TYPICAL_LOSS);
    assumptions->packets = packets;
}
