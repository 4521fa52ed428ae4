/* railyard capture: saves the real frames on one link of the live testbed as pcap. */
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <uv.h>

#include "cli/command.h"
#include "emulator/client.h"
#include "emulator/host/capture_file.h"
#include "emulator/host/interrupt.h"
#include "fabric-model/base/time.h"
#include "fabric-model/base/units.h"

struct capture {
    struct client client;
    struct capture_file *file;
    uint64_t most_frames, duration_ps;
    uint64_t frames, missed;
};

static volatile sig_atomic_t interrupted;

static void on_interrupt(int signal)
{
    (void)signal;
    interrupted = 1;
}

/* Returns the mask to wait with. Outside that wait the signals are blocked, so none is missed. */
static sigset_t catch_interrupts(void)
{
    sigset_t interrupts = interrupt_signals();
    sigset_t before;
    sigaddset(&interrupts, SIGINT);
    sigprocmask(SIG_BLOCK, &interrupts, &before);
    struct sigaction action = {.sa_handler = on_interrupt};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (sigismember(&interrupts, SIGHUP))
        sigaction(SIGHUP, &action, NULL);
    return before;
}

static bool save_frame(struct capture *capture)
{
    const struct client *client = &capture->client;
    struct control_frame head;
    memcpy(&head, client->bytes, sizeof head);
    capture->frames++;
    capture->missed = head.missed;
    return capture_file_add(capture->file, head.time_ns, client->bytes + sizeof head,
                            client->length - (uint32_t)sizeof head);
}

static bool record(struct capture *capture, const sigset_t *waiting_mask, struct error *error)
{
    uint64_t end_ns = uv_hrtime() + capture->duration_ps / PS_PER_NS;
    for (uint64_t now_ns = uv_hrtime();
         !interrupted && capture->frames < capture->most_frames && now_ns < end_ns; now_ns = uv_hrtime()) {
        uint64_t left_ns = end_ns - now_ns;
        struct timespec left = {(time_t)(left_ns / NS_PER_S), (int32_t)(left_ns % NS_PER_S)};
        if (ppoll(&(struct pollfd){.fd = capture->client.socket, .events = POLLIN}, 1, &left, waiting_mask) <=
            0)
            continue;
        if (!client_receive(&capture->client, error))
            return false;
        if (capture->client.kind == CONTROL_FRAME && !save_frame(capture))
            break;
    }
    return true;
}

static bool read_limits(const struct invocation *invocation, struct capture *capture, struct error *error)
{
    const char *duration = invocation_option(invocation, "duration");
    if (duration && !units_parse_time(duration, &capture->duration_ps, error))
        return error_prefix(error, "--duration: ");
    return invocation_number(invocation, "count", 1, UINT64_MAX, &capture->most_frames, error);
}

/* The file is made only once the testbed has accepted the link, so that a typo overwrites nothing. */
static bool record_to(struct capture *capture, const char *path, struct error *error)
{
    sigset_t waiting_mask = catch_interrupts();
    if (!client_receive(&capture->client, error))
        return false;
    capture->file = capture_file_create(path, error);
    if (!capture->file)
        return false;
    bool ok = record(capture, &waiting_mask, error);
    if (!capture_file_close(capture->file, error))
        return false;
    (void)fprintf(stderr, "railyard: frames saved: %" PRIu64 "; missed: %" PRIu64 "\n", capture->frames,
                  capture->missed);
    return ok;
}

static bool run(struct invocation *invocation, struct error *error)
{
    const char *path = invocation_option(invocation, "out");
    if (!path || (strcmp(path, "-") == 0 && isatty(STDOUT_FILENO)))
        return error_set(error, ERROR_INPUT, "name the file to write with --out, such as --out link.pcap");
    struct capture capture = {.most_frames = UINT64_MAX, .duration_ps = TIME_NEVER};
    if (!read_limits(invocation, &capture, error))
        return false;
    json_t *arguments = json_pack("{s:s}", "link", invocation->operands[0]);
    bool ok =
        client_open(&capture.client, "capture", arguments, NULL, error) && record_to(&capture, path, error);
    client_close(&capture.client);
    return ok;
}

static const struct command_option options[] = {
    {"out", "FILE", "The pcap file to write, or - to pipe it, as into `wireshark -k -i -`"},
    {"count", "N", "Stop after this many frames"},
    {"duration", "TIME", "Stop after this long, such as 10s"},
    {0},
};

const struct command capture_command = {
    .name = "capture",
    .summary = "Save the real frames on a link of the testbed as pcap",
    .operands = "LINK",
    .details =
        "LINK is either end: a NIC such as node0001/0, or SWITCH/PORT. Both directions are saved, until\n"
        "a limit is reached or you press Ctrl-C. Modelled jobs have no frames to save.",
    .example = "railyard capture node0001/0 --out link.pcap --count 1000 --duration 1s",
    .min_operands = 1,
    .max_operands = 1,
    .options = options,
    .run = run,
};
