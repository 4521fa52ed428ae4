/*
 * One run of a scenario on a testbed, for `run` and `apply` alike: it starts the commands' nodes, then the
 * events and jobs, and gives the results. Time follows the wall clock until the last command has ended. What
 * is left then runs ahead, but still on slowed links, so that all figures in the results are on one scale.
 */
#ifndef SCENARIOS_LIVE_SESSION_H
#define SCENARIOS_LIVE_SESSION_H

#include <jansson.h>

#include "emulator/testbed.h"
#include "scenarios/report/report.h"
#include "scenarios/spec/scenario.h"

/* A testbed on the scenario's fabric and networks, with none of its events. */
struct testbed *live_testbed_create_healthy(const struct scenario *scenario, struct error *error);
/* The same with its events at time 0 in force. */
struct testbed *live_testbed_create(const struct scenario *scenario, struct error *error);

struct live_page;

struct live_session_config {
    const struct scenario *scenario; /* borrowed, like the origin */
    struct program_origin origin;
    struct live_page *page;     /* shows the run; may be NULL */
    struct report_files *files; /* filled before `done` is called; may be NULL */
    bool await_events;          /* go on after the last job, until every event has happened */
    void (*notice)(void *context, const char *line);
    /* Called as the events are scheduled and the jobs start. May be NULL. */
    bool (*starting)(void *context, struct error *error);
    /* Called once, from the loop. It takes over the results; when they are NULL, `error` says why. */
    void (*done)(void *context, json_t *results, const struct error *error);
    void *context;
};

struct live_session;

struct live_session *live_session_start(struct nodes *nodes, const struct live_session_config *config,
                                        struct error *error);
/* Stops what still runs. Events that are already scheduled will still happen. */
void live_session_destroy(struct live_session *session);

#endif
