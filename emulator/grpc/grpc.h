/* Unary gRPC calls and their answers, apart from any socket or protobuf. server.h serves them over TCP. */
#ifndef EMULATOR_GRPC_GRPC_H
#define EMULATOR_GRPC_GRPC_H

#include <jansson.h>
#include <stddef.h>
#include <stdint.h>

#include "fabric-model/base/text.h"

/* The names and numbers of google.rpc.Code. */
enum grpc_code {
    GRPC_OK = 0,
    GRPC_CANCELLED = 1,
    GRPC_UNKNOWN = 2,
    GRPC_INVALID_ARGUMENT = 3,
    GRPC_DEADLINE_EXCEEDED = 4,
    GRPC_NOT_FOUND = 5,
    GRPC_ALREADY_EXISTS = 6,
    GRPC_PERMISSION_DENIED = 7,
    GRPC_RESOURCE_EXHAUSTED = 8,
    GRPC_FAILED_PRECONDITION = 9,
    GRPC_ABORTED = 10,
    GRPC_OUT_OF_RANGE = 11,
    GRPC_UNIMPLEMENTED = 12,
    GRPC_INTERNAL = 13,
    GRPC_UNAVAILABLE = 14,
    GRPC_DATA_LOSS = 15,
    GRPC_UNAUTHENTICATED = 16,
};

struct grpc_request {
    const char *method; /* "/package.Service/Method", in UTF-8 */
    /* An object of UTF-8 strings with names in lower case. A repeated name's values are joined by ",". */
    const json_t *metadata;
    const uint8_t *body; /* the one message, without its prefix; never NULL */
    size_t body_length;
};

/* Zero is OK with an empty message. If any text has `failed` set, the client gets INTERNAL. */
struct grpc_response {
    enum grpc_code code;
    struct text body;    /* the packed message; sent only with GRPC_OK */
    struct text message; /* the cause of a failure, in UTF-8 */
    struct text details; /* a packed google.rpc.Status for grpc-status-details-bin, or empty */
};

struct grpc_service {
    /*
     * Gets every well-formed call whose deadline has not passed, whatever its method, and fills the response,
     * which starts from zero and which the server frees.
     */
    void (*serve)(void *context, const struct grpc_request *request, struct grpc_response *response);
    void *context;
};

/* NULL when absent. The name is given in lower case. */
const char *grpc_metadata(const struct grpc_request *request, const char *name);
/* Sets the code and replaces the message. */
void grpc_refuse(struct grpc_response *response, enum grpc_code code, const char *message);
void grpc_response_free(struct grpc_response *response);

#endif
