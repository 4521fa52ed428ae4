/* Writes the batch script, and drives sbatch, squeue and scancel. */
#include "scenarios/sweep/slurm.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "emulator/host/files.h"
#include "emulator/host/process.h"
#include "fabric-model/formats/quote.h"
#include "scenarios/input/file.h"

#define SCRIPT_FILE "sweep.sbatch"
#define LOG_FOLDER "slurm"
#define NAME_PREFIX "railyard-sweep-"

enum {
    USUAL_MAX_ARRAY_SIZE = 1001, /* slurm.conf(5) */
    TICK_MS = 250,
    /* Questions load the controller, so they get rarer as the array goes on. */
    MOST_TICKS_A_POLL = 40,
    MOST_UNANSWERED_POLLS = 10,
};

struct array {
    const struct sweep *sweep;
    char folder[PATH_MAX];
    char name[sizeof NAME_PREFIX + FINGERPRINT_DIGITS];
    char user[32];
};

bool slurm_add_directive(struct slurm_options *options, const char *typed, struct error *error)
{
    if (!typed[0] || strchr(typed, '\n'))
        return error_set(error, ERROR_INPUT, "write one option of sbatch, such as partition=cpu");
    text_print(&options->directives, "#SBATCH %s%s\n", typed[0] == '-' ? "" : "--", typed);
    return !options->directives.failed || error_out_of_memory(error);
}

static bool resolve(const char *path, char full[PATH_MAX], struct error *error)
{
    return realpath(path, full) || error_set(error, ERROR_INPUT, "cannot find %s: %s", path, strerror(errno));
}

/* Slurm reads these as patterns in the path of a log, or as the end of an #SBATCH line. */
static bool check_path(const char *path, struct error *error)
{
    return !strpbrk(path, "\"\\%\n") ||
           error_set(error, ERROR_INPUT, "Slurm cannot take \", \\, %% or a line break in the path %s", path);
}

static bool array_open(struct array *array, const struct sweep *sweep, struct error *error)
{
    char logs[PATH_MAX];

    *array = (struct array){.sweep = sweep, .name = NAME_PREFIX};
    (void)snprintf(array->user, sizeof array->user, "--user=%u", getuid());
    host_path(logs, "%s/" LOG_FOLDER, sweep->folder);
    return resolve(sweep->folder, array->folder, error) && check_path(array->folder, error) &&
           file_make_folder(logs, error) &&
           sweep_fingerprint(array->folder, array->name + strlen(NAME_PREFIX), error);
}

static void lower_to_setting(uint32_t *limit, const char *config, const char *name)
{
    const char *at = strstr(config, name);
    const uint64_t value =
        at ? strtoull(at + strlen(name) + strspn(at + strlen(name), " ="), NULL, 10) : *limit;

    if (value < *limit)
        *limit = (uint32_t)value;
}

/* Indices start at 0, so MaxArraySize, which is one more than the highest, is also the most tasks. */
static bool lower_to_cluster_limit(uint32_t *tasks, struct error *error)
{
    struct text config = {0};
    const bool ok = host_run((const char *const[]){"scontrol", "show", "config", NULL}, NULL, &config, error);

    if (ok) {
        lower_to_setting(tasks, text_string(&config), "\nMaxArraySize");
        lower_to_setting(tasks, text_string(&config), "max_array_tasks");
    }
    text_free(&config);
    return ok;
}

static bool write_script(const struct array *array, const struct slurm_options *options, uint32_t tasks,
                         struct text *script, struct error *error)
{
    char program[PATH_MAX];

    if (tasks == 0)
        return error_set(error, ERROR_MACHINE, "this cluster has job arrays turned off (MaxArraySize is 0)");
    if (!resolve("/proc/self/exe", program, error))
        return false;
    text_print(script,
               "#!/bin/sh\n#SBATCH --job-name=%s\n#SBATCH --array=0-%u\n#SBATCH --chdir=\"%s\"\n"
               "#SBATCH --output=" LOG_FOLDER "/%%A_%%a.log\n",
               array->name, tasks - 1, array->folder);
    if (options->cpus_per_task)
        text_print(script, "#SBATCH --cpus-per-task=%u\n", options->cpus_per_task);
    text_print(script, "%sexec ", text_string(&options->directives));
    quote_shell(script, program);
    text_print(script, " sweep --out ");
    quote_shell(script, array->folder);
    text_print(script,
               " \\\n    --shard \"$((SLURM_ARRAY_TASK_ID + 1))/%u\" --jobs \"${SLURM_CPUS_PER_TASK:-1}\"\n",
               tasks);
    return true;
}

static uint32_t tasks_for(const struct slurm_options *options, uint32_t runs)
{
    return MIN(runs, options->most_tasks);
}

