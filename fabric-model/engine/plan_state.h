/* A plan runner's data, shared by its files. */
#ifndef FABRIC_MODEL_ENGINE_PLAN_STATE_H
#define FABRIC_MODEL_ENGINE_PLAN_STATE_H

#include "fabric-model/engine/plan_runner.h"

struct edge_state {
    uint64_t posted, delivered; /* chunks */
    uint64_t next_post_ps;
    uint64_t ahead_bytes;       /* of its next post, which were sent while it was coupled */
    uint32_t next_in, next_out; /* in the lists of its sink and its source */
    bool timer_set;

    bool joint; /* a single message that advances with the others of its size */

    /* Of a coupled pipeline's first edge. */
    bool coupled, contended;
    double crossing_us; /* the longest when it was posted, after which the engine reports its delivery */
    uint64_t fill_ps;   /* from its delivery to the last edge's */
};

struct junction {
    uint32_t first_in, first_out;
    double reached_us; /* by the first chunk, on an idle fabric */
};

static inline struct timeline *timeline_of(const struct plan_runner *runner)
{
    return runner->sender->engine->timeline;
}

static inline bool engine_couples(const struct plan_runner *runner)
{
    return runner->sender->engine->ops->post_together != NULL;
}

#endif
