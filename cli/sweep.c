/* railyard sweep: runs a scenario over a grid of settings and seeds. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/progress.h"
#include "emulator/host/files.h"
#include "emulator/host/interrupt.h"
#include "fabric-model/base/units.h"
#include "scenarios/input/file.h"
#include "scenarios/report/report.h"
#include "scenarios/spec/snapshot.h"
#include "scenarios/sweep/metrics.h"
#include "scenarios/sweep/slurm.h"
#include "scenarios/sweep/summary.h"
#include "scenarios/sweep/workers.h"

struct request {
    struct invocation *invocation;
    struct sweep sweep;
    struct shard shard;
    struct slurm_options slurm;
    struct sweep_watch watch;
    struct progress progress;
    uint32_t jobs;
    int32_t lock;
    char scratch[PATH_MAX]; /* stands in for --out */
};

static bool has(const struct request *request, const char *option)
{
    return invocation_option(request->invocation, option) != NULL;
}

static bool check_combination(const struct request *request, struct error *error)
{
    static const char *const modes[] = {"shard", "slurm", "slurm-script"};
    const char *mode = NULL;

    for (size_t i = 0; i < ARRAY_LENGTH(modes); i++) {
        if (!has(request, modes[i]))
            continue;
        if (mode)
            return error_set(error, ERROR_INPUT, "give --%s or --%s, not both", mode, modes[i]);
        mode = modes[i];
    }
    if (mode && !has(request, "out"))
        return error_set(error, ERROR_INPUT, "--%s needs --out DIR, a folder that every machine sees", mode);
    if ((has(request, "tasks") || has(request, "sbatch")) && (!mode || has(request, "shard")))
        return error_set(error, ERROR_INPUT, "--tasks and --sbatch go with --slurm or --slurm-script");
    if (request->invocation->operand_count == 0 &&
        (!has(request, "out") || has(request, "set") || has(request, "seeds") || has(request, "seed") ||
         has(request, "engine")))
        return error_set(error, ERROR_INPUT, "sweep needs FILE, or --out DIR with no grid to resume one");
    return true;
}

static bool read_shard(const char *typed, struct shard *shard, struct error *error)
{
    const char *slash = strchr(typed, '/');
    char first[32];
    uint64_t index = 0;
    uint64_t count = 0;

    (void)snprintf(first, sizeof first, "%.*s", (int32_t)strcspn(typed, "/"), typed);
    if (!slash || !units_parse_count(slash + 1, 1, MAX_SWEEP_RUNS, &count, error) ||
        !units_parse_count(first, 1, count, &index, error))
        return error_set(error, ERROR_INPUT, "write I/N with I from 1 to N, such as 2/8");
    *shard = (struct shard){(uint32_t)index - 1, (uint32_t)count};
    return true;
}

static bool read_option(struct request *request, const struct given_option *given, struct error *error)
{
    struct grid *grid = &request->sweep.grid;
    char setting[256];
    uint64_t seed = 0;

    if (strcmp(given->name, "set") == 0)
        return grid_add_setting(grid, given->value, error);
    if (strcmp(given->name, "seeds") == 0)
        return grid_add_seeds(grid, given->value, error);
    if (strcmp(given->name, "seed") == 0)
        return units_parse_count(given->value, 0, MAX_SEED, &seed, error) && grid_add_seed(grid, seed, error);
    if (strcmp(given->name, "shard") == 0)
        return read_shard(given->value, &request->shard, error);
    if (strcmp(given->name, "sbatch") == 0)
        return slurm_add_directive(&request->slurm, given->value, error);
    if (strcmp(given->name, "engine") != 0)
        return true;
    (void)snprintf(setting, sizeof setting, "engine=%s", given->value);
    return grid_add_setting(grid, setting, error);
}

static bool read_options(struct request *request, struct error *error)
{
    const struct invocation *invocation = request->invocation;
    uint64_t jobs = 0;
    uint64_t tasks = DEFAULT_SLURM_TASKS;

    if (!check_combination(request, error) ||
        !invocation_number(invocation, "jobs", 1, MAX_WORKERS, &jobs, error) ||
        !invocation_number(invocation, "tasks", 1, MAX_SWEEP_RUNS, &tasks, error) ||
        (invocation->operand_count > 0 && !grid_create(&request->sweep.grid, error)))
        return false;
    request->jobs = jobs ? (uint32_t)jobs : workers_available();
    request->slurm = (struct slurm_options){.most_tasks = (uint32_t)tasks, .cpus_per_task = (uint32_t)jobs};
    request->sweep.folder = invocation_option(invocation, "out");
    for (uint32_t i = 0; i < invocation->option_count; i++) {
        const struct given_option *given = &invocation->options[i];

        if (!read_option(request, given, error))
            return error_prefix(error, "--%s %.200s: ", given->name, given->value);
    }
    return true;
}

