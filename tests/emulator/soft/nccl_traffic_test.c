/* The time and the bytes of the NCCL service's calls, against a scenario's job or link arithmetic. */
#include "tests/emulator/soft/nccl_bench.h"

static uint64_t sent_bytes(struct simulation *simulation, uint32_t nic)
{
    return simulation_counters(simulation)[simulation->fabric->nics[nic].port].xmit_bytes;
}

/* The calls have been sent. They must take the time, and move the counters, of a job of this kind. */
static void expect_job(struct nccl_bench *bench, const char *kind, uint64_t size_bytes)
{
    uint64_t before[MOST_RANKS];
    struct rig rig;

    for (uint32_t nic = 0; nic < MOST_RANKS; nic++)
        before[nic] = sent_bytes(bench->testbed->simulation, nic);
    rig_open(&rig, nccl_bench_fabric(bench->fabric->plane_count), "flow", 1);

    struct job_spec *spec = rig_job(&rig, kind, size_bytes);

    for (uint32_t node = 0; node < NODES; node++)
        assert_true(index_list_add(&spec->nodes, node));
    rig_run(&rig);

    const double job_us = rig_metric(&rig, 0, "operation_us");

    assert_between(nccl_bench_finish_us(bench), job_us * 0.9999, job_us * 1.0001);
    for (uint32_t nic = 0; nic < MOST_RANKS; nic++) {
        const double bytes = (double)sent_bytes(rig.simulation, nic);

        assert_between((double)(sent_bytes(bench->testbed->simulation, nic) - before[nic]), bytes - 8,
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
    struct nccl_bench *bench = *state;

    nccl_bench_form(bench, NODES, GPUS);
    for (enum nccl_collective kind = 0; kind < NCCL_BARRIER; kind++) {
        for (uint64_t size_bytes = KIB; size_bytes <= GIB; size_bytes *= KIB * KIB) {
            nccl_bench_all_call(bench, nccl_bench_collective(kind, size_bytes / kinds[kind].shares));
            expect_job(bench, kinds[kind].job, size_bytes);
        }
    }
}

static void groups_of_a_known_shape_are_the_scenarios(void **state)
{
    struct nccl_bench *bench = *state;
    struct nccl_part parts[2 * MOST_RANKS];

    nccl_bench_form(bench, NODES, GPUS);
    for (uint32_t rank = 0; rank < MOST_RANKS; rank++)
        nccl_bench_send_group(bench, rank,
                              (struct nccl_part[]){{MIB, (rank + 1) % MOST_RANKS, true},
                                                   {MIB, (rank + MOST_RANKS - 1) % MOST_RANKS, false}},
                              2);
    expect_job(bench, "sendrecv", MIB);
    for (uint32_t i = 0; i < ARRAY_LENGTH(parts); i++)
        parts[i] = (struct nccl_part){MIB, i / 2, i % 2};
    for (uint32_t rank = 0; rank < MOST_RANKS; rank++)
        nccl_bench_send_group(bench, rank, parts, ARRAY_LENGTH(parts));
    expect_job(bench, "alltoall", MOST_RANKS * MIB);
}

static void other_sends_are_transfers_that_end_apart(void **state)
{
    struct nccl_bench *bench = *state;

    nccl_bench_form(bench, 3, 1);
    nccl_bench_send_group(bench, 1, (struct nccl_part[]){{KIB, 0, false}, {GIB, 2, true}}, 2);
    nccl_bench_send_one(bench, 0, (struct nccl_part){KIB, 1, true});
    nccl_bench_expect(bench, 0, NCCL_STATUS_OK, "");
    assert_between((double)bench->reply.time_ps, 2.0 * PS_PER_US, 50.0 * PS_PER_US);
    nccl_bench_expect_silence(bench, 1);
    nccl_bench_send_one(bench, 2, (struct nccl_part){GIB, 1, false});
    nccl_bench_expect(bench, 1, NCCL_STATUS_OK, "");
    nccl_bench_expect(bench, 2, NCCL_STATUS_OK, "");
    /* A byte takes 20 ps at 400 Gb/s. */
    assert_between((double)bench->reply.time_ps, 20.0 * GIB, 30.0 * GIB);
    assert_between((double)sent_bytes(bench->testbed->simulation, GPUS), GIB, 1.01 * GIB);
}

static void untimed_calls_move_nothing_and_carry_marks(void **state)
{
    struct nccl_bench *bench = *state;
    struct nccl_request request = nccl_bench_collective(NCCL_BARRIER, 0);

    nccl_bench_form(bench, 2, 1);
    for (uint32_t rank = 0; rank < 2; rank++) {
        nccl_bench_expect_silence(bench, 0);
        request.marks = 1U << rank;
        nccl_bench_send(bench, rank, request);
    }
    assert_true(nccl_bench_finish_us(bench) == 0);
    assert_int_equal(bench->reply.marks, 3);
    assert_true(nccl_bench_time_us(bench, nccl_bench_collective(NCCL_ALL_REDUCE, 0)) == 0);
    assert_int_equal(sent_bytes(bench->testbed->simulation, 0), 0);
}

static void the_algorithm_and_protocol_follow_the_settings(void **state)
{
    struct nccl_bench *bench = *state;
    struct nccl_request request = nccl_bench_collective(NCCL_ALL_REDUCE, GIB);

    nccl_bench_form(bench, NODES, 1);
    request.call.algorithms = NCCL_RING;
    request.call.protocols = NCCL_SIMPLE;
    /* Each rank of a ring of 4 sends 1.5 times the size, and LL sends a flag byte with each byte. */
    assert_between(nccl_bench_time_us(bench, request), 1.5 * GIB / 50e3, 1.65 * GIB / 50e3);
    request.call.protocols = NCCL_LL;
    assert_true(nccl_bench_time_us(bench, request) >= 3.0 * GIB / 50e3);
    assert_string_equal(bench->reply.protocol, "LL");
    request.call.algorithms = NCCL_TREE;
    nccl_bench_time_us(bench, request);
    assert_string_equal(bench->reply.algorithm, "tree");
    request.call.collective = NCCL_BROADCAST;
    nccl_bench_all_call(bench, request);
    nccl_bench_expect_all(bench, NCCL_STATUS_INVALID, "leave no algorithm and protocol for ncclBroadcast");
}

static void only_the_allowed_hcas_that_are_up_carry_traffic(void **state)
{
    struct nccl_bench *bench = *state;

    bench->settings.hcas = 1 << 2 | 1 << 5;
    nccl_bench_form(bench, 2, GPUS);
    assert_int_equal(bench->reply.rails, 2);
    assert_int_equal(bench->reply.hca, 5);
    nccl_bench_time_us(bench, nccl_bench_collective(NCCL_ALL_REDUCE, GIB));
    for (uint32_t nic = 0; nic < GPUS; nic++)
        assert_int_equal(sent_bytes(bench->testbed->simulation, nic) >= GIB / 2, nic == 2 || nic == 5);

    nccl_bench_disband(bench);
    nccl_bench_add_fault(bench, 2, (struct fault){.changes = FAULT_STATE});
    nccl_bench_settle(bench);
    nccl_bench_add_rank(bench, 0, 2, 2);
    nccl_bench_add_rank(bench, 1, 5, 2);
    nccl_bench_expect(bench, 0, NCCL_STATUS_OK, "mlx5_2 is down, so GPU 2 shares mlx5_5");

    nccl_bench_disband(bench);
    bench->settings.hcas = 1 << 2;
    nccl_bench_add_rank(bench, 0, 0, 2);
    nccl_bench_add_rank(bench, 1, 0, 2);
    nccl_bench_expect_all(bench, NCCL_STATUS_UNREACHABLE, "has no RDMA port that is up");
}

/* Two communicators send from one NIC, on lanes of weight 3 and 1. */
static void communicators_share_links_by_their_service_levels(void **state)
{
    struct nccl_bench *bench = *state;
    struct fabric_settings *settings = &bench->fabric->settings;

    fabric_settings_use_lanes(settings, 2);
    settings->lane_weights[0] = 3;
    settings->lane_weights[1] = 1;
    simulation_lanes_changed(bench->testbed->simulation);
    for (uint8_t sl = 0; sl < 2; sl++) {
        for (uint32_t rank = 0; rank < 2; rank++) {
            bench->settings.sl = sl;
            nccl_bench_connect(bench, rank);
            nccl_bench_send(bench, bench->ranks - 1,
                            (struct nccl_request){NCCL_REQUEST_JOIN,
                                                  .join = {{sl}, 1, rank, 2, .settings = bench->settings}});
        }
    }
    nccl_bench_expect_all(bench, NCCL_STATUS_OK, "");
    nccl_bench_all_call(bench, nccl_bench_collective(NCCL_BROADCAST, GIB));
    nccl_bench_expect(bench, 0, NCCL_STATUS_OK, "");
    assert_between((double)bench->reply.time_ps, 20.0 * GIB * 4 / 3, 21.0 * GIB * 4 / 3);
    nccl_bench_expect(bench, 2, NCCL_STATUS_OK, "");
    assert_between((double)bench->reply.time_ps, 20.0 * GIB * 2, 21.0 * GIB * 2);
}

/* Between two rails the bytes cross NVLink, and leave by the NIC on the receiver's rail. */
static void a_send_to_another_plane_needs_the_receivers_rail(void **state)
{
    struct nccl_bench *bench = *state;

    nccl_bench_add_rank(bench, 0, 0, 2);
    nccl_bench_add_rank(bench, 1, 7, 2);
    nccl_bench_expect_all(bench, NCCL_STATUS_UNREACHABLE, "no rank of the communicator");

    nccl_bench_disband(bench);
    for (uint32_t rank = 0; rank < 4; rank++)
        nccl_bench_add_rank(bench, rank / 2, rank % 2 * 7, 4);
    nccl_bench_expect_all(bench, NCCL_STATUS_OK, "");
    nccl_bench_send_one(bench, 0, (struct nccl_part){GIB, 3, true});
    nccl_bench_send_one(bench, 3, (struct nccl_part){GIB, 0, false});
    nccl_bench_expect(bench, 0, NCCL_STATUS_OK, "PXN");
    nccl_bench_expect(bench, 3, NCCL_STATUS_OK, "");
    assert_between((double)bench->reply.time_ps, 20.0 * GIB, 30.0 * GIB);
    assert_between((double)sent_bytes(bench->testbed->simulation, 7), GIB, 1.01 * GIB);
    assert_int_equal(sent_bytes(bench->testbed->simulation, 0), 0);

    /* No ring of these ranks needs that NIC, but their all-to-all would. */
    nccl_bench_disband(bench);
    for (uint32_t rank = 0; rank < 2 * GPUS; rank++) {
        bench->settings.hcas = rank < GPUS ? ~UINT64_C(0x80) : NCCL_EVERY_HCA;
        nccl_bench_add_rank(bench, rank / GPUS, rank % GPUS, 2 * GPUS);
    }
    nccl_bench_expect_all(bench, NCCL_STATUS_UNREACHABLE, "the way between them is mlx5_7 of node");
}

#define ON_PLANES(count, name)                                                                               \
    {                                                                                                        \
#name " on " #count " planes", name, nccl_bench_open, nccl_bench_close, &(uint32_t)                  \
        {                                                                                                    \
            count                                                                                            \
        }                                                                                                    \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        NCCL_TEST(each_collective_is_the_scenarios),
        NCCL_TEST(groups_of_a_known_shape_are_the_scenarios),
        NCCL_TEST(other_sends_are_transfers_that_end_apart),
        NCCL_TEST(untimed_calls_move_nothing_and_carry_marks),
        NCCL_TEST(the_algorithm_and_protocol_follow_the_settings),
        NCCL_TEST(only_the_allowed_hcas_that_are_up_carry_traffic),
        NCCL_TEST(communicators_share_links_by_their_service_levels),
        ON_PLANES(2, each_collective_is_the_scenarios),
        ON_PLANES(8, groups_of_a_known_shape_are_the_scenarios),
        ON_PLANES(2, a_send_to_another_plane_needs_the_receivers_rail),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
