/*
 * Keeps slow and idle clients from holding a server. libmicrohttpd's own timeout starts again at every byte,
 * and at its limit it stops accepting; here each connection has a deadline, and a new one displaces the
 * stalest.
 */
#ifndef EMULATOR_HTTP_PEERS_H
#define EMULATOR_HTTP_PEERS_H

#include <stdbool.h>
#include <sys/queue.h>

#include <uv.h>

enum {
    PEERS_MOST = 1024,
    PEER_REQUEST_S = 10,
    PEER_IDLE_S = 120,
};

enum peer_phase {
    PEER_ASKING,    /* a request is due */
    PEER_ANSWERED,  /* it is being answered, or may send another */
    PEER_LINGERING, /* the server is done with it */
    PEER_CUT,
};

struct peer;

struct peers {
    uv_loop_t *loop;
    TAILQ_HEAD(, peer) list; /* the stalest first */
    uint32_t count;
};

void peers_init(struct peers *peers, uv_loop_t *loop);
/* Disconnects the peers whose deadline has passed. One with an unfinished request gets a 408. */
void peers_expire(struct peers *peers);
void peers_cut_all(struct peers *peers);

/* The socket stays the caller's. With no memory, this gives NULL and shuts the socket down. */
struct peer *peer_add(struct peers *peers, int socket);
/* Starts the phase's time afresh. These two take NULL. */
void peer_enter(struct peer *peer, enum peer_phase phase);
/* Call it just before closing the socket. */
void peer_remove(struct peer *peer);

#endif
