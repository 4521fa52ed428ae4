/* The end that drives the three tests. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/perf/deadline.h"
#include "cli/perf/probe.h"
#include "cli/perf/work.h"
#include "fabric-model/base/array.h"

enum {
    MAX_LATENCY_SAMPLES = 10000000
};

struct client {
    const struct perf_options *options;
    struct perf_result *result;
    struct perf_channel channel;
    struct perf_endpoint endpoint;
    uint64_t test_start_ns, last_alive_ns;
};

static const enum ibv_wr_opcode opcodes[PERF_OPERATION_COUNT] = {
    [PERF_WRITE] = IBV_WR_RDMA_WRITE,
    [PERF_READ] = IBV_WR_RDMA_READ,
    [PERF_SEND] = IBV_WR_SEND,
};

/* Whether the running test goes on after this many messages; each moves at least one. */
static bool wants_more(const struct client *client, uint64_t messages)
{
    return messages == 0 || (messages < client->options->iterations &&
                             perf_now_ns() - client->test_start_ns < client->options->duration_ns);
}

static bool keep_alive(struct client *client, struct error *error)
{
    const uint64_t now_ns = perf_now_ns();

    if (now_ns - client->last_alive_ns < PERF_ALIVE_EVERY_NS)
        return true;
    client->last_alive_ns = now_ns;
    return perf_channel_send(&client->channel, &(struct perf_message){.type = PERF_ALIVE}, error);
}

/* Waits until no more than this many messages are in flight. */
static bool drain_to(struct client *client, uint64_t in_flight, struct error *error)
{
    while (client->endpoint.posted - client->endpoint.completed > in_flight)
        if (!keep_alive(client, error) || !perf_await_completion(&client->endpoint, &client->channel, error))
            return false;
    return true;
}

static bool ask_server(struct client *client, enum perf_message_type type, struct perf_round round,
                       struct error *error)
{
    struct perf_message message = {.type = type, .round = round};

    return perf_channel_send(&client->channel, &message, error) &&
           perf_channel_expect(&client->channel, PERF_OK, &message, error);
}

static bool verify_round(struct client *client, struct perf_round round, struct error *error)
{
    struct perf_endpoint *endpoint = &client->endpoint;
    const struct perf_plan *plan = &endpoint->plan;
    const struct perf_span span = perf_endpoint_span(endpoint, round);
    const bool reading = plan->operation == PERF_READ;
    /* Only a completion at the server promises that written data is in its memory. */
    const enum ibv_wr_opcode opcode =
        plan->operation == PERF_WRITE ? IBV_WR_RDMA_WRITE_WITH_IMM : opcodes[plan->operation];

    (reading ? perf_pattern_spoil : perf_pattern_fill)(endpoint->buffer, span);
    if (!ask_server(client, PERF_PREPARE, round, error))
        return false;
    for (uint64_t i = 0; i < round.count; i++)
        if (!perf_post_send(endpoint, opcode, plan->message_bytes, error))
            return false;
    if (!drain_to(client, 0, error))
        return false;
    return reading ? perf_pattern_check(endpoint->buffer, span, error)
                   : ask_server(client, PERF_CHECK, round, error);
}

static bool test_integrity(struct client *client, struct error *error)
{
    const uint64_t slot_count = client->endpoint.slot_count;

    for (struct perf_round round = {0}; wants_more(client, round.first); round.first += round.count) {
        const uint64_t left = client->options->iterations - round.first;

        round.count = MIN(left, slot_count);
        if (!verify_round(client, round, error))
            return false;
        client->result->verified_bytes += round.count * client->endpoint.plan.message_bytes;
    }
    return true;
}

static bool time_round_trip(struct client *client, uint64_t *sample_ns, struct error *error)
{
    struct perf_endpoint *endpoint = &client->endpoint;
    const uint64_t start_ns = perf_now_ns();

    if (!perf_post_send(endpoint, opcodes[endpoint->plan.operation], client->options->latency_bytes, error) ||
        !perf_await_completion(endpoint, &client->channel, error))
        return false;
    *sample_ns = perf_now_ns() - start_ns;
    return keep_alive(client, error);
}

static bool test_latency(struct client *client, struct error *error)
{
    uint64_t *samples_ns = NULL;
    uint32_t count = 0;
    uint32_t capacity = 0;
    uint64_t warm_up_ns;
    bool ok = time_round_trip(client, &warm_up_ns, error);

    for (; ok && count < MAX_LATENCY_SAMPLES && wants_more(client, count); count++)
        ok = ARRAY_RESERVE(samples_ns, capacity, count + 1)
                 ? time_round_trip(client, &samples_ns[count], error)
                 : error_out_of_memory(error);
    if (ok)
        client->result->latency = perf_latency_of(samples_ns, count);
    free(samples_ns);
    return ok;
}

static bool test_bandwidth(struct client *client, struct error *error)
{
    struct perf_endpoint *endpoint = &client->endpoint;
    const struct perf_plan *plan = &endpoint->plan;
    uint64_t messages = 0;

    for (; wants_more(client, messages); messages++)
        if (!perf_post_send(endpoint, opcodes[plan->operation], plan->message_bytes, error) ||
            !drain_to(client, plan->depth - 1, error))
            return false;
    if (!drain_to(client, 0, error))
        return false;
    client->result->bandwidth_ns = perf_now_ns() - client->test_start_ns;
    client->result->bandwidth_messages = messages;
    return true;
}

static bool run_tests(struct client *client, struct error *error)
{
    static bool (*const tests[PERF_TEST_COUNT])(struct client *, struct error *) = {
        [PERF_INTEGRITY] = test_integrity,
        [PERF_LATENCY] = test_latency,
        [PERF_BANDWIDTH] = test_bandwidth,
    };

    for (uint32_t test = 0; test < PERF_TEST_COUNT; test++) {
        if (!client->options->tests[test])
            continue;
        client->test_start_ns = perf_now_ns();
        if (!tests[test](client, error))
            return false;
        client->result->finished[test] = true;
    }
    return ask_server(client, PERF_DONE, (struct perf_round){0}, error);
}

static bool meet_server(struct client *client, struct error *error)
{
    const struct perf_options *options = client->options;
    struct perf_channel *channel = &client->channel;
    struct perf_message message = {
        .type = PERF_HELLO, .plan = options->plan, .address = client->endpoint.own};

    if (!perf_channel_connect(channel, options->host, options->tcp_port, options->wait_ns, error))
        return false;
    memcpy(client->result->peer, channel->peer_name, sizeof client->result->peer);
    client->last_alive_ns = perf_now_ns();
    return perf_channel_send(channel, &message, error) &&
           perf_channel_expect(channel, PERF_WELCOME, &message, error) &&
           perf_endpoint_connect(&client->endpoint, &message.address, error) &&
           perf_channel_expect(channel, PERF_OK, &message, error);
}

bool perf_run_client(const struct perf_device *device, const struct perf_options *options,
                     struct perf_result *result, struct error *error)
{
    struct client client = {
        .options = options,
        .result = result,
        .channel = {.socket = -1, .timeout_ns = options->plan.timeout_ns},
        .endpoint = {.device = device, .plan = options->plan, .gid_index = options->gid_index},
    };
    const bool ok = perf_endpoint_open(&client.endpoint, error) && meet_server(&client, error) &&
                    run_tests(&client, error);

    if (!ok)
        perf_channel_send_failure(&client.channel, error);
    perf_endpoint_close(&client.endpoint);
    perf_channel_close(&client.channel);
    return ok;
}
