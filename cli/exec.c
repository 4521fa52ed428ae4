/* railyard exec: stands in for a program that runs on a node. */
#include "cli/exec.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/terminal.h"
#include "emulator/client.h"
#include "fabric-model/base/array.h"
#include "scenarios/json/fields.h"

enum {
    INPUT_CHUNK_BYTES = 64 * 1024,
    FOREGROUND_CHECK_NS = 100 * 1000 * 1000,
};

struct relay {
    bool on_terminal;   /* the program has one */
    bool uses_terminal; /* and its input comes from the user's */
    bool no_input;
    bool started;
    bool input_wanted;
    struct terminal_size size;
    int32_t typed_signal; /* that the last key stands for */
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
    sigaddset(&set, SIGTSTP);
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

static void wake(int signal)
{
    (void)signal;
}

static void catch_terminal_signals(void)
{
    struct sigaction action = {.sa_handler = wake};
    sigaddset(&action.sa_mask, SIGWINCH);
    sigaddset(&action.sa_mask, SIGCONT);
    sigprocmask(SIG_BLOCK, &action.sa_mask, NULL);
    sigaction(SIGWINCH, &action, NULL);
    sigaction(SIGCONT, &action, NULL);
}

static void send_message(enum control_kind kind, const void *bytes, size_t length)
{
    sigset_t passed = passed_signal_set();
    sigset_t before;
    sigprocmask(SIG_BLOCK, &passed, &before);
    client_send(&client, kind, bytes, length);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

/* False when there was nothing to read after all. */
static bool pass_input(struct relay *relay)
{
    uint8_t chunk[INPUT_CHUNK_BYTES];
    ssize_t count = read(STDIN_FILENO, chunk, sizeof chunk);
    if (count < 0 && (errno == EINTR || errno == EAGAIN))
        return false;
    relay->typed_signal = count > 0 ? terminal_signal_of_key(chunk[count - 1]) : 0;
    send_message(CONTROL_INPUT, chunk, count > 0 ? (size_t)count : 0);
    return true;
}

static bool pass_output(int file, struct error *error)
{
    const uint32_t length = terminal_begin_output(client.bytes, client.length);
    bool ok = true;
    for (uint32_t done = 0; ok && done < length;) {
        ssize_t count = write(file, client.bytes + done, length - done);
        if (count >= 0)
            done += (uint32_t)count;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = file, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            ok = error_set(error, ERROR_FAILED, "cannot write the program's output: %s", strerror(errno));
    }
    terminal_end_output();
    return ok;
}

/* The program has stopped, so this job stops too, and they go on together. */
static void suspend(const struct relay *relay)
{
    if (relay->uses_terminal) {
        const pid_t job = terminal_hold() ? 0 : getpid();
        terminal_release();
        const sighandler_t before = signal(SIGTSTP, SIG_DFL);
        kill(job, SIGTSTP);
        (void)signal(SIGTSTP, before);
        (void)terminal_hold();
    }
    send_message(CONTROL_SIGNAL, &(uint8_t){SIGCONT}, 1);
}

/* Returns whether the terminal is this job's to read. A resize in the background brings no SIGWINCH. */
static bool follow_terminal(struct relay *relay)
{
    const struct terminal_size size = terminal_size();
    if (memcmp(&size, &relay->size, sizeof size) != 0)
        send_message(CONTROL_RESIZE, &size, sizeof size);
    relay->size = size;
    return !relay->uses_terminal || terminal_hold();
}

/* SIGWINCH and SIGCONT are blocked but for this wait, so that none comes between the check and the wait. */
static bool wait_for_events(struct relay *relay, struct pollfd files[2], struct error *error)
{
    const bool may_read = !relay->started || !relay->on_terminal || follow_terminal(relay);
    files[0] = (struct pollfd){.fd = client.socket, .events = POLLIN};
    files[1] = (struct pollfd){.fd = relay->input_wanted && may_read ? STDIN_FILENO : -1, .events = POLLIN};
    /* A shell brings a running job to the foreground without a signal. */
    const struct timespec pause = {.tv_nsec = FOREGROUND_CHECK_NS};
    sigset_t none;
    sigemptyset(&none);
    return ppoll(files, 2, may_read ? NULL : &pause, relay->on_terminal ? &none : NULL) >= 0 ||
           errno == EINTR ||
           error_set(error, ERROR_MACHINE, "cannot wait for the program: %s", strerror(errno));
}

static bool relay_until_result(struct relay *relay, struct error *error)
{
    while (client.kind != CONTROL_RESULT) {
        struct pollfd files[2];
        if (!wait_for_events(relay, files, error))
            return false;
        if (files[1].revents && pass_input(relay))
            relay->input_wanted = false;
        if (!files[0].revents)
            continue;
        if (!client_receive(&client, error) ||
            (client.kind == CONTROL_OUTPUT && !pass_output(STDOUT_FILENO, error)) ||
            (client.kind == CONTROL_ERROR_OUTPUT && !pass_output(STDERR_FILENO, error)))
            return false;
        if (client.kind == CONTROL_STOPPED)
            suspend(relay);
        if (client.kind != CONTROL_INPUT_WANTED)
            continue;
        /* Like Ctrl-Z it stops the program first, and suspend() then restores the terminal. */
        if (!relay->started && relay->uses_terminal)
            sigaction(SIGTSTP, &(struct sigaction){.sa_handler = pass_signal, .sa_mask = passed_signal_set()},
                      NULL);
        relay->started = true;
        relay->input_wanted = !relay->no_input;
        if (relay->no_input)
            send_message(CONTROL_INPUT, NULL, 0);
    }
    return true;
}

/* The terminal would have sent the signal to the script that started this process too. */
static void signal_rest_of_job(int32_t number)
{
    (void)signal(number, SIG_IGN);
    kill(0, number);
}

static json_t *terminal_json(struct terminal_setup setup)
{
    json_t *keys = json_array();
    for (size_t i = 0; i < ARRAY_LENGTH(setup.keys); i++)
        push(&keys, json_integer(setup.keys[i]));
    return json_pack("{s:i, s:i, s:b, s:I, s:I, s:o}", "rows", setup.size.rows, "columns", setup.size.columns,
                     "has_modes", setup.has_modes, "input_modes", (json_int_t)setup.input_modes,
                     "local_modes", (json_int_t)setup.local_modes, "keys", keys);
}

static bool stand_in(struct relay relay, const char *name, json_t *arguments, char *const *words,
                     int32_t *exit_status, struct error *error)
{
    json_t *result = NULL;
    if (client_open(&client, name, arguments, words, error)) {
        catch_signals();
        if (relay.on_terminal)
            catch_terminal_signals();
        if (relay_until_result(&relay, error))
            result = client_result(&client, NULL, error);
    }
    terminal_release();
    client_close(&client);
    /* The signal cut the data path's preparation short, so no program was there to take it. */
    if (client.kind == CONTROL_PREPARE && last_signal && signal(last_signal, SIG_DFL) != SIG_ERR)
        (void)raise(last_signal);
    if (relay.typed_signal)
        signal_rest_of_job(relay.typed_signal);
    *exit_status = (int32_t)json_integer_value(json_object_get(result, "exit_code"));
    json_decref(result);
    return result != NULL;
}

bool exec_stream(const char *name, json_t *arguments, int32_t *exit_status, struct error *error)
{
    return stand_in((struct relay){0}, name, arguments, NULL, exit_status, error);
}

bool exec_run(const struct exec_request *request, int32_t *exit_status, struct error *error)
{
    const bool claimed = request->terminal != EXEC_PIPES && !request->no_input && terminal_claim();
    struct relay relay = {.on_terminal = claimed || request->terminal == EXEC_TERMINAL,
                          .no_input = request->no_input};
    relay.uses_terminal = relay.on_terminal && !request->no_input && isatty(STDIN_FILENO);
    json_t *arguments =
        json_pack("{s:s, s:s}", "node", request->node, "clock", request->model_clock ? "model" : "wall");
    if (relay.on_terminal) {
        const struct terminal_setup setup = terminal_describe();
        relay.size = setup.size;
        put(&arguments, "terminal", terminal_json(setup));
    }
    return stand_in(relay, "exec", arguments, request->words, exit_status, error);
}

static bool run(struct invocation *invocation, struct error *error)
{
    const char *clock = invocation_option(invocation, "clock");
    struct exec_request request = {.node = invocation->operands[0],
                                   .words = invocation->operands + 1,
                                   .model_clock = clock && strcasecmp(clock, "model") == 0};
    if (clock && !request.model_clock && strcasecmp(clock, "wall") != 0)
        return error_set(error, ERROR_INPUT, "--clock %s is not a clock; use wall or model", clock);
    const bool forced = invocation_option(invocation, "tty") != NULL;
    const bool refused = invocation_option(invocation, "no-tty") != NULL;
    if (forced && refused)
        return error_set(error, ERROR_INPUT, "--tty and --no-tty contradict each other; give one");
    if (forced)
        request.terminal = EXEC_TERMINAL;
    else if (!refused && terminal_is_every_stream())
        request.terminal = EXEC_TERMINAL_IF_FREE;
    return exec_run(&request, &invocation->exit_status, error);
}

static const struct command_option options[] = {
    {"clock", "NAME", "The clock that the program sees: wall (default), or model for modelled rates"},
    {"tty", NULL, "Give the program a terminal, even if this command has none"},
    {"no-tty", NULL, "Give the program pipes, even on a terminal"},
    {0},
};

const struct command exec_command = {
    .name = "exec",
    .summary = "Run a program on a node of the testbed",
    .operands = "NODE -- COMMAND...",
    .details =
        "The node starts first if it must. The program gets this folder and environment, and its input,\n"
        "output, signals and exit status pass through. Over rxe it can write to this folder alone.\n"
        "In the foreground of a terminal, with no stream redirected, the program gets a terminal too.",
    .example = "railyard exec node0001 -- ib_write_bw -d mlx5_0 -n 200 &\n"
               "until railyard exec node0002 -- ib_write_bw -d mlx5_0 -n 200 node0001; do sleep 1; done",
    .min_operands = 2,
    .max_operands = ANY_OPERANDS,
    .program_operand = 2,
    .options = options,
    .run = run,
};
