/* What the files of the connection manager share. */
#ifndef EMULATOR_SOFT_CM_STATE_H
#define EMULATOR_SOFT_CM_STATE_H

#include <sys/queue.h>

#include "emulator/inside/protocol/cm.h"
#include "emulator/node/service.h"

/* One bit each, so that a set of them is a mask. */
enum cm_state {
    CM_IDLE = 1 << 0,
    CM_BOUND = 1 << 1,
    CM_LISTENING = 1 << 2,
    CM_ADDRESS_RESOLVED = 1 << 3,
    CM_ROUTE_RESOLVED = 1 << 4,
    CM_REQUEST_SENT = 1 << 5,
    CM_REQUEST_RECEIVED = 1 << 6,
    CM_RESPONSE_SENT = 1 << 7,
    CM_RESPONSE_RECEIVED = 1 << 8,
    CM_CONNECTED = 1 << 9,
    CM_ENDED = 1 << 10,
};

struct cm_id {
    struct cm_client *client;
    uint32_t handle;
    uint32_t port_space;
    enum cm_state state;
    bool holds_port; /* an id that was made for a request uses its listener's */
    bool shares_port;
    struct cm_route route;
    struct cm_id *peer; /* mutual; always set during a handshake */
    LIST_ENTRY(cm_id) link;
};

struct cm_client {
    struct cm *cm;
    struct conduit *conduit;
    uint32_t node;
    uint32_t last_handle, id_count;
    LIST_HEAD(, cm_id) ids;
    LIST_ENTRY(cm_client) link;
};

struct cm {
    struct pacer *pacer;
    const struct fabric *fabric;
    const struct networks *networks;
    const struct tenancy *tenancy;
    const struct relay *relay;
    struct random random; /* its own, so that programs do not disturb the model's */
    LIST_HEAD(, cm_client) clients;
};

/* NULL when the client has too many, or memory runs out. */
struct cm_id *cm_id_create(struct cm_client *client, uint32_t port_space);
/* Fills in the event's kind, id and route. */
void cm_send_event(const struct cm_id *id, struct cm_message *event);
void cm_report(const struct cm_id *id, enum rdma_cm_event_type type, int32_t status);

/* Carries out a request on an id whose state allows it. Returns 0 or an errno. */
typedef int cm_handler(struct cm_id *id, const struct cm_message *request);

/* cm_address.c */
cm_handler cm_bind, cm_listen, cm_resolve_address, cm_resolve_route;
/* Gives a new id the other end of the active one's route. */
void cm_mirror_route(struct cm_id *passive, const struct cm_id *active);
/* Whether messages pass both ways between the ends of the id's route. */
bool cm_path_is_alive(const struct cm_id *id);
/* At the far end of the id's route; NULL when nobody listens. */
struct cm_id *cm_find_listener(const struct cm_id *id);

/* cm_handshake.c */
cm_handler cm_connect, cm_accept, cm_reject, cm_establish, cm_notify, cm_disconnect;
/* Tells the peer, if there is one, that the id is going. */
void cm_abandon(struct cm_id *id);

#endif
