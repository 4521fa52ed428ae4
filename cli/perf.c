/* `railyard perf`: the probe's arguments. The probe itself is in perf/. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/command.h"
#include "cli/perf/deadline.h"
#include "cli/perf/endpoint.h"
#include "cli/perf/report.h"
#include "emulator/inside/protocol/clock.h"
#include "fabric-model/base/text.h"
#include "fabric-model/base/time.h"

/* The tests are bound by time, since the same defaults must suit 40 Mb/s and 400 Gb/s. */
static const struct perf_options default_options = {
    .gid_index = PERF_ANY_GID,
    .wait_ns = 120 * PERF_NS_PER_S,
    .plan = {.message_bytes = 64 << 10,
             .depth = 16,
             .seed = 1,
             .qp_timeout = 17,
             .timeout_ns = 30 * PERF_NS_PER_S},
    .latency_bytes = 8,
    .iterations = UINT64_MAX,
    .duration_ns = PERF_NS_PER_S,
};

/* Every byte is really copied, so a second of model time at 400 Gb/s would take minutes. */
#define MODEL_CLOCK_DURATION_NS (PERF_NS_PER_S / 1000)

enum {
    DEFAULT_TCP_PORT = 18516
}; /* one above perftest's, so that both can listen at once */

static const struct command_option perf_options[] = {
    {"device", "NAME", "The RDMA device (the first with an active port)"},
    {"ib-port", "N", "The device's port (its first active one)"},
    {"gid-index", "N", "The GID to send from (on RoCE, the RoCEv2 GID of an IPv4 address)"},
    {"port", "N", "The TCP port on which the two ends meet (18516)"},
    {"wait", "TIME", "How long to wait for the other end to appear (2min)"},
    {"test", "NAME", "Run only integrity, latency or bandwidth"},
    {"operation", "NAME", "write (the default), read or send"},
    {"size", "SIZE", "Bytes in a message (64KiB; 8 for latency)"},
    {"depth", "N", "Messages in flight (16)"},
    {"duration", "TIME", "How long each test runs (1s; 1ms under the model clock)"},
    {"iterations", "N", "How many messages each test moves, in place of a duration"},
    {"seed", "N", "Chooses the integrity test's bytes (1)"},
    {"rdma-cm", NULL, "Connect through rdma_cm"},
    {"sl", "N", "The service level (0)"},
    {"tclass", "N", "The traffic class: DSCP and ECN on RoCE (0)"},
    {"qp-timeout", "N", "Retransmit after 4.096 us times 2 to the power N (17)"},
    {"timeout", "TIME", "Give up when nothing completes for this long (30s)"},
    {0},
};

/* Like invocation_number(), each of these readers leaves its value as it is when the option is absent. */
static bool read_time(const struct invocation *invocation, const char *name, uint64_t *time_ns,
                      struct error *error)
{
    const char *typed = invocation_option(invocation, name);
    uint64_t time_ps;

    if (!typed)
        return true;
    if (!units_parse_time(typed, &time_ps, error))
        return error_prefix(error, "--%s: ", name);
    *time_ns = time_ps / PS_PER_NS;
    return (*time_ns >= PERF_NS_PER_MS && *time_ns <= PERF_MAX_TIME_NS) ||
           error_set(error, ERROR_INPUT, "--%s takes a time from 1ms to a week, not \"%s\"", name, typed);
}

static bool read_choice(const struct invocation *invocation, const char *name, const char *const *choices,
                        uint64_t choice_count, uint64_t *choice, struct error *error)
{
    const char *typed = invocation_option(invocation, name);
    struct text names = {0};

    if (!typed)
        return true;
    for (*choice = 0; *choice < choice_count; ++*choice)
        if (strcasecmp(typed, choices[*choice]) == 0)
            return true;
    for (uint64_t i = 0; i < choice_count; i++)
        text_print(&names, "%s%s", i ? ", " : "", choices[i]);
    error_format(error, ERROR_INPUT, "--%s takes one of %s, not \"%s\"", name, text_string(&names), typed);
    text_free(&names);
    return false;
}

static bool read_size(const struct invocation *invocation, struct perf_options *options, struct error *error)
{
    const char *typed = invocation_option(invocation, "size");
    uint64_t bytes;

    if (!typed)
        return true;
    if (!units_parse_size(typed, &bytes, error))
        return error_prefix(error, "--size: ");
    if (bytes == 0 || bytes > PERF_MAX_MESSAGE_BYTES)
        return error_set(error, ERROR_INPUT, "--size takes from 1 byte to %s, not \"%s\"",
                         units_size(PERF_MAX_MESSAGE_BYTES).text, typed);
    options->plan.message_bytes = options->latency_bytes = bytes;
    return true;
}

