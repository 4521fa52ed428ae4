/* Turns nghttp2's events into calls. */
#include "emulator/grpc/connection.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "emulator/grpc/call.h"
#include "fabric-model/base/array.h"

#define NOT_HTTP2_ANSWER                                                                                     \
    "HTTP/1.1 505 HTTP Version Not Supported\r\nConnection: close\r\nContent-Type: text/plain\r\n\r\n"       \
    "This port serves gRPC, which needs HTTP/2.\n"

enum {
    SEND_BATCH_BYTES = 32 << 10,
};

enum phase {
    PHASE_SILENT, /* nothing has come, so it may yet be a client of HTTP/1 */
    PHASE_OPEN,
    PHASE_NOT_HTTP2,
    PHASE_BROKEN, /* the session may only be deleted */
};

struct stream {
    struct grpc_call call;
    TAILQ_ENTRY(stream) link;
};

struct grpc_connection {
    const struct grpc_service *service;
    nghttp2_session *session;
    TAILQ_HEAD(, stream) streams; /* the oldest first */
    enum phase phase;
    bool has_settings;
    uint64_t now_ms;
    uint64_t active_ms; /* when it opened, or its last call began */
};

static struct grpc_call *call_of(nghttp2_session *session, int32_t id)
{
    struct stream *stream = nghttp2_session_get_stream_user_data(session, id);
    return stream ? &stream->call : NULL;
}

static void remove_stream(struct grpc_connection *connection, struct stream *stream)
{
    TAILQ_REMOVE(&connection->streams, stream, link);
    grpc_call_free(&stream->call);
    free(stream);
}

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct grpc_connection *connection = context;
    if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        return 0;
    struct stream *stream = malloc(sizeof *stream);
    if (!stream)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    *stream = (struct stream){.call = {.stream = frame->hd.stream_id, .begun_ms = connection->now_ms}};
    TAILQ_INSERT_TAIL(&connection->streams, stream, link);
    connection->active_ms = connection->now_ms;
    return nghttp2_session_set_stream_user_data(session, frame->hd.stream_id, stream);
}

/* nghttp2 ends both strings with a NUL, and has refused any that hold one. */
static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                     void *context)
{
    (void)name_length;
    (void)value_length;
    (void)flags;
    (void)context;
    struct grpc_call *call = call_of(session, frame->hd.stream_id);
    if (call)
        grpc_call_add_header(call, (const char *)name, (const char *)value);
    return 0;
}

/* Without this callback nghttp2 drops a field with a forbidden character and serves the rest. */
static int on_invalid_header(nghttp2_session *session, const nghttp2_frame *frame, nghttp2_rcbuf *name,
                             nghttp2_rcbuf *value, uint8_t flags, void *context)
{
    (void)session;
    (void)frame;
    (void)name;
    (void)value;
    (void)flags;
    (void)context;
    return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}

static void refuse_if_crowded(const struct grpc_connection *connection, struct grpc_call *call)
{
    if (!call->is_answered && grpc_connection_held_bytes(connection) > GRPC_MOST_CONNECTION_BYTES)
        grpc_call_refuse(call, GRPC_RESOURCE_EXHAUSTED,
                         "unfinished requests and unread answers hold 8 MiB on this connection; try again");
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *bytes, size_t length,
                   void *context)
{
    (void)flags;
    struct grpc_call *call = call_of(session, id);
    if (call) {
        grpc_call_add_data(call, bytes, length);
        refuse_if_crowded(context, call);
    }
    return 0;
}

static bool ends_stream(const nghttp2_frame *frame)
{
    return (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
           frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
}

static int on_frame_received(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct grpc_connection *connection = context;
    struct grpc_call *call = call_of(session, frame->hd.stream_id);
    connection->has_settings |= frame->hd.type == NGHTTP2_SETTINGS;
    if (call && frame->hd.type == NGHTTP2_HEADERS && !call->has_headers)
        grpc_call_end_headers(call);
    if (call && ends_stream(frame))
        call->has_ended = true;
    return 0;
}

/* After an early answer the client is told to send no more, as in RFC 9113, section 8.1. */
static int on_frame_sent(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    (void)context;
    const struct grpc_call *call = call_of(session, frame->hd.stream_id);
    if (call && ends_stream(frame) && !call->has_ended)
        return nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, call->stream, NGHTTP2_NO_ERROR);
    return 0;
}

static int on_stream_closed(nghttp2_session *session, int32_t id, uint32_t code, void *context)
{
    (void)code;
    struct stream *stream = nghttp2_session_get_stream_user_data(session, id);
    if (stream) {
        nghttp2_session_set_stream_user_data(session, id, NULL);
        remove_stream(context, stream);
    }
    return 0;
}

