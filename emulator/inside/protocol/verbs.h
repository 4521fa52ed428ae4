/*
 * What the verbs library and the emulator's relay say to each other. Both are on one machine, so numbers are
 * in its byte order. Zero what a kind of frame does not use. Whatever breaks these rules ends the connection,
 * and the end of a connection frees its queue pairs.
 *
 * A connection begins as a socket that takes requests, each a `struct wire_frame`. After WIRE_ATTACH it
 * belongs to one device, frames travel in the rings of ring.h, and a byte on the socket is only a doorbell.
 *
 * Payloads do not pass through the relay. A sender puts each in a block of its own arena, which is shared
 * memory, and leaves it alone until WIRE_RELEASED. The relay lets a receiver read an arena once it has
 * admitted a message from there.
 */
#ifndef EMULATOR_INSIDE_PROTOCOL_VERBS_H
#define EMULATOR_INSIDE_PROTOCOL_VERBS_H

#include <stdbool.h>
#include <stdint.h>

#define WIRE_SERVICE "verbs"
/* Only the part in use takes memory, or is mapped. */
#define WIRE_ARENA_BYTES (UINT64_C(64) << 30)

enum {
    WIRE_MAX_PAYLOAD_BYTES = 1 << 20, /* a longer transfer is several messages */
    WIRE_BLOCK_BYTES = 64,            /* the unit of a place in an arena */
    WIRE_HEADER_BYTES = 64,
    /* The relay stops reading from a connection that has so many frames on their way or unread. */
    WIRE_WINDOW_FRAMES = 1 << 18,
    WIRE_MAX_TIMEOUT = 31,
    WIRE_MAX_RETRIES = 7,
    WIRE_GID_BYTES = 16,
    WIRE_MAX_GIDS = 16,
    WIRE_MAX_PKEYS = 16,
    WIRE_NAME_BYTES = 32,
};

enum wire_kind {
    /* On the socket. The answer is followed by `body_bytes`: a `struct wire_device` for each of the node's.
     */
    WIRE_DEVICES = 1,
    /* The answer has `qpn`, which is 0 when there are no more. */
    WIRE_CREATE_QP,
    /* With `qpn`; no answer. What it has sent still arrives. */
    WIRE_DESTROY_QP,
    /*
     * To the relay: from `qpn` to `peer`. From the relay, once the model has carried it: for `qpn` on
     * `device`, from `peer`, all of whose fields are filled; the rest is as it was sent. Between two queue
     * pairs requests keep their order, and so do replies.
     */
    WIRE_MESSAGE,
    /*
     * From the relay: `qpn` will get no answer from `peer.qpn` to the requests it has outstanding, if any,
     * for `reason`. It comes when an adapter's retries would have run out. Never for a datagram.
     */
    WIRE_UNDELIVERED,
    /*
     * From the relay, at first and whenever the device changes: the header holds `body_bytes` of its `struct
     * wire_device`, from the offset `block`. The pieces come in order.
     */
    WIRE_PORT_CHANGED,
    /* From the relay, once for each datagram of `qpn`: it has arrived, or is lost. This paces the sender. */
    WIRE_DATAGRAM_GONE,
    /*
     * On the socket, with `device`. The answer is two bytes: one with the descriptor of the `struct
     * wire_rings`, and one with that of the arena.
     */
    WIRE_ATTACH,
    /* From the relay: the `payload_bytes` at `block` have been read, or are lost. */
    WIRE_RELEASED,
    /* From the relay: no more messages will come from `arena`, whose number may be used again. */
    WIRE_ARENA_GONE,
};

/* The frames from the relay that the model waits for a clocked program to handle. */
static inline bool wire_is_clocked(uint32_t kind)
{
    return kind == WIRE_MESSAGE || kind == WIRE_UNDELIVERED || kind == WIRE_DATAGRAM_GONE;
}

