/* The diagnosis of the live testbed. */
#ifndef SCENARIOS_LIVE_DIAGNOSIS_H
#define SCENARIOS_LIVE_DIAGNOSIS_H

#include "emulator/control/server.h"

/* Answers {"findings"}. */
extern const struct control_handler diagnose_request;
/* That answer; NULL when memory runs out. */
json_t *diagnose_testbed(const struct nodes *nodes);

#endif