static bool choose_metrics(struct request *request, struct error *error)
{
    const struct invocation *invocation = request->invocation;
    struct sweep *sweep = &request->sweep;
    uint32_t left_out = 0;

    if (sweep->metrics && !has(request, "metric"))
        return true;
    json_decref(sweep->metrics);
    sweep->metrics = json_array();
    if (!sweep->metrics)
        return error_out_of_memory(error);
    for (uint32_t i = 0; i < invocation->option_count; i++) {
        if (strcmp(invocation->options[i].name, "metric") == 0 &&
            !metrics_choose(sweep->known_metrics, invocation->options[i].value, sweep->metrics, error))
            return error_prefix(error, "--metric: ");
    }
    if (!has(request, "metric") &&
        !metrics_choose_default(sweep->known_metrics, sweep->metrics, &left_out, error))
        return false;
    if (left_out)
        (void)fprintf(stderr, "railyard: %u more jobs are not shown; choose with --metric\n", left_out);
    return true;
}

static void show_checking(void *progress, uint32_t checked, uint32_t total)
{
    progress_print(progress, "checking: %u of %u points", checked, total);
}

static bool read_sweep(struct request *request, struct error *error)
{
    struct sweep *sweep = &request->sweep;

    if (request->invocation->operand_count == 0)
        return folder_load_sweep(sweep, error);
    sweep->snapshot = scenario_capture(request->invocation->operands[0], NULL, error);
    progress_start(&request->progress);

    const struct sweep_watch watch = {.progress = show_checking, .context = &request->progress};
    const bool ok = sweep->snapshot && sweep_check(sweep, &watch, error);

    progress_clear(&request->progress);
    return ok;
}

static bool open_folder(struct request *request, struct error *error)
{
    struct sweep *sweep = &request->sweep;

    if (!sweep->folder) {
        host_path(request->scratch, "%s/railyard-sweep-XXXXXX",
                  host_setting("TMPDIR") ? host_setting("TMPDIR") : "/tmp");
        sweep->folder = mkdtemp(request->scratch);
        if (!sweep->folder)
            return error_set(error, ERROR_MACHINE, "cannot make a temporary folder: %s; give --out DIR",
                             strerror(errno));
    }
    if (!file_make_folder(sweep->folder, error))
        return false;
    if (has(request, "shard"))
        return request->invocation->operand_count == 0 || folder_save_sweep(sweep, error);
    request->lock = folder_lock(sweep->folder, error);
    return request->lock >= 0 && folder_save_sweep(sweep, error);
}

static void show_progress(void *context, uint32_t ended, uint32_t total)
{
    struct progress *progress = context;
    const double elapsed_s = progress_elapsed_s(progress);
    char estimate[48] = "";

    if (ended > 0 && ended < total)
        (void)snprintf(estimate, sizeof estimate, ", about %.0f s to go",
                       ceil(elapsed_s / ended * (total - ended)));
    progress_print(progress, "sweeping: %u of %u runs after %.0f s%s", ended, total, elapsed_s, estimate);
}

static void show_notice(void *context, const char *message)
{
    progress_clear(context);
    (void)fprintf(stderr, "railyard: %s\n", message);
}

static bool run_missing(struct request *request, struct error *error)
{
    const struct sweep *sweep = &request->sweep;
    const struct shard shard = request->shard;
    const uint32_t total = (sweep->grid.run_count + shard.count - 1 - shard.index) / shard.count;
    struct index_list missing = {0};
    bool ok = folder_list_missing(sweep, shard, &missing, error);

    if (ok && missing.count > 0 && sweep->other_release)
        ok = error_set(
            error, ERROR_INPUT,
            "Railyard %s began the sweep in %s, and this version's runs may differ; give the scenario "
            "and its grid again",
            json_string_value(sweep->other_release), sweep->folder);
    if (ok)
        (void)fprintf(stderr, "railyard: %u run%s: %u finished already, %u to do\n", total, plural(total),
                      total - missing.count, missing.count);
    request->watch =
        (struct sweep_watch){.progress = show_progress, .notice = show_notice, .context = &request->progress};
    progress_start(&request->progress);
    watch_begin(&request->watch);
    if (ok && missing.count > 0)
        ok = has(request, "slurm") ? slurm_run(sweep, &request->slurm, &request->watch, error)
                                   : workers_run(sweep, &missing, request->jobs, &request->watch, error);
    watch_end(&request->watch);
    progress_clear(&request->progress);
    index_list_free(&missing);
    return ok && !request->watch.stop_signal;
}

/* A shard judges no results; it fails only if it leaves a run without any. */
static bool report_shard(const struct request *request)
{
    const struct sweep *sweep = &request->sweep;

    for (uint32_t run = request->shard.index; run < sweep->grid.run_count; run += request->shard.count) {
        json_t *results = folder_load_results(sweep, run);
        struct text cause = {0};

        if (!results) {
            folder_load_error(sweep, run, &cause);
            (void)fprintf(stderr, "railyard: %s: %s\n", folder_results_file(sweep, run).text,
                          text_string(&cause));
            request->invocation->exit_status = ERROR_FAILED;
        }
        json_decref(results);
        text_free(&cause);
    }
    return true;
}

