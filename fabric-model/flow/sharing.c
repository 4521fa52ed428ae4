#include "fabric-model/flow/sharing.h"

#include <assert.h>
#include <math.h>
#include <sys/param.h>

#include "fabric-model/engine/congestion.h"
#include "fabric-model/engine/slow_restart.h"
#include "fabric-model/flow/accounts.h"
#include "fabric-model/flow/balance.h"
#include "fabric-model/flow/doubts.h"
#include "fabric-model/flow/joined.h"
#include "fabric-model/flow/queues.h"
#include "fabric-model/routing/path.h"

enum {
    MOST_BALANCINGS = 4,
    MOST_ABSORPTIONS = 2,
    AUDIT_SPACING = 16, /* each audit comes after this many times more solves than the last */
};

/* A sender overflows a queue if it could go this many times faster, which exceeds the solver's error. */
#define OVERFLOW_RATIO 1.01

void sharing_follow_settings(struct flow_engine *engine)
{
    const struct fabric_settings *settings = &engine->base.fabric->settings;

    engine->solver.settings = settings;
    engine->solver.per_flow = settings->congestion_control || settings->lossy;
}

void sharing_start(struct flow_engine *engine)
{
    sharing_follow_settings(engine);
    engine->solve_at_ps = TIME_NEVER;
}

void sharing_stop(struct flow_engine *engine)
{
    solver_free(&engine->solver);
    filling_free(&engine->filling);
    index_list_free(&engine->changed_flows);
    index_list_free(&engine->changed_pipes);
    index_list_free(&engine->reached);
}

static void note(struct flow_engine *engine, struct index_list *list, uint32_t index)
{
    if (!index_list_add(list, index))
        engine->base.timeline->out_of_memory = true;
}

uint32_t sharing_add_hop(struct flow_engine *engine, uint32_t last, struct hop added)
{
    const uint32_t flow = added.flow;
    const uint32_t pipe = added.pipe;
    const uint32_t hop = POOL_TAKE(&engine->hop_pool, engine->hops);

    if (hop == NO_INDEX) {
        engine->base.timeline->out_of_memory = true;
        return last;
    }
    added.onward = added.previous = NO_INDEX;
    added.next = engine->pipes[pipe].first_hop;
    engine->hops[hop] = added;
    if (engine->pipes[pipe].first_hop != NO_INDEX)
        engine->hops[engine->pipes[pipe].first_hop].previous = hop;
    engine->pipes[pipe].first_hop = hop;
    *(last == NO_INDEX ? &engine->flows[flow].first_hop : &engine->hops[last].onward) = hop;
    return hop;
}

uint32_t sharing_add_ack_hop(struct flow_engine *engine, uint32_t flow, uint32_t last, uint32_t pipe)
{
    const uint32_t hop = POOL_TAKE(&engine->hop_pool, engine->hops);

    if (hop == NO_INDEX) {
        engine->base.timeline->out_of_memory = true;
        return last;
    }
    engine->hops[hop] = (struct hop){pipe, flow, NO_INDEX, NO_INDEX, NO_INDEX, .share = 1};
    *(last == NO_INDEX ? &engine->flows[flow].first_ack_hop : &engine->hops[last].onward) = hop;
    return hop;
}

void sharing_drop_hops(struct flow_engine *engine, uint32_t leader)
{
    for (uint32_t flow = leader; flow != NO_INDEX; flow = engine->flows[flow].next_member) {
        for (uint32_t i = engine->flows[flow].first_hop; i != NO_INDEX; i = engine->hops[i].onward) {
            const struct hop *hop = &engine->hops[i];
            struct pipe *pipe = &engine->pipes[hop->pipe];

            *(hop->previous == NO_INDEX ? &pipe->first_hop : &engine->hops[hop->previous].next) = hop->next;
            if (hop->next != NO_INDEX)
                engine->hops[hop->next].previous = hop->previous;
            if (pipe->first_hop == NO_INDEX)
                pipe->demand = 0;
            pool_give(&engine->hop_pool, i);
        }
        for (uint32_t i = engine->flows[flow].first_ack_hop; i != NO_INDEX; i = engine->hops[i].onward)
            pool_give(&engine->hop_pool, i);
        engine->flows[flow].first_hop = engine->flows[flow].first_ack_hop = NO_INDEX;
    }
}

