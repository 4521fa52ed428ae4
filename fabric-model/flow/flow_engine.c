#include "fabric-model/flow/flow_engine.h"

#include <stdlib.h>
#include <sys/param.h>

#include "fabric-model/flow/accounts.h"
#include "fabric-model/flow/frames.h"
#include "fabric-model/flow/paths.h"
#include "fabric-model/flow/pipes.h"
#include "fabric-model/flow/sender.h"
#include "fabric-model/flow/sharing.h"

static struct flow_engine *fluid(struct engine *base)
{
    return (struct flow_engine *)base;
}

static void flow_destroy(struct engine *base)
{
    struct flow_engine *engine = fluid(base);

    frames_destroy(engine);
    sharing_stop(engine);
    pipes_destroy(engine);
    agenda_free(&engine->agenda);
    pool_free(&engine->flow_pool);
    pool_free(&engine->hop_pool);
    pool_free(&engine->burst_pool);
    free(engine->flows);
    free(engine->hops);
    free(engine->bursts);
    free(engine);
}

static struct engine *flow_create(const struct engine *base)
{
    struct flow_engine *engine = calloc(1, sizeof *engine);

    if (!engine)
        return NULL;
    engine->base = *base;
    sharing_start(engine);
    if (!pipes_create(engine)) {
        flow_destroy(&engine->base);
        return NULL;
    }
    return &engine->base;
}

static uint32_t flow_open(struct engine *base, const struct flow_spec *spec)
{
    return sender_open(fluid(base), spec);
}

static void flow_post(struct engine *base, uint32_t flow, const struct burst *burst)
{
    sender_post(fluid(base), &flow, 1, burst, 0);
}

static void flow_post_together(struct engine *base, const uint32_t *flows, uint32_t count,
                               const struct burst *burst, uint64_t shortest_ps)
{
    sender_post(fluid(base), flows, count, burst, shortest_ps);
}

static void flow_close(struct engine *base, uint32_t flow)
{
    sender_close(fluid(base), flow);
}

static uint64_t flow_delivered_bytes(struct engine *base, uint32_t flow)
{
    return sender_delivered_bytes(fluid(base), flow);
}

static struct idle_path flow_idle_path(struct engine *base, uint32_t flow)
{
    return paths_idle(fluid(base), flow);
}

static uint64_t flow_next_ps(const struct engine *base)
{
    const struct flow_engine *engine = (const struct flow_engine *)base;
    const uint64_t deadline_ps = agenda_next_ps(&engine->agenda);

    return MIN(deadline_ps, engine->solve_at_ps);
}

/* All that is due at one instant comes before the one solve that follows from it. */
static uint32_t flow_step(struct engine *base)
{
    struct flow_engine *engine = fluid(base);
    const uint64_t work_before = engine->solver.work;

    if (agenda_next_ps(&engine->agenda) <= flow_now_ps(engine))
        sender_wake(engine, engine->agenda.heap[0].flow);
    else
        sharing_solve(engine);
    return (uint32_t)(engine->solver.work - work_before);
}

static void lay_out_again(struct flow_engine *engine, bool new_routes)
{
    sharing_audit(engine);
    senders_detach(engine);
    accounts_update_counters(engine);
    if (new_routes)
        pipes_follow_routes(engine);
    if (!pipes_follow_fabric(engine))
        engine->base.timeline->out_of_memory = true;
    sharing_follow_settings(engine);
    senders_attach(engine);
}

static void flow_fabric_changed(struct engine *base)
{
    lay_out_again(fluid(base), false);
}

static bool flow_fabric_grew(struct engine *base, const struct fabric *before)
{
    return pipes_extend(fluid(base), before->port_count);
}

static void flow_routes_changed(struct engine *base)
{
    lay_out_again(fluid(base), true);
}

static void flow_update_counters(struct engine *base)
{
    accounts_update_counters(fluid(base));
    sharing_audit(fluid(base));
}

static bool flow_peek(const struct engine *base, struct port_reading *readings)
{
    return accounts_peek((const struct flow_engine *)base, readings);
}

static bool flow_sending(const struct engine *base)
{
    const struct flow_engine *engine = (const struct flow_engine *)base;

    for (uint32_t flow = 0; flow < engine->flow_pool.count; flow++)
        if (engine->flows[flow].phase == FLOW_SENDING)
            return true;
    return false;
}

static void flow_listen(struct engine *base, const struct frame_listener *listener)
{
    fluid(base)->listener = *listener;
}

static bool flow_send_frame(struct engine *base, const struct frame *frame)
{
    return frames_send(fluid(base), frame);
}

const struct engine_ops flow_engine_ops = {
    .name = "flow",
    .create = flow_create,
    .destroy = flow_destroy,
    .open = flow_open,
    .post = flow_post,
    .post_together = flow_post_together,
    .close = flow_close,
    .idle_path = flow_idle_path,
    .delivered_bytes = flow_delivered_bytes,
    .next_ps = flow_next_ps,
    .step = flow_step,
    .fabric_changed = flow_fabric_changed,
    .fabric_grew = flow_fabric_grew,
    .routes_changed = flow_routes_changed,
    .update_counters = flow_update_counters,
    .peek = flow_peek,
    .sending = flow_sending,
    .listen = flow_listen,
    .send_frame = flow_send_frame,
};
