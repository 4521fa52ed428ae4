/* One connection against nghttp2's client, on a clock that the test moves. */
#include "emulator/grpc/connection.h"

#include <stdlib.h>
#include <string.h>

#include <nghttp2/nghttp2.h>

#include "fabric-model/base/array.h"
#include "tests/support/check.h"

#define FIELD(name, value)                                                                                   \
    {                                                                                                        \
        (uint8_t *)(name), (uint8_t *)(value), sizeof(name) - 1, sizeof(value) - 1, 0                        \
    }

enum {
    START_MS = 1,
};

struct rig {
    struct grpc_service service;
    struct grpc_connection *server;
    nghttp2_session *client;
    uint64_t now_ms;
    uint32_t served;
    uint32_t answer_bytes; /* 0 to fail */
    size_t received_bytes;
    struct text seen; /* a line for each field and each GOAWAY */
};

static void serve(void *context, const struct grpc_request *request, struct grpc_response *response)
{
    struct rig *rig = context;

    rig->served++;
    assert_string_equal(request->method, "/a.B/C");
    assert_string_equal(grpc_metadata(request, "x-resetmask"), "a,b");
    assert_int_equal(request->body_length, 2);
    assert_memory_equal(request->body, "hi", 2);
    if (rig->answer_bytes > 0) {
        text_print(&response->body, "%*s", (int32_t)rig->answer_bytes, "");
    } else {
        grpc_refuse(response, GRPC_NOT_FOUND, "no \xc3\xa9 at 100%\n ");
        text_append(&response->details, "\x08\x05", 2);
    }
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                     void *context)
{
    (void)session, (void)frame, (void)name_length, (void)value_length, (void)flags;
    text_print(&((struct rig *)context)->seen, "%s: %s\n", name, value);
    return 0;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct rig *rig = context;

    (void)session;
    if (frame->hd.type == NGHTTP2_DATA)
        rig->received_bytes += frame->hd.length;
    if (frame->hd.type == NGHTTP2_GOAWAY)
        text_print(&rig->seen, "GOAWAY %s\n", nghttp2_http2_strerror(frame->goaway.error_code));
    return 0;
}

static ssize_t read_body(nghttp2_session *session, int32_t stream, uint8_t *into, size_t room,
                         uint32_t *flags, nghttp2_data_source *is_whole, void *context)
{
    static const uint8_t body[] = {0, 0, 0, 0, 2, 'h', 'i'};

    (void)session, (void)stream, (void)room, (void)context;
    memcpy(into, body, sizeof body);
    *flags = NGHTTP2_DATA_FLAG_EOF | (is_whole->fd ? 0 : NGHTTP2_DATA_FLAG_NO_END_STREAM);
    return sizeof body;
}

static int open_rig(void **state)
{
    struct rig *rig = *state = calloc(1, sizeof *rig);
    nghttp2_session_callbacks *callbacks;

    assert_non_null(rig);
    *rig = (struct rig){.service = {serve, rig}, .now_ms = START_MS, .answer_bytes = 1};
    rig->server = grpc_connection_create(&rig->service, rig->now_ms);
    assert_int_equal(nghttp2_session_callbacks_new(&callbacks), 0);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    assert_int_equal(nghttp2_session_client_new(&rig->client, callbacks, rig), 0);
    nghttp2_session_callbacks_del(callbacks);
    return nghttp2_submit_settings(rig->client, 0, NULL, 0);
}

static int close_rig(void **state)
{
    struct rig *rig = *state;

    nghttp2_session_del(rig->client);
    grpc_connection_destroy(rig->server);
    text_free(&rig->seen);
    free(rig);
    return 0;
}

static void deliver(struct rig *rig)
{
    const uint8_t *bytes;

    for (ssize_t length; (length = nghttp2_session_mem_send(rig->client, &bytes)) > 0;)
        grpc_connection_receive(rig->server, bytes, (size_t)length, rig->now_ms);
}

static int32_t call(struct rig *rig, bool is_whole)
{
    static const nghttp2_nv fields[] = {FIELD(":method", "POST"),
                                        FIELD(":scheme", "http"),
                                        FIELD(":path", "/a.B/C"),
                                        FIELD(":authority", "localhost"),
                                        FIELD("content-type", "application/grpc+proto"),
                                        FIELD("x-resetmask", "a"),
                                        FIELD("x-resetmask", "b")};
    const nghttp2_data_provider body = {.source.fd = is_whole, .read_callback = read_body};
    const int32_t stream =
        nghttp2_submit_request(rig->client, NULL, fields, ARRAY_LENGTH(fields), &body, NULL);

    deliver(rig);
    return stream;
}