/* Some releases share a version, and so their runs' fingerprints. The earlier ones wrote no `assumptions`. */
static void warn_of_earlier_runs(const struct sweep *sweep, const json_t *summary)
{
    const json_t *points = json_object_get(summary, "points");
    uint32_t count = 0;

    for (size_t point = 0; point < json_array_size(points); point++) {
        const json_t *runs = json_object_get(json_array_get(points, point), "runs");

        for (size_t i = 0; i < json_array_size(runs); i++) {
            const json_t *run = json_array_get(runs, i);

            count += json_object_get(run, "file") && !json_object_get(run, "assumptions");
        }
    }
    if (count > 0)
        (void)fprintf(
            stderr,
            "railyard: an earlier release made %u of the %u run%s in %s, and this one's figures and "
            "verdicts may differ; to run them all afresh, give the scenario and another --out\n",
            count, sweep->grid.run_count, plural(sweep->grid.run_count), sweep->folder);
}

static bool report(const struct request *request, struct error *error)
{
    const struct sweep *sweep = &request->sweep;
    struct invocation *invocation = request->invocation;
    json_t *summary = summary_collect(sweep, error);
    struct text text = {0};

    if (!summary)
        return false;

    const bool saved = !has(request, "out") || summary_save(sweep, summary, error);

    if (saved && has(request, "out"))
        (void)fprintf(stderr, "railyard: wrote " SWEEP_CSV " and " SWEEP_SVG " in %s\n", sweep->folder);
    warn_of_earlier_runs(sweep, summary);
    if (invocation_wants_json(invocation))
        report_json(summary, &text);
    else
        (strcmp(invocation->format, "csv") == 0 ? summary_csv : summary_table)(sweep, summary, &text);
    if (!json_is_true(json_object_get(summary, "passed")))
        invocation->exit_status = ERROR_FAILED;
    json_decref(summary);
    return command_print(&text, error) && saved;
}

static bool carry_out(struct request *request, struct error *error)
{
    struct text script = {0};

    if (has(request, "slurm-script"))
        return slurm_script(&request->sweep, &request->slurm, &script, error) &&
               command_print(&script, error);
    return run_missing(request, error) &&
           (has(request, "shard") ? report_shard(request) : report(request, error));
}

static bool run(struct invocation *invocation, struct error *error)
{
    struct request request = {.invocation = invocation, .shard = {0, 1}, .lock = -1};
    bool ok = read_options(&request, error) && read_sweep(&request, error) && choose_metrics(&request, error);
    const sigset_t before = interrupt_hold();

    ok = ok && open_folder(&request, error) && carry_out(&request, error);
    if (request.lock >= 0)
        (void)close(request.lock);
    if (request.sweep.folder == request.scratch)
        host_remove_tree(request.scratch);
    text_free(&request.slurm.directives);
    sweep_free(&request.sweep);
    if (request.watch.stop_signal) {
        (void)fprintf(stderr, "railyard: interrupted; %s\n",
                      has(&request, "out") ? "finished runs are kept, and the same command resumes"
                                           : "with --out DIR, a sweep can be resumed");
        (void)raise(request.watch.stop_signal);
    }
    interrupt_release(&before);
    return ok;
}

static const char *format_name(uint32_t index)
{
    static const char *const names[] = {"text", "json", "csv", NULL};

    return names[index];
}

static const struct command_option options[] = {
    {"set", "KEY=A,B,...", "Try each of these values of a key; may repeat"},
    {"engine", "A,B", "Short for --set engine=A,B"},
    {"seeds", "SEEDS", "How many seeds (5), or which (1-5 or 3,7); otherwise the scenario's own"},
    {"seed", "N", "Use this one seed"},
    {"metric", "NAME", "Report JOB.METRIC, every job's METRIC, ports.COUNTER or fabric.PART; may repeat"},
    {"jobs", "N", "Run this many at once, here or in each Slurm task; otherwise one for each core"},
    {"out", "DIR", "Keep the runs here, resume from them, and write sweep.csv and sweep.svg"},
    {"slurm", NULL, "Submit the runs as a Slurm job array, wait, and collect them"},
    {"slurm-script", NULL, "Print that array's batch script instead"},
    {"tasks", "N", "Give the array at most this many tasks; otherwise 100"},
    {"sbatch", "OPTION", "Add an option of sbatch, such as partition=cpu; may repeat"},
    {"shard", "I/N", "Do only the Ith of N shares of the runs, from 1, and print nothing"},
    {0},
};

const struct command sweep_command = {
    .name = "sweep",
    .summary = "Run a scenario over a grid of settings and seeds",
    .operands = "[FILE]",
    .details =
        "Every combination of the values runs with every seed. A comma inside brackets, braces or quotes\n"
        "belongs to its value. With no FILE, it resumes or reports the sweep in the --out folder.\n"
        "The exit status is 1 when any run fails.",
    .example = "railyard sweep placement --set fabric.routing=static,ecmp,adaptive --set expect= --seeds 5 "
               "--out routing\n"
               "railyard sweep --out routing --metric time_us --format csv",
    .max_operands = 1,
    .options = options,
    .format_name = format_name,
    .run = run,
};
