/* Posted receives, whether a queue pair's own or shared. The device's lock is held throughout. */
#ifndef RAILYARD_DROPIN_VERBS_RECEIVE_QUEUE_H
#define RAILYARD_DROPIN_VERBS_RECEIVE_QUEUE_H

#include "emulator/inside/dropin/verbs/objects.h"
#include "emulator/inside/dropin/verbs/scatter.h"

struct receive {
    uint64_t wr_id;
    struct scatter list;
};

struct receive_queue {
    struct receive *slots;
    struct ibv_sge *entries;
    uint32_t capacity, max_sge;
    uint32_t head, count;
};

/* These two return 0 or an errno value. */
int receive_queue_init(struct receive_queue *queue, const struct ibv_pd *pd, uint32_t capacity,
                       uint32_t max_sge);
int receive_queue_post(struct receive_queue *queue, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
/* Removes the oldest, which stays readable until the next post. NULL when there is none. */
const struct receive *receive_queue_take(struct receive_queue *queue);
void receive_queue_free(struct receive_queue *queue);

/* A queue pair holds its shared queue, which cannot be destroyed meanwhile. */
void srq_hold(struct ibv_srq *verbs_srq);
void srq_release(struct ibv_srq *verbs_srq);
/* As receive_queue_take(), and raises the limit event. */
const struct receive *srq_take(struct ibv_srq *verbs_srq);

#endif
