/*
 * The relay: the service that carries messages between the queue pairs of verbs programs, as late as the
 * model says. It speaks emulator/inside/protocol/verbs.h, and never sees a payload. relay.c has the queue
 * pairs, relay_client.c the connections, relay_devices.c the addresses, and relay_channel.c the way through
 * the fabric.
 */
#ifndef EMULATOR_SOFT_RELAY_H
#define EMULATOR_SOFT_RELAY_H

#include "emulator/inside/protocol/ring.h"
#include "emulator/node/service.h"
#include "emulator/soft/model_clock.h"
#include "fabric-model/base/pool.h"
#include "fabric-model/engine/nic.h"

extern const struct service relay_service;

/* A frame, from the moment it is read or made until its receiver has done with it. */
struct relay_message {
    struct relay_client *payer; /* whose window it fills, and whose arena holds its payload */
    STAILQ_ENTRY(relay_message) link;
    uint64_t due_ps;   /* TIME_NEVER while the engine has it */
    uint32_t position; /* in its receiver's ring */
    bool clocked;
    bool owes_gone; /* a datagram whose sender hears of it only once it has been read */
    struct wire_slot slot;
};

STAILQ_HEAD(relay_messages, relay_message);

/* It outlives its connection until the last message charged to its window is freed. */
struct relay_client {
    struct relay *relay;
    uint32_t node;
    pid_t pid;
    int socket;
    uv_poll_t poll;
    bool closing, closed, held, made_qps;
    struct wire_frame request; /* from the socket */
    size_t request_bytes;
    uint32_t charged_frames;
    LIST_HEAD(, relay_qp) qps;
    LIST_ENTRY(relay_client) link;

    /* The rest is for a client that has attached. */
    struct wire_rings *rings;
    struct ring_end from_client, to_client;
    struct relay_messages backlog; /* for which its ring has had no room yet */
    struct relay_messages unread;  /* in its ring: datagrams, and those with a payload */
    uint32_t unread_datagrams;     /* in either */
    bool awake;                    /* its rings are looked at in every turn of the loop */
    uint64_t busy_ns;              /* when they last held something */
    uint64_t gathering_ns;         /* since when its ring has held frames that it has not been shown */
    uint64_t gathered_bytes;
    LIST_ENTRY(relay_client) awake_link;

    uint32_t arena_number; /* NO_INDEX for none */
    bool *knows_arena;     /* by number: it has been sent that arena */
    uint32_t knows_arena_capacity;

    uint32_t device;
    struct wire_device description; /* as it last heard */
    bool description_stale;         /* it was far behind when that may have changed */
};

struct relay_qp {
    struct relay_client *client;
    uint32_t qpn, device, nic;
    struct retry_policy retry; /* of its latest request */
    /* It has one timer, so only one channel's timeouts count: those of the first to have any, until that
     * delivers. Once the retries are spent no other takes over, until a new request. */
    const struct relay_channel *timed_channel;
    bool gave_up;
    LIST_HEAD(, relay_channel) outgoing, incoming;
    LIST_ENTRY(relay_qp) link;
};

struct relay_slot {
    struct relay_qp *qp;
    uint32_t uses;
};

struct relay {
    struct pacer *pacer;
    const struct fabric *fabric;
    const struct networks *networks;
    struct mad_subnet *subnet;
    struct model_clock *clock;
    LIST_HEAD(, relay_client) clients, awake;
    uv_idle_t turn;    /* runs while any client is awake */
    uint64_t heard_ns; /* when a frame last came from any client */
    int *arenas;       /* by number: a descriptor that can only read */
    struct pool arena_pool;
    LIST_HEAD(, relay_channel) orphans; /* whose senders have gone */
    struct relay_slot *slots;
    struct pool slot_pool;
    struct subscription subscription;
};

/* NULL when there is none. */
struct relay_qp *relay_find_qp(const struct relay *relay, uint32_t qpn);
/* Acts on a frame from a client's ring. False when it breaks the rules, or memory runs out. */
bool relay_serve(struct relay_client *client, const struct wire_slot *slot);
/* Tells the client of its device, if that has changed. */
void relay_check_port(struct relay_client *client);
void relay_destroy_qps(struct relay_client *client);

void relay_accept(struct relay *relay, const struct service_client *accepted);
/* Its queue pairs are destroyed in a later turn of the loop, so any callback may call this. */
void relay_close(struct relay_client *client);
/* NULL when memory runs out, which closes the client. */
struct relay_message *relay_create_message(struct relay_client *payer, const struct wire_slot *slot);
/* Both take over the message. */
void relay_hand_over(struct relay_client *client, struct relay_message *message);
void relay_discard(struct relay_message *message);
/* Sends a frame of the relay's own, with `body_bytes` of header unless that is NULL. */
void relay_tell(struct relay_client *client, const struct wire_frame *frame, const void *header);

/* False past the node's last device. */
bool relay_describe_device(const struct relay *relay, uint32_t node, uint32_t number,
                           struct wire_device *device);
bool relay_address_names(const struct relay *relay, const struct wire_address *address,
                         const struct relay_qp *qp);
/* Whether networks and partitions let a message with this key pass. */
bool relay_admits(const struct relay *relay, uint16_t pkey, uint32_t from_nic, uint32_t to_nic);
struct wire_address relay_address_of(const struct relay *relay, const struct relay_qp *qp,
                                     uint32_t gid_index);

/* Takes over the message. False when memory runs out. */
bool relay_carry(struct relay_qp *from, struct relay_message *message);
/* Call it before destroying a queue pair. Its peers are notified, and messages in flight are still delivered.
 */
void relay_disconnect(struct relay_qp *qp);
/* Drops the messages in flight from destroyed queue pairs of this node, or of all for NO_INDEX. */
void relay_drop_orphans(struct relay *relay, uint32_t node);

#endif
