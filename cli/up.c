/* railyard up: starts the testbed in a child process, which leaves the terminal once it is ready. */
#include "cli/up.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/scenario_io.h"
#include "cli/status.h"
#include "emulator/datapaths.h"
#include "emulator/host/interrupt.h"
#include "emulator/host/process.h"
#include "scenarios/sections/load.h"
#include "scenarios/service.h"

static bool load_and_open(const struct invocation *invocation, const json_t *snapshot,
                          struct live_service *service, struct error *error)
{
    struct live_service_options options = {.datapath = invocation_option(invocation, "datapath"),
                                           .private_tmp =
                                               invocation_option(invocation, "private-tmp") != NULL,
                                           .gpus = invocation_option(invocation, "gpus") != NULL};
    options.run_user_data = invocation_option(invocation, "run-user-data") != NULL;
    const char *listen = invocation_option(invocation, "listen");
    if (!http_address_parse(listen ? listen : HTTP_DEFAULT_ADDRESS, &options.address, error))
        return error_prefix(error, "--listen: ");
    if (options.run_user_data && !http_address_is_loopback(&options.address))
        return error_set(error, ERROR_INPUT,
                         "--run-user-data would let other machines run programs on this one; leave out "
                         "--listen, or give it a loopback address");
    if (!http_address_is_loopback(&options.address))
        (void)fputs("railyard: other machines can reach this address, and keys travel to it unencrypted\n",
                    stderr);
    struct scenario *scenario = NULL;
    if (snapshot || invocation->operand_count > 0) {
        scenario = snapshot ? scenario_restore(snapshot, NULL, error)
                            : invocation_load_scenario(invocation, invocation->operands[0], error);
        if (!scenario)
            return false;
    }
    return live_service_open(service, scenario, &options, error);
}

static bool has_later_events(const struct scenario *scenario)
{
    for (uint32_t i = 0; i < scenario->fault_count && !scenario->is_replay; i++)
        if (fault_last_ps(&scenario->faults[i]) > 0)
            return true;
    return false;
}

static void announce(const struct live_service *service)
{
    struct text rates = {0};
    nodes_describe_rates(&service->testbed->nodes, &rates);
    (void)fprintf(stderr, "railyard: %s %s in %s\nrailyard: %s\n", service->resumed ? "resumed" : "started",
                  service->scenario->name, service->state.path, text_string(&rates));
    text_free(&rates);
    const struct scenario *scenario = service->scenario;
    if (service->resumed && scenario->steps.count > 0)
        (void)fputs("railyard: the store is kept as it was, so the scenario's steps have not run again\n",
                    stderr);
    if (scenario->job_count > 0)
        (void)fprintf(stderr, "railyard: the scenario's jobs have not run; `railyard apply%s` runs them\n",
                      scenario->steps.count > 0 ? " FILE --set steps=" : "");
    else if (has_later_events(scenario))
        (void)fputs(
            "railyard: only the events at time 0 have happened; `railyard apply` runs the later ones\n",
            stderr);
}

static bool leave_terminal(const struct state *state, struct error *error)
{
    int nothing = open("/dev/null", O_RDONLY);
    int log = openat(state->folder, STATE_LOG_FILE, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW, 0600);
    if (nothing < 0 || log < 0 || dup2(nothing, STDIN_FILENO) < 0 || dup2(log, STDOUT_FILENO) < 0 ||
        dup2(log, STDERR_FILENO) < 0 || setsid() < 0 || chdir("/") != 0)
        return error_set(error, ERROR_MACHINE, "cannot move the testbed to the background: %s",
                         strerror(errno));
    close(nothing);
    close(log);
    return true;
}

/* The child. It writes one byte to `ready` when it is; until then its errors go to the user's terminal. */
static bool serve(const struct invocation *invocation, const json_t *snapshot, int ready, struct error *error)
{
    struct live_service service;
    if (!load_and_open(invocation, snapshot, &service, error))
        return false;
    announce(&service);
    bool ok = leave_terminal(&service.state, error) &&
              (write(ready, "", 1) == 1 || error_set(error, ERROR_FAILED, "`railyard up` was interrupted")) &&
              live_service_run(&service, error);
    live_service_close(&service);
    return ok;
}

