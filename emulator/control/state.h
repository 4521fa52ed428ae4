/*
 * The folder where a background testbed lives: $RAILYARD_STATE, or railyard under $XDG_STATE_HOME. The
 * running testbed holds a lock in it, which the kernel drops however the process ends.
 */
#ifndef EMULATOR_CONTROL_STATE_H
#define EMULATOR_CONTROL_STATE_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>
#include <sys/un.h>

#include "fabric-model/base/error.h"

#define STATE_LOCK_FILE "testbed.lock"
#define STATE_SOCKET_FILE "testbed.sock"
#define STATE_LOG_FILE "testbed.log"
#define STATE_STORE_FILE "testbed.db"
#define STATE_AUTHORITY_FILE "testbed-ca.pem"
#define STATE_INSTANCES_FOLDER "testbed.instances"
#define STATE_PROGRAMS_FOLDER "testbed.bin"
#define STATE_NEBIUS_LINK STATE_PROGRAMS_FOLDER "/nebius"

struct state {
    char path[PATH_MAX];
    int folder; /* -1 when it does not exist */
    int lock;   /* -1 unless this process holds it */
};

/* Without `create`, a folder that does not exist is no error. Close the state only after success. */
bool state_open(struct state *state, bool create, struct error *error);
void state_close(struct state *state);

/* Refused while a testbed runs there. */
bool state_lock(struct state *state, struct error *error);
/* False once someone has deleted the lock, after which no client can find its holder. */
bool state_lock_exists(const struct state *state);
/* Ends the testbed that runs there, if any, and waits until it is gone. `pid` is 0 when none ran. */
bool state_stop_testbed(const struct state *state, pid_t *pid, struct error *error);
/* Removes the testbed's own files, and the folder if that empties it. Needs the lock. */
bool state_purge(const struct state *state, struct error *error);

/* Short however long the folder's path is, and valid while the state is open. */
struct sockaddr_un state_socket_address(const struct state *state);

#endif
