/* The request behind `railyard apply`. */
#ifndef SCENARIOS_LIVE_APPLY_H
#define SCENARIOS_LIVE_APPLY_H

#include "emulator/control/server.h"

/*
 * {"snapshot", "with_files"}: notices, then {"results", "ports_csv", "report_html"}. The last two are empty
 * without `with_files`. Its jobs stop if the client leaves.
 */
extern const struct control_handler apply_request;

#endif
