/*
 * The drop-in librdmacm. The emulator's connection manager keeps the ports and the state of each connection;
 * this library keeps the event queues, and drives queue pairs through the public verbs API.
 *
 * Unless it says otherwise, a function here returns 0 or an errno, and is called without the lock.
 */
#ifndef EMULATOR_INSIDE_DROPIN_CM_CM_H
#define EMULATOR_INSIDE_DROPIN_CM_CM_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include <infiniband/ib.h>
#include <rdma/rdma_cma.h>

#include "emulator/inside/protocol/cm.h"

/* RDMA_CM_EVENT_ADDRINFO_RESOLVED and the two after it, which an older rdma_cma.h lacks. */
enum {
    EVENT_ADDRINFO_RESOLVED = RDMA_CM_EVENT_TIMEWAIT_EXIT + 1,
    EVENT_ADDRINFO_ERROR,
    EVENT_USER,
};

/* Each of these three begins with what the program sees. */

struct event {
    struct rdma_cm_event public;
    struct cm_message message;
    struct id *counted; /* the id that cannot go until this is acknowledged */
    TAILQ_ENTRY(event) link;
};

TAILQ_HEAD(event_queue, event);

struct channel {
    struct rdma_event_channel public; /* its socket holds a byte while there is something to report */
    int bell;                         /* the socket's other end */
    bool rung;
    bool destroyed;
    uint32_t waiters;
    struct event_queue events;
    LIST_ENTRY(channel) link;
};

struct id {
    struct rdma_cm_id public;
    uint32_t handle;
    bool synchronous; /* its channel is its own */
    bool ipv6;        /* the form in which the program gave its addresses */
    bool ended;       /* the last event of its connection has been reported */
    bool has_peer;    /* `peer` is filled in */
    uint32_t unacknowledged;
    uint8_t type_of_service;
    uint8_t ack_timeout; /* 0 for the path's */
    uint8_t gid_index;
    uint16_t pkey_index;
    uint8_t retry_count, responder_resources, initiator_depth;
    uint32_t loopback;              /* the address that it is bound to, if it is one of these; or else 0 */
    struct rdma_addrinfo *resolved; /* by rdma_resolve_addrinfo(); may be NULL */
    struct cm_route route;
    struct cm_offer peer;
    struct ibv_sa_path_rec path;
    struct device *device;
    struct ibv_qp_init_attr *request_qp; /* what rdma_get_request() gives each new id; may be NULL */
    LIST_ENTRY(id) link;
};

/* Opened on first use, and kept for as long as the process lives. */
struct device {
    struct ibv_context *verbs;
    struct ibv_pd *pd;
    uint8_t max_responder_resources, max_initiator_depth;
};

static inline struct id *id_of(struct rdma_cm_id *id)
{
    return (struct id *)id;
}

/* Turns 0 or an errno into what librdmacm's functions return. */
static inline int cm_result(int failure)
{
    if (!failure)
        return 0;
    errno = failure;
    return -1;
}

/* session.c. One lock guards the channels, their events and the list of ids. */
void session_lock(void);
void session_unlock(void);
/* With the lock: sleeps until session_wake(), and wakes every sleeper. */
void session_wait(void);
void session_wake(void);
int session_open(void);
/* With the lock. */
bool session_is_lost(void);
/* Replaces the request with its reply. */
int session_call(struct cm_message *message);

/* channel.c, all with the lock. */
/* False when memory runs out. */
bool channels_post(const struct cm_message *message);
void channels_report_loss(void);
/* Moves the events that the program has not yet got, and a listener's requests, out of an id's channel. */
void channel_withdraw(const struct id *id, struct event_queue *events);
/* Gives an id, with those events, to another channel. */
void channel_adopt(struct rdma_event_channel *channel, struct id *id);

/* event.c */
/* Does what an event means for its id and queue pair, and fills in what the program sees. False when the
 * event is spent and the program is not to get it. */
bool event_interpret(struct event *event);
/* Waits for the outcome of a call on a synchronous id; does nothing for another. */
int event_await(struct id *id);
void event_release_held(struct id *id);

/* id.c */
/* With the lock; NULL when there is none, or no memory. */
struct id *id_find(uint32_t handle);
struct id *id_create_for_request(const struct id *listener, uint32_t handle);
/* For a request that needs nothing but a value. */
int id_call(const struct id *id, enum cm_kind kind, uint32_t value);

/* route.c */
/* Sets the id's addresses and, once there is one, its device. */
int route_adopt(struct id *id, const struct cm_route *route);
/* Sets the path record of an id that has a device. */
int route_find_path(struct id *id);
struct ibv_ah_attr route_address_vector(const struct id *id);

/* device.c */
int device_get(uint32_t index, struct device **device);

/* qp.c. Both do nothing to an id with no queue pair. */
int qp_connect(struct id *id);
int qp_break(struct id *id);

#endif
