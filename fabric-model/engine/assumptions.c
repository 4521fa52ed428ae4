#include "fabric-model/engine/assumptions.h"

static const char *const texts[ASSUMPTION_COUNT] = {
    [ASSUMED_BATCHES] = "Its flows' rates were solved in batches, which makes it a few percent slower.",
    [ASSUMED_SAMPLED_PATHS] =
        "Its adaptive routes were too unlike to follow them all, so each flow took a sample of 32.",
};

const char *assumption_text(enum assumption assumption)
{
    return texts[assumption];
}
