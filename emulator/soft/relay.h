/*
 * The relay: the service that carries messages between the queue pairs of verbs programs, as late as the
 * model says. It speaks emulator/inside/protocol/verbs.h, and never looks inside a message. relay.c has the
 * connections and queue pairs, relay_devices.c the addresses, and relay_channel.c the way through the fabric.
 */
#ifndef EMULATOR_SOFT_RELAY_H
#define EMULATOR_SOFT_RELAY_H

#include "emulator/inside/protocol/verbs.h"
#include "emulator/node/service.h"
#include "emulator/soft/model_clock.h"
#include "fabric-model/base/pool.h"

extern const struct service relay_service;

/* A frame, from the moment its head is read until the last of it is written. */
struct relay_message {
    struct relay_client *payer; /* whose window it fills */
    STAILQ_ENTRY(relay_message) link;
    uint64_t due_ps; /* TIME_NEVER while the engine has it */
    bool clocked;
    uv_write_t write;
    struct wire_frame frame;
    uint8_t body[];
};

/* It outlives its connection until the last message charged to its window is freed. */
struct relay_client {
    struct relay *relay;
    uint32_t node;
    pid_t pid;
    uv_pipe_t pipe;
    bool closing, closed, held, made_qps;
    struct wire_frame head;
    struct relay_message *incoming; /* NULL while the head is read */
    size_t read_bytes;
    size_t charged_bytes;
    struct wire_device *devices; /* as it last heard of them */
    uint32_t device_count;
    bool devices_stale; /* its window was full when they may have changed */
    LIST_HEAD(, relay_qp) qps;
    LIST_ENTRY(relay_client) link;
};

struct relay_qp {
    struct relay_client *client;
    uint32_t qpn, device, nic;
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
    LIST_HEAD(, relay_client) clients;
    LIST_HEAD(, relay_channel) orphans; /* whose senders have gone */
    struct relay_slot *slots;
    struct pool slot_pool;
    struct subscription subscription;
};

/* NULL when there is none. */
struct relay_qp *relay_find_qp(const struct relay *relay, uint32_t qpn);
/* Takes over the message. */
void relay_hand_over(struct relay_client *client, struct relay_message *message);
void relay_discard(struct relay_message *message);
/* Sends a frame of the relay's own. */
void relay_tell(struct relay_client *client, const struct wire_frame *frame, const void *body);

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
