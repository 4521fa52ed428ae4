/* Logging in to an instance. Every account has the ids of the user who runs the testbed. */
#ifndef EMULATOR_INSIDE_HOLDER_LOGIN_H
#define EMULATOR_INSIDE_HOLDER_LOGIN_H

#include "emulator/inside/agent/agent.h"

/* In memory, and the node's own. */
#define LOGIN_FILES "/dev/.railyard/login"
#define LOGIN_KEYS LOGIN_FILES "/keys"
/* Set in a session, where LOGNAME then says which of the accounts it is. */
#define LOGIN_VARIABLE "RAILYARD_LOGIN"

/* Takes the lines of MESSAGE_LOGINS apart. Homes are in their usual places only if the node has a private
 * view of all files. */
void accounts_create(char *logins, bool has_private_view);

/* Listens on port 22, and from then on a process of its own starts an sshd for each connection. */
void sshd_start(const struct agent *agent);
/* Why nothing listens there. */
const char *sshd_absence(void);

/* Joins the standard streams to a TCP connection until the far end closes it. Returns the exit status. */
int connection_relay(const char *address, uint16_t port);

#endif