/* Runs both ends until they fall silent, and gives what the client has seen. */
static const char *settle_at(struct rig *rig, uint64_t elapsed_ms)
{
    rig->now_ms = START_MS + elapsed_ms;
    for (bool spoke = true; spoke;) {
        struct text out = {0};

        (void)grpc_connection_advance(rig->server, rig->now_ms);
        grpc_connection_send(rig->server, &out);
        spoke = out.length > 0;
        assert_true(nghttp2_session_mem_recv(rig->client, (const uint8_t *)text_string(&out), out.length) >=
                    0);
        text_free(&out);
        deliver(rig);
    }
    return text_string(&rig->seen);
}

static void an_answer_larger_than_the_window_arrives_whole(void **state)
{
    struct rig *rig = *state;

    rig->answer_bytes = 300000;
    call(rig, true);
    assert_contains(settle_at(rig, 0), "grpc-status: 0\n");
    assert_int_equal(rig->received_bytes, 5 + 300000);
    assert_int_equal(grpc_connection_held_bytes(rig->server), 0);
}

static void a_failure_is_percent_encoded_with_details_in_base64(void **state)
{
    struct rig *rig = *state;

    rig->answer_bytes = 0;
    call(rig, true);
    assert_contains(
        settle_at(rig, 0),
        "grpc-status: 5\ngrpc-message: no %C3%A9 at 100%25%0A%20\ngrpc-status-details-bin: CAU\n");
}

static void a_cancelled_call_is_not_served(void **state)
{
    struct rig *rig = *state;

    nghttp2_submit_rst_stream(rig->client, 0, call(rig, true), NGHTTP2_CANCEL);
    deliver(rig);
    assert_string_equal(settle_at(rig, 0), "");
    assert_int_equal(rig->served, 0);
}

static void a_request_has_ten_seconds_to_arrive(void **state)
{
    struct rig *rig = *state;

    call(rig, false);
    assert_string_equal(settle_at(rig, 9999), "");
    assert_contains(settle_at(rig, 10000), "grpc-status: 4\n");
    assert_int_equal(rig->served, 0);
    call(rig, true);
    assert_contains(settle_at(rig, 10000), "grpc-status: 0\n");
}

static void a_silent_client_has_ten_seconds(void **state)
{
    struct rig *rig = *state;

    (void)grpc_connection_advance(rig->server, START_MS + 9999);
    grpc_connection_send(rig->server, &rig->seen);
    assert_int_equal(rig->seen.length, 0);
    assert_false(grpc_connection_is_over(rig->server));
    (void)grpc_connection_advance(rig->server, START_MS + 10000);
    grpc_connection_send(rig->server, &rig->seen);
    assert_true(grpc_connection_is_over(rig->server));
}

static void a_minute_without_a_call_ends_the_connection(void **state)
{
    struct rig *rig = *state;

    deliver(rig);
    (void)settle_at(rig, 30000);
    call(rig, true);
    (void)settle_at(rig, 30000);
    nghttp2_submit_ping(rig->client, 0, NULL);
    assert_null(strstr(settle_at(rig, 89999), "GOAWAY"));
    assert_contains(settle_at(rig, 90000), "GOAWAY NO_ERROR\n");
    assert_true(grpc_connection_is_over(rig->server));
}

static void unread_answers_stop_further_calls_from_being_served(void **state)
{
    struct rig *rig = *state;

    rig->answer_bytes = 3 << 20;
    for (uint32_t i = 0; i < 5; i++)
        call(rig, true);
    (void)grpc_connection_advance(rig->server, rig->now_ms);
    assert_in_range(rig->served, 2, 3);
    assert_contains(settle_at(rig, 0), "grpc-status: 8\n");
    assert_int_equal(rig->received_bytes, rig->served * (5 + (size_t)rig->answer_bytes));
}

static void a_hundred_calls_are_open_at_most(void **state)
{
    struct rig *rig = *state;

    deliver(rig);
    (void)settle_at(rig, 0);
    assert_int_equal(
        nghttp2_session_get_remote_settings(rig->client, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS), 100);
}

#define RIGGED(test) cmocka_unit_test_setup_teardown(test, open_rig, close_rig)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIGGED(an_answer_larger_than_the_window_arrives_whole),
        RIGGED(a_failure_is_percent_encoded_with_details_in_base64),
        RIGGED(a_cancelled_call_is_not_served),
        RIGGED(a_request_has_ten_seconds_to_arrive),
        RIGGED(a_silent_client_has_ten_seconds),
        RIGGED(a_minute_without_a_call_ends_the_connection),
        RIGGED(unread_answers_stop_further_calls_from_being_served),
        RIGGED(a_hundred_calls_are_open_at_most),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
