/* The testbed's control socket: a unix socket that only its user can open, and a table of requests. */
#ifndef EMULATOR_CONTROL_SERVER_H
#define EMULATOR_CONTROL_SERVER_H

#include <jansson.h>

#include "emulator/control/protocol.h"
#include "emulator/control/state.h"
#include "emulator/core/datapath.h"

struct cloud;

/* What requests act on. */
struct control_target {
    struct nodes *nodes;
    struct taps *taps;
    struct cloud *cloud;
    void *context; /* for the handlers of the layers above */
};

/* One request, from its arrival until the client leaves. Its fields last as long. */
struct control_call {
    struct control_target target;
    const json_t *arguments;
    struct program_origin origin; /* the client's */
    const char *const *words;     /* ends in NULL */
    void *state;                  /* the handler's own */
};

/* A request has either `answer`, or `begin` and those after it. */
struct control_handler {
    const char *name;
    /* Gives the result at once. */
    json_t *(*answer)(const struct control_call *call, struct error *error);
    /* Leads to control_finish() or control_fail(), or goes on until the client leaves. */
    bool (*begin)(struct control_call *call, struct error *error);
    /* The rest may be NULL. `sent`: the backlog has shrunk. */
    void (*received)(struct control_call *call, enum control_kind kind, const uint8_t *bytes,
                     uint32_t length);
    void (*sent)(struct control_call *call);
    /* Called once for every call that began, when the client leaves or the server stops. */
    void (*end)(struct control_call *call);
};

struct control_server;

/* `handlers` ends in NULL and is borrowed. The caller holds the state's lock. */
struct control_server *control_server_start(const struct control_target *target, const struct state *state,
                                            const struct control_handler *const *handlers,
                                            struct error *error);
void control_server_stop(struct control_server *server);

static inline struct simulation *control_simulation(const struct control_call *call)
{
    return call->target.nodes->pacer->simulation;
}

/* The named argument, if it is a string; otherwise "". */
const char *control_argument(const struct control_call *call, const char *name);
void control_send(struct control_call *call, enum control_kind kind, const void *bytes, size_t length);
/* Whether programs can start without holding up the loop. If not, CONTROL_PREPARED is received when they can.
 */
bool control_prepare_programs(struct control_call *call);
size_t control_backlog_bytes(const struct control_call *call);
/* Takes over the result; NULL stands for running out of memory. */
void control_finish(struct control_call *call, json_t *result);
void control_fail(struct control_call *call, const struct error *error);

#endif
