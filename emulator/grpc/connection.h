/*
 * One client's HTTP/2 connection, with nghttp2: bytes and the time in, bytes out. It has no socket and no
 * clock. Calls are served only in grpc_connection_advance(), so one that the client has already cancelled in
 * the bytes received is never served.
 */
#ifndef EMULATOR_GRPC_CONNECTION_H
#define EMULATOR_GRPC_CONNECTION_H

#include "emulator/grpc/grpc.h"

enum {
    GRPC_MOST_STREAMS = 100,
    GRPC_MOST_CONNECTION_BYTES = 8 << 20, /* held by unfinished requests and unread answers */
    GRPC_IDLE_MS = 60000,
};

struct grpc_connection;

/* Borrows the service. Times are above 0. NULL when memory runs out. */
struct grpc_connection *grpc_connection_create(const struct grpc_service *service, uint64_t now_ms);
void grpc_connection_destroy(struct grpc_connection *connection);

void grpc_connection_receive(struct grpc_connection *connection, const uint8_t *bytes, size_t length,
                             uint64_t now_ms);
/* Answers the calls that are whole, refused or late, and ends an idle connection. True if it answered any. */
bool grpc_connection_advance(struct grpc_connection *connection, uint64_t now_ms);
/* Appends the next bytes for the client; none when nothing is due. */
void grpc_connection_send(struct grpc_connection *connection, struct text *out);
/* Whether nothing more will be received or sent. */
bool grpc_connection_is_over(const struct grpc_connection *connection);
size_t grpc_connection_held_bytes(const struct grpc_connection *connection);

#endif
