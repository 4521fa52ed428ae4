/* A ring of posted receives. */
#include "emulator/inside/dropin/verbs/receive_queue.h"

#include <errno.h>
#include <stdlib.h>

int receive_queue_init(struct receive_queue *queue, const struct ibv_pd *pd, uint32_t capacity,
                       uint32_t max_sge)
{
    *queue = (struct receive_queue){
        .slots = calloc((size_t)capacity + 1, sizeof *queue->slots),
        .entries = calloc((size_t)capacity * max_sge + 1, sizeof *queue->entries),
        .capacity = capacity,
        .max_sge = max_sge,
    };
    if (!queue->slots || !queue->entries) {
        receive_queue_free(queue);
        return ENOMEM;
    }
    for (size_t i = 0; i < capacity; i++)
        queue->slots[i].list = (struct scatter){.pd = pd, .entries = &queue->entries[i * max_sge]};
    return 0;
}

static int post_one(struct receive_queue *queue, const struct ibv_recv_wr *wr)
{
    if (queue->count == queue->capacity)
        return ENOMEM;
    if ((uint32_t)wr->num_sge > queue->max_sge)
        return EINVAL;
    struct receive *slot = &queue->slots[(queue->head + queue->count++) % queue->capacity];
    slot->wr_id = wr->wr_id;
    slot->list.count = (uint32_t)wr->num_sge;
    for (int i = 0; i < wr->num_sge; i++)
        slot->list.entries[i] = wr->sg_list[i];
    return 0;
}

int receive_queue_post(struct receive_queue *queue, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
    for (; wr; wr = wr->next) {
        int failure = post_one(queue, wr);
        if (failure) {
            *bad_wr = wr;
            return failure;
        }
    }
    return 0;
}

const struct receive *receive_queue_take(struct receive_queue *queue)
{
    if (queue->count == 0)
        return NULL;
    const struct receive *oldest = &queue->slots[queue->head];
    queue->head = (queue->head + 1) % queue->capacity;
    queue->count--;
    return oldest;
}

void receive_queue_free(struct receive_queue *queue)
{
    free(queue->slots);
    free(queue->entries);
    *queue = (struct receive_queue){0};
}
