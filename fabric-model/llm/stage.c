#include "fabric-model/llm/stage.h"

#include <assert.h>
#include <sys/param.h>

static void advance(struct stage *stage);

static uint64_t now_ps(const struct stage *stage)
{
    return trainer_timeline(stage->trainer)->now_ps;
}

static const struct layout *layout_of(const struct stage *stage)
{
    return &stage->trainer->layout;
}

/* The stage that this one hands a pass on to. The ends of an interleaved pipeline are neighbours. */
static struct stage *neighbour(const struct stage *stage, enum pass pass)
{
    const uint32_t stages = layout_of(stage)->parallel.pp;

    return &stage->trainer->stages[(stage->index + (pass == PASS_FORWARD ? 1 : stages - 1)) % stages];
}

double stage_slowdown(struct stage *stage)
{
    const struct simulation *simulation = stage->trainer->owner.simulation;
    struct communicator *all = stage->calls.lists[GROUPS_STAGE].groups;

    if (stage->surveyed_in != simulation->faults_struck + 1) {
        communicator_survey(all, simulation->fabric, stage->trainer->owner.sender.flow.mtu_bytes,
                            simulation->rate_divisor);
        stage->slowdown = all->slowdown;
        stage->surveyed_in = simulation->faults_struck + 1;
    }
    return stage->slowdown;
}

void stage_add_span(const struct stage *stage, enum step_activity activity, uint64_t from_ps, uint64_t to_ps)
{
    struct trainer *trainer = stage->trainer;
    struct span_list *list = &trainer->spans;
    const bool is_pass = activity == STEP_FORWARD || activity == STEP_BACKWARD;

    if (from_ps >= to_ps)
        return;
    if (!ARRAY_RESERVE(list->spans, list->capacity, list->count + 1)) {
        trainer_timeline(trainer)->out_of_memory = true;
        return;
    }
    list->spans[list->count++] =
        (struct step_span){.start_ps = from_ps - trainer->step_started_ps,
                           .end_ps = to_ps - trainer->step_started_ps,
                           .stage = stage->index,
                           .micro_batch = is_pass ? stage->turn.micro_batch : NO_INDEX,
                           .chunk = is_pass ? stage->turn.chunk : 0,
                           .activity = activity};
}

static void end_span(struct stage *stage, enum step_activity activity)
{
    stage_add_span(stage, activity, stage->since_ps, now_ps(stage));
    stage->since_ps = now_ps(stage);
}

static void end_pass_span(struct stage *stage)
{
    end_span(stage, stage->turn.pass == PASS_FORWARD ? STEP_FORWARD : STEP_BACKWARD);
}

static void spend(struct part_clocks *clocks, enum step_part part, uint64_t time_ps)
{
    for (; part < PART_DP; part++)
        clocks->at_ps[part] += time_ps;
}

/* Data parallelism. */

/* The gathers of a unit's parameters. */
struct gathers {
    enum call calls[2];
    uint32_t count;
};

static struct gathers gathers_of(const struct stage *stage, enum unit unit)
{
    const enum call dense = unit == UNIT_LAYER ? CALL_LAYER_GATHER : CALL_VOCABULARY_GATHER;
    struct gathers gathers = {0};

    if (stage->calls.step_runs[dense] > 0)
        gathers.calls[gathers.count++] = dense;
    if (unit == UNIT_LAYER && stage->calls.step_runs[CALL_EXPERTS_GATHER] > 0)
        gathers.calls[gathers.count++] = CALL_EXPERTS_GATHER;
    return gathers;
}

static void queue_dp_call(struct stage *stage, enum call call)
{
    if (!index_list_add(&stage->dp_calls, call))
        trainer_timeline(stage->trainer)->out_of_memory = true;
    else if (stage->dp_calls.count == stage->dp_ended + 1)
        exchange_run(&stage->calls.exchanges[call]);
}

static void gather(struct stage *stage, enum unit unit)
{
    const struct gathers gathers = gathers_of(stage, unit);

    for (uint32_t i = 0; i < gathers.count; i++)
        queue_dp_call(stage, gathers.calls[i]);
    stage->dp_fetched = stage->dp_calls.count;
}

static void scatter(struct stage *stage, enum unit unit)
{
    const struct gathers gathers = gathers_of(stage, unit);

    for (uint32_t i = 0; i < gathers.count; i++)
        queue_dp_call(stage, gathers.calls[i] + !layout_of(stage)->parallel.fsdp);
}

static enum unit unit_of(struct chunk chunk, enum pass pass, uint32_t index)
{
    return chunk_unit(chunk, pass == PASS_FORWARD ? index : chunk_units(chunk) - 1 - index);
}

