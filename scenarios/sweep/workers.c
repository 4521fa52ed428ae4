/* A pool of forked workers, a run each. */
#include "scenarios/sweep/workers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "emulator/host/process.h"
#include "scenarios/sweep/metrics.h"

enum {
    TICK_MS = 250
};

struct worker {
    pid_t pid;
    uint32_t run;
};

struct workers {
    const struct sweep *sweep;
    struct worker busy[MAX_WORKERS];
    uint32_t busy_count, started, ended;
};

uint32_t workers_available(void)
{
    const uint32_t count = host_processors();

    return MIN(count, MAX_WORKERS);
}

/* It keeps the parent's signals blocked, so that Ctrl-C is not taken for a crash: the parent ends it. */
_Noreturn static void work(const struct sweep *sweep, uint32_t run, pid_t parent)
{
    struct error cause = {0};
    struct error error = {0};

    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        _exit(EXIT_FAILURE);

    json_t *results = sweep_run(sweep, run, &cause);
    const bool saved =
        results && metrics_total_ports(results, &cause) && folder_save_results(sweep, run, results, &cause);

    _exit(saved || folder_save_error(sweep, run, cause.message, &error) ? EXIT_SUCCESS : EXIT_FAILURE);
}

static bool start(struct workers *workers, uint32_t run)
{
    const pid_t parent = getpid();
    const pid_t pid = fork();

    if (pid == 0)
        work(workers->sweep, run, parent);
    if (pid < 0)
        return false;
    workers->busy[workers->busy_count++] = (struct worker){pid, run};
    workers->started++;
    return true;
}

static bool record_crash(const struct sweep *sweep, uint32_t run, int32_t status, struct error *error)
{
    char cause[160];

    if (WIFSIGNALED(status))
        (void)snprintf(cause, sizeof cause, "it crashed with signal %d (%s)%s", WTERMSIG(status),
                       strsignal(WTERMSIG(status)),
                       WTERMSIG(status) == SIGKILL ? "; if memory ran out, lower --jobs" : "");
    else
        (void)snprintf(cause, sizeof cause, "it crashed with exit status %d", WEXITSTATUS(status));
    return folder_save_error(sweep, run, cause, error);
}

static bool reap(struct workers *workers, struct error *error)
{
    for (uint32_t i = workers->busy_count; i-- > 0;) {
        const struct worker worker = workers->busy[i];
        int32_t status = 0;

        if (waitpid(worker.pid, &status, WNOHANG) != worker.pid)
            continue;
        workers->busy[i] = workers->busy[--workers->busy_count];
        workers->ended++;
        if (status != 0 && !record_crash(workers->sweep, worker.run, status, error))
            return false;
    }
    return true;
}

bool workers_run(const struct sweep *sweep, const struct index_list *runs, uint32_t most_at_once,
                 struct sweep_watch *watch, struct error *error)
{
    struct workers workers = {.sweep = sweep};
    bool ok = true;

    while (ok && workers.ended < runs->count) {
        while (workers.busy_count < most_at_once && workers.started < runs->count &&
               start(&workers, runs->items[workers.started]))
            continue;
        /* When processes run short, those that did start carry on. */
        if (workers.busy_count == 0)
            return error_set(error, ERROR_MACHINE, "cannot start a worker: %s", strerror(errno));
        if (!watch_wait(watch, TICK_MS))
            break;
        ok = reap(&workers, error);
        watch->progress(watch->context, workers.ended, runs->count);
    }
    for (uint32_t i = 0; i < workers.busy_count; i++)
        (void)kill(workers.busy[i].pid, SIGKILL);
    for (uint32_t i = 0; i < workers.busy_count; i++) {
        (void)host_wait(workers.busy[i].pid);
        folder_remove_drafts(sweep, workers.busy[i].run, workers.busy[i].pid);
    }
    return ok;
}