/* Whoever waits for the end of a pipe that we inherited would otherwise wait for the testbed. */
static void close_inherited_files(int kept)
{
    for (int file = STDERR_FILENO + 1; file < kept; file++)
        close(file);
    closefrom(kept + 1);
}

/* libuv takes it that the standard streams are open. */
static void fill_standard_streams(void)
{
    int file;
    do
        file = open("/dev/null", O_RDWR);
    while (file >= 0 && file <= STDERR_FILENO);
    if (file >= 0)
        close(file);
}

static bool await_child(struct invocation *invocation, pid_t child, int ready, bool *is_ready,
                        struct error *error)
{
    char byte;
    *is_ready = interrupt_await_input(ready, error) && read(ready, &byte, 1) == 1;
    close(ready);
    if (*is_ready)
        return true;
    /* The next command must find the state folder free, so even an interrupt waits for the child. */
    if (interrupt_pending())
        kill(child, interrupt_pending());
    const int status = host_wait(child);
    if (!interrupt_check(error))
        return false;
    if (!WIFEXITED(status))
        return error_set(error, ERROR_FAILED, "the testbed was killed as it started");
    invocation->exit_status = WEXITSTATUS(status);
    return true;
}

static bool check_options(const struct invocation *invocation, struct error *error)
{
    const char *datapath = invocation_option(invocation, "datapath");
    if (datapath && !datapath_find(datapath, error))
        return false;
    if (invocation_option(invocation, "set") && invocation->operand_count == 0)
        return error_set(error, ERROR_INPUT,
                         "--set changes a scenario; name one, as in `railyard up superpod`");
    return true;
}

bool up_launch(struct invocation *invocation, const json_t *snapshot, bool *is_ready, struct error *error)
{
    *is_ready = false;
    fill_standard_streams();
    int ready[2];
    const sigset_t before = interrupt_hold();
    pid_t child = pipe2(ready, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) {
        error_format(error, ERROR_MACHINE, "cannot start a process: %s", strerror(errno));
        interrupt_release(&before);
        return false;
    }
    if (child == 0) {
        interrupt_release_all();
        close_inherited_files(ready[1]);
        return serve(invocation, snapshot, ready[1], error);
    }
    close(ready[1]);
    const bool ok = await_child(invocation, child, ready[0], is_ready, error);
    interrupt_release(&before);
    return ok;
}

static bool run(struct invocation *invocation, struct error *error)
{
    bool is_ready = false;
    return check_options(invocation, error) && up_launch(invocation, NULL, &is_ready, error) &&
           (!is_ready || status_print(invocation, error));
}

static const struct command_option options[] = {
    {"datapath", "NAME", "Run programs over this data path: soft (default) or rxe"},
    {"private-tmp", NULL, "Give each node a /tmp of its own, as Slurm and PMIx need"},
    {"gpus", NULL, "Give each node emulated GPUs, with NCCL and nvidia-smi"},
    {"run-user-data", NULL, "Let instances run their user data, each on a private copy of the files"},
    OPTION_LISTEN,
    OPTION_SET,
    {0},
};

const struct command up_command = {
    .name = "up",
    .summary = "Start the testbed in the background",
    .operands = "[FILE]",
    .details =
        "It takes FILE's fabric, networks and events at time 0, and returns when the testbed is ready.\n"
        "With no FILE it resumes the stored scenario, or starts 64 nodes of superpod.\n"
        "Stored cloud resources are kept; while there are any, FILE must have the same fabric.\n"
        "The testbed lives in $RAILYARD_STATE, by default $XDG_STATE_HOME/railyard.",
    .example = "railyard up superpod --set fabric.nodes=64",
    .max_operands = 1,
    .options = options,
    .format_name = format_text_or_json,
    .run = run,
};
