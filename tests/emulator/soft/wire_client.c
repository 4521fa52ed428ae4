#include "tests/emulator/soft/wire_client.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "emulator/inside/protocol/holder.h"
#include "tests/support/check.h"

enum {
    MOST_TURNS = 100, /* of the loop, before the relay answers */
};

ssize_t wire_client_read_socket(const struct wire_client *client, int *descriptor)
{
    struct handover handover;

    handover_init(&handover);
    handover.part.iov_len = 1;
    const ssize_t got = recvmsg(client->socket, &handover.message, MSG_DONTWAIT);
    const struct cmsghdr *rights = got > 0 ? CMSG_FIRSTHDR(&handover.message) : NULL;
    *descriptor = -1;
    if (rights)
        memcpy(descriptor, CMSG_DATA(rights), sizeof *descriptor);
    return got;
}

bool wire_client_attach(struct wire_client *client, uv_loop_t *loop, int socket)
{
    const struct wire_frame request = {.kind = WIRE_ATTACH};
    int memory = -1;

    *client = (struct wire_client){.socket = socket};
    if (send(socket, &request, sizeof request, MSG_NOSIGNAL) != sizeof request)
        return false;
    /* After part of another frame, the request is taken for its rest and has no answer. */
    for (uint32_t turn = 0;
         turn < MOST_TURNS && wire_client_read_socket(client, &memory) < 0 && errno == EAGAIN; turn++)
        uv_run(loop, UV_RUN_NOWAIT);
    if (memory < 0)
        return false;
    client->rings = mmap(NULL, sizeof *client->rings, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    assert_ptr_not_equal(client->rings, MAP_FAILED);
    close(memory);
    client->to_relay = ring_writer(&client->rings->to_relay);
    client->from_relay = ring_reader(&client->rings->to_client);
    assert_int_equal(read(socket, &(char){0}, 1), 1); /* with the arena, which the relay never reads */
    return true;
}

void wire_client_detach(struct wire_client *client)
{
    if (client->rings)
        munmap(client->rings, sizeof *client->rings);
    client->rings = NULL;
}

static void publish(const struct wire_client *client, struct ring_end *end)
{
    if (ring_publish(end))
        send(client->socket, "", 1, MSG_NOSIGNAL);
}

bool wire_client_send(struct wire_client *client, const struct wire_slot *slot)
{
    if (!ring_refresh(&client->to_relay) || !ring_is_ready(&client->to_relay))
        return false;
    *ring_take(&client->to_relay) = *slot;
    publish(client, &client->to_relay);
    return true;
}

bool wire_client_receive(struct wire_client *client, struct wire_slot *slot)
{
    if (!ring_refresh(&client->from_relay) || !ring_is_ready(&client->from_relay))
        return false;
    *slot = *ring_take(&client->from_relay);
    publish(client, &client->from_relay);
    return true;
}