bool sharing_is_constraint(const struct pipe *pipe)
{
    const double demand = pipe->demand * (1 - FLOW_ROUNDING);

    return pipe->held || demand > pipe->capacity || demand > pipe->lane_capacity;
}

void sharing_set_rate(struct flow_engine *engine, uint32_t leader, double rate)
{
    struct fluid_flow *flow = &engine->flows[leader];

    if (rate == flow->rate)
        return;
    flow->left_bytes = flow_left_bytes(engine, flow);
    flow->updated_ps = flow_now_ps(engine);
    flow->rate = rate;
    agenda_set(&engine->agenda, leader, flow_after(engine, flow->left_bytes / rate));
}

void sharing_join(struct flow_engine *engine, uint32_t leader)
{
    const struct fluid_flow *first = &engine->flows[leader];
    bool bound = false;
    uint32_t hops = 0;

    for (uint32_t flow = leader; flow != NO_INDEX; flow = engine->flows[flow].next_member) {
        for (uint32_t hop = engine->flows[flow].first_hop; hop != NO_INDEX; hop = engine->hops[hop].onward) {
            struct pipe *pipe = &engine->pipes[engine->hops[hop].pipe];

            pipe->demand += first->cap * engine->hops[hop].share;
            bound |= sharing_is_constraint(pipe);
            hops++;
        }
    }
    batching_note_flow(engine, leader, hops);
    if (bound) {
        agenda_set(&engine->agenda, leader, TIME_NEVER);
        note(engine, &engine->changed_flows, leader);
        batching_ask_for_solve(engine, first->wire_bytes / first->cap);
        if (first->spec.joined)
            engine->solve_at_ps = flow_now_ps(engine);
    } else {
        sharing_set_rate(engine, leader, first->cap);
    }
}

void sharing_leave(struct flow_engine *engine, uint32_t leader)
{
    struct fluid_flow *first = &engine->flows[leader];
    const double life_ps = first->wire_bytes / (first->rate > 0 ? first->rate : first->cap);
    const uint32_t changed_before = engine->changed_pipes.count;

    accounts_count_flows(engine, leader);
    first->left_bytes = flow_left_bytes(engine, first);
    first->rate = 0;
    for (uint32_t flow = leader; flow != NO_INDEX; flow = engine->flows[flow].next_member) {
        for (uint32_t hop = engine->flows[flow].first_hop; hop != NO_INDEX; hop = engine->hops[hop].onward) {
            struct pipe *pipe = &engine->pipes[engine->hops[hop].pipe];

            if (sharing_is_constraint(pipe))
                note(engine, &engine->changed_pipes, engine->hops[hop].pipe);
            pipe->demand -= first->cap * engine->hops[hop].share;
        }
    }
    sharing_drop_hops(engine, leader);
    if (engine->changed_pipes.count > changed_before)
        batching_ask_for_solve(engine, life_ps);
}

/* Finding the flows that the changes reach. */

static void reach_leader(struct flow_engine *engine, uint32_t leader)
{
    if (engine->flows[leader].searched_in == engine->solve_count ||
        engine->flows[leader].phase != FLOW_SENDING)
        return;
    engine->flows[leader].searched_in = engine->solve_count;
    note(engine, &engine->reached, leader);
}

void sharing_release_pipe(struct flow_engine *engine, struct pipe *pipe)
{
    if (pipe->held) {
        pipe->held = false;
        accounts_set_waiting(engine, pipe, 0);
    }
}

void sharing_search_pipe(struct flow_engine *engine, struct pipe *pipe)
{
    if (pipe->searched_in == engine->solve_count)
        return;
    pipe->searched_in = engine->solve_count;
    sharing_release_pipe(engine, pipe);
    for (uint32_t hop = pipe->first_hop; hop != NO_INDEX; hop = engine->hops[hop].next)
        reach_leader(engine, engine->flows[engine->hops[hop].flow].leader);
}

