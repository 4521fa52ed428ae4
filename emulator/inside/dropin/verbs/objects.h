/*
 * The objects of the drop-in libibverbs that queue pairs rest on: the open device, protection domains, memory
 * keys, completion queues, address handles and asynchronous events.
 *
 * One mutex per open device guards all of its objects. Each ibv_* entry point takes it; every function here
 * expects it held, unless its comment says otherwise.
 */
#ifndef RAILYARD_DROPIN_VERBS_OBJECTS_H
#define RAILYARD_DROPIN_VERBS_OBJECTS_H

#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

#define CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* What ibv_devinfo -v prints for a ConnectX-7 under the mlx5 driver. */
enum {
    HCA_PORT = 1,
    HCA_MAX_QP = 131072,
    HCA_MAX_QP_WR = 32768,
    HCA_MAX_SGE = 30,
    HCA_MAX_CQ = 16777216,
    HCA_MAX_CQE = 4194303,
    HCA_MAX_MR = 16777216,
    HCA_MAX_PD = 8388608,
    HCA_MAX_RD_ATOMIC = 16,
    HCA_MAX_SRQ = 8388608,
    HCA_MAX_SRQ_WR = 32767,
    HCA_MAX_SRQ_SGE = 31,
    HCA_MAX_MESSAGE_BYTES = 1 << 30,
};

/* An open device. */
struct hca {
    pthread_mutex_t lock;
    pthread_cond_t acknowledged; /* signalled when the program acknowledges an event */
    struct transport *transport; /* queue pairs and the connection to the emulator */
    struct hca_port *port;
    struct key_table *keys;
    struct async_queue *events;
    LIST_ENTRY(hca) link;
    struct verbs_context verbs; /* last, as the inline functions of verbs.h expect */
};

struct pd {
    struct ibv_pd ibv;
    uint32_t
        users; /* regions, address handles, queue pairs and SRQs; it cannot be freed while there are any */
};

struct ah {
    struct ibv_ah ibv;
    struct ibv_ah_attr attr;
};

/* These three need no lock. */
static inline struct hca *hca_of(struct ibv_context *context)
{
    return CONTAINER_OF(context, struct hca, verbs.context);
}

static inline struct pd *pd_of(struct ibv_pd *pd)
{
    return CONTAINER_OF(pd, struct pd, ibv);
}

static inline struct ah *ah_of(struct ibv_ah *ah)
{
    return CONTAINER_OF(ah, struct ah, ibv);
}

/* A thread holds one device's lock at a time, and cannot be cancelled meanwhile. */
struct hca *hca_lock(struct ibv_context *context);
void hca_unlock(struct hca *hca);

/* The port as the emulator last described it. The GID and P_Key calls return false for an index with none. */
const struct ibv_port_attr *hca_port_attr(const struct hca *hca);
bool hca_port_gid(const struct hca *hca, uint32_t index, union ibv_gid *gid);
bool hca_port_gid_is_roce_v2(const struct hca *hca, uint32_t index);
bool hca_port_pkey(const struct hca *hca, uint32_t index, uint16_t *pkey);

/* For WIRE_PORT_CHANGED: takes the port's new description, and raises an event for each difference. */
struct wire_device;
void hca_port_changed(struct hca *hca, const struct wire_device *description);

/* Whether this port can use an address, in a handle or a queue pair: 0 or EINVAL. */
int ah_attr_check(const struct hca *hca, const struct ibv_ah_attr *attr);

/*
 * Finds the bytes that a local or remote key gives to [iova, iova + length). False unless the key is live,
 * belongs to `pd`, covers the whole range and grants every IBV_ACCESS_* flag in `access` (0 to read locally).
 * The pointer holds until the lock is released. Hardware checks no key for a length of 0, so neither does
 * this.
 */
bool key_resolve(const struct ibv_pd *pd, uint32_t key, uint64_t iova, uint64_t length, unsigned access,
                 uint8_t **bytes);

/* The low bits of a key, which tell one use of its index from the next. */
#define KEY_VARIANT_MASK 0xffU

/* Gives a memory window a key, or returns 0. key_window() goes by the index alone, and may return NULL. */
struct window;
uint32_t key_assign_window(struct hca *hca, struct window *window);
struct window *key_window(const struct hca *hca, uint32_t key);
void key_free(struct hca *hca, uint32_t key);

/* A bound window holds its region, which cannot be deregistered or changed meanwhile. */
void region_hold(struct hca *hca, uint32_t key);
void region_release(struct hca *hca, uint32_t key);

/* A queue pair holds its completion queues, which cannot be destroyed meanwhile. */
void cq_hold(struct ibv_cq *cq);
void cq_release(struct ibv_cq *cq);

/*
 * Adds a completion and, if the queue is armed for it, notifies its channel. Returns false when the queue has
 * overrun, which raises IBV_EVENT_CQ_ERR once and loses the completion; the queue pair must then fail.
 */
bool cq_push(struct ibv_cq *cq, const struct ibv_wc *wc, bool solicited);

/*
 * As cq_push(). When the program polls the completion, `count` is subtracted from `*occupied`: a work request
 * keeps its place in its queue until then. The counter must live until cq_forget().
 */
bool cq_push_counted(struct ibv_cq *cq, const struct ibv_wc *wc, bool solicited, uint32_t *occupied,
                     uint32_t count);

/* Drops the unpolled completions of a queue pair that is reset or destroyed, as the mlx5 driver does. */
void cq_forget(struct ibv_cq *cq, uint32_t qp_num);

/* Queues an event for ibv_get_async_event(). */
void async_raise(struct hca *hca, struct ibv_async_event event);

/*
 * For the destruction of a CQ, queue pair or SRQ (the ibv_* pointer): drops its unread events, and waits,
 * with the lock released, until those that the program has read are acknowledged.
 */
void async_forget(struct hca *hca, const void *element);

/*
 * The ibv_wr_* interface of one queue pair, which gathers work requests and hands them to qp_post_send_all().
 * A queue pair begins with this: `ex.qp_base` is its ibv_qp, and `batch` is NULL unless wr_attach() was
 * called.
 */
struct wr_qp {
    struct ibv_qp_ex ex;
    struct wr_batch *batch;
};

/* For IBV_QP_INIT_ATTR_SEND_OPS_FLAGS, once `qp_base.qp_type` is set. Returns 0, EOPNOTSUPP or ENOMEM. */
int wr_attach(struct wr_qp *qp, uint64_t send_ops_flags, const struct ibv_qp_cap *cap);
void wr_detach(struct wr_qp *qp);

#endif
