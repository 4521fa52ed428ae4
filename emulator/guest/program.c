/*
 * The host's side of the programs in a guest. Each direction has a window: the receiver says how much it has
 * taken, and the sender stays within AGENT_WINDOW_BYTES of that.
 */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "emulator/core/program.h"
#include "emulator/guest/launcher.h"
#include "fabric-model/base/text.h"

struct guest_program {
    struct guest *guest;
    struct guest_program *next;
    uint32_t id;
    struct guest_command callbacks;
    uint64_t input_untaken_bytes;
    uint32_t output_unreported_bytes;
    bool input_held;
    bool paused;
    bool killed;
};

static void send_value(const struct guest_program *program, enum message_kind kind, uint32_t value)
{
    guest_send(program->guest, (struct message){.kind = kind, .program = program->id, .value = value}, NULL);
}

/* Returns how many there were. */
static uint32_t append_strings(struct text *payload, const char *const *strings)
{
    uint32_t count = 0;
    for (; strings[count] != NULL; count++)
        text_append(payload, strings[count], strlen(strings[count]) + 1);
    return count;
}

static bool send_command(const struct guest_program *program, const struct guest_command *command,
                         struct error *error)
{
    /* Resolved here, since the guest would follow a symbolic link among its own mounts. */
    char directory[PATH_MAX];
    if (realpath(command->directory, directory) == NULL)
        return error_set(error, ERROR_INPUT, "cannot work in %s: %s", command->directory, strerror(errno));
    struct text payload = {0};
    struct message run = {.kind = MESSAGE_RUN, .program = program->id};
    if (command->terminal != NULL) {
        run.kind = MESSAGE_RUN_ON_TERMINAL;
        text_append(&payload, command->terminal, sizeof *command->terminal);
    }
    append_strings(&payload, (const char *[]){directory, NULL});
    run.value = append_strings(&payload, command->arguments);
    append_strings(&payload, command->environment);
    run.payload_bytes = payload.length;
    bool ok = !payload.failed || error_out_of_memory(error);
    if (ok)
        guest_send(program->guest, run, payload.bytes);
    text_free(&payload);
    return ok;
}

struct guest_program *guest_run(struct guest *guest, const struct guest_command *command, struct error *error)
{
    if (guest->pid <= 0) {
        error_format(error, ERROR_FAILED, "the guest of %s has ended", guest->host_name);
        return NULL;
    }
    struct guest_program *program = malloc(sizeof *program);
    if (program == NULL) {
        (void)error_out_of_memory(error);
        return NULL;
    }
    *program = (struct guest_program){
        .guest = guest, .next = guest->programs, .id = ++guest->last_program_id, .callbacks = *command};
    if (!send_command(program, command, error)) {
        free(program);
        return NULL;
    }
    guest->programs = program;
    return program;
}

bool guest_program_write(struct guest_program *program, const void *bytes, size_t length)
{
    for (size_t sent = 0; sent < length; sent += AGENT_CHUNK_BYTES) {
        uint32_t chunk = (uint32_t)MIN(length - sent, AGENT_CHUNK_BYTES);
        guest_send(program->guest, (struct message){MESSAGE_INPUT, program->id, 0, chunk},
                   (const char *)bytes + sent);
    }
    program->input_untaken_bytes += length;
    program->input_held = program->input_untaken_bytes >= AGENT_WINDOW_BYTES;
    return !program->input_held;
}

void guest_program_close_input(struct guest_program *program)
{
    send_value(program, MESSAGE_CLOSE_INPUT, 0);
}

/* Half a window at a time keeps the output flowing with few messages. */
static void report_output_taken(struct guest_program *program)
{
    if (program->paused || program->output_unreported_bytes < AGENT_WINDOW_BYTES / 2)
        return;
    send_value(program, MESSAGE_TAKEN, program->output_unreported_bytes);
    program->output_unreported_bytes = 0;
}

void guest_program_pause_output(struct guest_program *program, bool paused)
{
    program->paused = paused && !program->killed;
    report_output_taken(program);
}

void guest_program_resize(struct guest_program *program, struct terminal_size size)
{
    guest_send(program->guest, (struct message){MESSAGE_RESIZE, program->id, 0, sizeof size}, &size);
}

void guest_program_signal(struct guest_program *program, int32_t signal)
{
    send_value(program, MESSAGE_SIGNAL, (uint32_t)signal);
    if (signal == SIGKILL) {
        program->killed = true;
        guest_program_pause_output(program, false);
    }
}

static void note_input_taken(struct guest_program *program, uint32_t bytes)
{
    program->input_untaken_bytes -= bytes;
    if (!program->input_held || program->input_untaken_bytes >= AGENT_WINDOW_BYTES)
        return;
    program->input_held = false;
    if (program->callbacks.on_drain != NULL)
        program->callbacks.on_drain(program->callbacks.context);
}

/* `link` is the pointer to the program in its guest's list. */
static void end_program(struct guest_program **link, struct guest_exit exit)
{
    struct guest_program *program = *link;
    *link = program->next;
    if (exit.signal != 0)
        exit.code = SIGNALLED_EXIT_BASE + exit.signal;
    program->callbacks.on_exit(program->callbacks.context, &exit);
    free(program);
}

void guest_programs_receive(struct guest *guest, const struct message *message, const uint8_t *payload)
{
    struct guest_program **link = &guest->programs;
    while (*link != NULL && (*link)->id != message->program)
        link = &(*link)->next;
    struct guest_program *program = *link;
    if (program == NULL)
        return;
    if (message->kind == MESSAGE_TAKEN) {
        note_input_taken(program, message->value);
    } else if (message->kind == MESSAGE_STOPPED) {
        if (program->callbacks.on_stop != NULL)
            program->callbacks.on_stop(program->callbacks.context);
    } else if (message->kind == MESSAGE_EXIT) {
        int status = (int)message->value;
        end_program(link, (struct guest_exit){.code = WEXITSTATUS(status),
                                              .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0});
    } else {
        enum guest_stream stream = message->kind == MESSAGE_STDOUT ? GUEST_STDOUT : GUEST_STDERR;
        program->callbacks.on_output(program->callbacks.context, stream, payload, message->payload_bytes);
        program->output_unreported_bytes += message->payload_bytes;
        report_output_taken(program);
    }
}

void guest_programs_abandon(struct guest *guest)
{
    while (guest->programs != NULL)
        end_program(&guest->programs, (struct guest_exit){.signal = SIGKILL, .lost = true});
}
