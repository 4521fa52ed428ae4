/*
 * What the drop-in librdmacm and the connection manager say to each other. Every message is one `struct
 * cm_message`, framed as in emulator/core/conduit.h. The library sends requests, and each gets one CM_REPLY;
 * a CM_EVENT may come at any time, but never for an id after the reply to its CM_DESTROY. Numbers are in the
 * host's byte order.
 */
#ifndef EMULATOR_INSIDE_PROTOCOL_CM_H
#define EMULATOR_INSIDE_PROTOCOL_CM_H

#include <stdbool.h>
#include <stdint.h>

#include <rdma/rdma_cma.h>

#define CM_SERVICE "cm"

/* Room for private data in each message, from rdma_connect(3), rdma_accept(3) and chapter 12 of the
 * InfiniBand specification. The receiver gets all of it, padded with zeros. */
enum {
    CM_REQUEST_DATA_BYTES = 56,
    CM_RESPONSE_DATA_BYTES = 196,
    CM_REJECT_DATA_BYTES = 148,
    CM_DATAGRAM_REQUEST_DATA_BYTES = 180,
    CM_DATAGRAM_RESPONSE_DATA_BYTES = 136,
};

/* The status of RDMA_CM_EVENT_REJECTED: the reasons of the specification's REJ message. */
enum cm_reject_reason {
    CM_REJECT_NO_RESOURCES = 3,
    CM_REJECT_TIMEOUT = 4,
    CM_REJECT_NO_LISTENER = 8,
    CM_REJECT_BY_PROGRAM = 28,
    CM_REJECT_VENDOR_OPTION = 35,
};

enum cm_kind {
    CM_CREATE,          /* `value` is the port space; the reply names the id */
    CM_DESTROY,         /* of the id alone, even when it listens */
    CM_SHARE_PORT,      /* `value` says whether to */
    CM_BIND,            /* to route.local */
    CM_LISTEN,          /* binds first if need be */
    CM_RESOLVE_ADDRESS, /* of route.remote; binds first if need be, to route.local */
    CM_RESOLVE_ROUTE,
    CM_CONNECT, /* with an offer; with `value`, EAGAIN when a server of the client no longer listens */
    CM_ACCEPT,  /* with an offer */
    CM_REJECT,  /* with an offer's data; `value` is the reason */
    CM_ESTABLISH,
    CM_NOTIFY, /* data has come before the peer's CM_ESTABLISH */
    CM_DISCONNECT,
    CM_REQUEST_KINDS,
    CM_REPLY = CM_REQUEST_KINDS, /* `status` is 0 or an errno */
    CM_EVENT,                    /* `value` is the type; the offer is the peer's */
};

struct cm_endpoint {
    uint8_t gid[16];
    uint32_t address; /* IPv4; 0 for any */
    uint32_t first_psn;
    uint16_t port;
    uint16_t lid;
};

struct cm_route {
    struct cm_endpoint local, remote;
    uint32_t device; /* counted from 1 in the node's device list; 0 for none yet */
    uint16_t partition_key;
};

/* What one side tells the other of its queue pair. */
struct cm_offer {
    uint32_t qp_number;
    uint8_t responder_resources;
    uint8_t initiator_depth;
    uint8_t flow_control;
    uint8_t retry_count;
    uint8_t rnr_retry_count;
    uint8_t srq;
    uint8_t type_of_service;
    uint8_t data_bytes;
    uint8_t data[CM_RESPONSE_DATA_BYTES];
};

struct cm_message {
    uint32_t kind;
    uint32_t id;
    uint32_t listener; /* of RDMA_CM_EVENT_CONNECT_REQUEST, whose id is new */
    uint32_t value;
    int32_t status;
    struct cm_route route; /* every reply and event has the id's present one */
    struct cm_offer offer;
};

static inline bool cm_is_datagram(uint32_t port_space)
{
    return port_space == RDMA_PS_UDP || port_space == RDMA_PS_IPOIB;
}

#endif
