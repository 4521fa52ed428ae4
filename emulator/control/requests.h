/* The requests that the emulator answers without a scenario. */
#ifndef EMULATOR_CONTROL_REQUESTS_H
#define EMULATOR_CONTROL_REQUESTS_H

#include "emulator/control/server.h"

/* {"link"}: a notice once it listens, then a CONTROL_FRAME for each frame until the client leaves. */
extern const struct control_handler capture_request;
/* {"address", "port", "from"}: the streams of a TCP connection to a public address, as for exec_request. */
extern const struct control_handler connect_request;
/* {"node"} and the call's words: a program's streams, then {"exit_code"}. */
extern const struct control_handler exec_request;
/* What `railyard status --format json` prints. */
extern const struct control_handler status_request;
/* {"format", "cluster"}: the fabric in that format as CONTROL_OUTPUT, then {"notes"}. */
extern const struct control_handler topology_request;
/* {"instance"}: as user_data_describe(). */
extern const struct control_handler user_data_request;

#endif
