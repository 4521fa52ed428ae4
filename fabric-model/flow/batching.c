#include "fabric-model/flow/batching.h"

#include "fabric-model/flow/state.h"

enum {
    FIRST_WORK_ALLOWED = 20000000,
    WORK_ALLOWED_FOR_A_HOP = 20,
    OVERRUN_PASSES = 16,
};

/* The bounds of batch_share(), once the allowance is used up. */
#define LEAST_BATCH_SHARE 0.01
#define MOST_BATCH_SHARE 0.1

/* The part of a flow's life for which a change may wait. It grows with the solver's overrun. */
static double batch_share(const struct flow_engine *engine)
{
    const uint64_t allowed = FIRST_WORK_ALLOWED + WORK_ALLOWED_FOR_A_HOP * engine->batching.hops;
    const double overrun = (double)engine->solver.work / (double)allowed - 1;

    return overrun > 0 ? MIN(LEAST_BATCH_SHARE * (1 + overrun), MOST_BATCH_SHARE) : 0;
}

void batching_note_flow(struct flow_engine *engine, uint32_t leader, uint32_t hops)
{
    (void)leader;
    engine->batching.hops += hops;
}

void batching_ask_for_solve(struct flow_engine *engine, double life_ps)
{
    const uint64_t at_ps =
        flow_after(engine, batch_share(engine) * MIN(engine->batching.typical_life_ps, life_ps));

    engine->solve_at_ps = MIN(at_ps, engine->solve_at_ps);
}

uint32_t batching_most_passes(const struct flow_engine *engine)
{
    return batch_share(engine) < MOST_BATCH_SHARE ? SOLVER_AMPLE_PASSES : OVERRUN_PASSES;
}

void batching_note_solve(struct flow_engine *engine)
{
    const struct solver *solver = &engine->solver;
    const bool is_batched = batch_share(engine) > 0;
    double speed = 0;

    for (uint32_t i = 0; i < solver->group_count; i++) {
        const struct fluid_flow *leader = &engine->flows[solver->groups[i].id];

        speed += solver->groups[i].rate / leader->wire_bytes;
        if (is_batched)
            assumptions_add(leader->spec.assumptions, ASSUMED_BATCHES);
    }
    engine->batching.typical_life_ps = solver->group_count / speed;
}