bool slurm_script(const struct sweep *sweep, const struct slurm_options *options, struct text *script,
                  struct error *error)
{
    uint32_t tasks = tasks_for(options, sweep->grid.run_count);
    struct error no_cluster;
    struct array array;

    if (!lower_to_cluster_limit(&tasks, &no_cluster) && tasks > USUAL_MAX_ARRAY_SIZE)
        tasks = USUAL_MAX_ARRAY_SIZE;
    return array_open(&array, sweep, error) && write_script(&array, options, tasks, script, error);
}

/* The marker sets the answer apart from any warning that comes with it. */
static bool ask_if_queued(const struct array *array, bool *queued, struct error *error)
{
    const char *const command[] = {"squeue",    "--noheader",       "--all", array->user, "--name",
                                   array->name, "--format=task=%i", NULL};
    struct text answer = {0};
    const bool ok = host_run(command, NULL, &answer, error);

    if (ok)
        *queued = strstr(text_string(&answer), "task=") != NULL;
    text_free(&answer);
    return ok;
}

static bool cancel(const struct array *array, struct sweep_watch *watch, struct error *error)
{
    const char *const command[] = {"scancel", array->user, "--name", array->name, NULL};
    struct text answer = {0};
    const bool ok = host_run(command, NULL, &answer, error);

    watch->notice(watch->context, ok ? "cancelled the Slurm job array" : error->message);
    text_free(&answer);
    return ok;
}

static void drop_ended(const struct sweep *sweep, struct index_list *missing)
{
    for (uint32_t i = missing->count; i-- > 0;) {
        if (folder_has_outcome(sweep, missing->items[i]))
            missing->items[i] = missing->items[--missing->count];
    }
}

static bool wait_for_array(const struct array *array, struct index_list *missing, struct sweep_watch *watch,
                           struct error *error)
{
    const uint32_t total = missing->count;
    uint32_t unanswered = 0;
    bool queued = true;

    for (uint32_t polls = 0; queued; polls++) {
        for (uint32_t tick = 0; tick < 2 + polls / 2 && tick < MOST_TICKS_A_POLL; tick++) {
            if (!watch_wait(watch, TICK_MS))
                return cancel(array, watch, error);
            watch->progress(watch->context, total - missing->count, total);
        }
        unanswered = ask_if_queued(array, &queued, error) ? 0 : unanswered + 1;
        if (unanswered == MOST_UNANSWERED_POLLS)
            return error_prefix(error, "lost sight of the job array; the same command finds it again: ");
        drop_ended(array->sweep, missing);
    }
    return true;
}

static bool submit(const struct array *array, const struct slurm_options *options, uint32_t runs,
                   struct sweep_watch *watch, struct error *error)
{
    const char *const command[] = {"sbatch", "--job-name", array->name, SCRIPT_FILE, NULL};
    uint32_t tasks = tasks_for(options, runs);
    struct text script = {0};
    struct text answer = {0};
    const bool ok = lower_to_cluster_limit(&tasks, error) &&
                    write_script(array, options, tasks, &script, error) &&
                    folder_write(array->sweep, SCRIPT_FILE, &script, error) &&
                    host_run(command, array->folder, &answer, error);

    if (ok) {
        while (answer.length > 0 && answer.bytes[answer.length - 1] == '\n')
            answer.length--;
        text_print(&answer, ", an array of %u task%s; logs go to %s/" LOG_FOLDER, tasks, plural(tasks),
                   array->sweep->folder);
        watch->notice(watch->context, text_string(&answer));
    }
    text_free(&answer);
    return ok;
}

static bool wait_for_earlier_array(const struct array *array, struct index_list *missing,
                                   struct sweep_watch *watch, struct error *error)
{
    bool queued = false;

    if (!ask_if_queued(array, &queued, error))
        return false;
    if (!queued)
        return true;
    watch->notice(watch->context, "this folder's job array is still going; waiting for it");
    return wait_for_array(array, missing, watch, error);
}

bool slurm_run(const struct sweep *sweep, const struct slurm_options *options, struct sweep_watch *watch,
               struct error *error)
{
    struct index_list missing = {0};
    struct array array;
    char sbatch[PATH_MAX];

    if (!host_find_program("sbatch", sbatch))
        return error_set(
            error, ERROR_MACHINE,
            "sbatch is not on PATH; run this on a cluster's login node, or install slurm-client");

    bool ok = array_open(&array, sweep, error) &&
              folder_list_missing(sweep, (struct shard){0, 1}, &missing, error) &&
              wait_for_earlier_array(&array, &missing, watch, error);

    if (ok && !watch->stop_signal && missing.count > 0)
        ok = submit(&array, options, missing.count, watch, error) &&
             wait_for_array(&array, &missing, watch, error);
    index_list_free(&missing);
    return ok;
}
