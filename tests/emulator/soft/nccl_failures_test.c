/* What the NCCL service tells ranks that cannot join, lose a link or a peer, or make calls that do not match.
 */
#include <string.h>
#include <unistd.h>

#include "fabric-model/engine/engine.h"
#include "tests/emulator/soft/nccl_bench.h"

static void bad_joins_are_refused_for_all(void **state)
{
    struct nccl_bench *bench = *state;

    nccl_bench_add_rank(bench, 0, 0, 2);
    nccl_bench_add_rank(bench, NODES, 0, 2);
    nccl_bench_expect_all(bench, NCCL_STATUS_UNREACHABLE, "different networks");
    nccl_bench_disband(bench);
    nccl_bench_add_rank(bench, 1, 3, 2);
    nccl_bench_add_rank(bench, 1, 3, 2);
    nccl_bench_expect_all(bench, NCCL_STATUS_INVALID, "Duplicate GPU");
    nccl_bench_disband(bench);
    nccl_bench_add_rank(bench, 0, GPUS, 1);
    nccl_bench_expect_all(bench, NCCL_STATUS_INVALID, "asks for GPU 8");
    nccl_bench_disband(bench);
    nccl_bench_add_rank(bench, 0, 0, 3);
    nccl_bench_settle(bench);
    nccl_bench_add_rank(bench, 1, 0, 2);
    nccl_bench_expect_all(bench, NCCL_STATUS_MISMATCH, "gave 3 ranks");
    nccl_bench_add_rank(bench, 2, 0, 3);
    nccl_bench_expect(bench, 2, NCCL_STATUS_MISMATCH, "gave 3 ranks");
}

static void a_flap_stalls_and_a_dead_link_fails(void **state)
{
    struct nccl_bench *bench = *state;
    const double timeout_us = 4.096 * (1 << 14);

    bench->settings.timeout = 14;
    bench->settings.retries = 2;
    nccl_bench_form(bench, 3, 1);
    pacer_hold(&bench->testbed->pacer, PACER_REAL_TIME); /* or the flap would be over before the call */
    nccl_bench_add_fault(
        bench, 0,
        (struct fault){.at_ps = PS_PER_S,
                       .changes = FAULT_FLAP,
                       .flap = {.period_ps = PS_PER_S, .down_ps = 10 * PS_PER_MS, .count = 1}});
    nccl_bench_all_call(bench, nccl_bench_collective(NCCL_ALL_REDUCE, 64 * GIB));
    nccl_bench_settle(bench);
    pacer_release(&bench->testbed->pacer, PACER_REAL_TIME);

    const double stalled_us = nccl_bench_finish_us(bench);

    assert_between(stalled_us - nccl_bench_time_us(bench, nccl_bench_collective(NCCL_ALL_REDUCE, 64 * GIB)),
                   10e3, 2 * timeout_us);
    nccl_bench_add_fault(bench, 0, (struct fault){.changes = FAULT_STATE});
    nccl_bench_settle(bench);

    const uint64_t cut_ps = bench->testbed->simulation->timeline.now_ps;

    nccl_bench_all_call(bench, nccl_bench_collective(NCCL_ALL_REDUCE, MIB));
    nccl_bench_expect_all(bench, NCCL_STATUS_LINK_FAILED, "no acknowledgement");
    assert_between((double)(bench->testbed->simulation->timeline.now_ps - cut_ps) / PS_PER_US, 3 * timeout_us,
                   4 * timeout_us);
    nccl_bench_all_call(bench, nccl_bench_collective(NCCL_ALL_REDUCE, MIB));
    nccl_bench_expect_all(bench, NCCL_STATUS_LINK_FAILED, "no acknowledgement");
}

