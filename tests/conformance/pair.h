/* Two connected queue pairs, each on a device of its own, and the work requests that pass between them. */
#ifndef TESTS_CONFORMANCE_PAIR_H
#define TESTS_CONFORMANCE_PAIR_H

#include <stdbool.h>
#include <stdint.h>

#include <infiniband/verbs.h>

enum {
    PORT = 1,
    MEMORY_BYTES = 32768,
    MTU_BYTES = 1024,
    GRH_BYTES = 40,
    QUEUE_DEPTH = 8,
    MOST_PIECES = 3,
    INLINE_BYTES = 64,
    QKEY = 0x11111111,
    IMMEDIATE = 0x12345678,
    SEND_ID = 1,
    RECEIVE_ID = 101,
    ENDLESS_RNR_RETRIES = 7,
    REMOTE_ACCESS = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC,
    FULL_ACCESS = IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS,
};

/* With none of these, a pair is reliable, connected and ready to send. */
enum pair_option {
    PAIR_DATAGRAM = 1 << 0,
    PAIR_SHARED_RECEIVES = 1 << 1,
    PAIR_WR_INTERFACE = 1 << 2,
    PAIR_IN_RESET = 1 << 3,
    PAIR_FEW_RETRIES = 1 << 4,
    PAIR_SIGNAL_ALL = 1 << 5,
    PAIR_UNRELIABLE = 1 << 6, /* but connected */
    PAIR_WINDOWS = 1 << 7,    /* with PAIR_WR_INTERFACE */
};

struct side {
    const char *name;
    uint8_t seed; /* of the pattern that its memory starts with */
    struct ibv_context *context;
    struct side *peer;
    unsigned options;
    struct ibv_pd *pd;
    struct ibv_comp_channel *channel;
    struct ibv_cq *cq;
    struct ibv_srq *srq;
    struct ibv_qp *qp;
    struct ibv_qp_cap capacity;
    struct ibv_ah *ah; /* the peer's */
    struct ibv_mr *mr;
    struct ibv_pd *spare_pd;
    struct ibv_mr *spare_mr;
    struct ibv_mw *mw;
    _Alignas(uint64_t) uint8_t memory[MEMORY_BYTES];
};

/* A request from the start of one side's memory to the start of its peer's. */
struct work {
    struct ibv_send_wr wr;
    struct ibv_sge pieces[MOST_PIECES];
};

/* Ends the program when a call that a case only builds on has failed. */
void require(bool succeeded, const char *call);

/* Leaves its queue pair in RESET. */
void side_open(struct side *side, struct side *peer, unsigned options);
void pair_open(struct side *a, struct side *b, unsigned options);
void side_close(struct side *side);

uint8_t side_pattern(const struct side *side, uint32_t offset);
struct ibv_sge side_piece(const struct side *side, uint32_t offset, uint32_t length);
struct ibv_ah_attr side_peer_address(const struct side *side);

/* Fills in what the move to `state` needs, and returns its mask. */
int side_transition(const struct side *side, enum ibv_qp_state state, struct ibv_qp_attr *attr);
void side_move(struct side *side, enum ibv_qp_state state);
void side_connect(struct side *side);

/* These return what the verb does. */
int side_receive(struct side *side, uint64_t id, struct ibv_sge piece);
int side_post(struct side *side, struct work *work);

void work_init(struct work *work, const struct side *side, enum ibv_wr_opcode opcode, uint32_t length);

/* For the steps that a case takes for granted. */
void side_must_receive(struct side *side, uint64_t id, uint32_t length);
void side_must_post(struct side *side, struct work *work);
void side_must_request(struct side *side, uint64_t id, enum ibv_wr_opcode opcode, uint32_t length);

#endif