static uint32_t number_of(struct flow_engine *engine, uint32_t index)
{
    struct pipe *pipe = &engine->pipes[index];
    const struct solver *solver = &engine->solver;

    if (pipe->number >= solver->pipe_count || solver->pipes[pipe->number].id != index) {
        if (sharing_is_constraint(pipe))
            sharing_search_pipe(engine, pipe);
        pipe->number = solver_add_pipe(&engine->solver, &(struct solver_pipe){
                                                            .capacity = pipe->capacity,
                                                            .lane_capacity = pipe->lane_capacity,
                                                            .width = pipe->width,
                                                            .rank = pipe->rank,
                                                            .id = index,
                                                        });
    }
    return pipe->number;
}

/* A hop that has turns ends a stretch, and the next one begins as if at a NIC. */
static void load_strands(struct flow_engine *engine, const struct fluid_flow *flow, bool forgets_turns)
{
    const uint32_t lane = engine->solver.settings->lane_of_sl[flow->spec.sl];
    uint32_t pipes[MAX_PATH_PORTS];
    struct solver_stretch stretch = {.lane = lane, .pipes = pipes};

    for (uint32_t i = flow->first_hop; i != NO_INDEX; i = engine->hops[i].onward) {
        struct hop *hop = &engine->hops[i];

        if (forgets_turns)
            hop->turns = 0;
        if (hop->starts_strand)
            stretch.share = stretch.turns = hop->share;
        pipes[stretch.pipe_count++] = number_of(engine, hop->pipe);
        if (hop->turns > 0 || hop->onward == NO_INDEX || engine->hops[hop->onward].starts_strand) {
            solver_add_flow(&engine->solver, &stretch);
            stretch.pipe_count = 0;
            stretch.turns = hop->turns;
        }
    }
}

/* Gives the solver the flows reached so far, and those that they reach in turn. */
static void load_solver(struct flow_engine *engine, bool forgets_turns)
{
    struct solver *solver = &engine->solver;

    solver_reset(solver);
    for (uint32_t i = 0; i < engine->reached.count; i++) {
        const uint32_t leader = engine->reached.items[i];

        solver_add_group(solver, engine->flows[leader].cap, engine->flows[leader].rate, leader);
        for (uint32_t flow = leader; flow != NO_INDEX; flow = engine->flows[flow].next_member)
            load_strands(engine, &engine->flows[flow], forgets_turns);
    }
}

/* Back-pressure may have spread to pipes whose other flows were left out. True when it has. */
static bool reach_victims(struct flow_engine *engine)
{
    const struct solver *solver = &engine->solver;

    for (uint32_t i = 0; i < solver->pipe_count; i++)
        if (solver->pipes[i].held_lane != NO_INDEX)
            sharing_search_pipe(engine, &engine->pipes[solver->pipes[i].id]);
    return engine->reached.count > solver->group_count;
}

static void note_bottleneck(struct flow_engine *engine, const struct solver_group *group)
{
    const struct solver *solver = &engine->solver;
    const uint32_t pipe = group->limit_channel == NO_INDEX
                              ? NO_INDEX
                              : solver->pipes[solver->channels[group->limit_channel].pipe].id;

    accounts_count_flows(engine, group->id);
    engine->flows[group->id].bottleneck =
        pipe != NO_INDEX && engine->base.fabric->ports[pipe].nic == NO_INDEX ? pipe : NO_INDEX;
}

/* The part of its share that a flow gets. A queue overflows only if the sender could go faster than that. */
static double efficiency(const struct flow_engine *engine, const struct solver_group *group)
{
    const struct solver *solver = &engine->solver;
    const double nic_level = solver->channels[solver->steps[group->first_step].channel].level;

    if (engine->flows[group->id].bottleneck == NO_INDEX)
        return 1;
    if (solver->settings->congestion_control)
        return CONGESTION_EFFICIENCY;
    return MIN(group->cap, nic_level) > OVERFLOW_RATIO * group->rate ? SLOW_RESTART_EFFICIENCY : 1;
}

