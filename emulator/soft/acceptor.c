/* Receives clients' sockets from a holder. */
#include "emulator/soft/acceptor.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "emulator/inside/protocol/holder.h"

struct acceptor {
    uv_poll_t poll;
    int socket;
    uint32_t node;
    acceptor_callback *admit;
    void *context;
};

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)events;
    const struct acceptor *acceptor = poll->data;
    struct handover handover;
    handover_init(&handover);
    ssize_t got = recvmsg(acceptor->socket, &handover.message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (status < 0 || got == 0)
        uv_poll_stop(poll);
    const struct cmsghdr *rights = got > 0 ? CMSG_FIRSTHDR(&handover.message) : NULL;
    if (!rights)
        return;
    struct service_client client = {.node = acceptor->node};
    memcpy(&client.socket, CMSG_DATA(rights), sizeof client.socket);
    struct ucred peer = {0};
    getsockopt(client.socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    client.pid = peer.pid;
    acceptor->admit(acceptor->context, handover.service, &client);
}

struct acceptor *acceptor_open(uv_loop_t *loop, uint32_t node, acceptor_callback *admit, void *context,
                               int *far_end, struct error *error)
{
    int ends[2];
    struct acceptor *acceptor = malloc(sizeof *acceptor);
    if (!acceptor || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        error_format(error, ERROR_MACHINE, "cannot make a socket for a node: %s", strerror(errno));
        free(acceptor);
        return NULL;
    }
    *acceptor = (struct acceptor){.socket = ends[0], .node = node, .admit = admit, .context = context};
    int status = uv_poll_init(loop, &acceptor->poll, acceptor->socket);
    if (status < 0) {
        error_format(error, ERROR_MACHINE, "cannot watch a socket: %s", uv_strerror(status));
        close(ends[0]);
        close(ends[1]);
        free(acceptor);
        return NULL;
    }
    acceptor->poll.data = acceptor;
    uv_poll_start(&acceptor->poll, UV_READABLE, on_readable);
    *far_end = ends[1];
    return acceptor;
}

static void on_closed(uv_handle_t *handle)
{
    struct acceptor *acceptor = handle->data;
    close(acceptor->socket);
    free(acceptor);
}

void acceptor_close(struct acceptor *acceptor)
{
    uv_close((uv_handle_t *)&acceptor->poll, on_closed);
}