static enum unit present_unit(const struct stage *stage)
{
    return unit_of(stage->chunk, stage->turn.pass, stage->unit_index);
}

static void gather_first_unit(struct stage *stage, uint32_t turn_index)
{
    const struct turn turn = schedule_turn(layout_of(stage), stage->index, turn_index);

    gather(stage, unit_of(layout_chunk(layout_of(stage), stage->index, turn.chunk), turn.pass, 0));
}

/* FSDP fetches one unit ahead. The sharded optimiser has asked for all, in the order of their first use. */
static void start_unit(struct stage *stage)
{
    const struct layout *layout = layout_of(stage);

    if (layout->parallel.fsdp) {
        stage->dp_needed = stage->dp_fetched;
        if (stage->unit_index + 1 < chunk_units(stage->chunk))
            gather(stage, unit_of(stage->chunk, stage->turn.pass, stage->unit_index + 1));
        else if (stage->turn_index + 1 < schedule_turns(layout))
            gather_first_unit(stage, stage->turn_index + 1);
    } else if (stage->turn.pass == PASS_FORWARD && stage->turn.micro_batch == 0) {
        stage->dp_needed += gathers_of(stage, present_unit(stage)).count;
    }
    stage->phase_index = 0;
    stage->state = stage->dp_ended < stage->dp_needed ? STAGE_AWAITS_PARAMETERS : STAGE_COMPUTES;
    if (stage->state == STAGE_AWAITS_PARAMETERS)
        end_pass_span(stage);
}

/* Turns. */

static void choose_turn(struct stage *stage)
{
    const struct layout *layout = layout_of(stage);

    if (stage->turn_index == schedule_turns(layout)) {
        stage->state = STAGE_AWAITS_GRADIENTS;
        return;
    }
    stage->turn = schedule_turn(layout, stage->index, stage->turn_index);
    stage->chunk = layout_chunk(layout, stage->index, stage->turn.chunk);
    stage->unit_index = 0;
    stage->state = STAGE_AWAITS_INPUT;
}

/* False while it has not come. */
static bool take_input(struct stage *stage)
{
    const enum pass pass = stage->turn.pass;
    struct handovers *inputs =
        &neighbour(stage, pass == PASS_FORWARD ? PASS_BACKWARD : PASS_FORWARD)->handovers[pass];

    if (pass == PASS_FORWARD ? stage->chunk.embedding : stage->chunk.output)
        return true;
    if (inputs->taken == inputs->arrived)
        return false;

    const struct handover *input = &inputs->items[inputs->taken++];

    for (enum step_part part = 0; part < PART_DP; part++)
        stage->clocks.at_ps[part] = MAX(stage->clocks.at_ps[part], input->clocks.at_ps[part]);
    stage->since_ps = MAX(stage->since_ps, input->posted_ps);
    end_span(stage, STEP_PP);
    return true;
}

/* A plain pipeline waits for its send, and an interleaved one goes on beside it. */
static void end_turn(struct stage *stage)
{
    const enum pass pass = stage->turn.pass;
    struct handovers *outputs = &stage->handovers[pass];
    const bool sends = !(pass == PASS_FORWARD ? stage->chunk.output : stage->chunk.embedding);

    end_pass_span(stage);
    stage->turn_index++;
    if (sends) {
        outputs->items[outputs->posted++] = (struct handover){stage->clocks, now_ps(stage)};
        if (outputs->posted == outputs->arrived + 1)
            exchange_run(&stage->calls.exchanges[CALL_PP_FORWARD + pass]);
    }
    if (sends && layout_of(stage)->parallel.vp == 1)
        stage->state = STAGE_SENDS;
    else
        choose_turn(stage);
}

static void end_unit(struct stage *stage)
{
    const struct layout *layout = layout_of(stage);

    if (stage->turn.pass == PASS_BACKWARD &&
        (layout->parallel.fsdp || stage->turn.micro_batch == layout_micro_batches(layout) - 1))
        scatter(stage, present_unit(stage));
    if (++stage->unit_index < chunk_units(stage->chunk))
        start_unit(stage);
    else
        end_turn(stage);
}

/* Phases. */

static const struct program *present_program(const struct stage *stage)
{
    return &stage->programs[present_unit(stage)][stage->turn.pass];
}

static void end_phase_if_over(struct stage *stage)
{
    if (stage->computing || stage->phase_runs_left > 0)
        return;

    const struct phase *phase = &present_program(stage)->phases[stage->phase_index++];

    stage->computed_ps += stage->phase_compute_ps;
    spend(&stage->clocks, PART_COMPUTE, stage->phase_compute_ps);
    spend(&stage->clocks, call_part(phase->call),
          now_ps(stage) - stage->phase_started_ps - stage->phase_compute_ps);
    advance(stage);
}

