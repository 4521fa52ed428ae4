/*
 * The agent's loop: carries each program's input, output, signals and exit status. A program's output is read
 * only while the host has room for it, so one slow reader holds up neither the channel nor other programs.
 */
#include "emulator/inside/agent/agent.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "emulator/inside/agent/spawn.h"
#include "emulator/inside/agent/terminal.h"
#include "fabric-model/base/array.h"
#include "fabric-model/base/text.h"

enum {
    STREAMS = 3,
    WATCH_CHANNEL = 0,
    WATCH_CHILDREN = 1,
    WATCH_FIRST_PROGRAM = 2,
    /* More than a terminal holds. Unlike a pipe, it cannot say how much that is. */
    TERMINAL_BACKLOG_BYTES = 1024 * 1024,
};

enum program_state {
    PROGRAM_RUNNING,
    PROGRAM_EXITED,   /* what it wrote before is still on its way */
    PROGRAM_REPORTED, /* what its children write is dropped, so that they can outlive it */
};

struct program {
    uint32_t id;
    struct spawned process; /* a pipe is -1 once closed */
    enum program_state state;
    int wait_status;
    int32_t owed_bytes[STREAMS]; /* of those that were in each pipe when it exited */
    uint32_t untaken_bytes;
    struct text input;
    bool input_ends;
    bool line_unfinished; /* the input so far does not end in a newline */
};

struct server {
    int channel;
    int children;
    const struct agent *agent;
    struct program *programs;
    uint32_t count;
    uint32_t capacity;
    struct pollfd *watches;
    uint32_t watch_capacity;
};

static void close_pipe(struct program *program, int stream)
{
    if (program->process.pipes[stream] >= 0)
        close(program->process.pipes[stream]);
    program->process.pipes[stream] = -1;
    program->owed_bytes[stream] = 0;
}

/* Input that the program will never read is dropped. */
static void feed_input(const struct server *server, struct program *program)
{
    struct text *input = &program->input;
    if (input->length > 0) {
        ssize_t written = write(program->process.pipes[STDIN_FILENO], input->bytes, input->length);
        if (written < 0 && errno == EAGAIN)
            return;
        uint32_t taken = written < 0 ? input->length : (uint32_t)written;
        input->length -= taken;
        memmove(input->bytes, input->bytes + taken, input->length);
        /* The host awaits no more room once the input has ended, and never sent the keys that end it. */
        if (!program->input_ends || !program->process.on_terminal)
            channel_send(server->channel, (struct message){MESSAGE_TAKEN, program->id, taken, 0}, NULL);
    }
    if (input->length == 0 && program->input_ends)
        close_pipe(program, STDIN_FILENO);
}

static bool has_room(const struct program *program)
{
    return program->state == PROGRAM_REPORTED ||
           program->untaken_bytes + AGENT_CHUNK_BYTES <= AGENT_WINDOW_BYTES;
}

static void forward_output(const struct server *server, struct program *program, int stream)
{
    char bytes[AGENT_CHUNK_BYTES];
    ssize_t got = read(program->process.pipes[stream], bytes, sizeof bytes);
    /* A terminal that nobody has open gives EIO. */
    if (got == 0 || (got < 0 && errno == EIO))
        close_pipe(program, stream);
    if (got < 0)
        program->owed_bytes[stream] = 0;
    if (got <= 0 || program->state == PROGRAM_REPORTED)
        return;
    if (program->process.on_terminal && stream == STDERR_FILENO) {
        if (program->state == PROGRAM_RUNNING)
            channel_send(server->channel, (struct message){MESSAGE_STOPPED, program->id, 0, 0}, NULL);
        return;
    }
    program->untaken_bytes += (uint32_t)got;
    if (program->owed_bytes[stream] > 0)
        program->owed_bytes[stream] -= (int32_t)got;
    enum message_kind kind = stream == STDOUT_FILENO ? MESSAGE_STDOUT : MESSAGE_STDERR;
    channel_send(server->channel, (struct message){kind, program->id, 0, (uint32_t)got}, bytes);
}

/* After the exit, the output is complete when a read finds nothing, which poll() would never tell. */
static void drain_terminal(const struct server *server, struct program *program)
{
    while (program->process.on_terminal && program->owed_bytes[STDOUT_FILENO] > 0 && has_room(program))
        forward_output(server, program, STDOUT_FILENO);
}

static void report_exit(const struct server *server, struct program *program)
{
    if (program->state != PROGRAM_EXITED || program->owed_bytes[STDOUT_FILENO] > 0 ||
        program->owed_bytes[STDERR_FILENO] > 0)
        return;
    const struct message exit = {MESSAGE_EXIT, program->id, (uint32_t)program->wait_status, 0};
    channel_send(server->channel, exit, NULL);
    program->state = PROGRAM_REPORTED;
    close_pipe(program, STDIN_FILENO);
    text_free(&program->input);
}

static void note_exit(struct program *program, int wait_status)
{
    program->state = PROGRAM_EXITED;
    program->wait_status = wait_status;
    if (program->process.on_terminal) {
        program->owed_bytes[STDOUT_FILENO] =
            program->process.pipes[STDOUT_FILENO] >= 0 ? TERMINAL_BACKLOG_BYTES : 0;
        return;
    }
    for (int stream = STDOUT_FILENO; stream < STREAMS; stream++)
        if (program->process.pipes[stream] >= 0)
            ioctl(program->process.pipes[stream], FIONREAD, &program->owed_bytes[stream]);
}

