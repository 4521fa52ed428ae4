/* Runs a scenario that has commands in it, on a testbed of its own inside this process. */
#ifndef SCENARIOS_LIVE_LIVE_H
#define SCENARIOS_LIVE_LIVE_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "scenarios/live/provision.h"
#include "scenarios/report/report.h"

struct live_options {
    struct report_files *files; /* as for run_results() */
    /* `run --capture LINK`: each link's real frames go to a pcap file in the folder, which must exist. */
    const char *const *capture_links;
    uint32_t capture_count;
    const char *capture_folder;
};

/*
 * The counterpart of run_modelled(): boots the commands' nodes, runs the scenario by the wall clock with the
 * packet engine, stops the nodes and gives the results. Messages go to standard error. Ctrl-C stops the nodes
 * and then ends the process by that signal. It uses the rehearsal's testbed, if that is open, and closes it.
 */
json_t *live_run(const struct scenario *scenario, struct rehearsal *rehearsal,
                 const struct live_options *options, struct error *error);

#endif
