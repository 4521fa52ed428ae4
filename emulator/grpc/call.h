/*
 * One unary call as gRPC's PROTOCOL-HTTP2.md lays it out: request headers and one length-prefixed message in;
 * headers, a message and trailers out. connection.c moves the frames.
 */
#ifndef EMULATOR_GRPC_CALL_H
#define EMULATOR_GRPC_CALL_H

#include <nghttp2/nghttp2.h>

#include "emulator/grpc/grpc.h"

enum {
    GRPC_MOST_MESSAGE_BYTES = 1 << 20,
    GRPC_MOST_METADATA_BYTES = 32 << 10,
    GRPC_REQUEST_MS = 10000, /* for a request to arrive in */
};

/* Start from zero, with the first two set. */
struct grpc_call {
    int32_t stream;
    uint64_t begun_ms;
    uint64_t deadline_ms; /* the client's own, or 0 */
    json_t *metadata;     /* with the pseudo-headers */
    size_t metadata_bytes;
    struct text bytes; /* the prefixed request, and once it is answered the prefixed response */
    size_t sent_bytes;
    const char *http_status;       /* NULL for 200 */
    struct grpc_response response; /* any code but OK before it is answered is a refusal */
    bool has_headers, has_ended, is_answered;
};

void grpc_call_add_header(struct grpc_call *call, const char *name, const char *value);
void grpc_call_end_headers(struct grpc_call *call);
void grpc_call_add_data(struct grpc_call *call, const uint8_t *bytes, size_t length);
/* The first refusal stands. */
void grpc_call_refuse(struct grpc_call *call, enum grpc_code code, const char *message);
/* Answers it if it is whole, refused or late. False when the session takes no answer. */
bool grpc_call_advance(struct grpc_call *call, const struct grpc_service *service, nghttp2_session *session,
                       uint64_t now_ms);
size_t grpc_call_held_bytes(const struct grpc_call *call);
void grpc_call_free(struct grpc_call *call);

#endif
