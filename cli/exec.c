/* railyard exec: stands in for a program that runs on a node. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "cli/command.h"
#include "emulator/client.h"
#include "fabric-model/base/array.h"

enum {
    INPUT_CHUNK_BYTES = 64 * 1024,
};

static const int32_t passed_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM};

/* Signals are sent from their handler, so that they get through while a write to standard output blocks. */
static struct client client;
static volatile sig_atomic_t last_signal;

static void pass_signal(int signal)
{
    int saved_errno = errno;
    last_signal = signal;
    client_send(&client, CONTROL_SIGNAL, &(uint8_t){(uint8_t)signal}, 1);
    errno = saved_errno;
}

static sigset_t passed_signal_set(void)
{
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < ARRAY_LENGTH(passed_signals); i++)
        sigaddset(&set, passed_signals[i]);
    return set;
}

static void catch_signals(void)
{
    struct sigaction action = {.sa_handler = pass_signal, .sa_mask = passed_signal_set()};
    for (size_t i = 0; i < ARRAY_LENGTH(passed_signals); i++) {
        struct sigaction inherited;
        sigaction(passed_signals[i], &action, &inherited);
        bool under_nohup = passed_signals[i] == SIGHUP && inherited.sa_handler == SIG_IGN;
        if (under_nohup)
            sigaction(SIGHUP, &inherited, NULL);
    }
    /* In the background, reading the terminal then ends the input instead of stopping the process. */
    (void)signal(SIGTTIN, SIG_IGN);
}

/* False when there was nothing to read after all. */
static bool pass_input(void)
{
    uint8_t chunk[INPUT_CHUNK_BYTES];
    ssize_t count = read(STDIN_FILENO, chunk, sizeof chunk);
    if (count < 0 && (errno == EINTR || errno == EAGAIN))
        return false;
    sigset_t passed = passed_signal_set();
    sigset_t before;
    sigprocmask(SIG_BLOCK, &passed, &before);
    client_send(&client, CONTROL_INPUT, chunk, count > 0 ? (size_t)count : 0);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return true;
}

static bool pass_output(int file, struct error *error)
{
    for (uint32_t done = 0; done < client.length;) {
        ssize_t count = write(file, client.bytes + done, client.length - done);
        if (count >= 0)
            done += (uint32_t)count;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = file, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return error_set(error, ERROR_FAILED, "cannot write the program's output: %s", strerror(errno));
    }
    return true;
}

static bool relay_until_result(struct error *error)
{
    bool input_wanted = false;
    while (client.kind != CONTROL_RESULT) {
        struct pollfd files[] = {{.fd = client.socket, .events = POLLIN},
                                 {.fd = input_wanted ? STDIN_FILENO : -1, .events = POLLIN}};
        if (poll(files, ARRAY_LENGTH(files), -1) < 0 && errno != EINTR)
            return error_set(error, ERROR_MACHINE, "cannot wait for the program: %s", strerror(errno));
        if (files[1].revents && pass_input())
            input_wanted = false;
        if (!files[0].revents)
            continue;
        if (!client_receive(&client, error) ||
            (client.kind == CONTROL_OUTPUT && !pass_output(STDOUT_FILENO, error)) ||
            (client.kind == CONTROL_ERROR_OUTPUT && !pass_output(STDERR_FILENO, error)))
            return false;
        input_wanted |= client.kind == CONTROL_INPUT_WANTED;
    }
    return true;
}

static bool run(struct invocation *invocation, struct error *error)
{
    const char *clock = invocation_option(invocation, "clock");
    bool model_clock = clock && strcasecmp(clock, "model") == 0;
    if (clock && !model_clock && strcasecmp(clock, "wall") != 0)
        return error_set(error, ERROR_INPUT, "--clock %s is not a clock; use wall or model", clock);
    json_t *result = NULL;
    if (client_open(
            &client, "exec",
            json_pack("{s:s, s:s}", "node", invocation->operands[0], "clock", model_clock ? "model" : "wall"),
            invocation->operands + 1, error)) {
        catch_signals();
        if (relay_until_result(error))
            result = client_result(&client, NULL, error);
    }
    client_close(&client);
    /* The signal cut the data path's preparation short, so no program was there to take it. */
    if (client.kind == CONTROL_PREPARE && last_signal && signal(last_signal, SIG_DFL) != SIG_ERR)
        (void)raise(last_signal);
    invocation->exit_status = (int32_t)json_integer_value(json_object_get(result, "exit_code"));
    json_decref(result);
    return result != NULL;
}

static const struct command_option options[] = {
    {"clock", "NAME", "The clock that the program sees: wall (default), or model for modelled rates"},
    {0},
};

const struct command exec_command = {
    .name = "exec",
    .summary = "Run a program on a node of the testbed",
    .operands = "NODE -- COMMAND...",
    .details =
        "The node starts first if it must. The program gets this folder and environment, and its input,\n"
        "output, signals and exit status pass through. Over rxe it can write to this folder alone.",
    .example = "railyard exec node0001 -- ib_write_bw -d mlx5_0 -n 200 &\n"
               "until railyard exec node0002 -- ib_write_bw -d mlx5_0 -n 200 node0001; do sleep 1; done",
    .min_operands = 2,
    .max_operands = ANY_OPERANDS,
    .program_operand = 2,
    .options = options,
    .run = run,
};
