/* Runs a `command` job through sh, and turns its end into the job's status. */
#include "emulator/core/command_job.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "emulator/core/datapath.h"
#include "fabric-model/base/units.h"

/* A server whose client never comes must not hang the run. */
#define DEFAULT_TIMEOUT_PS (120 * PS_PER_S)

enum {
    /* Long output keeps this much of its start, and at least as much of its end, where results and errors
     * are. */
    KEPT_OUTPUT_BYTES = 256 * 1024,
    KILLED_EXIT_CODE = SIGNALLED_EXIT_BASE + SIGKILL,
};

void command_scope_enter(struct command_scope *scope, struct nodes *nodes)
{
    LIST_INSERT_HEAD(&nodes->command_scopes, scope, link);
}

void command_scope_leave(struct command_scope *scope)
{
    LIST_REMOVE(scope, link);
}

static const struct command_scope *find_scope(const struct nodes *nodes, const struct job_spec *spec)
{
    for (const struct command_scope *scope = LIST_FIRST(&nodes->command_scopes); scope;
         scope = LIST_NEXT(scope, link))
        for (uint32_t i = 0; i < scope->spec_count; i++)
            if (&scope->specs[i] == spec)
                return scope;
    return NULL;
}

static void cut_out_middle(struct text *output)
{
    static const char gap[] = "\n[output left out]\n";
    char *cursor = mempcpy(output->bytes + KEPT_OUTPUT_BYTES, gap, strlen(gap));
    memmove(cursor, output->bytes + output->length - KEPT_OUTPUT_BYTES, KEPT_OUTPUT_BYTES + 1);
    output->length = (uint32_t)(cursor - output->bytes) + KEPT_OUTPUT_BYTES;
}

static void on_output(void *context, bool is_error_stream, const uint8_t *bytes, size_t length)
{
    (void)is_error_stream;
    struct job *job = context;
    text_append(&job->output, bytes, length);
    if (job->output.length > 3 * KEPT_OUTPUT_BYTES)
        cut_out_middle(&job->output);
}

static void on_ended(void *context, int32_t code, const struct error *failure)
{
    struct job *job = context;
    job->state = NULL;
    job_set_metric(job, "exit_code", code);
    char reason[sizeof job->reason];
    (void)snprintf(reason, sizeof reason, "exited with status %" PRId32, code);
    if (failure)
        job_finish(job, JOB_FAILED, failure->message);
    else if (job->output.failed)
        job_finish(job, JOB_FAILED, "out of memory for its output");
    else if (code != 0)
        job_finish(job, JOB_FAILED, reason);
    else
        job_finish(job, JOB_OK, NULL);
}

static const struct program_listener listener = {.output = on_output, .ended = on_ended};

static void on_default_timeout(void *context, uint64_t unused)
{
    (void)unused;
    struct job *job = context;
    char reason[sizeof job->reason];
    (void)snprintf(reason, sizeof reason, "still running after %s; give it a longer `timeout`",
                   units_time(DEFAULT_TIMEOUT_PS).text);
    job_finish(job, JOB_TIMEOUT, reason);
}

static void start(struct job *job)
{
    struct nodes *nodes = job->simulation->host;
    const struct command_scope *scope = nodes ? find_scope(nodes, job->spec) : NULL;
    if (!scope) {
        job_finish(job, JOB_FAILED, "a command needs a testbed");
        return;
    }
    const char *const arguments[] = {"/bin/sh", "-c", command_of(job->spec)->run, NULL};
    struct program_request request = {.node = job->spec->nodes.items[0],
                                      .arguments = arguments,
                                      .origin = scope->origin,
                                      .model_clock = command_of(job->spec)->clock == COMMAND_CLOCK_MODEL,
                                      .listener = &listener,
                                      .context = job};
    struct error error;
    struct program *program = program_start(nodes, &request, &error);
    if (!program) {
        job_finish(job, JOB_FAILED, error.message);
        return;
    }
    job->state = program;
    program_close_input(program);
    if (job->spec->timeout_ps == 0)
        timeline_set(&job->simulation->timeline, DEFAULT_TIMEOUT_PS, on_default_timeout, job, 0);
}

static void stop(struct job *job)
{
    timeline_cancel(&job->simulation->timeline, job);
    if (!job->state)
        return;
    program_abandon(job->state);
    job->state = NULL;
    job_set_metric(job, "exit_code", KILLED_EXIT_CODE);
}

static bool check(const struct job_spec *spec, const struct fabric *fabric, struct error *error)
{
    const char *run = command_of(spec)->run;
    (void)fabric;
    if (spec->nodes.count != 1)
        return error_set(error, ERROR_INPUT, "a command runs on one node; give each node a job of its own");
    if (!run || run[strspn(run, " \t\r\n")] == '\0')
        return error_set(error, ERROR_INPUT, "`run` is empty; give it a shell command");
    return true;
}

static const struct key_spec keys[] = {
    {"run", KEY_TEXT, KEY_FIELD(struct command_settings, run), .required = true,
     .description = "A shell command."},
    {"clock", KEY_CHOICE, KEY_FIELD(struct command_settings, clock),
     .choices = (const char *const[]){"wall", "model", NULL}, .noun = "value",
     .description = "The clock that the program sees."},
    {0},
};

static const struct command_settings defaults = {.clock = COMMAND_CLOCK_WALL};

const struct job_kind command_job_kind = {
    .name = "command",
    .ends = JOB_ON_ONE_NODE,
    .keys = keys,
    JOB_DEFAULTS(defaults),
    .metrics = (const char *const[]){"exit_code", NULL},
    .check = check,
    .start = start,
    .stop = stop,
};