static void reap_children(struct server *server)
{
    struct signalfd_siginfo notice;
    must(read(server->children, &notice, sizeof notice) > 0, "learn of an exit");
    int wait_status = 0;
    for (pid_t pid; (pid = waitpid(-1, &wait_status, WNOHANG)) > 0;)
        for (uint32_t i = 0; i < server->count; i++)
            if (server->programs[i].process.pid == pid && server->programs[i].state == PROGRAM_RUNNING)
                note_exit(&server->programs[i], wait_status);
}

/* A terminal's input ends by a key, and a first one only sends an unfinished line on its way. */
static void type_end_of_input(struct program *program)
{
    const char key = terminal_end_key(program->process.pipes[STDIN_FILENO]);
    text_append(&program->input, (const char[]){key, key}, program->line_unfinished ? 2 : 1);
}

static void on_message(const struct server *server, struct program *program, const struct message *message,
                       const char *payload)
{
    switch (message->kind) {
    case MESSAGE_INPUT:
        text_append(&program->input, payload, message->payload_bytes);
        must(!program->input.failed, "hold a program's input");
        if (message->payload_bytes > 0)
            program->line_unfinished = payload[message->payload_bytes - 1] != '\n';
        break;
    case MESSAGE_CLOSE_INPUT:
        if (program->process.on_terminal)
            type_end_of_input(program);
        program->input_ends = true;
        feed_input(server, program);
        break;
    case MESSAGE_SIGNAL:
        /* A process that has only just started has no group yet. */
        if (kill(-program->process.group, (int)message->value) != 0 && program->state == PROGRAM_RUNNING)
            kill(program->process.group, (int)message->value);
        break;
    case MESSAGE_RESIZE:
        terminal_resize(program->process.pipes[STDOUT_FILENO], *(const struct terminal_size *)payload);
        break;
    case MESSAGE_TAKEN:
        program->untaken_bytes -= message->value;
        drain_terminal(server, program);
        report_exit(server, program);
        break;
    default:
        break;
    }
}

static void serve_host(struct server *server)
{
    struct message message;
    char *payload = channel_receive(server->channel, &message);
    server->agent->on_message(server->agent, &message, payload);
    if (message.kind == MESSAGE_RUN || message.kind == MESSAGE_RUN_ON_TERMINAL) {
        must(ARRAY_RESERVE(server->programs, server->capacity, server->count + 1), "hold a program");
        struct program *program = &server->programs[server->count++];
        *program = (struct program){.id = message.program};
        program->process = spawn_program(server->agent, message, payload);
    }
    for (uint32_t i = 0; i < server->count; i++)
        if (server->programs[i].id == message.program && server->programs[i].state != PROGRAM_REPORTED)
            on_message(server, &server->programs[i], &message, payload);
    free(payload);
}

static void wait_for_events(struct server *server)
{
    uint32_t count = WATCH_FIRST_PROGRAM + STREAMS * server->count;
    must(ARRAY_RESERVE(server->watches, server->watch_capacity, count), "watch the programs");
    struct pollfd *watch = server->watches;
    *watch++ = (struct pollfd){server->channel, POLLIN, 0};
    *watch++ = (struct pollfd){server->children, POLLIN, 0};
    for (uint32_t i = 0; i < server->count; i++) {
        const struct program *program = &server->programs[i];
        *watch++ = (struct pollfd){program->input.length > 0 ? program->process.pipes[STDIN_FILENO] : -1,
                                   POLLOUT, 0};
        for (int stream = STDOUT_FILENO; stream < STREAMS; stream++)
            *watch++ = (struct pollfd){has_room(program) ? program->process.pipes[stream] : -1, POLLIN, 0};
    }
    must(poll(server->watches, count, -1) >= 0 || errno == EINTR, "wait for events");
}

static void serve_programs(struct server *server)
{
    const struct pollfd *watch = &server->watches[WATCH_FIRST_PROGRAM];
    uint32_t kept = 0;
    for (uint32_t i = 0; i < server->count; i++, watch += STREAMS) {
        struct program *program = &server->programs[i];
        if (watch[STDIN_FILENO].revents != 0)
            feed_input(server, program);
        for (int stream = STDOUT_FILENO; stream < STREAMS; stream++)
            if (watch[stream].revents != 0 && has_room(program))
                forward_output(server, program, stream);
        drain_terminal(server, program);
        report_exit(server, program);
        if (program->state != PROGRAM_REPORTED || program->process.pipes[STDOUT_FILENO] >= 0 ||
            program->process.pipes[STDERR_FILENO] >= 0)
            server->programs[kept++] = *program;
    }
    server->count = kept;
}

void programs_serve(const struct agent *agent)
{
    /* All are blocked, so that one sent to a program that is still starting waits for it. */
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    struct server server = {
        .channel = agent->channel, .children = signalfd(-1, &signals, SFD_CLOEXEC), .agent = agent};
    must(server.children >= 0, "watch for exits");
    channel_send(agent->channel, (struct message){.kind = MESSAGE_READY}, NULL);
    for (;;) {
        wait_for_events(&server);
        if (server.watches[WATCH_CHILDREN].revents != 0)
            reap_children(&server);
        serve_programs(&server);
        if (server.watches[WATCH_CHANNEL].revents != 0)
            serve_host(&server);
    }
}
