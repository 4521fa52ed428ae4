#include "fabric-model/flow/frames.h"

#include <stdlib.h>

#include "fabric-model/flow/sender.h"
#include "fabric-model/routing/path.h"

enum frame_stage {
    FRAME_UNUSED,
    FRAME_QUEUED,
    FRAME_DEPARTED,
};

struct fluid_frame {
    struct frame frame;
    enum frame_stage stage;
    uint32_t next; /* in its NIC's queue */
};

struct frame_queue {
    uint32_t length;
    uint32_t first, last;
    uint32_t flow; /* that sends the first */
    /* Of the frame that left last, which the next one to the same NIC must not overtake. */
    uint32_t last_to_nic;
    uint64_t last_arrival_ps;
};

static void *release(struct flow_engine *engine, uint32_t slot)
{
    engine->frames[slot].stage = FRAME_UNUSED;
    pool_give(&engine->frame_pool, slot);
    return engine->frames[slot].frame.payload;
}

static void arrive(void *context, uint64_t slot)
{
    struct flow_engine *engine = context;

    engine->listener.arrived(engine->listener.context, release(engine, (uint32_t)slot), false);
}

static void report_crossings(const struct flow_engine *engine, const struct frame *frame)
{
    struct path path;

    if (!engine->listener.crossed)
        return;
    (void)path_find(&path, engine->base.fabric, engine->base.routes, frame->from_nic, frame->to_nic,
                    frame->entropy);
    for (uint32_t i = 0; i < path.length; i++)
        engine->listener.crossed(engine->listener.context, frame->payload, path.ports[i]);
}

static void send_first(struct flow_engine *engine, uint32_t nic);

static void depart(void *context, uint32_t nic, bool delivered)
{
    struct flow_engine *engine = context;
    struct frame_queue *queue = &engine->frame_queues[nic];
    const uint32_t slot = queue->first;
    const struct frame frame = engine->frames[slot].frame;
    const uint64_t earliest_ps = frame.to_nic == queue->last_to_nic ? queue->last_arrival_ps : 0;

    if (delivered) {
        queue->last_to_nic = frame.to_nic;
        queue->last_arrival_ps = MAX(earliest_ps, engine->flows[queue->flow].last_arrival_ps);
        timeline_set(engine->base.timeline, queue->last_arrival_ps - flow_now_ps(engine), arrive, engine,
                     slot);
    }
    sender_close(engine, queue->flow);
    engine->frames[slot].stage = FRAME_DEPARTED;
    queue->first = engine->frames[slot].next;
    if (--queue->length > 0)
        send_first(engine, nic);
    engine->listener.departed(engine->listener.context, frame.payload);
    if (delivered)
        report_crossings(engine, &frame);
    else
        engine->listener.dropped(engine->listener.context, release(engine, slot));
}

static void send_first(struct flow_engine *engine, uint32_t nic)
{
    struct frame_queue *queue = &engine->frame_queues[nic];
    const struct frame *frame = &engine->frames[queue->first].frame;
    const struct burst burst = {.message_bytes = frame->bytes + ETHERNET_FCS_BYTES, .count = 1, .depth = 1};

    queue->flow = sender_open(engine, &(struct flow_spec){.from_nic = nic,
                                                          .to_nic = frame->to_nic,
                                                          .entropy = frame->entropy,
                                                          .tag = nic,
                                                          .verb = VERB_SEND,
                                                          .sl = frame->sl,
                                                          .callback = depart,
                                                          .context = engine});
    if (queue->flow == NO_INDEX)
        return;
    engine->flows[queue->flow].is_datagram = true;
    sender_post(engine, &queue->flow, 1, &burst, 0);
}

bool frames_send(struct flow_engine *engine, const struct frame *frame)
{
    const uint32_t nic_count = engine->base.fabric->nic_count;

    if (engine->frame_queue_count < nic_count &&
        !ARRAY_EXTEND(engine->frame_queues, engine->frame_queue_count, nic_count))
        return false;
    engine->frame_queue_count = nic_count;

    struct frame_queue *queue = &engine->frame_queues[frame->from_nic];
    const uint32_t slot = POOL_TAKE(&engine->frame_pool, engine->frames);

    if (slot == NO_INDEX)
        return false;
    engine->frames[slot] = (struct fluid_frame){*frame, FRAME_QUEUED, NO_INDEX};
    *(queue->length ? &engine->frames[queue->last].next : &queue->first) = slot;
    queue->last = slot;
    if (++queue->length == 1)
        send_first(engine, frame->from_nic);
    return true;
}

void frames_destroy(struct flow_engine *engine)
{
    for (uint32_t slot = 0; slot < engine->frame_pool.count; slot++) {
        const struct fluid_frame *carried = &engine->frames[slot];

        if (carried->stage == FRAME_QUEUED)
            engine->listener.departed(engine->listener.context, carried->frame.payload);
        if (carried->stage != FRAME_UNUSED)
            engine->listener.dropped(engine->listener.context, carried->frame.payload);
    }
    pool_free(&engine->frame_pool);
    free(engine->frames);
    free(engine->frame_queues);
}
