/*
 * Between libnccl and the emulator's NCCL service. A connection is one rank of one communicator.
 *
 * The first request is a join. Every request gets exactly one reply, in order, and the service sends nothing
 * else. A rank's calls run one after another; it may send the next before a reply has come. To leave, close
 * the connection once every reply is read. Whoever needs a rank that has left gets NCCL_STATUS_PEER_GONE.
 *
 * Any failure is final for the whole communicator: every waiting and later call of every rank gets the same
 * status and text. A malformed request closes the connection.
 *
 * No data passes through the service. A successful join's reply comes with the descriptor of memory that all
 * the ranks share, zeroed, whose layout is the library's. When a call's reply comes, every rank that takes
 * part in it has sent its request, so what they wrote there before is ready to read.
 */
#ifndef EMULATOR_INSIDE_PROTOCOL_NCCL_H
#define EMULATOR_INSIDE_PROTOCOL_NCCL_H

#include <stdint.h>

#define NCCL_SERVICE "nccl"
/* Only the pages that are touched take memory. */
#define NCCL_MOST_SHARED_BYTES (UINT64_C(1) << 62)
/* Of one rank's larger buffer, and of a send. */
#define NCCL_MOST_CALL_BYTES (UINT64_C(1) << 40)
#define NCCL_EVERY_HCA UINT64_MAX

enum {
    NCCL_KEY_BYTES = 32,
    NCCL_NAME_BYTES = 16,
    NCCL_TEXT_BYTES = 440,
    NCCL_MOST_RANKS = 4096,
    NCCL_MOST_PARTS = 8192,  /* of one call */
    NCCL_MOST_PENDING = 256, /* requests of a rank that have no reply yet; the service then stops reading */
};

enum nccl_request_kind {
    NCCL_REQUEST_JOIN = 1,
    NCCL_REQUEST_COLLECTIVE,
    NCCL_REQUEST_SENDS, /* all the sends and receives of a group; `part_count` of struct nccl_part follow */
    /* Fails the communicator if this rank has calls that wait, which then get their replies first. Otherwise
     * it is the same as leaving. Any thread may send it. */
    NCCL_REQUEST_ABORT,
};

enum nccl_collective {
    NCCL_ALL_REDUCE,
    NCCL_ALL_GATHER,
    NCCL_REDUCE_SCATTER,
    NCCL_ALLTOALL,
    NCCL_BROADCAST,
    NCCL_REDUCE,
    NCCL_GATHER,
    NCCL_SCATTER,
    NCCL_BARRIER, /* the library's own, as in a split or between two phases of copying; it takes no time */
    NCCL_COLLECTIVES,
};

enum nccl_algorithm_bit {
    NCCL_RING = 1,
    NCCL_TREE = 2,
    NCCL_NVLS = 4,
    NCCL_SHARP = 8,
    NCCL_EVERY_ALGORITHM = 15,
};

enum nccl_protocol_bit {
    NCCL_LL = 1,
    NCCL_LL128 = 2,
    NCCL_SIMPLE = 4,
    NCCL_EVERY_PROTOCOL = 7,
};

/* The communicator runs with rank 0's, except for `hcas`, which is each rank's own. */
struct nccl_settings {
    uint64_t hcas;         /* bit N allows mlx5_N. Like NCCL, the service passes over a port that is down. */
    uint32_t wait_limit_s; /* of wall time, for ranks that do not join or call; 0 is for ever */
    uint16_t qps;          /* 1 to 128 */
    uint8_t sl;            /* 0 to 15 */
    uint8_t traffic_class;
    uint8_t timeout; /* 0 to 31; NCCL's default is 20 */
    uint8_t retries; /* 0 to 7; NCCL's default is 7 */
    uint8_t unused[6];
};

struct nccl_join {
    uint8_t
        key[NCCL_KEY_BYTES]; /* the same for all its ranks, and for no other communicator that is forming */
    uint64_t shared_bytes;   /* the same for all; above 0 */
    uint32_t rank, ranks;
    uint32_t gpu;           /* of this node, as nvidia-smi counts them */
    uint32_t is_key_reused; /* 1: the program's next run has this key too */
    struct nccl_settings settings;
};

/* The ranks must agree on all of it. */
struct nccl_call {
    uint64_t count; /* of elements, as the program gave it */
    uint32_t element_bytes;
    uint32_t collective;
    uint32_t root;                   /* 0 where there is none */
    uint16_t algorithms, protocols;  /* the bits that NCCL_ALGO and NCCL_PROTO allow; neither is 0 */
    char type[NCCL_NAME_BYTES];      /* such as "float32", padded with zeros */
    char reduction[NCCL_NAME_BYTES]; /* such as "sum"; empty where there is none */
};

/* The Nth send from one rank to another meets the Nth receive, and their bytes must agree. The peer may be
 * the rank itself. */
struct nccl_part {
    uint64_t bytes;
    uint32_t peer;
    uint32_t is_send;
};

struct nccl_request {
    uint32_t kind;
    uint32_t part_count; /* above 0 for sends, and otherwise 0 */
    uint32_t is_untimed; /* 1 for a collective that is matched, but takes no time and moves no counter */
    uint32_t marks;      /* the library's own bits; see the reply */
    union {
        struct nccl_join join;
        struct nccl_call call;
    };
};

enum nccl_status {
    NCCL_STATUS_OK,
    NCCL_STATUS_INVALID,     /* ncclInvalidUsage: two ranks on a GPU, a rank twice, no algorithm left */
    NCCL_STATUS_MISMATCH,    /* ncclInvalidUsage: the ranks' calls differ, or can never be matched */
    NCCL_STATUS_UNREACHABLE, /* ncclSystemError: different networks or partitions, no route, no HCA */
    NCCL_STATUS_LINK_FAILED, /* ncclRemoteError: a queue pair ran out of retries */
    NCCL_STATUS_PEER_GONE,   /* ncclRemoteError: a rank left, aborted, was killed or passed the wait limit */
    NCCL_STATUS_ABORTED,     /* for the calls of the rank that aborted */
    NCCL_STATUS_NO_MEMORY,   /* ncclSystemError */
};

struct nccl_reply {
    uint32_t status;
    uint32_t marks;   /* of all the ranks of a collective, or-ed */
    uint64_t time_ps; /* on the fabric, from when the last rank had called */
    /* Of a join. `hca` is N of the mlx5_N that this rank uses, or UINT32_MAX in a communicator of one node.
     */
    uint32_t nodes, local_rank, local_ranks, rails, hca;
    uint32_t sl; /* that its traffic has */
    /* Of a timed call, such as "ring" and "LL128". */
    char algorithm[NCCL_NAME_BYTES], protocol[NCCL_NAME_BYTES];
    /* The cause of a failure. Otherwise empty, or what the model assumed; a rank is told each thing once. */
    char text[NCCL_TEXT_BYTES];
};

#endif
