#include "fabric-model/llm/schedule.h"

#include <assert.h>
#include <sys/param.h>

uint32_t schedule_turns(const struct layout *layout)
{
    return 2 * layout_micro_batches(layout) * layout->parallel.vp;
}

static uint32_t warm_up_turns(const struct layout *layout, uint32_t stage)
{
    const struct parallelism *parallel = &layout->parallel;
    const uint32_t later = parallel->pp - 1 - stage;

    return MIN(schedule_turns(layout) / 2,
               parallel->vp == 1 ? later : 2 * later + (parallel->vp - 1) * parallel->pp);
}

/* `index` counts the passes of this direction. */
static struct turn turn_of(const struct parallelism *parallel, enum pass pass, uint32_t index)
{
    const uint32_t chunk = index / parallel->pp % parallel->vp;

    return (struct turn){.pass = pass,
                         .micro_batch =
                             index / parallel->pp / parallel->vp * parallel->pp + index % parallel->pp,
                         .chunk = pass == PASS_FORWARD ? chunk : parallel->vp - 1 - chunk};
}

struct turn schedule_turn(const struct layout *layout, uint32_t stage, uint32_t index)
{
    const uint32_t turns = schedule_turns(layout);
    const uint32_t warm_up = warm_up_turns(layout, stage);

    assert(index < turns);
    if (index < warm_up)
        return turn_of(&layout->parallel, PASS_FORWARD, index);
    if (index >= turns - warm_up)
        return turn_of(&layout->parallel, PASS_BACKWARD, index - turns / 2);

    const uint32_t pairs = (index - warm_up) / 2;

    return (index - warm_up) % 2 ? turn_of(&layout->parallel, PASS_BACKWARD, pairs)
                                 : turn_of(&layout->parallel, PASS_FORWARD, warm_up + pairs);
}

uint32_t schedule_in_flight(const struct layout *layout, uint32_t stage)
{
    return MIN(schedule_turns(layout) / 2, warm_up_turns(layout, stage) + 1);
}