enum wire_traffic {
    WIRE_SEND,
    WIRE_WRITE,
    WIRE_READ_REQUEST, /* or an atomic one */
    WIRE_DATAGRAM,     /* lost without notice */
    WIRE_READ_DATA,    /* a reply that crosses the fabric as data */
    WIRE_ACK,          /* a reply, positive or not, that takes only the way back's latency */
    WIRE_TRAFFIC_KINDS,
};

enum wire_reason {
    WIRE_PATH_DEAD = 1,
    WIRE_UNREACHABLE, /* no such address, or one in another network or partition */
    WIRE_NO_SUCH_QP,  /* never made, destroyed, or its program has ended */
};

enum wire_flag {
    WIRE_OLDEST = 1,    /* of a request: its queue pair waits for no earlier one */
    WIRE_CONNECTED = 2, /* of a datagram: all of its queue pair's go to one peer, so they may wait for it */
    WIRE_NEW_ARENA = 4, /* from the relay: the next descriptor on the socket is that of `arena` */
};

/* InfiniBand goes by `lid`, or by `gid` when that is 0; RoCE goes by `gid`. */
struct wire_address {
    uint8_t gid[WIRE_GID_BYTES];
    uint32_t qpn;
    uint32_t lid;
};

struct wire_frame {
    uint32_t kind;
    uint32_t body_bytes;
    uint32_t device; /* its place in the answer to WIRE_DEVICES */
    uint32_t qpn;
    struct wire_address peer;
    uint32_t payload_bytes; /* what the fabric carries */
    uint32_t block;         /* where the payload starts in its arena, in units of WIRE_BLOCK_BYTES */
    uint32_t arena;         /* from the relay: its number for the sender's */
    uint16_t mtu_bytes;     /* of the path; 0 for the port's */
    uint16_t pkey;          /* 0 for the port's first */
    uint8_t traffic;
    uint8_t sl;
    uint8_t gid_index; /* the sender's */
    uint8_t reason;
    uint8_t flags;
    uint8_t traffic_class;
    uint8_t timeout, retries; /* of a request: its queue pair's `timeout` and `retry_cnt` */
};

/* An entry of a ring. The relay passes a message's header on unread. */
struct wire_slot {
    struct wire_frame frame;
    uint8_t header[WIRE_HEADER_BYTES];
};

/* Where the payload ends in its arena. */
static inline uint64_t wire_payload_end(const struct wire_frame *frame)
{
    return (uint64_t)frame->block * WIRE_BLOCK_BYTES + frame->payload_bytes;
}

/* The values of enum ibv_port_state. */
enum wire_port_state {
    WIRE_PORT_DOWN = 1,
    WIRE_PORT_INIT,
    WIRE_PORT_ARMED,
    WIRE_PORT_ACTIVE,
};

/* The values of enum ibv_gid_type. */
enum wire_gid_type {
    WIRE_GID_INFINIBAND,
    WIRE_GID_ROCE_V1,
    WIRE_GID_ROCE_V2,
};

/* A device is one of the node's NICs, and has one port. */
struct wire_device {
    char name[WIRE_NAME_BYTES];
    uint64_t node_guid, port_guid, system_guid;
    uint64_t rate_bps;
    uint32_t vendor_id, device_id;
    uint32_t mtu_bytes;
    uint16_t lid, sm_lid;
    uint8_t gids[WIRE_MAX_GIDS][WIRE_GID_BYTES];
    uint8_t gid_types[WIRE_MAX_GIDS];
    uint16_t pkeys[WIRE_MAX_PKEYS];
    uint16_t gid_count, pkey_count;
    uint8_t roce;  /* 1 when the link layer is Ethernet */
    uint8_t state; /* enum wire_port_state */
    uint8_t speed; /* enum link_speed, of fabric-model/topology/link_speed.h */
    uint8_t lanes; /* 1, 2, 4, 8 or 12 */
};

#endif