static void a_rank_that_goes_fails_those_that_need_it(void **state)
{
    struct nccl_bench *bench = *state;
    const struct nccl_request request = nccl_bench_collective(NCCL_ALL_REDUCE, 1024 * GIB);

    nccl_bench_form(bench, 3, 1);
    nccl_bench_hang_up(bench, 2);
    nccl_bench_send_one(bench, 0, (struct nccl_part){KIB, 1, true});
    nccl_bench_send_one(bench, 1, (struct nccl_part){KIB, 0, false});
    nccl_bench_expect_all(bench, NCCL_STATUS_OK, "");
    nccl_bench_send(bench, 0, request);
    nccl_bench_expect(bench, 0, NCCL_STATUS_PEER_GONE, "has exited or left, and rank 0");

    nccl_bench_form(bench, 3, 1);
    pacer_hold(&bench->testbed->pacer, PACER_REAL_TIME);
    nccl_bench_all_call(bench, request);
    nccl_bench_settle(bench);
    assert_int_equal(bench->hub->runs, 1);
    nodes_vacate(&bench->testbed->nodes, 1, "its instance was deleted");
    nccl_bench_hang_up(bench, 1);
    nccl_bench_expect_all(bench, NCCL_STATUS_PEER_GONE, "lost its node in the middle of a call");
    assert_int_equal(bench->testbed->simulation->engine->running_plans, 0);

    nccl_bench_form(bench, 2, 1);
    nccl_bench_all_call(bench, request);
    nccl_bench_settle(bench);
    nccl_bench_send(bench, 0, (struct nccl_request){.kind = NCCL_REQUEST_ABORT});
    nccl_bench_expect(bench, 0, NCCL_STATUS_ABORTED, "aborted");
    nccl_bench_expect(bench, 0, NCCL_STATUS_OK, "");
    nccl_bench_expect(bench, 1, NCCL_STATUS_PEER_GONE, "aborted");
    pacer_release(&bench->testbed->pacer, PACER_REAL_TIME);
}

static void pass_seconds(const struct nccl_bench *bench, uint32_t seconds)
{
    nccl_bench_settle(bench);
    while (seconds-- > 0)
        nccl_hub_tick(bench->hub);
}

static void a_rank_that_never_comes_is_named(void **state)
{
    struct nccl_bench *bench = *state;

    bench->settings.wait_limit_s = 30;
    nccl_bench_form(bench, 2, 1);
    pass_seconds(bench, 100);
    nccl_bench_send(bench, 0, nccl_bench_collective(NCCL_ALL_REDUCE, 1));
    pass_seconds(bench, 20);
    nccl_bench_expect_silence(bench, 0);
    pass_seconds(bench, 11);
    nccl_bench_expect(bench, 0, NCCL_STATUS_PEER_GONE, "has made no call for 30 s");
    nccl_bench_disband(bench);
    nccl_bench_add_rank(bench, 0, 0, 2);
    pass_seconds(bench, 31);
    nccl_bench_expect(bench, 0, NCCL_STATUS_PEER_GONE, "only 1 of 2 ranks have joined, and rank 1 has not");
    nccl_bench_disband(bench);
    pass_seconds(bench, 100);
    assert_int_equal(bench->hub->seats, 0);
}

static void collectives_that_differ_are_reported(void **state)
{
    static const char *const words[] = {"collective: rank 0", "ncclBroadcast(9 x int8, root 0)",
                                        "data type: rank 0", "reduction: rank 0", "root 1)"};
    struct nccl_bench *bench = *state;
    const struct nccl_request usual = nccl_bench_collective(NCCL_BROADCAST, 8);
    struct nccl_request odd[] = {usual, usual, usual, usual, usual};

    odd[0].call.collective = NCCL_REDUCE;
    odd[1].call.count++;
    odd[2].call.type[0] = 'x';
    odd[3].call.reduction[0] = 'x';
    odd[4].call.root = 1;
    for (uint32_t i = 0; i < ARRAY_LENGTH(odd); i++) {
        nccl_bench_form(bench, 2, 1);
        nccl_bench_send(bench, 0, usual);
        nccl_bench_send(bench, 1, odd[i]);
        nccl_bench_expect_all(bench, NCCL_STATUS_MISMATCH, words[i]);
    }
}