static bool read_plan(const struct invocation *invocation, struct perf_plan *plan, struct error *error)
{
    plan->use_rdma_cm = invocation_option(invocation, "rdma-cm") != NULL;
    if (plan->use_rdma_cm &&
        (invocation_option(invocation, "sl") || invocation_option(invocation, "gid-index")))
        return error_set(error, ERROR_INPUT,
                         "rdma_cm chooses the path itself: leave out --sl and --gid-index");
    return read_choice(invocation, "operation", perf_operation_names, PERF_OPERATION_COUNT, &plan->operation,
                       error) &&
           invocation_number(invocation, "depth", 1, PERF_MAX_DEPTH, &plan->depth, error) &&
           invocation_number(invocation, "seed", 0, INT64_MAX, &plan->seed, error) &&
           invocation_number(invocation, "sl", 0, PERF_MAX_SERVICE_LEVEL, &plan->service_level, error) &&
           invocation_number(invocation, "tclass", 0, UINT8_MAX, &plan->traffic_class, error) &&
           invocation_number(invocation, "qp-timeout", 1, PERF_MAX_QP_TIMEOUT, &plan->qp_timeout, error) &&
           read_time(invocation, "timeout", &plan->timeout_ns, error);
}

static bool read_options(const struct invocation *invocation, struct perf_options *options,
                         struct error *error)
{
    uint64_t tcp_port = DEFAULT_TCP_PORT;
    uint64_t only_test = PERF_TEST_COUNT;
    const char *clock = getenv(CLOCK_VARIABLE);

    if (clock && strcmp(clock, CLOCK_MODEL) == 0)
        options->duration_ns = MODEL_CLOCK_DURATION_NS;
    if (invocation_option(invocation, "iterations"))
        options->duration_ns = UINT64_MAX;
    if (!read_plan(invocation, &options->plan, error) || !read_size(invocation, options, error) ||
        !read_choice(invocation, "test", perf_test_names, PERF_TEST_COUNT, &only_test, error) ||
        !read_time(invocation, "duration", &options->duration_ns, error) ||
        !read_time(invocation, "wait", &options->wait_ns, error) ||
        !invocation_number(invocation, "iterations", 1, UINT32_MAX, &options->iterations, error) ||
        !invocation_number(invocation, "gid-index", 0, UINT8_MAX, &options->gid_index, error) ||
        !invocation_number(invocation, "port", 1, UINT16_MAX, &tcp_port, error))
        return false;
    options->host = invocation->operands[0];
    options->tcp_port = (uint16_t)tcp_port;
    for (uint32_t test = 0; test < PERF_TEST_COUNT; test++)
        options->tests[test] = only_test == PERF_TEST_COUNT || only_test == test;
    return true;
}

static bool print_report(const struct invocation *invocation, const struct perf_report *report,
                         struct error *error)
{
    if (!invocation_wants_json(invocation)) {
        perf_report_print(report, stdout);
        return true;
    }

    json_t *json = perf_report_json(report);

    if (!json)
        return error_out_of_memory(error);
    (void)json_dumpf(json, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
    (void)putchar('\n');
    json_decref(json);
    return true;
}

static bool run_perf(struct invocation *invocation, struct error *error)
{
    struct perf_options options = default_options;
    struct perf_device device = {0};
    struct perf_result result = {0};
    uint64_t device_port = 0;

    if (!read_options(invocation, &options, error) ||
        !invocation_number(invocation, "ib-port", 1, UINT8_MAX, &device_port, error) ||
        !perf_device_open(&device, invocation_option(invocation, "device"), (uint8_t)device_port, error))
        return false;

    const bool passed = (options.host ? perf_run_client : perf_run_server)(&device, &options, &result, error);
    const struct perf_report report = {&device, &options, &result, passed ? NULL : error->message};

    perf_device_close(&device);
    if (!passed && error->kind != ERROR_FAILED)
        return false;
    return print_report(invocation, &report, error) && passed;
}

const struct command perf_command = {
    .name = "perf",
    .summary = "Measure RDMA bandwidth and latency between two nodes, and check their data",
    .operands = "[HOST]",
    .details =
        "With no HOST it is a server for one client; with one it is that client. The two ends meet over TCP\n"
        "and then connect on their RDMA devices, emulated or real. The client chooses the tests: only\n"
        "--device, --ib-port, --gid-index, --port and --wait matter to the server.",
    .example =
        "railyard exec node0001 -- railyard perf &\n"
        "railyard exec node0002 -- railyard perf node0001 --operation read --size 1MiB --iterations 20",
    .max_operands = 1,
    .options = perf_options,
    .format_name = format_text_or_json,
    .run = run_perf,
};
