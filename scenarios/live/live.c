/* `railyard run` for a scenario with commands: a testbed, one session on it, and the captures asked for. */
#include "scenarios/live/live.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "emulator/core/tap.h"
#include "emulator/host/capture_file.h"
#include "scenarios/live/session.h"

struct link_capture {
    struct tap tap;
    struct capture_file *file;
};

struct live {
    struct testbed *testbed;
    struct link_capture *captures;
    uint32_t capture_count;
    json_t *results;
    struct error *error;
};

static void print_notice(void *context, const char *line)
{
    (void)context;
    (void)fprintf(stderr, "railyard: %s\n", line);
}

static void on_frame(void *context, uint64_t time_ns, const uint8_t *frame, uint32_t length)
{
    capture_file_add(context, time_ns, frame, length);
}

/* node0007/3 is saved as node0007-3.pcap. */
static bool open_capture(struct live *live, const char *link, const char *folder)
{
    const struct fabric *fabric = live->testbed->fabric;
    uint32_t port = fabric_find_port(fabric, link, live->error);
    if (port == NO_INDEX)
        return error_prefix(live->error, "--capture: ");
    for (uint32_t i = 0; i < live->capture_count; i++)
        if (live->captures[i].tap.port == port)
            return true;
    char name[PORT_NAME_BYTES];
    fabric_port_name(fabric, port, name);
    for (char *slash = strchr(name, '/'); slash; slash = strchr(slash, '/'))
        *slash = '-';
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s.pcap", folder, name) >= PATH_MAX)
        return error_set(live->error, ERROR_INPUT, "the path of the capture of %s is too long", link);
    struct capture_file *file = capture_file_create(path, live->error);
    if (!file)
        return false;
    struct link_capture *capture = &live->captures[live->capture_count++];
    *capture = (struct link_capture){.tap = {.port = port, .seen = on_frame, .context = file}, .file = file};
    tap_attach(&capture->tap, &live->testbed->taps);
    (void)fprintf(stderr, "railyard: capturing %s to %s\n", link, path);
    return true;
}

static bool open_captures(struct live *live, const struct live_options *options)
{
    live->captures = calloc(options->capture_count + 1, sizeof *live->captures);
    if (!live->captures)
        return error_out_of_memory(live->error);
    for (uint32_t i = 0; i < options->capture_count; i++)
        if (!open_capture(live, options->capture_links[i], options->capture_folder))
            return false;
    return true;
}

static bool close_captures(struct live *live)
{
    bool ok = true;
    for (uint32_t i = 0; i < live->capture_count; i++) {
        tap_detach(&live->captures[i].tap);
        ok &= capture_file_close(live->captures[i].file, live->error);
    }
    free(live->captures);
    return ok;
}

static void on_done(void *context, json_t *results, const struct error *error)
{
    struct live *live = context;
    live->results = results;
    if (!results)
        *live->error = *error;
    testbed_stop(live->testbed);
}

static bool run_session(struct live *live, const struct scenario *scenario, struct report_files *files)
{
    char directory[PATH_MAX];
    if (!getcwd(directory, sizeof directory))
        return error_set(live->error, ERROR_INPUT, "the working folder is gone, and commands start in it");
    struct live_session_config config = {
        .scenario = scenario,
        .origin = {.directory = directory, .environment = (const char *const *)environ},
        .files = files,
        .notice = print_notice,
        .done = on_done,
        .context = live,
    };
    struct live_session *session = live_session_start(&live->testbed->nodes, &config, live->error);
    if (!session)
        return false;
    testbed_catch_signals(live->testbed);
    bool ok = testbed_run(live->testbed, live->error);
    live_session_destroy(session);
    return ok;
}

json_t *live_run(const struct scenario *scenario, struct rehearsal *rehearsal,
                 const struct live_options *options, struct error *error)
{
    if (!rehearsal->testbed)
        rehearsal->testbed = live_testbed_create(scenario, error);
    struct live live = {.testbed = rehearsal->testbed, .error = error};
    if (!live.testbed)
        return NULL;
    bool ok = open_captures(&live, options) && run_session(&live, scenario, options->files);
    ok &= close_captures(&live);
    int32_t stop_signal = live.testbed->stop_signal;
    rehearsal_close(rehearsal);
    if (stop_signal) {
        print_notice(NULL, "interrupted; no results were written");
        (void)signal(stop_signal, SIG_DFL);
        (void)raise(stop_signal);
    }
    if (ok)
        return live.results;
    json_decref(live.results);
    return NULL;
}
