#include "fabric-model/engine/assumptions.h"

static const char *const texts[ASSUMPTION_COUNT] = {
    [ASSUMED_BATCHES] = "Its flows' rates were solved in batches, which makes it a few percent slower.",
    [ASSUMED_SAMPLED_PATHS] =
        "Its adaptive routes were too unlike to follow them all, so each flow took a sample of 32.",
    [ASSUMED_SAMPLED_ROUNDS] =
        "A sample of its rounds was timed, and the rest ran as steady traffic at that pace, "
        "which counts little xmit_wait; \"method: exact\" runs them all.",
    [ASSUMED_JOINT_MESSAGES] =
        "The messages of each round advanced together, which can be 15% too fast over ECMP; "
        "\"method: exact\" sends each on its own.",
    [ASSUMED_COUPLED_PIPELINE] =
        "It met other traffic, but was too large to send chunk by chunk, so its edges "
        "advanced together. Try the packet engine.",
};

const char *assumption_text(enum assumption assumption)
{
    return texts[assumption];
}
