/* The NCCL service against fake clients. Times are compared with a scenario's job, or with link arithmetic.
 */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "emulator/nccl/hub.h"
#include "emulator/soft/nccl.h"
#include "emulator/soft/soft.h"
#include "emulator/testbed.h"
#include "fabric-model/engine/engine.h"
#include "fabric-model/network/network.h"
#include "tests/support/fabrics.h"
#include "tests/support/rig.h"

enum {
    NODES = 4, /* and one more, in a network of its own */
    GPUS = 8,
    MOST_RANKS = NODES * GPUS,
    SETTLING_TURNS = 20,
    PATIENCE_MS = 20000,
};

struct bench {
    struct fabric *fabric;
    struct networks *networks;
    struct testbed *testbed;
    struct nccl_hub *hub;
    struct nccl_settings settings;
    int sockets[MOST_RANKS];
    uint32_t ranks;
    struct nccl_reply reply; /* the latest */
};

static struct fabric *build_fabric(void)
{
    return fabrics_equip(fabrics_build(
        (struct fabric_design){.nodes = NODES + 1, .rails = GPUS, .radix = 64, .link_bps = NDR_BPS}));
}

static int open_bench(void **state)
{
    static struct bench bench;
    const struct index_list apart = {.items = (uint32_t[]){NODES}, .count = 1};
    struct error error;

    bench = (struct bench){.fabric = build_fabric(),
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

static void settle(const struct bench *bench)
{
    for (uint32_t turn = 0; turn < SETTLING_TURNS; turn++)
        uv_run(&bench->testbed->loop, UV_RUN_NOWAIT);
}

static void hang_up(struct bench *bench, uint32_t rank)
{
    if (bench->sockets[rank] >= 0)
        close(bench->sockets[rank]);
    bench->sockets[rank] = -1;
}

static void disband(struct bench *bench)
{
    for (; bench->ranks > 0; bench->ranks--)
        hang_up(bench, bench->ranks - 1);
    settle(bench);
}

static int close_bench(void **state)
{
    struct bench *bench = *state;

    testbed_destroy(bench->testbed);
    for (uint32_t rank = 0; rank < bench->ranks; rank++)
        hang_up(bench, rank);
    networks_destroy(bench->networks);
    fabric_destroy(bench->fabric);
    return 0;
}

static void send_request(const struct bench *bench, uint32_t rank, struct nccl_request request)
{
    assert_int_equal(write(bench->sockets[rank], &request, sizeof request), sizeof request);
}

/* False when the service has closed the connection. */
static bool receive(struct bench *bench, uint32_t rank)
{
    const uint64_t since_ms = uv_now(&bench->testbed->loop);
    ssize_t count;

    while ((count = read(bench->sockets[rank], &bench->reply, sizeof bench->reply)) < 0 && errno == EAGAIN) {
        assert_true(uv_now(&bench->testbed->loop) - since_ms < PATIENCE_MS);
        uv_run(&bench->testbed->loop, UV_RUN_NOWAIT);
    }
    return count == sizeof bench->reply;
}

static void expect(struct bench *bench, uint32_t rank, enum nccl_status status, const char *words)
{
    assert_true(receive(bench, rank));
    if (bench->reply.status != status || !strstr(bench->reply.text, words))
        fail_msg("rank %u has status %u and \"%s\", not %u and \"%s\"", rank, bench->reply.status,
                 bench->reply.text, status, words);
}

static void expect_all(struct bench *bench, enum nccl_status status, const char *words)
{
    for (uint32_t rank = 0; rank < bench->ranks; rank++)
        if (bench->sockets[rank] >= 0)
            expect(bench, rank, status, words);
}

static void expect_silence(const struct bench *bench, uint32_t rank)
{
    settle(bench);
    assert_int_equal(recv(bench->sockets[rank], &(char){0}, 1, MSG_PEEK), -1);
}

static void connect_rank(struct bench *bench, uint32_t node)
{
    int ends[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    nccl_service.accept(bench->hub, &(struct service_client){.socket = ends[0], .node = node});
    bench->sockets[bench->ranks++] = ends[1];
}

static void add_rank(struct bench *bench, uint32_t node, uint32_t gpu, uint32_t ranks)
{
    const uint32_t rank = bench->ranks;

    connect_rank(bench, node);
    send_request(bench, rank,
                 (struct nccl_request){NCCL_REQUEST_JOIN, .join = {.shared_bytes = 1,
                                                                   .rank = rank,
                                                                   .ranks = ranks,
                                                                   .gpu = gpu,
                                                                   .settings = bench->settings}});
}

static void form(struct bench *bench, uint32_t nodes, uint32_t gpus)
{
    disband(bench);
    for (uint32_t rank = 0; rank < nodes * gpus; rank++)
        add_rank(bench, rank / gpus, rank % gpus, nodes * gpus);
    expect_all(bench, NCCL_STATUS_OK, "");
}

static struct nccl_request collective(enum nccl_collective kind, uint64_t count)
{
    return (struct nccl_request){NCCL_REQUEST_COLLECTIVE, .call = {.count = count,
                                                                   .element_bytes = 1,
                                                                   .collective = kind,
                                                                   .algorithms = NCCL_EVERY_ALGORITHM,
                                                                   .protocols = NCCL_EVERY_PROTOCOL,
                                                                   .type = "int8"}};
}

static void all_call(const struct bench *bench, struct nccl_request request)
{
    for (uint32_t rank = 0; rank < bench->ranks; rank++)
        send_request(bench, rank, request);
}

static double finish_us(struct bench *bench)
{
    expect_all(bench, NCCL_STATUS_OK, "");
    return (double)bench->reply.time_ps / (double)PS_PER_US;
}

static double time_us(struct bench *bench, struct nccl_request request)
{
    all_call(bench, request);
    return finish_us(bench);
}

static void send_group(const struct bench *bench, uint32_t rank, const struct nccl_part *parts,
                       uint32_t count)
{
    send_request(bench, rank, (struct nccl_request){NCCL_REQUEST_SENDS, .part_count = count});
    assert_int_equal(write(bench->sockets[rank], parts, count * sizeof *parts), count * sizeof *parts);
}

static void send_one(const struct bench *bench, uint32_t rank, struct nccl_part part)
{
    send_group(bench, rank, &part, 1);
}

static uint64_t sent_bytes(struct simulation *simulation, uint32_t nic)
{
    return simulation_counters(simulation)[simulation->fabric->nics[nic].port].xmit_bytes;
}

static void add_fault(const struct bench *bench, uint32_t nic, struct fault fault)
{
    struct error error;

    fault.port = bench->fabric->nics[nic].port;
    fault.device = fault.node = NO_INDEX;
    assert_ok(simulation_add_fault(bench->testbed->simulation, &fault, &error), &error);
}

static void expect_between(double value, double least, double most)
{
    if (!(value >= least && value <= most))
        fail_msg("%g is not from %g to %g", value, least, most);
}

/* The calls have been sent. They must take the time, and move the counters, of a job of this kind. */
static void expect_job(struct bench *bench, const char *kind, uint64_t size_bytes)
{
    uint64_t before[MOST_RANKS];
    struct rig rig;

    for (uint32_t nic = 0; nic < MOST_RANKS; nic++)
        before[nic] = sent_bytes(bench->testbed->simulation, nic);
    rig_open(&rig, build_fabric(), "flow", 1);

    struct job_spec *spec = rig_job(&rig, kind, size_bytes);

    for (uint32_t node = 0; node < NODES; node++)
        assert_true(index_list_add(&spec->nodes, node));
    rig_run(&rig);

    const double job_us = rig_metric(&rig, 0, "operation_us");

    expect_between(finish_us(bench), job_us * 0.9999, job_us * 1.0001);
    for (uint32_t nic = 0; nic < MOST_RANKS; nic++) {
        const double bytes = (double)sent_bytes(rig.simulation, nic);

        expect_between((double)(sent_bytes(bench->testbed->simulation, nic) - before[nic]), bytes - 8,
                       bytes + 8);
    }
    rig_close(&rig);
}

static void each_collective_is_the_scenarios(void **state)
{
    static const struct {
        const char *job;
        uint32_t shares;
    } kinds[NCCL_BARRIER] = {[NCCL_ALL_REDUCE] = {"all_reduce", 1},
                             [NCCL_ALL_GATHER] = {"all_gather", MOST_RANKS},
                             [NCCL_REDUCE_SCATTER] = {"reduce_scatter", MOST_RANKS},
                             [NCCL_ALLTOALL] = {"alltoall", MOST_RANKS},
                             [NCCL_BROADCAST] = {"broadcast", 1},
                             [NCCL_REDUCE] = {"reduce", 1},
                             [NCCL_GATHER] = {"gather", MOST_RANKS},
                             [NCCL_SCATTER] = {"scatter", MOST_RANKS}};
    struct bench *bench = *state;

    form(bench, NODES, GPUS);
    for (enum nccl_collective kind = 0; kind < NCCL_BARRIER; kind++) {
        for (uint64_t size_bytes = KIB; size_bytes <= GIB; size_bytes *= KIB * KIB) {
            all_call(bench, collective(kind, size_bytes / kinds[kind].shares));
            expect_job(bench, kinds[kind].job, size_bytes);
        }
    }
}

static void groups_of_a_known_shape_are_the_scenarios(void **state)
{
    struct bench *bench = *state;
    struct nccl_part parts[2 * MOST_RANKS];

    form(bench, NODES, GPUS);
    for (uint32_t rank = 0; rank < MOST_RANKS; rank++)
        send_group(bench, rank,
                   (struct nccl_part[]){{MIB, (rank + 1) % MOST_RANKS, true},
                                        {MIB, (rank + MOST_RANKS - 1) % MOST_RANKS, false}},
                   2);
    expect_job(bench, "sendrecv", MIB);
    for (uint32_t i = 0; i < ARRAY_LENGTH(parts); i++)
        parts[i] = (struct nccl_part){MIB, i / 2, i % 2};
    for (uint32_t rank = 0; rank < MOST_RANKS; rank++)
        send_group(bench, rank, parts, ARRAY_LENGTH(parts));
    expect_job(bench, "alltoall", MOST_RANKS * MIB);
}

static void other_sends_are_transfers_that_end_apart(void **state)
{
    struct bench *bench = *state;

    form(bench, 3, 1);
    send_group(bench, 1, (struct nccl_part[]){{KIB, 0, false}, {GIB, 2, true}}, 2);
    send_one(bench, 0, (struct nccl_part){KIB, 1, true});
    expect(bench, 0, NCCL_STATUS_OK, "");
    expect_between((double)bench->reply.time_ps, 2.0 * PS_PER_US, 50.0 * PS_PER_US);
    expect_silence(bench, 1);
    send_one(bench, 2, (struct nccl_part){GIB, 1, false});
    expect(bench, 1, NCCL_STATUS_OK, "");
    expect(bench, 2, NCCL_STATUS_OK, "");
    /* A byte takes 20 ps at 400 Gb/s. */
    expect_between((double)bench->reply.time_ps, 20.0 * GIB, 30.0 * GIB);
    expect_between((double)sent_bytes(bench->testbed->simulation, GPUS), GIB, 1.01 * GIB);
}

static void untimed_calls_move_nothing_and_carry_marks(void **state)
{
    struct bench *bench = *state;
    struct nccl_request request = collective(NCCL_BARRIER, 0);

    form(bench, 2, 1);
    for (uint32_t rank = 0; rank < 2; rank++) {
        expect_silence(bench, 0);
        request.marks = 1U << rank;
        send_request(bench, rank, request);
    }
    assert_true(finish_us(bench) == 0);
    assert_int_equal(bench->reply.marks, 3);
    assert_true(time_us(bench, collective(NCCL_ALL_REDUCE, 0)) == 0);
    assert_int_equal(sent_bytes(bench->testbed->simulation, 0), 0);
}

static void the_algorithm_and_protocol_follow_the_settings(void **state)
{
    struct bench *bench = *state;
    struct nccl_request request = collective(NCCL_ALL_REDUCE, GIB);

    form(bench, NODES, 1);
    request.call.algorithms = NCCL_RING;
    request.call.protocols = NCCL_SIMPLE;
    /* Each rank of a ring of 4 sends 1.5 times the size, and LL sends a flag byte with each byte. */
    expect_between(time_us(bench, request), 1.5 * GIB / 50e3, 1.65 * GIB / 50e3);
    request.call.protocols = NCCL_LL;
    assert_true(time_us(bench, request) >= 3.0 * GIB / 50e3);
    assert_string_equal(bench->reply.protocol, "LL");
    request.call.algorithms = NCCL_TREE;
    time_us(bench, request);
    assert_string_equal(bench->reply.algorithm, "tree");
    request.call.collective = NCCL_BROADCAST;
    all_call(bench, request);
    expect_all(bench, NCCL_STATUS_INVALID, "leave no algorithm and protocol for ncclBroadcast");
}

static void only_the_allowed_hcas_that_are_up_carry_traffic(void **state)
{
    struct bench *bench = *state;

    bench->settings.hcas = 1 << 2 | 1 << 5;
    form(bench, 2, GPUS);
    assert_int_equal(bench->reply.rails, 2);
    assert_int_equal(bench->reply.hca, 5);
    time_us(bench, collective(NCCL_ALL_REDUCE, GIB));
    for (uint32_t nic = 0; nic < GPUS; nic++)
        assert_int_equal(sent_bytes(bench->testbed->simulation, nic) >= GIB / 2, nic == 2 || nic == 5);

    disband(bench);
    add_fault(bench, 2, (struct fault){.changes = FAULT_STATE});
    settle(bench);
    add_rank(bench, 0, 2, 2);
    add_rank(bench, 1, 5, 2);
    expect(bench, 0, NCCL_STATUS_OK, "mlx5_2 is down, so GPU 2 shares mlx5_5");

    disband(bench);
    bench->settings.hcas = 1 << 2;
    add_rank(bench, 0, 0, 2);
    add_rank(bench, 1, 0, 2);
    expect_all(bench, NCCL_STATUS_UNREACHABLE, "has no RDMA port that is up");
}

/* Two communicators send from one NIC, on lanes of weight 3 and 1. */
static void communicators_share_links_by_their_service_levels(void **state)
{
    struct bench *bench = *state;
    struct fabric_settings *settings = &bench->fabric->settings;

    fabric_settings_use_lanes(settings, 2);
    settings->lane_weights[0] = 3;
    settings->lane_weights[1] = 1;
    simulation_lanes_changed(bench->testbed->simulation);
    for (uint8_t sl = 0; sl < 2; sl++) {
        for (uint32_t rank = 0; rank < 2; rank++) {
            bench->settings.sl = sl;
            connect_rank(bench, rank);
            send_request(bench, bench->ranks - 1,
                         (struct nccl_request){NCCL_REQUEST_JOIN,
                                               .join = {{sl}, 1, rank, 2, .settings = bench->settings}});
        }
    }
    expect_all(bench, NCCL_STATUS_OK, "");
    all_call(bench, collective(NCCL_BROADCAST, GIB));
    expect(bench, 0, NCCL_STATUS_OK, "");
    expect_between((double)bench->reply.time_ps, 20.0 * GIB * 4 / 3, 21.0 * GIB * 4 / 3);
    expect(bench, 2, NCCL_STATUS_OK, "");
    expect_between((double)bench->reply.time_ps, 20.0 * GIB * 2, 21.0 * GIB * 2);
}

static void bad_joins_are_refused_for_all(void **state)
{
    struct bench *bench = *state;

    add_rank(bench, 0, 0, 2);
    add_rank(bench, NODES, 0, 2);
    expect_all(bench, NCCL_STATUS_UNREACHABLE, "different networks");
    disband(bench);
    add_rank(bench, 1, 3, 2);
    add_rank(bench, 1, 3, 2);
    expect_all(bench, NCCL_STATUS_INVALID, "Duplicate GPU");
    disband(bench);
    add_rank(bench, 0, GPUS, 1);
    expect_all(bench, NCCL_STATUS_INVALID, "asks for GPU 8");
    disband(bench);
    add_rank(bench, 0, 0, 3);
    settle(bench);
    add_rank(bench, 1, 0, 2);
    expect_all(bench, NCCL_STATUS_MISMATCH, "gave 3 ranks");
    add_rank(bench, 2, 0, 3);
    expect(bench, 2, NCCL_STATUS_MISMATCH, "gave 3 ranks");
}

static void a_flap_stalls_and_a_dead_link_fails(void **state)
{
    struct bench *bench = *state;
    const double timeout_us = 4.096 * (1 << 14);

    bench->settings.timeout = 14;
    bench->settings.retries = 2;
    form(bench, 3, 1);
    pacer_hold(&bench->testbed->pacer, PACER_REAL_TIME); /* or the flap would be over before the call */
    add_fault(bench, 0,
              (struct fault){.at_ps = PS_PER_S,
                             .changes = FAULT_FLAP,
                             .flap = {.period_ps = PS_PER_S, .down_ps = 10 * PS_PER_MS, .count = 1}});
    all_call(bench, collective(NCCL_ALL_REDUCE, 64 * GIB));
    settle(bench);
    pacer_release(&bench->testbed->pacer, PACER_REAL_TIME);

    const double stalled_us = finish_us(bench);

    expect_between(stalled_us - time_us(bench, collective(NCCL_ALL_REDUCE, 64 * GIB)), 10e3, 2 * timeout_us);
    add_fault(bench, 0, (struct fault){.changes = FAULT_STATE});
    settle(bench);

    const uint64_t cut_ps = bench->testbed->simulation->timeline.now_ps;

    all_call(bench, collective(NCCL_ALL_REDUCE, MIB));
    expect_all(bench, NCCL_STATUS_LINK_FAILED, "no acknowledgement");
    expect_between((double)(bench->testbed->simulation->timeline.now_ps - cut_ps) / PS_PER_US, 3 * timeout_us,
                   4 * timeout_us);
    all_call(bench, collective(NCCL_ALL_REDUCE, MIB));
    expect_all(bench, NCCL_STATUS_LINK_FAILED, "no acknowledgement");
}

static void a_rank_that_goes_fails_those_that_need_it(void **state)
{
    struct bench *bench = *state;
    const struct nccl_request request = collective(NCCL_ALL_REDUCE, 1024 * GIB);

    form(bench, 3, 1);
    hang_up(bench, 2);
    send_one(bench, 0, (struct nccl_part){KIB, 1, true});
    send_one(bench, 1, (struct nccl_part){KIB, 0, false});
    expect_all(bench, NCCL_STATUS_OK, "");
    send_request(bench, 0, request);
    expect(bench, 0, NCCL_STATUS_PEER_GONE, "has exited or left, and rank 0");

    form(bench, 3, 1);
    pacer_hold(&bench->testbed->pacer, PACER_REAL_TIME);
    all_call(bench, request);
    settle(bench);
    assert_int_equal(bench->hub->runs, 1);
    nodes_vacate(&bench->testbed->nodes, 1, "its instance was deleted");
    hang_up(bench, 1);
    expect_all(bench, NCCL_STATUS_PEER_GONE, "lost its node in the middle of a call");
    assert_int_equal(bench->testbed->simulation->engine->running_plans, 0);

    form(bench, 2, 1);
    all_call(bench, request);
    settle(bench);
    send_request(bench, 0, (struct nccl_request){.kind = NCCL_REQUEST_ABORT});
    expect(bench, 0, NCCL_STATUS_ABORTED, "aborted");
    expect(bench, 0, NCCL_STATUS_OK, "");
    expect(bench, 1, NCCL_STATUS_PEER_GONE, "aborted");
    pacer_release(&bench->testbed->pacer, PACER_REAL_TIME);
}

static void pass_seconds(const struct bench *bench, uint32_t seconds)
{
    settle(bench);
    while (seconds-- > 0)
        nccl_hub_tick(bench->hub);
}

static void a_rank_that_never_comes_is_named(void **state)
{
    struct bench *bench = *state;

    bench->settings.wait_limit_s = 30;
    form(bench, 2, 1);
    pass_seconds(bench, 100);
    send_request(bench, 0, collective(NCCL_ALL_REDUCE, 1));
    pass_seconds(bench, 20);
    expect_silence(bench, 0);
    pass_seconds(bench, 11);
    expect(bench, 0, NCCL_STATUS_PEER_GONE, "has made no call for 30 s");
    disband(bench);
    add_rank(bench, 0, 0, 2);
    pass_seconds(bench, 31);
    expect(bench, 0, NCCL_STATUS_PEER_GONE, "only 1 of 2 ranks have joined, and rank 1 has not");
    disband(bench);
    pass_seconds(bench, 100);
    assert_int_equal(bench->hub->seats, 0);
}

static void collectives_that_differ_are_reported(void **state)
{
    static const char *const words[] = {"collective: rank 0", "ncclBroadcast(9 x int8, root 0)",
                                        "data type: rank 0", "reduction: rank 0", "root 1)"};
    struct bench *bench = *state;
    const struct nccl_request usual = collective(NCCL_BROADCAST, 8);
    struct nccl_request odd[] = {usual, usual, usual, usual, usual};

    odd[0].call.collective = NCCL_REDUCE;
    odd[1].call.count++;
    odd[2].call.type[0] = 'x';
    odd[3].call.reduction[0] = 'x';
    odd[4].call.root = 1;
    for (uint32_t i = 0; i < ARRAY_LENGTH(odd); i++) {
        form(bench, 2, 1);
        send_request(bench, 0, usual);
        send_request(bench, 1, odd[i]);
        expect_all(bench, NCCL_STATUS_MISMATCH, words[i]);
    }
}

static void sends_that_can_never_match_are_reported(void **state)
{
    struct bench *bench = *state;

    form(bench, 2, 1);
    send_one(bench, 0, (struct nccl_part){8, 1, true});
    send_one(bench, 1, (struct nccl_part){4, 0, false});
    expect_all(bench, NCCL_STATUS_MISMATCH, "sends 8 bytes, but rank 1");

    form(bench, 2, 1);
    send_one(bench, 0, (struct nccl_part){8, 1, true});
    send_request(bench, 1, collective(NCCL_ALL_REDUCE, 2));
    expect_all(bench, NCCL_STATUS_MISMATCH, "waits in ncclSend(8 bytes to rank 1)");

    form(bench, 3, 1);
    for (uint32_t rank = 0; rank < 3; rank++) {
        expect_silence(bench, 0);
        send_one(bench, rank, (struct nccl_part){8, (rank + 1) % 3, true});
    }
    expect_all(bench, NCCL_STATUS_MISMATCH, "round a cycle");

    form(bench, 1, 1);
    send_one(bench, 0, (struct nccl_part){8, 0, false});
    expect_all(bench, NCCL_STATUS_MISMATCH, "nothing in the same group matches");
}

static void a_malformed_request_ends_only_its_client(void **state)
{
    struct bench *bench = *state;
    struct nccl_request requests[] = {collective(NCCL_COLLECTIVES, 1),
                                      collective(NCCL_REDUCE, 1),
                                      collective(NCCL_REDUCE, 1),
                                      {.kind = NCCL_REQUEST_JOIN},
                                      {NCCL_REQUEST_SENDS, .part_count = UINT32_MAX},
                                      {.kind = NCCL_REQUEST_SENDS},
                                      {0}};

    requests[1].call.root = 2;
    memset(requests[2].call.type, 'x', NCCL_NAME_BYTES);
    for (uint32_t i = 0; i < ARRAY_LENGTH(requests); i++) {
        form(bench, 2, 1);
        send_request(bench, 0, collective(NCCL_REDUCE, 1));
        send_request(bench, 1, requests[i]);
        assert_false(receive(bench, 1));
        expect(bench, 0, NCCL_STATUS_PEER_GONE, "sent a malformed request");
    }
    form(bench, 2, 1);
    all_call(bench, collective(NCCL_ALL_GATHER, UINT64_C(1) << 63));
    expect_all(bench, NCCL_STATUS_INVALID, "passes the limit");
}

static void a_client_that_reads_nothing_is_held_back_and_loses_nothing(void **state)
{
    struct bench *bench = *state;
    struct nccl_request request = collective(NCCL_BARRIER, 0);

    form(bench, 1, 1);
    for (; write(bench->sockets[0], &request, sizeof request) == sizeof request; request.marks++) {
        assert_true(request.marks < 100 * NCCL_MOST_PENDING);
        uv_run(&bench->testbed->loop, UV_RUN_NOWAIT);
    }
    for (uint32_t i = 0; i < request.marks; i++) {
        expect(bench, 0, NCCL_STATUS_OK, "");
        assert_int_equal(bench->reply.marks, i);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_bench, close_bench)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_collective_is_the_scenarios),
        TEST(groups_of_a_known_shape_are_the_scenarios),
        TEST(other_sends_are_transfers_that_end_apart),
        TEST(untimed_calls_move_nothing_and_carry_marks),
        TEST(the_algorithm_and_protocol_follow_the_settings),
        TEST(only_the_allowed_hcas_that_are_up_carry_traffic),
        TEST(communicators_share_links_by_their_service_levels),
        TEST(bad_joins_are_refused_for_all),
        TEST(a_flap_stalls_and_a_dead_link_fails),
        TEST(a_rank_that_goes_fails_those_that_need_it),
        TEST(a_rank_that_never_comes_is_named),
        TEST(collectives_that_differ_are_reported),
        TEST(sends_that_can_never_match_are_reported),
        TEST(a_malformed_request_ends_only_its_client),
        TEST(a_client_that_reads_nothing_is_held_back_and_loses_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