static bool open_session(struct grpc_connection *connection)
{
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, GRPC_MOST_STREAMS},
    };
    nghttp2_session_callbacks *callbacks;
    if (nghttp2_session_callbacks_new(&callbacks) != 0)
        return false;
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_invalid_header_callback2(callbacks, on_invalid_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame_received);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);
    nghttp2_session *session;
    if (nghttp2_session_server_new(&session, callbacks, connection) == 0)
        connection->session = session;
    nghttp2_session_callbacks_del(callbacks);
    return connection->session && nghttp2_submit_settings(connection->session, NGHTTP2_FLAG_NONE, settings,
                                                          ARRAY_LENGTH(settings)) == 0;
}

struct grpc_connection *grpc_connection_create(const struct grpc_service *service, uint64_t now_ms)
{
    struct grpc_connection *connection = malloc(sizeof *connection);
    if (!connection)
        return NULL;
    *connection = (struct grpc_connection){.service = service, .active_ms = now_ms};
    TAILQ_INIT(&connection->streams);
    if (open_session(connection))
        return connection;
    grpc_connection_destroy(connection);
    return NULL;
}

void grpc_connection_destroy(struct grpc_connection *connection)
{
    nghttp2_session_del(connection->session);
    for (struct stream *stream = TAILQ_FIRST(&connection->streams), *next; stream; stream = next) {
        next = TAILQ_NEXT(stream, link);
        remove_stream(connection, stream);
    }
    free(connection);
}

void grpc_connection_receive(struct grpc_connection *connection, const uint8_t *bytes, size_t length,
                             uint64_t now_ms)
{
    if (connection->phase > PHASE_OPEN)
        return;
    connection->now_ms = now_ms;
    const ssize_t status = nghttp2_session_mem_recv(connection->session, bytes, length);
    if (status == NGHTTP2_ERR_BAD_CLIENT_MAGIC)
        connection->phase = PHASE_NOT_HTTP2;
    else
        connection->phase = status < 0 ? PHASE_BROKEN : PHASE_OPEN;
}

bool grpc_connection_advance(struct grpc_connection *connection, uint64_t now_ms)
{
    if (connection->phase > PHASE_OPEN)
        return false;
    bool answered = false;
    bool ok = true;
    for (struct stream *stream = TAILQ_FIRST(&connection->streams); stream && ok;
         stream = TAILQ_NEXT(stream, link)) {
        struct grpc_call *call = &stream->call;
        if (call->is_answered)
            continue;
        if (call->has_ended)
            refuse_if_crowded(connection, call);
        ok = grpc_call_advance(call, connection->service, connection->session, now_ms);
        answered |= call->is_answered;
    }
    if (ok && now_ms >= connection->active_ms + (connection->has_settings ? GRPC_IDLE_MS : GRPC_REQUEST_MS)) {
        connection->phase = PHASE_OPEN;
        ok = nghttp2_session_terminate_session(connection->session, connection->has_settings
                                                                        ? NGHTTP2_NO_ERROR
                                                                        : NGHTTP2_SETTINGS_TIMEOUT) == 0;
    }
    if (!ok)
        connection->phase = PHASE_BROKEN;
    return answered;
}

void grpc_connection_send(struct grpc_connection *connection, struct text *out)
{
    if (connection->phase == PHASE_NOT_HTTP2) {
        text_print(out, NOT_HTTP2_ANSWER);
        connection->phase = PHASE_BROKEN;
    }
    for (const size_t before = out->length;
         connection->phase == PHASE_OPEN && out->length - before < SEND_BATCH_BYTES;) {
        const uint8_t *bytes;
        const ssize_t length = nghttp2_session_mem_send(connection->session, &bytes);
        if (length == 0)
            break;
        if (length > 0)
            text_append(out, bytes, (size_t)length);
        if (length < 0 || out->failed)
            connection->phase = PHASE_BROKEN;
    }
}

bool grpc_connection_is_over(const struct grpc_connection *connection)
{
    return connection->phase == PHASE_BROKEN ||
           (connection->phase == PHASE_OPEN && !nghttp2_session_want_read(connection->session) &&
            !nghttp2_session_want_write(connection->session));
}

size_t grpc_connection_held_bytes(const struct grpc_connection *connection)
{
    size_t held_bytes = 0;
    const struct stream *stream;
    TAILQ_FOREACH(stream, &connection->streams, link)
    held_bytes += grpc_call_held_bytes(&stream->call);
    return held_bytes;
}
