/* What programs have in common on every data path: a real-time hold on the pacer, and a listener. */
#include "emulator/core/program.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/core/datapath.h"

#define CLOCK_SETTING "RAILYARD_CLOCK="

bool program_check_model_clock(const struct nodes *nodes, struct error *error)
{
    return nodes->datapath->has_model_clock ||
           error_set(error, ERROR_INPUT,
                     "the model clock is not available: over %s a program keeps the wall clock; use "
                     "--datapath soft",
                     nodes->datapath->name);
}

/* The request alone chooses the clock, so that modelled figures never come without their notice. */
static bool run_with_clock(struct program *program, struct program_request request, struct error *error)
{
    const char *const *inherited = request.origin.environment;
    size_t count = 0;
    while (inherited[count])
        count++;
    const char **environment = calloc(count + 2, sizeof *environment);
    if (!environment)
        return error_out_of_memory(error);
    const char **next = environment;
    for (size_t i = 0; i < count; i++)
        if (strncmp(inherited[i], CLOCK_SETTING, strlen(CLOCK_SETTING)) != 0)
            *next++ = inherited[i];
    if (request.model_clock)
        *next = CLOCK_SETTING "model";
    request.origin.environment = environment;
    const struct nodes *nodes = program->nodes;
    bool ok = nodes->datapath->run(nodes->state, program, &request, error);
    free((void *)environment);
    return ok;
}

struct program *program_start(struct nodes *nodes, const struct program_request *request, struct error *error)
{
    if (request->model_clock && !program_check_model_clock(nodes, error))
        return NULL;
    struct program *program = malloc(sizeof *program);
    if (!program) {
        (void)error_out_of_memory(error);
        return NULL;
    }
    *program = (struct program){.nodes = nodes, .listener = request->listener, .context = request->context};
    if (!run_with_clock(program, *request, error)) {
        free(program);
        return NULL;
    }
    pacer_hold(nodes->pacer, PACER_REAL_TIME);
    return program;
}

bool program_write(struct program *program, const void *bytes, size_t length)
{
    return program->nodes->datapath->write(program, bytes, length);
}

void program_close_input(struct program *program)
{
    program->nodes->datapath->close_input(program);
}

void program_pause_output(struct program *program, bool paused)
{
    program->nodes->datapath->pause_output(program, paused);
}

void program_signal(struct program *program, int32_t signal)
{
    program->nodes->datapath->signal(program, signal);
}

void program_resize(struct program *program, struct terminal_size size)
{
    program->nodes->datapath->resize(program, size);
}

void program_abandon(struct program *program)
{
    program->listener = NULL;
    program_signal(program, SIGKILL);
}

void program_report_output(struct program *program, bool is_error_stream, const uint8_t *bytes, size_t length)
{
    if (program->listener && program->listener->output)
        program->listener->output(program->context, is_error_stream, bytes, length);
}

void program_report_input_wanted(struct program *program)
{
    if (program->listener && program->listener->input_wanted)
        program->listener->input_wanted(program->context);
}

void program_report_stop(struct program *program)
{
    if (program->listener && program->listener->stopped)
        program->listener->stopped(program->context);
}

void program_report_end(struct program *program, int32_t code, const struct error *failure)
{
    /* First, because a timeout that is already due abandons the program. */
    pacer_catch_up(program->nodes->pacer);
    if (program->listener)
        program->listener->ended(program->context, code, failure);
    pacer_release(program->nodes->pacer, PACER_REAL_TIME);
    free(program);
}
