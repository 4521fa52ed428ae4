#include "fabric-model/flow/batching.h"

#include "fabric-model/flow/state.h"

enum {
    FIRST_WORK_ALLOWED = 20000000,
    WORK_ALLOWED_FOR_A_HOP = 20,
    OVERRUN_PASSES = 16,
    FIRST_COARSE_PASSES = 10, /* new flows have no rate to start from */
    COARSE_PASSES = 3,
    WORK_ALLOWED_FOR_A_CHANGE = 100,
    HUGE_PROBLEM_GROUPS = 1 << 15,
    LIVES_IN_MEAN = 64,
};

/* The bounds of batch_share(), once the allowance is used up. */
#define LEAST_BATCH_SHARE 0.01
#define MOST_BATCH_SHARE 0.1
/* While a huge coarse problem is still huge, its last flows are far from their end. */
#define HUGE_BATCH_SHARE 0.3
#define COARSE_MAJORITY 0.9

/* The solver's work so far, over its allowance. */
static double strain(const struct flow_engine *engine)
{
    const uint64_t allowed = FIRST_WORK_ALLOWED + WORK_ALLOWED_FOR_A_HOP * engine->batching.hops;

    return (double)engine->solver.work / (double)allowed;
}

/* The part of a flow's life for which a change may wait. */
static double batch_share(const struct flow_engine *engine)
{
    return strain(engine) > 1 ? MIN(LEAST_BATCH_SHARE * strain(engine), MOST_BATCH_SHARE) : 0;
}

void batching_note_flow(struct flow_engine *engine, uint32_t leader, uint32_t hops)
{
    (void)leader;
    engine->batching.coarse_life_ps = 0;
    engine->batching.hops += hops;
}

void batching_ask_for_solve(struct flow_engine *engine, double life_ps)
{
    struct batching *batching = &engine->batching;
    double delay_ps = batch_share(engine) * MIN(batching->typical_life_ps, life_ps);

    batching->mean_life_ps += (life_ps - batching->mean_life_ps) / LIVES_IN_MEAN;
    batching->changes++;
    if (strain(engine) > 1 && batching->changes * WORK_ALLOWED_FOR_A_CHANGE < batching->last_work)
        delay_ps = MAX(delay_ps, MOST_BATCH_SHARE * batching->mean_life_ps);
    if (batching->coarse_life_ps > 0)
        delay_ps = (engine->solver.group_count > HUGE_PROBLEM_GROUPS ? HUGE_BATCH_SHARE : MOST_BATCH_SHARE) *
                   batching->coarse_life_ps;

    const uint64_t at_ps = flow_after(engine, delay_ps);

    engine->solve_at_ps = MIN(at_ps, engine->solve_at_ps);
}

/* Whether nearly all the flows that the changes reach allow it. */
static bool is_coarse(const struct flow_engine *engine)
{
    uint32_t coarse = 0;
    uint32_t all = 0;

    for (uint32_t i = 0; i < engine->reached.count; i++) {
        for (uint32_t flow = engine->reached.items[i]; flow != NO_INDEX;
             flow = engine->flows[flow].next_member) {
            coarse += engine->flows[flow].spec.coarse;
            all++;
        }
    }
    return coarse > COARSE_MAJORITY * all;
}

uint32_t batching_most_passes(const struct flow_engine *engine)
{
    if (is_coarse(engine))
        return engine->batching.coarse_life_ps > 0 ? COARSE_PASSES : FIRST_COARSE_PASSES;
    return batch_share(engine) < MOST_BATCH_SHARE ? SOLVER_AMPLE_PASSES : OVERRUN_PASSES;
}

void batching_note_solve(struct flow_engine *engine)
{
    const struct solver *solver = &engine->solver;
    const bool coarse = is_coarse(engine);
    engine->batching.changes = 0;
    engine->batching.last_work = solver->work - engine->batching.work_before;
    engine->batching.work_before = solver->work;

    const bool is_batched = coarse || batch_share(engine) > 0;
    double speed = 0;

    for (uint32_t i = 0; i < solver->group_count; i++) {
        const struct fluid_flow *leader = &engine->flows[solver->groups[i].id];

        speed += solver->groups[i].rate / leader->wire_bytes;
        if (is_batched)
            assumptions_add(leader->spec.assumptions, ASSUMED_BATCHES);
    }
    engine->batching.typical_life_ps = solver->group_count / speed;
    engine->batching.coarse_life_ps =
        coarse ? MAX(engine->batching.coarse_life_ps, engine->batching.typical_life_ps) : 0;
}
