/*
 * What queue pairs say to each other in the header of a relayed message.
 *
 * A message stands for a run of packets, and takes as many sequence numbers as they would. Each reliable
 * request gets exactly one reply. Where an adapter would drop a request in silence the reply says so, and the
 * requester starts its timeout then, so a slow or stopped process is never mistaken for a lost packet.
 */
#ifndef RAILYARD_DROPIN_VERBS_PACKET_H
#define RAILYARD_DROPIN_VERBS_PACKET_H

#include "emulator/inside/protocol/verbs.h"

#include <stdint.h>

enum {
    PIECE_BYTES = 256 << 10, /* the most that one request moves; a multiple of every MTU */
    /* What a device's busy queue pairs have on their way together: at 400 Gb/s, enough for a round trip of 80
     * us. */
    WINDOW_BYTES = 4 << 20,
    /* What a request takes of that beside its payload. It bounds the number of small ones. */
    REQUEST_COST_BYTES = 512,
    PSN_MASK = 0xffffff,
    QPN_MASK = 0xffffff,
    ATOMIC_BYTES = 8,
};

enum operation {
    OPERATION_SEND,
    OPERATION_WRITE,
    OPERATION_READ,
    OPERATION_FETCH_ADD,
    OPERATION_COMPARE_SWAP,
    OPERATIONS,
};

enum verdict {
    VERDICT_DONE,
    VERDICT_DROPPED,
    VERDICT_NOT_READY,
    VERDICT_INVALID_REQUEST,
    VERDICT_ACCESS_ERROR,
    VERDICT_OPERATION_ERROR,
};

enum packet_flag {
    PACKET_IMMEDIATE = 1,
    PACKET_SOLICITED = 2,
    PACKET_GLOBAL = 4,
    PACKET_ROCE_V2 = 8,
    PACKET_INVALIDATE = 16, /* the key in `immediate` */
    PACKET_CONNECTED = 32,  /* of an unreliable connection, whose requests travel as datagrams do */
};

struct packet {
    uint32_t psn;
    uint32_t attempt; /* echoed, so that replies to what was sent before a retry can be told apart */
    uint32_t total_bytes, offset, piece_bytes;
    uint32_t key; /* R_Key or Q_Key */
    uint32_t immediate;
    uint8_t operation, flags;
    uint8_t verdict, rnr_timer; /* of a reply */
    union {
        struct {
            uint64_t address, compare_add, swap;
        } remote;
        struct {
            uint8_t dgid[WIRE_GID_BYTES];
            uint32_t flow_label;
            uint8_t traffic_class, hop_limit;
        } route; /* of a datagram */
    };
};

/* One that has arrived. */
struct message {
    struct wire_frame frame;
    struct packet packet;
    const uint8_t *payload; /* frame.payload_bytes of it */
};

#endif
