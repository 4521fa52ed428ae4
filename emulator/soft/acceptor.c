/* Receives clients' sockets from a keeper. */
#include "emulator/soft/acceptor.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "emulator/inside/protocol/holder.h"

struct door {
    uv_poll_t poll;
    int socket;
    uint32_t node;
    door_callback *admit;
    void *context;
};

static void on_knock(uv_poll_t *poll, int status, int events)
{
    (void)events;
    const struct door *door = poll->data;
    struct arrival arrival;
    arrival_init(&arrival);
    ssize_t got = recvmsg(door->socket, &arrival.message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (status < 0 || got == 0)
        uv_poll_stop(poll);
    const struct cmsghdr *rights = got > 0 ? CMSG_FIRSTHDR(&arrival.message) : NULL;
    if (!rights)
        return;
    struct service_client client = {.node = door->node};
    memcpy(&client.socket, CMSG_DATA(rights), sizeof client.socket);
    struct ucred peer = {0};
    getsockopt(client.socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    client.pid = peer.pid;
    door->admit(door->context, arrival.service, &client);
}

struct door *door_open(uv_loop_t *loop, uint32_t node, door_callback *admit, void *context, int *far_end,
                       struct error *error)
{
    int ends[2];
    struct door *door = malloc(sizeof *door);
    if (!door || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        error_format(error, ERROR_MACHINE, "cannot make a socket for a node: %s", strerror(errno));
        free(door);
        return NULL;
    }
    *door = (struct door){.socket = ends[0], .node = node, .admit = admit, .context = context};
    int status = uv_poll_init(loop, &door->poll, door->socket);
    if (status < 0) {
        error_format(error, ERROR_MACHINE, "cannot watch a socket: %s", uv_strerror(status));
        close(ends[0]);
        close(ends[1]);
        free(door);
        return NULL;
    }
    door->poll.data = door;
    uv_poll_start(&door->poll, UV_READABLE, on_knock);
    *far_end = ends[1];
    return door;
}

static void on_closed(uv_handle_t *handle)
{
    struct door *door = handle->data;
    close(door->socket);
    free(door);
}

void door_close(struct door *door)
{
    uv_close((uv_handle_t *)&door->poll, on_closed);
}
