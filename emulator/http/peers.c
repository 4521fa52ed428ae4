/* Deadlines, displacement and the lingering close. */
#include "emulator/http/peers.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "emulator/http/silence.h"

enum {
    MS_PER_S = 1000,
    DRAIN_BYTES = 1 << 16,
};

struct peer {
    struct peers *peers;
    int socket;
    enum peer_phase phase;
    uint64_t deadline_ms;
    uv_poll_t poll; /* while it lingers */
    TAILQ_ENTRY(peer) link;
};

static void free_peer(uv_handle_t *handle)
{
    free(handle->data);
}

/* A socket that the server still owns is only shut down: the server then sees its end and removes it. */
static void cut(struct peer *peer)
{
    TAILQ_REMOVE(&peer->peers->list, peer, link);
    peer->peers->count--;
    if (peer->phase == PEER_LINGERING) {
        uv_close((uv_handle_t *)&peer->poll, free_peer);
        close(peer->socket);
    } else {
        shutdown(peer->socket, SHUT_RDWR);
    }
    peer->phase = PEER_CUT;
}

void peers_init(struct peers *peers, uv_loop_t *loop)
{
    *peers = (struct peers){.loop = loop};
    TAILQ_INIT(&peers->list);
}

#define REFUSAL(code, message) "{\"errors\":[{\"code\":\"" code "\",\"message\":\"" message "\"}]}"

/* libmicrohttpd can answer only a request whose headers are complete. */
static void send_refusal(int socket, const char *status, const char *body)
{
    (void)dprintf(socket,
                  "HTTP/1.1 %s\r\nConnection: close\r\nContent-Type: application/json\r\n"
                  "Content-Length: %zu\r\n\r\n%s",
                  status, strlen(body), body);
}

void peers_expire(struct peers *peers)
{
    for (struct peer *peer = TAILQ_FIRST(&peers->list), *next; peer; peer = next) {
        next = TAILQ_NEXT(peer, link);
        if (uv_now(peers->loop) < peer->deadline_ms)
            continue;
        if (peer->phase == PEER_ASKING)
            send_refusal(peer->socket, "408 Request Timeout",
                         REFUSAL("request_timeout", "The request took too long to arrive."));
        cut(peer);
    }
}

void peers_cut_all(struct peers *peers)
{
    while (!TAILQ_EMPTY(&peers->list))
        cut(TAILQ_FIRST(&peers->list));
}

void peer_enter(struct peer *peer, enum peer_phase phase)
{
    if (!peer || peer->phase == PEER_CUT)
        return;
    struct peers *peers = peer->peers;
    uv_update_time(peers->loop);
    peer->phase = phase;
    peer->deadline_ms =
        uv_now(peers->loop) + (uint64_t)(phase == PEER_ANSWERED ? PEER_IDLE_S : PEER_REQUEST_S) * MS_PER_S;
    TAILQ_REMOVE(&peers->list, peer, link);
    TAILQ_INSERT_TAIL(&peers->list, peer, link);
}

struct peer *peer_add(struct peers *peers, int socket)
{
    struct peer *peer = malloc(sizeof *peer);
    if (!peer) {
        shutdown(socket, SHUT_RDWR);
        return NULL;
    }
    if (peers->count == PEERS_MOST)
        cut(TAILQ_FIRST(&peers->list));
    *peer = (struct peer){.peers = peers, .socket = socket};
    TAILQ_INSERT_TAIL(&peers->list, peer, link);
    peers->count++;
    peer_enter(peer, PEER_ASKING);
    return peer;
}

static void drain(uv_poll_t *poll, int status, int events)
{
    (void)events;
    struct peer *peer = poll->data;
    char bytes[DRAIN_BYTES];
    ssize_t count = status < 0 ? 0 : recv(peer->socket, bytes, sizeof bytes, 0);
    if (count == 0 || (count < 0 && errno != EAGAIN))
        cut(peer);
}

/* Closing with bytes unread would reset the connection, and a client still sending would miss its refusal. */
static bool linger(struct peer *peer)
{
    int copy = fcntl(peer->socket, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return false;
    if (uv_poll_init(peer->peers->loop, &peer->poll, copy) < 0) {
        close(copy);
        return false;
    }
    shutdown(copy, SHUT_WR);
    peer->socket = copy;
    peer->poll.data = peer;
    uv_poll_start(&peer->poll, UV_READABLE, drain);
    peer_enter(peer, PEER_LINGERING);
    return true;
}

void peer_remove(struct peer *peer)
{
    if (peer && peer->phase != PEER_CUT) {
        /* libmicrohttpd silently drops a connection whose first line is not HTTP. */
        if (peer->phase == PEER_ASKING && socket_went_unanswered(peer->socket))
            send_refusal(peer->socket, "400 Bad Request",
                         REFUSAL("bad_request", "This is not a whole HTTP request."));
        if (linger(peer))
            return;
        cut(peer);
    }
    free(peer);
}
