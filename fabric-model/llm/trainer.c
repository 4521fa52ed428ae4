#include "fabric-model/llm/trainer.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "fabric-model/llm/relays.h"
#include "fabric-model/llm/stage.h"

enum {
    FLOWS_FOR_A_STEP = 1 << 17,
    SENDS_OF_A_SPAN = 2, /* the timed run, and the bundle */
    FEWEST_SPANS_IN_STEP = 2,
    SPANS_ON_REQUEST = 8,
};

static struct stage *stages_end(const struct trainer *trainer)
{
    return trainer->stages ? trainer->stages + trainer->layout.parallel.pp : NULL;
}

static void start_step(struct trainer *trainer)
{
    trainer->step_started_ps = trainer_timeline(trainer)->now_ps;
    trainer->stages_running = trainer->layout.parallel.pp;
    trainer->spans.count = 0;
    for (struct stage *stage = trainer->stages; stage != stages_end(trainer); stage++)
        stage_start_step(stage);
}

static void end_step(void *context, uint64_t unused)
{
    struct trainer *trainer = context;
    const struct span_list spare = trainer->last_spans;

    (void)unused;
    for (enum step_part part = 0; part < STEP_PARTS; part++)
        trainer->parts_ps[part] += trainer->step_parts_ps[part];
    trainer->last_spans = trainer->spans;
    trainer->spans = spare;
    trainer->owner.sender.engine->laps_ended++;
    if (++trainer->steps_done < trainer->steps)
        start_step(trainer);
    else
        trainer->done(trainer->owner.context);
}

/* The compute is the busiest stage's, and the bubble is what a step with no traffic at all takes beyond it.
 */
static void divide_step(struct trainer *trainer)
{
    uint64_t *parts_ps = trainer->step_parts_ps;
    uint64_t ends_ps[PART_DP + 1] = {[PART_DP] =
                                         trainer_timeline(trainer)->now_ps - trainer->step_started_ps};

    parts_ps[PART_COMPUTE] = 0;
    for (const struct stage *stage = trainer->stages; stage != stages_end(trainer); stage++) {
        parts_ps[PART_COMPUTE] = MAX(parts_ps[PART_COMPUTE], stage->computed_ps);
        for (enum step_part part = 0; part < PART_DP; part++)
            ends_ps[part] = MAX(ends_ps[part], stage->clocks.at_ps[part]);
    }
    assert(ends_ps[PART_COMPUTE] >= parts_ps[PART_COMPUTE]);
    parts_ps[PART_BUBBLE] = ends_ps[PART_COMPUTE] - parts_ps[PART_COMPUTE];
    for (enum step_part part = PART_TP; part <= PART_DP; part++) {
        assert(ends_ps[part] >= ends_ps[part - 1]);
        parts_ps[part] = ends_ps[part] - ends_ps[part - 1];
    }
}

/* The optimiser clips by the norm of all gradients, so no stage starts it before the last has ended. */
void trainer_stage_ended(struct trainer *trainer)
{
    const struct layout *layout = &trainer->layout;
    const struct gpu_model *gpu = trainer->gpu;
    struct timeline *timeline = trainer_timeline(trainer);
    uint64_t longest_ps = 0;

    if (--trainer->stages_running > 0)
        return;
    divide_step(trainer);
    for (struct stage *stage = trainer->stages; stage != stages_end(trainer); stage++) {
        const struct gpu_holding holding = layout_holding(layout, stage->index, 0);
        const uint64_t time_ps =
            time_of_us(compute_optimizer_us(gpu, holding.weights, holding.updated) * stage_slowdown(stage));

        stage_add_span(stage, STEP_OPTIMISER, timeline->now_ps, time_after(timeline->now_ps, time_ps));
        longest_ps = MAX(longest_ps, time_ps);
    }
    trainer->step_parts_ps[PART_COMPUTE] += longest_ps;
    timeline_set(timeline, longest_ps, end_step, trainer, 0);
}

/* False when memory runs out. */
static bool create_stages(struct trainer *trainer, const struct gpu *gpus)
{
    const struct layout *layout = &trainer->layout;
    const uint32_t count = layout->parallel.pp;
    struct stage *stages = trainer->stages = calloc(count, sizeof *stages);

    for (uint32_t i = 0; stages && i < count; i++) {
        stages[i].trainer = trainer;
        stages[i].index = i;
        for (enum pass pass = PASS_FORWARD; pass <= PASS_BACKWARD; pass++)
            if (!(stages[i].handovers[pass].items =
                      calloc(schedule_turns(layout) / 2, sizeof(struct handover))))
                return false;
        if (!calls_group(&stages[i].calls, layout, i, trainer->owner.simulation->fabric, gpus))
            return false;
    }
    for (uint32_t i = 0; stages && i < count; i++)
        calls_describe(&stages[i].calls, layout, i, &stages[(i + count - 1) % count].calls,
                       &stages[(i + 1) % count].calls);
    return stages != NULL;
}