static void computed(void *context, uint64_t unused)
{
    struct stage *stage = context;

    (void)unused;
    stage->computing = false;
    end_phase_if_over(stage);
}

static void start_phase(struct stage *stage)
{
    const struct phase *phase = &present_program(stage)->phases[stage->phase_index];
    struct exchange *exchange = &stage->calls.exchanges[phase->call];

    stage->phase_started_ps = now_ps(stage);
    stage->phase_compute_ps = time_of_ps((double)phase->compute_ps * stage_slowdown(stage));
    stage->phase_runs_left = phase->runs;
    stage->computing = true;
    if (phase->runs > 0)
        exchange_run(exchange);
    timeline_set(
        trainer_timeline(stage->trainer),
        time_after(stage->phase_compute_ps, time_of_ps(phase->exposed_share * (double)exchange->pace_ps)),
        computed, stage, 0);
}

/* Goes on until it must wait. No phase is running. */
static void advance(struct stage *stage)
{
    for (;;) {
        if (stage->state == STAGE_AWAITS_INPUT && take_input(stage)) {
            start_unit(stage);
        } else if (stage->state == STAGE_AWAITS_PARAMETERS && stage->dp_ended >= stage->dp_needed) {
            end_span(stage, STEP_DP);
            stage->state = STAGE_COMPUTES;
        } else if (stage->state == STAGE_COMPUTES && stage->phase_index == present_program(stage)->count) {
            end_unit(stage);
        } else {
            break;
        }
    }
    if (stage->state == STAGE_COMPUTES) {
        start_phase(stage);
    } else if (stage->state == STAGE_AWAITS_GRADIENTS && stage->dp_ended == stage->dp_calls.count) {
        end_span(stage, STEP_DP);
        stage->state = STAGE_DONE;
        trainer_stage_ended(stage->trainer);
    }
}

static void handed_over(struct stage *stage, enum pass pass)
{
    struct handovers *outputs = &stage->handovers[pass];
    struct handover *output = &outputs->items[outputs->arrived++];
    struct stage *receiver = neighbour(stage, pass);

    spend(&output->clocks, PART_PP, now_ps(stage) - output->posted_ps);
    if (outputs->arrived < outputs->posted)
        exchange_run(&stage->calls.exchanges[CALL_PP_FORWARD + pass]);
    if (stage->state == STAGE_SENDS) {
        stage->clocks = output->clocks;
        end_span(stage, STEP_PP);
        choose_turn(stage);
        advance(stage);
    }
    if (receiver->state == STAGE_AWAITS_INPUT)
        advance(receiver);
}

void stage_call_ended(struct exchange *exchange)
{
    struct stage *stage = exchange->context;
    const enum call call = (enum call)(exchange - stage->calls.exchanges);

    if (call_part(call) == PART_PP) {
        handed_over(stage, call == CALL_PP_FORWARD ? PASS_FORWARD : PASS_BACKWARD);
    } else if (call_part(call) == PART_DP) {
        if (++stage->dp_ended < stage->dp_calls.count)
            exchange_run(&stage->calls.exchanges[stage->dp_calls.items[stage->dp_ended]]);
        if (stage->state == STAGE_AWAITS_PARAMETERS || stage->state == STAGE_AWAITS_GRADIENTS)
            advance(stage);
    } else if (--stage->phase_runs_left > 0) {
        exchange_run(exchange);
    } else {
        end_phase_if_over(stage);
    }
}

void stage_start_step(struct stage *stage)
{
    const struct layout *layout = layout_of(stage);

    for (enum pass pass = PASS_FORWARD; pass <= PASS_BACKWARD; pass++) {
        assert(stage->handovers[pass].taken == stage->handovers[pass].posted);
        stage->handovers[pass] = (struct handovers){.items = stage->handovers[pass].items};
    }
    stage->dp_calls.count = stage->dp_ended = stage->dp_needed = stage->turn_index = 0;
    stage->clocks = (struct part_clocks){0};
    stage->computed_ps = 0;
    stage->since_ps = now_ps(stage);
    if (layout->parallel.fsdp)
        gather_first_unit(stage, 0);
    for (uint32_t i = 0; !layout->parallel.fsdp && i < layout->parallel.vp; i++) {
        const struct chunk chunk = layout_chunk(layout, stage->index, i);

        for (uint32_t unit = 0; unit < chunk_units(chunk); unit++)
            gather(stage, chunk_unit(chunk, unit));
    }
    choose_turn(stage);
    advance(stage);
}
