/* Joins a client to a program on a node. The call's state is the program, for as long as that runs. */
#include <string.h>

#include "emulator/control/exec_request.h"
#include "emulator/control/requests.h"

enum {
    OUTPUT_BACKLOG_BYTES = 256 * 1024,
};

static void on_output(void *context, bool is_error_stream, const uint8_t *bytes, size_t length)
{
    struct control_call *call = context;
    control_send(call, is_error_stream ? CONTROL_ERROR_OUTPUT : CONTROL_OUTPUT, bytes, length);
    if (control_backlog_bytes(call) > OUTPUT_BACKLOG_BYTES)
        program_pause_output(call->state, true);
}

static void sent(struct control_call *call)
{
    if (call->state && control_backlog_bytes(call) == 0)
        program_pause_output(call->state, false);
}

static void ask_for_input(void *context)
{
    control_send(context, CONTROL_INPUT_WANTED, NULL, 0);
}

static void on_stopped(void *context)
{
    control_send(context, CONTROL_STOPPED, NULL, 0);
}

static void on_ended(void *context, int32_t code, const struct error *failure)
{
    struct control_call *call = context;
    call->state = NULL;
    if (failure)
        control_fail(call, failure);
    else
        control_finish(call, json_pack("{s:i}", "exit_code", code));
}

static const struct program_listener listener = {
    .output = on_output,
    .input_wanted = ask_for_input,
    .stopped = on_stopped,
    .ended = on_ended,
};

static uint32_t integer_at(const json_t *object, const char *key)
{
    return (uint32_t)json_integer_value(json_object_get(object, key));
}

static struct terminal_setup read_terminal(const json_t *terminal)
{
    struct terminal_setup setup = {
        .size = {(uint16_t)integer_at(terminal, "rows"), (uint16_t)integer_at(terminal, "columns")},
        .has_modes = json_is_true(json_object_get(terminal, "has_modes")),
        .input_modes = integer_at(terminal, "input_modes"),
        .local_modes = integer_at(terminal, "local_modes"),
    };
    for (size_t i = 0; i < sizeof setup.keys; i++)
        setup.keys[i] = (uint8_t)json_integer_value(json_array_get(json_object_get(terminal, "keys"), i));
    return setup;
}

bool exec_request_start(struct control_call *call, struct program_request request, struct error *error)
{
    request.listener = &listener;
    request.context = call;
    call->state = program_start(call->target.nodes, &request, error);
    if (!call->state)
        return false;
    if (request.model_clock)
        control_send(call, CONTROL_NOTICE, MODEL_CLOCK_NOTICE, strlen(MODEL_CLOCK_NOTICE));
    ask_for_input(call);
    return true;
}

static bool start(struct control_call *call, bool prepared, struct error *error)
{
    const json_t *terminal = json_object_get(call->arguments, "terminal");
    const struct terminal_setup setup = read_terminal(terminal);
    struct program_request request = {
        .node = fabric_find_node(control_simulation(call)->fabric, control_argument(call, "node"), error),
        .arguments = call->words,
        .origin = call->origin,
        .model_clock = strcmp(control_argument(call, "clock"), "model") == 0,
        .terminal = terminal ? &setup : NULL,
    };
    if (request.node == NO_INDEX) {
        const struct error unknown = *error;
        return error_set(error, unknown.kind, "%s\nAn instance's name is known only while the instance runs.",
                         unknown.message);
    }
    if (!call->words[0])
        return error_set(error, ERROR_INPUT, "no command was given");
    if (request.model_clock && !program_check_model_clock(call->target.nodes, error))
        return false;
    return (!prepared && !control_prepare_programs(call)) || exec_request_start(call, request, error);
}

static bool begin(struct control_call *call, struct error *error)
{
    return start(call, false, error);
}

static void resize(struct program *program, const uint8_t *bytes)
{
    struct terminal_size size;
    memcpy(&size, bytes, sizeof size);
    program_resize(program, size);
}

static void received(struct control_call *call, enum control_kind kind, const uint8_t *bytes, uint32_t length)
{
    struct error error;
    if (!call->state) {
        if (kind == CONTROL_SIGNAL && length == 1)
            on_ended(call, SIGNALLED_EXIT_BASE + bytes[0], NULL);
        else if (kind == CONTROL_PREPARED && !start(call, true, &error))
            control_fail(call, &error);
        return;
    }
    if (kind == CONTROL_SIGNAL && length == 1)
        program_signal(call->state, bytes[0]);
    else if (kind == CONTROL_RESIZE && length == sizeof(struct terminal_size))
        resize(call->state, bytes);
    else if (kind == CONTROL_INPUT && length == 0)
        program_close_input(call->state);
    else if (kind == CONTROL_INPUT && program_write(call->state, bytes, length))
        ask_for_input(call);
}

static void end(struct control_call *call)
{
    if (call->state)
        program_abandon(call->state);
}

const struct control_handler exec_request = {
    .name = "exec",
    .begin = begin,
    .received = received,
    .sent = sent,
    .end = end,
};
