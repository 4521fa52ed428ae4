/* Tells standard error how a long modelled run is going, and lets Ctrl-C end it tidily. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "scenarios/run/run.h"

struct progress {
    double started_s;
    double next_report_s;
    bool on_terminal;
    bool line_open;
};

/* For any long work: a line that is printed when one is due, and cleared from a terminal at the end. */
void progress_start(struct progress *progress);
double progress_elapsed_s(const struct progress *progress);
void progress_print(struct progress *progress, const char *format, ...) PRINTF_LIKE(2);
void progress_clear(struct progress *progress);

/* For one modelled run. */
void progress_begin(struct progress *progress);
/* A run_watcher whose context is the progress. */
bool progress_watch(void *context, const struct run *run, struct error *error);
/* Clears the line. After Ctrl-C it ends the process by that signal, so that a calling shell stops too. */
void progress_end(struct progress *progress);

#endif
