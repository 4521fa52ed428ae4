/* A target for what a client may send to the gRPC port. */
#include "emulator/grpc/call.h"
#include "emulator/grpc/connection.h"
#include "tests/fuzz/fuzz.h"

enum {
    MS_PER_STEP = 500,
};

/* Answers with the request: as a failure's cause and details if its first byte is odd. */
static void echo(void *context, const struct grpc_request *request, struct grpc_response *response)
{
    (void)context;
    assert_non_null(request->method);
    assert_non_null(grpc_metadata(request, "content-type"));
    assert_true(request->body_length <= GRPC_MOST_MESSAGE_BYTES);
    if (request->body_length > 0 && request->body[0] % 2) {
        grpc_refuse(response, GRPC_INVALID_ARGUMENT, request->method);
        text_append(&response->details, request->body, request->body_length);
    } else {
        text_append(&response->body, request->body, request->body_length);
    }
}

static void drain(struct grpc_connection *connection, uint64_t now_ms)
{
    (void)grpc_connection_advance(connection, now_ms);
    for (bool spoke = true; spoke;) {
        struct text out = {0};

        grpc_connection_send(connection, &out);
        spoke = out.length > 0;
        text_free(&out);
    }
}

/* After the preface, each message is a byte of half seconds that pass, odd if the client reads, then frames.
 */
void fuzz_http2(struct fuzz_input input)
{
    const struct grpc_service service = {.serve = echo};
    uint64_t now_ms = 1;
    struct grpc_connection *connection = grpc_connection_create(&service, now_ms);

    assert_non_null(connection);
    grpc_connection_receive(connection, (const uint8_t *)NGHTTP2_CLIENT_MAGIC, NGHTTP2_CLIENT_MAGIC_LEN,
                            now_ms);
    for (struct fuzz_input message; fuzz_next(&input, &message);) {
        const uint8_t steps = fuzz_take_byte(&message);

        now_ms += (uint64_t)steps * MS_PER_STEP;
        grpc_connection_receive(connection, message.bytes, message.length, now_ms);
        if (steps % 2)
            drain(connection, now_ms);
        else
            (void)grpc_connection_advance(connection, now_ms);
    }
    drain(connection, now_ms + GRPC_IDLE_MS);
    assert_true(grpc_connection_is_over(connection));
    grpc_connection_destroy(connection);
}
