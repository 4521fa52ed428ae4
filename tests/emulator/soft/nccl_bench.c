#include "tests/emulator/soft/nccl_bench.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "emulator/soft/nccl.h"
#include "emulator/soft/soft.h"
#include "fabric-model/network/network.h"
#include "tests/support/fabrics.h"

enum {
    SETTLING_TURNS = 20,
    PATIENCE_MS = 20000,
};

struct fabric *nccl_bench_fabric(uint32_t planes)
{
    return fabrics_equip(fabrics_build((struct fabric_design){
        .nodes = NODES + 1, .rails = GPUS, .radix = 64, .planes = planes, .link_bps = NDR_BPS}));
}

int nccl_bench_open(void **state)
{
    static struct nccl_bench bench;
    const uint32_t *planes = *state;
    const struct index_list apart = {.items = (uint32_t[]){NODES}, .count = 1};
    struct error error;

    bench = (struct nccl_bench){.fabric = nccl_bench_fabric(planes ? *planes : 1),
                                .settings = {.hcas = NCCL_EVERY_HCA, .qps = 1, .timeout = 20, .retries = 7}};
    bench.networks = networks_create(bench.fabric, &error);
    assert_ok(networks_add(bench.networks, "apart", NETWORK_DEFAULT_PREFIX, &apart, &error) &&
                  networks_add_default(bench.networks, &error),
              &error);
    bench.testbed = testbed_create(
        &(struct testbed_config){
            .fabric = bench.fabric, .networks = bench.networks, .seed = 1, .datapath = &soft_datapath},
        &error);
    assert_ok(bench.testbed != NULL, &error);
    /* It is the first member of the service's state. */
    bench.hub = soft_service_state(bench.testbed->nodes.state, &nccl_service);
    *state = &bench;
    return 0;
}

void nccl_bench_settle(const struct nccl_bench *bench)
{
    for (uint32_t turn = 0; turn < SETTLING_TURNS; turn++)
        uv_run(&bench->testbed->loop, UV_RUN_NOWAIT);
}

void nccl_bench_hang_up(struct nccl_bench *bench, uint32_t rank)
{
    if (bench->sockets[rank] >= 0)
        close(bench->sockets[rank]);
    bench->sockets[rank] = -1;
}

void nccl_bench_disband(struct nccl_bench *bench)
{
    for (; bench->ranks > 0; bench->ranks--)
        nccl_bench_hang_up(bench, bench->ranks - 1);
    nccl_bench_settle(bench);
}

int nccl_bench_close(void **state)
{
    struct nccl_bench *bench = *state;

    testbed_destroy(bench->testbed);
    for (uint32_t rank = 0; rank < bench->ranks; rank++)
        nccl_bench_hang_up(bench, rank);
    networks_destroy(bench->networks);
    fabric_destroy(bench->fabric);
    return 0;
}

void nccl_bench_send(const struct nccl_bench *bench, uint32_t rank, struct nccl_request request)
{
    assert_int_equal(write(bench->sockets[rank], &request, sizeof request), sizeof request);
}

bool nccl_bench_receive(struct nccl_bench *bench, uint32_t rank)
{
    const uint64_t since_ms = uv_now(&bench->testbed->loop);
    ssize_t count;

    while ((count = read(bench->sockets[rank], &bench->reply, sizeof bench->reply)) < 0 && errno == EAGAIN) {
        assert_true(uv_now(&bench->testbed->loop) - since_ms < PATIENCE_MS);
        uv_run(&bench->testbed->loop, UV_RUN_NOWAIT);
    }
    return count == sizeof bench->reply;
}

void nccl_bench_expect(struct nccl_bench *bench, uint32_t rank, enum nccl_status status, const char *words)
{
    assert_true(nccl_bench_receive(bench, rank));
    if (bench->reply.status != status || !strstr(bench->reply.text, words))
        fail_msg("rank %u has status %u and \"%s\", not %u and \"%s\"", rank, bench->reply.status,
                 bench->reply.text, status, words);
}

void nccl_bench_expect_all(struct nccl_bench *bench, enum nccl_status status, const char *words)
{
    for (uint32_t rank = 0; rank < bench->ranks; rank++)
        if (bench->sockets[rank] >= 0)
            nccl_bench_expect(bench, rank, status, words);
}

void nccl_bench_expect_silence(const struct nccl_bench *bench, uint32_t rank)
{
    nccl_bench_settle(bench);
    assert_int_equal(recv(bench->sockets[rank], &(char){0}, 1, MSG_PEEK), -1);
}

void nccl_bench_connect(struct nccl_bench *bench, uint32_t node)
{
    int ends[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    nccl_service.accept(bench->hub, &(struct service_client){.socket = ends[0], .node = node});
    bench->sockets[bench->ranks++] = ends[1];
}

void nccl_bench_add_rank(struct nccl_bench *bench, uint32_t node, uint32_t gpu, uint32_t ranks)
{
    const uint32_t rank = bench->ranks;

    nccl_bench_connect(bench, node);
    nccl_bench_send(bench, rank,
                    (struct nccl_request){NCCL_REQUEST_JOIN, .join = {.shared_bytes = 1,
                                                                      .rank = rank,
                                                                      .ranks = ranks,
                                                                      .gpu = gpu,
                                                                      .settings = bench->settings}});
}

void nccl_bench_form(struct nccl_bench *bench, uint32_t nodes, uint32_t gpus)
{
    nccl_bench_disband(bench);
    for (uint32_t rank = 0; rank < nodes * gpus; rank++)
        nccl_bench_add_rank(bench, rank / gpus, rank % gpus, nodes * gpus);
    nccl_bench_expect_all(bench, NCCL_STATUS_OK, "");
}

struct nccl_request nccl_bench_collective(enum nccl_collective kind, uint64_t count)
{
    return (struct nccl_request){NCCL_REQUEST_COLLECTIVE, .call = {.count = count,
                                                                   .element_bytes = 1,
                                                                   .collective = kind,
                                                                   .algorithms = NCCL_EVERY_ALGORITHM,
                                                                   .protocols = NCCL_EVERY_PROTOCOL,
                                                                   .type = "int8"}};
}

void nccl_bench_all_call(const struct nccl_bench *bench, struct nccl_request request)
{
    for (uint32_t rank = 0; rank < bench->ranks; rank++)
        nccl_bench_send(bench, rank, request);
}

double nccl_bench_finish_us(struct nccl_bench *bench)
{
    nccl_bench_expect_all(bench, NCCL_STATUS_OK, "");
    return (double)bench->reply.time_ps / (double)PS_PER_US;
}

double nccl_bench_time_us(struct nccl_bench *bench, struct nccl_request request)
{
    nccl_bench_all_call(bench, request);
    return nccl_bench_finish_us(bench);
}

void nccl_bench_send_group(const struct nccl_bench *bench, uint32_t rank, const struct nccl_part *parts,
                           uint32_t count)
{
    nccl_bench_send(bench, rank, (struct nccl_request){NCCL_REQUEST_SENDS, .part_count = count});
    assert_int_equal(write(bench->sockets[rank], parts, count * sizeof *parts), count * sizeof *parts);
}

void nccl_bench_send_one(const struct nccl_bench *bench, uint32_t rank, struct nccl_part part)
{
    nccl_bench_send_group(bench, rank, &part, 1);
}

void nccl_bench_add_fault(const struct nccl_bench *bench, uint32_t nic, struct fault fault)
{
    struct error error;

    fault.port = bench->fabric->nics[nic].port;
    fault.device = fault.node = NO_INDEX;
    assert_ok(simulation_add_fault(bench->testbed->simulation, &fault, &error), &error);
}
