/* For requests that join their client to a program as exec_request does, and share its other callbacks. */
#ifndef EMULATOR_CONTROL_EXEC_REQUEST_H
#define EMULATOR_CONTROL_EXEC_REQUEST_H

#include "emulator/control/server.h"

/* Supplies the listener. The call's state is then the program, for as long as that runs. */
bool exec_request_start(struct control_call *call, struct program_request request, struct error *error);

#endif
