#include "fabric-model/engine/assumptions.h"

static const char *const texts[ASSUMPTION_COUNT] = {
    [ASSUMED_BATCHES] = "Its flows' rates were solved in batches, which makes it a few percent slower.",
};

const char *assumption_text(enum assumption assumption)
{
    return texts[assumption];
}
