/* Length-prefixed messages on a libuv pipe. */
#include "emulator/core/conduit.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "emulator/core/big_endian.h"
#include "fabric-model/base/array.h"

enum {
    PREFIX_BYTES = sizeof(uint32_t),
    READ_BYTES = 16 * 1024,
};

struct conduit {
    uv_pipe_t pipe;
    const struct conduit_listener *listener;
    void *context;
    uint32_t max_message_bytes;
    uint8_t *input;
    uint32_t input_bytes, input_capacity;
    bool held, ended;
};

struct outgoing {
    uv_write_t request;
    char bytes[];
};

static void end(struct conduit *conduit)
{
    if (conduit->ended)
        return;
    conduit->ended = true;
    uv_read_stop((uv_stream_t *)&conduit->pipe);
    conduit->listener->ended(conduit->context);
}

static void offer_room(uv_handle_t *handle, size_t suggested_bytes, uv_buf_t *room)
{
    (void)suggested_bytes;
    struct conduit *conduit = handle->data;
    if (ARRAY_RESERVE(conduit->input, conduit->input_capacity, conduit->input_bytes + READ_BYTES))
        *room = uv_buf_init((char *)conduit->input + conduit->input_bytes, READ_BYTES);
    else
        *room = uv_buf_init(NULL, 0);
}

static void deliver_whole_messages(struct conduit *conduit)
{
    uint32_t used = 0;
    while (!conduit->ended && conduit->input_bytes - used >= PREFIX_BYTES) {
        uint32_t length = big_endian_32(conduit->input + used);
        if (length > conduit->max_message_bytes) {
            end(conduit);
            return;
        }
        if (conduit->input_bytes - used - PREFIX_BYTES < length)
            break;
        conduit->listener->received(conduit->context, conduit->input + used + PREFIX_BYTES, length);
        used += PREFIX_BYTES + length;
    }
    conduit->input_bytes -= used;
    if (used)
        memmove(conduit->input, conduit->input + used, conduit->input_bytes);
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *room)
{
    (void)room;
    struct conduit *conduit = stream->data;
    if (count < 0) {
        end(conduit);
        return;
    }
    conduit->input_bytes += (uint32_t)count;
    deliver_whole_messages(conduit);
}

struct conduit *conduit_open(uv_loop_t *loop, int socket, uint32_t max_message_bytes,
                             const struct conduit_listener *listener, void *context, struct error *error)
{
    struct conduit *conduit = malloc(sizeof *conduit);
    if (!conduit) {
        close(socket);
        (void)error_out_of_memory(error);
        return NULL;
    }
    *conduit =
        (struct conduit){.listener = listener, .context = context, .max_message_bytes = max_message_bytes};
    uv_pipe_init(loop, &conduit->pipe, 0);
    conduit->pipe.data = conduit;
    int status = uv_pipe_open(&conduit->pipe, socket);
    if (status < 0) {
        close(socket);
        conduit_close(conduit);
        error_format(error, ERROR_MACHINE, "cannot watch a socket: %s", uv_strerror(status));
        return NULL;
    }
    uv_read_start((uv_stream_t *)&conduit->pipe, offer_room, on_read);
    return conduit;
}

static void on_written(uv_write_t *request, int status)
{
    struct conduit *conduit = request->handle->data;
    free(request);
    if (status < 0)
        end(conduit);
    else if (!conduit->ended && conduit->listener->sent)
        conduit->listener->sent(conduit->context);
}

bool conduit_send(struct conduit *conduit, const void *head, size_t head_bytes, const void *body,
                  size_t body_bytes)
{
    size_t length = head_bytes + body_bytes;
    struct outgoing *outgoing = conduit->ended ? NULL : malloc(sizeof *outgoing + PREFIX_BYTES + length);
    if (!outgoing)
        return false;
    uint32_t prefix = htonl((uint32_t)length);
    memcpy(outgoing->bytes, &prefix, PREFIX_BYTES);
    if (head_bytes)
        memcpy(outgoing->bytes + PREFIX_BYTES, head, head_bytes);
    if (body_bytes)
        memcpy(outgoing->bytes + PREFIX_BYTES + head_bytes, body, body_bytes);
    uv_buf_t buffer = uv_buf_init(outgoing->bytes, (uint32_t)(PREFIX_BYTES + length));
    if (uv_write(&outgoing->request, (uv_stream_t *)&conduit->pipe, &buffer, 1, on_written) == 0)
        return true;
    free(outgoing);
    return false;
}

size_t conduit_backlog_bytes(const struct conduit *conduit)
{
    return uv_stream_get_write_queue_size((const uv_stream_t *)&conduit->pipe);
}

void conduit_hold(struct conduit *conduit, bool held)
{
    if (conduit->ended || conduit->held == held)
        return;
    conduit->held = held;
    if (held)
        uv_read_stop((uv_stream_t *)&conduit->pipe);
    else
        uv_read_start((uv_stream_t *)&conduit->pipe, offer_room, on_read);
}

static void on_closed(uv_handle_t *handle)
{
    struct conduit *conduit = handle->data;
    free(conduit->input);
    free(conduit);
}

void conduit_close(struct conduit *conduit)
{
    conduit->ended = true;
    uv_close((uv_handle_t *)&conduit->pipe, on_closed);
}
