/*
 * What the verbs library and the emulator's relay say to each other. Both are on one machine, so numbers are
 * in its byte order. Everything is a `struct wire_frame` followed by `body_bytes` of body; zero what a kind
 * does not use. Requests are answered in order, but other frames may come between. A frame that breaks these
 * rules ends the connection, and the end of a connection frees its queue pairs.
 *
 * The relay stops reading from a process that has WIRE_WINDOW_BYTES on their way, so a process must go on
 * reading while it cannot write. It uses one connection for all its queue pairs.
 */
#ifndef EMULATOR_INSIDE_PROTOCOL_VERBS_H
#define EMULATOR_INSIDE_PROTOCOL_VERBS_H

#include <stdbool.h>
#include <stdint.h>

#define WIRE_SERVICE "verbs"

enum {
    WIRE_MAX_PAYLOAD_BYTES = 1 << 20, /* a longer transfer is several messages */
    WIRE_MAX_BODY_BYTES = WIRE_MAX_PAYLOAD_BYTES + 256,
    WIRE_WINDOW_BYTES = 8 << 20,
    WIRE_GID_BYTES = 16,
    WIRE_MAX_GIDS = 16,
    WIRE_MAX_PKEYS = 16,
    WIRE_NAME_BYTES = 32,
};

enum wire_kind {
    /* Request. The answer's body is a `struct wire_device` for each of the node's devices. */
    WIRE_DEVICES = 1,
    /* Request with `device`. The answer has `qpn`, which is 0 when there are no more. */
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
    /* From the relay, after a WIRE_DEVICES: `device` has changed, and the body is its `struct wire_device`.
     */
    WIRE_PORT_CHANGED,
    /* From the relay, once for each datagram of `qpn`: it has arrived, or is lost. This paces the sender. */
    WIRE_DATAGRAM_GONE,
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
    uint32_t payload_bytes; /* what the fabric carries: the body less the sender's own header */
    uint16_t mtu_bytes;     /* of the path; 0 for the port's */
    uint16_t pkey;          /* 0 for the port's first */
    uint8_t traffic;
    uint8_t sl;
    uint8_t gid_index; /* the sender's */
    uint8_t reason;
};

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