static void sends_that_can_never_match_are_reported(void **state)
{
    struct nccl_bench *bench = *state;

    nccl_bench_form(bench, 2, 1);
    nccl_bench_send_one(bench, 0, (struct nccl_part){8, 1, true});
    nccl_bench_send_one(bench, 1, (struct nccl_part){4, 0, false});
    nccl_bench_expect_all(bench, NCCL_STATUS_MISMATCH, "sends 8 bytes, but rank 1");

    nccl_bench_form(bench, 2, 1);
    nccl_bench_send_one(bench, 0, (struct nccl_part){8, 1, true});
    nccl_bench_send(bench, 1, nccl_bench_collective(NCCL_ALL_REDUCE, 2));
    nccl_bench_expect_all(bench, NCCL_STATUS_MISMATCH, "waits in ncclSend(8 bytes to rank 1)");

    nccl_bench_form(bench, 3, 1);
    for (uint32_t rank = 0; rank < 3; rank++) {
        nccl_bench_expect_silence(bench, 0);
        nccl_bench_send_one(bench, rank, (struct nccl_part){8, (rank + 1) % 3, true});
    }
    nccl_bench_expect_all(bench, NCCL_STATUS_MISMATCH, "round a cycle");

    nccl_bench_form(bench, 1, 1);
    nccl_bench_send_one(bench, 0, (struct nccl_part){8, 0, false});
    nccl_bench_expect_all(bench, NCCL_STATUS_MISMATCH, "nothing in the same group matches");
}

static void a_malformed_request_ends_only_its_client(void **state)
{
    struct nccl_bench *bench = *state;
    struct nccl_request requests[] = {nccl_bench_collective(NCCL_COLLECTIVES, 1),
                                      nccl_bench_collective(NCCL_REDUCE, 1),
                                      nccl_bench_collective(NCCL_REDUCE, 1),
                                      {.kind = NCCL_REQUEST_JOIN},
                                      {NCCL_REQUEST_SENDS, .part_count = UINT32_MAX},
                                      {.kind = NCCL_REQUEST_SENDS},
                                      {0}};

    requests[1].call.root = 2;
    memset(requests[2].call.type, 'x', NCCL_NAME_BYTES);
    for (uint32_t i = 0; i < ARRAY_LENGTH(requests); i++) {
        nccl_bench_form(bench, 2, 1);
        nccl_bench_send(bench, 0, nccl_bench_collective(NCCL_REDUCE, 1));
        nccl_bench_send(bench, 1, requests[i]);
        assert_false(nccl_bench_receive(bench, 1));
        nccl_bench_expect(bench, 0, NCCL_STATUS_PEER_GONE, "sent a malformed request");
    }
    nccl_bench_form(bench, 2, 1);
    nccl_bench_all_call(bench, nccl_bench_collective(NCCL_ALL_GATHER, UINT64_C(1) << 63));
    nccl_bench_expect_all(bench, NCCL_STATUS_INVALID, "passes the limit");
}

static void a_client_that_reads_nothing_is_held_back_and_loses_nothing(void **state)
{
    struct nccl_bench *bench = *state;
    struct nccl_request request = nccl_bench_collective(NCCL_BARRIER, 0);

    nccl_bench_form(bench, 1, 1);
    for (; write(bench->sockets[0], &request, sizeof request) == sizeof request; request.marks++) {
        assert_true(request.marks < 100 * NCCL_MOST_PENDING);
        uv_run(&bench->testbed->loop, UV_RUN_NOWAIT);
    }
    for (uint32_t i = 0; i < request.marks; i++) {
        nccl_bench_expect(bench, 0, NCCL_STATUS_OK, "");
        assert_int_equal(bench->reply.marks, i);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NCCL_TEST(bad_joins_are_refused_for_all),
        NCCL_TEST(a_flap_stalls_and_a_dead_link_fails),
        NCCL_TEST(a_rank_that_goes_fails_those_that_need_it),
        NCCL_TEST(a_rank_that_never_comes_is_named),
        NCCL_TEST(collectives_that_differ_are_reported),
        NCCL_TEST(sends_that_can_never_match_are_reported),
        NCCL_TEST(a_malformed_request_ends_only_its_client),
        NCCL_TEST(a_client_that_reads_nothing_is_held_back_and_loses_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
