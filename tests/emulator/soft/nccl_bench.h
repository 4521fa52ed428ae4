/* A testbed whose NCCL service has fake ranks as its clients. Any error fails the test. */
#ifndef TESTS_EMULATOR_SOFT_NCCL_BENCH_H
#define TESTS_EMULATOR_SOFT_NCCL_BENCH_H

#include "emulator/nccl/hub.h"
#include "emulator/testbed.h"
#include "tests/support/rig.h"

enum {
    NODES = 4, /* and one more, in a network of its own */
    GPUS = 8,
    MOST_RANKS = NODES * GPUS,
};

struct nccl_bench {
    struct fabric *fabric;
    struct networks *networks;
    struct testbed *testbed;
    struct nccl_hub *hub;
    struct nccl_settings settings;
    int sockets[MOST_RANKS];
    uint32_t ranks;
    struct nccl_reply reply; /* the latest */
};

struct fabric *nccl_bench_fabric(uint32_t planes);
/* For cmocka. The state starts as NULL, or points to a count of planes. */
int nccl_bench_open(void **state);
void nccl_bench_settle(const struct nccl_bench *bench);
void nccl_bench_hang_up(struct nccl_bench *bench, uint32_t rank);
void nccl_bench_disband(struct nccl_bench *bench);
int nccl_bench_close(void **state);
void nccl_bench_send(const struct nccl_bench *bench, uint32_t rank, struct nccl_request request);
/* False when the service has closed the connection. */
bool nccl_bench_receive(struct nccl_bench *bench, uint32_t rank);
void nccl_bench_expect(struct nccl_bench *bench, uint32_t rank, enum nccl_status status, const char *words);
void nccl_bench_expect_all(struct nccl_bench *bench, enum nccl_status status, const char *words);
void nccl_bench_expect_silence(const struct nccl_bench *bench, uint32_t rank);
void nccl_bench_connect(struct nccl_bench *bench, uint32_t node);
void nccl_bench_add_rank(struct nccl_bench *bench, uint32_t node, uint32_t gpu, uint32_t ranks);
/* Ends the last communicator, and makes one of so many GPUs on each node. */
void nccl_bench_form(struct nccl_bench *bench, uint32_t nodes, uint32_t gpus);
struct nccl_request nccl_bench_collective(enum nccl_collective kind, uint64_t count);
void nccl_bench_all_call(const struct nccl_bench *bench, struct nccl_request request);
/* Every rank must succeed. */
double nccl_bench_finish_us(struct nccl_bench *bench);
double nccl_bench_time_us(struct nccl_bench *bench, struct nccl_request request);
void nccl_bench_send_group(const struct nccl_bench *bench, uint32_t rank, const struct nccl_part *parts,
                           uint32_t count);
void nccl_bench_send_one(const struct nccl_bench *bench, uint32_t rank, struct nccl_part part);
void nccl_bench_add_fault(const struct nccl_bench *bench, uint32_t nic, struct fault fault);

#define NCCL_TEST(name) cmocka_unit_test_setup_teardown(name, nccl_bench_open, nccl_bench_close)

#endif
