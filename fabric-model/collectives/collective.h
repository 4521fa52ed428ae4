/* The collectives and the ways NCCL runs them, by name; one call, and what it measured. */
#ifndef FABRIC_MODEL_COLLECTIVES_COLLECTIVE_H
#define FABRIC_MODEL_COLLECTIVES_COLLECTIVE_H

#include <stdint.h>

#include "fabric-model/hardware/hardware.h"

/* The defaults of NCCL_IB_TIMEOUT, since NCCL 2.23, and of NCCL_IB_RETRY_CNT. */
enum {
    NCCL_TIMEOUT_EXPONENT = 20,
    NCCL_RETRY_COUNT = 7,
    NCCL_MOST_QPS = 128, /* NCCL_IB_MAX_QPS */
};

enum collective {
    COLLECTIVE_ALL_REDUCE,
    COLLECTIVE_ALL_GATHER,
    COLLECTIVE_REDUCE_SCATTER,
    COLLECTIVE_ALLTOALL,
    COLLECTIVE_BROADCAST,
    COLLECTIVE_SENDRECV,
    COLLECTIVE_REDUCE,
    COLLECTIVE_GATHER,
    COLLECTIVE_SCATTER,
    COLLECTIVE_COUNT,
};

enum algorithm {
    ALGORITHM_AUTO,
    ALGORITHM_RING,
    ALGORITHM_TREE,
    ALGORITHM_NVLS,
    ALGORITHM_SHARP,
    ALGORITHM_P2P, /* what is made of sends has no other, so nobody asks for it */
};

/* Each ends in NULL. */
extern const char *const collective_names[];
extern const char *const algorithm_choices[];
extern const char *const protocol_names[];

struct collective_call {
    enum collective collective;
    enum algorithm algorithm;
    uint64_t size_bytes; /* as in nccl-tests: the larger of one rank's two buffers */
    uint32_t root;       /* a rank of the group, for a collective that has one */
    /* A bit for each protocol that NCCL_PROTO leaves out; one must remain. Sends take no notice of it. */
    uint32_t excluded_protocols;
    uint32_t excluded_algorithms; /* the same for NCCL_ALGO */
};

/* A line of nccl-tests' table. The time is the mean of the call's repeats. */
struct collective_row {
    enum collective collective;
    enum algorithm asked_for;
    const char *algorithm, *protocol;
    uint64_t size_bytes;
    uint32_t root;
    double time_us, algbw_gbs, busbw_gbs;
};

bool collective_has_root(enum collective collective);
/* Whether NCCL makes it of sends and receives. */
bool collective_is_sends(enum collective collective);
/* Bus bandwidth over algorithm bandwidth, as nccl-tests' doc/PERFORMANCE.md defines it. */
double collective_bus_factor(enum collective collective, uint32_t ranks);

/* The rest is flags: 4 bytes in 8 for LL, and 8 in 128 for LL128. */
double protocol_payload_share(enum protocol protocol);

#endif
