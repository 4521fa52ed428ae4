#include "emulator/node/vport.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "emulator/node/ethernet.h"

enum {
    /* Acknowledgements wait behind this, and a guest's timeouts are not slowed with the links. Linux doubles
     * it, to about 6 ms of a slowed NDR link. */
    GUEST_SOCKET_BYTES = 16 * 1024,
    RECEIVER_BACKLOG_BYTES = 128 * 1024,
    LONGEST_MESSAGE_BYTES = ETHERNET_HEADER_BYTES + UINT16_MAX,
};

int vport_connect(uv_loop_t *loop, const struct vport *pattern, struct vport_list *list,
                  const struct conduit_listener *listener, struct error *error)
{
    int ends[2];
    struct vport *vport = malloc(sizeof *vport);
    if (!vport || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        error_format(error, ERROR_MACHINE, "cannot make a socket for a guest: %s", strerror(errno));
        free(vport);
        return -1;
    }
    setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){GUEST_SOCKET_BYTES}, sizeof(int));
    *vport = *pattern;
    vport->conduit = conduit_open(loop, ends[0], LONGEST_MESSAGE_BYTES, listener, vport, error);
    if (!vport->conduit) {
        free(vport);
        close(ends[1]);
        return -1;
    }
    LIST_INSERT_HEAD(list, vport, link);
    return ends[1];
}

void vport_disconnect(struct vport *vport)
{
    conduit_close(vport->conduit);
    LIST_REMOVE(vport, link);
    text_free(&vport->deferred);
    free(vport);
}

struct vport *vport_find(const struct vport_list *list, const struct interface *interface)
{
    struct vport *vport = LIST_FIRST(list);
    while (vport && (vport->interface.network != interface->network ||
                     vport->interface.address != interface->address ||
                     memcmp(vport->interface.mac, interface->mac, MAC_BYTES) != 0))
        vport = LIST_NEXT(vport, link);
    return vport;
}

bool vport_is_behind(const struct vport *vport)
{
    return conduit_backlog_bytes(vport->conduit) + vport->deferred.length > RECEIVER_BACKLOG_BYTES;
}

void vport_offer(struct vport *vport, const uint8_t *bytes, uint32_t length)
{
    if (!vport || vport_is_behind(vport))
        return;
    if (vport->defers) {
        text_append(&vport->deferred, &length, sizeof length);
        text_append(&vport->deferred, bytes, length);
    } else {
        conduit_send(vport->conduit, bytes, length, NULL, 0);
    }
}

void vport_defer(struct vport *vport)
{
    vport->defers = true;
}

void vport_resume(struct vport *vport)
{
    const struct text *frames = &vport->deferred;
    uint32_t length = 0;
    for (size_t at = 0; !frames->failed && at < frames->length; at += sizeof length + length) {
        memcpy(&length, frames->bytes + at, sizeof length);
        conduit_send(vport->conduit, frames->bytes + at + sizeof length, length, NULL, 0);
    }
    text_free(&vport->deferred);
    vport->defers = false;
}