/* False, and the trainer may be gone, when some of its NICs cannot talk. */
static bool prepare_stage(struct stage *stage)
{
    struct trainer *trainer = stage->trainer;
    const struct gpu_work work = layout_work(&trainer->layout, trainer->gpu);

    for (enum call call = 0; call < CALL_COUNT; call++) {
        struct exchange *exchange = &stage->calls.exchanges[call];

        exchange->owner = &trainer->owner;
        exchange->runs_left = stage->calls.step_runs[call] * trainer->steps;
        exchange->bundles_in_turn = &stage->bundles[call_part(call)];
        exchange->done = stage_call_ended;
        exchange->context = stage;
        if (exchange->runs_left > 0 && !exchange_prepare(exchange, trainer->reaches))
            return false;
    }
    for (enum unit unit = 0; unit < UNIT_KINDS; unit++)
        for (enum pass pass = PASS_FORWARD; pass <= PASS_BACKWARD; pass++)
            stage->programs[unit][pass] = calls_program(&stage->calls, &work, unit, pass);
    return true;
}

/* A step that would open too many flows has its calls timed less often, but each a few times. */
static void choose_spans(struct trainer *trainer)
{
    struct plan_sender *sender = &trainer->owner.sender;
    double flows = 0;

    for (const struct stage *stage = trainer->stages; stage != stages_end(trainer); stage++)
        for (enum call call = 0; call < CALL_COUNT; call++)
            flows += (double)stage->calls.step_runs[call] * (double)stage->calls.exchanges[call].flows;
    if (!sender->engine->ops->post_together || sender->method == METHOD_EXACT ||
        (sender->method == METHOD_AUTO && flows <= FLOWS_FOR_A_STEP))
        return;
    trainer->owner.joins = sender->flow.joined = true;
    for (struct stage *stage = trainer->stages; stage != stages_end(trainer); stage++) {
        for (enum call call = 0; call < CALL_COUNT; call++) {
            const double runs = (double)stage->calls.step_runs[call];
            const double asked = sender->method == METHOD_SAMPLED ? fmax(4, runs / SPANS_ON_REQUEST) : 0;
            const double needed = SENDS_OF_A_SPAN * flows / FLOWS_FOR_A_STEP;

            stage->calls.exchanges[call].span_runs =
                (uint32_t)ceil(fmin(fmax(asked, needed), runs / FEWEST_SPANS_IN_STEP));
        }
    }
}

static bool lacks_relay(const struct trainer *trainer, const struct gpu *gpus, struct edge *edge)
{
    const struct fabric *fabric = trainer->owner.simulation->fabric;

    if (fabric->plane_count <= 1)
        return false;
    for (const struct stage *stage = trainer->stages; stage != stages_end(trainer); stage++)
        if (relays_missing_in_collectives(&stage->calls, edge))
            return true;
    return relays_missing_in_sends(&trainer->layout, fabric, gpus, edge);
}

void trainer_start(struct trainer *trainer, const struct gpu *gpus)
{
    struct edge edge;

    if (!create_stages(trainer, gpus)) {
        trainer_timeline(trainer)->out_of_memory = true;
        return;
    }
    if (lacks_relay(trainer, gpus, &edge)) {
        trainer->cannot_relay(trainer->owner.context, &edge);
        return;
    }
    for (struct stage *stage = trainer->stages; stage != stages_end(trainer); stage++)
        if (!prepare_stage(stage))
            return;
    choose_spans(trainer);
    start_step(trainer);
}

double trainer_progress(const struct trainer *trainer)
{
    double turns = 0;

    for (const struct stage *stage = trainer->stages; stage != stages_end(trainer); stage++)
        turns += stage->turn_index;
    return ((double)trainer->steps_done +
            turns / schedule_turns(&trainer->layout) / trainer->layout.parallel.pp) /
           (double)trainer->steps;
}

double trainer_moved_bytes(const struct trainer *trainer, enum step_part part)
{
    double bytes = 0;

    for (const struct stage *stage = trainer->stages; stage != stages_end(trainer); stage++)
        for (enum call call = 0; call < CALL_COUNT; call++)
            if (call_part(call) == part)
                bytes += exchange_moved_bytes(&stage->calls.exchanges[call]);
    return round(bytes);
}

void trainer_free(struct trainer *trainer)
{
    timeline_cancel(trainer_timeline(trainer), trainer);
    for (struct stage *stage = trainer->stages; stage != stages_end(trainer); stage++) {
        if (stage->computing)
            timeline_cancel(trainer_timeline(trainer), stage);
        calls_free(&stage->calls);
        index_list_free(&stage->dp_calls);
        free(stage->handovers[PASS_FORWARD].items);
        free(stage->handovers[PASS_BACKWARD].items);
    }
    free(trainer->stages);
    free(trainer->spans.spans);
    free(trainer->last_spans.spans);
}