static void apply_solution(struct flow_engine *engine)
{
    const struct solver *solver = &engine->solver;

    for (const struct solver_group *group = solver->groups; group < solver->groups + solver->group_count;
         group++) {
        if (solver->per_flow)
            note_bottleneck(engine, group);
        sharing_set_rate(engine, group->id, group->rate * efficiency(engine, group));
    }
    batching_note_solve(engine);
    doubts_note_solve(engine);
    for (const struct solver_pipe *answer = solver->pipes; answer < solver->pipes + solver->pipe_count;
         answer++) {
        if (answer->held_lane != NO_INDEX)
            accounts_set_waiting(engine, &engine->pipes[answer->id],
                                 fmax(0, 1 - answer->load / answer->capacity - FLOW_ROUNDING));
    }
}

/* Tells the senders of the flows in a problem when they are not all one. */
static void report_contention(const struct flow_engine *engine)
{
    const struct index_list *reached = &engine->reached;
    bool several = false;

    for (uint32_t i = 1; i < reached->count && !several; i++)
        several =
            engine->flows[reached->items[i]].spec.context != engine->flows[reached->items[0]].spec.context;
    for (uint32_t i = 0; several && i < reached->count; i++) {
        const struct flow_spec *spec = &engine->flows[reached->items[i]].spec;

        if (spec->contended)
            spec->contended(spec->context, spec->tag);
    }
}

/* Solves again while back-pressure spreads, then while packets detour, then while buffers prove large enough
 * to hold no lane back. False when memory runs out. */
static bool find_rates(struct flow_engine *engine)
{
    const uint32_t most_passes = batching_most_passes(engine);
    const bool is_hurried = most_passes < SOLVER_AMPLE_PASSES;
    uint32_t balancings = 0;
    uint32_t absorptions = 0;

    for (;;) {
        load_solver(engine, absorptions == 0);
        if (engine->solver.out_of_memory)
            return false;
        solver_run(&engine->solver, most_passes);
        if (reach_victims(engine) ||
            (absorptions == 0 && balancings++ < MOST_BALANCINGS && balance_shares(engine)))
            continue;
        queues_fill(engine);
        if (is_hurried || absorptions++ == MOST_ABSORPTIONS || !queues_absorb(engine))
            return true;
    }
}

void sharing_solve(struct flow_engine *engine)
{
    engine->solve_count++;
    engine->solve_at_ps = TIME_NEVER;
    engine->reached.count = 0;
    for (uint32_t i = 0; i < engine->changed_flows.count; i++)
        reach_leader(engine, engine->changed_flows.items[i]);
    for (uint32_t i = 0; i < engine->changed_pipes.count; i++)
        sharing_search_pipe(engine, &engine->pipes[engine->changed_pipes.items[i]]);
    engine->changed_flows.count = engine->changed_pipes.count = 0;
    if (engine->reached.count == 0)
        return;
    if (joined_load(engine)) {
        joined_apply(engine);
    } else if (find_rates(engine)) {
        apply_solution(engine);
    } else {
        engine->base.timeline->out_of_memory = true;
        return;
    }
    report_contention(engine);
    if (engine->solve_count > AUDIT_SPACING * engine->audited_in) {
        engine->audited_in = engine->solve_count;
        sharing_audit(engine);
    }
}

void sharing_audit(const struct flow_engine *engine)
{
    if (pool_in_use(&engine->hop_pool) == 0 || engine->base.timeline->out_of_memory)
        return;
    for (uint32_t port = 0; port < engine->base.fabric->port_count; port++) {
        const struct pipe *pipe = &engine->pipes[port];
        double load = 0;
        double demand = 0;

        if (pipe->first_hop == NO_INDEX)
            continue;
        for (uint32_t hop = pipe->first_hop; hop != NO_INDEX; hop = engine->hops[hop].next) {
            const struct fluid_flow *leader = &engine->flows[engine->flows[engine->hops[hop].flow].leader];

            assert(leader->phase == FLOW_SENDING && leader->rate <= leader->cap * (1 + FLOW_ROUNDING));
            load += leader->rate * engine->hops[hop].share;
            demand += leader->cap * engine->hops[hop].share;
        }
        assert(load <= pipe->capacity * (1 + 2 * FLOW_ROUNDING));
        assert(fabs(pipe->demand - demand) <= FLOW_ROUNDING * MAX(demand, pipe->capacity));
    }
}
