/* Checks a call as it arrives, has it served and words its answer. */
#include "emulator/grpc/call.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <openssl/evp.h>

#include "emulator/core/big_endian.h"
#include "fabric-model/base/array.h"

#define CONTENT_TYPE "application/grpc"

enum {
    PREFIX_BYTES = 5,           /* a flag for compression, and the length */
    HEADER_OVERHEAD_BYTES = 32, /* RFC 9113, section 6.5.2 */
    MOST_TIMEOUT_DIGITS = 8,
    MOST_CAUSE_BYTES = 1024, /* clients take 8 KiB of trailers */
    MOST_FIELDS = 6,
    NS_PER_MS = 1000000,
};

void grpc_call_refuse(struct grpc_call *call, enum grpc_code code, const char *message)
{
    assert(!call->is_answered);
    if (call->response.code == GRPC_OK)
        grpc_refuse(&call->response, code, message);
    text_free(&call->bytes);
    json_decref(call->metadata);
    call->metadata = NULL;
    call->metadata_bytes = 0;
}

static bool is_wanted(const struct grpc_call *call)
{
    return !call->is_answered && call->response.code == GRPC_OK;
}

static const char *header_of(const struct grpc_call *call, const char *name)
{
    return json_string_value(json_object_get(call->metadata, name));
}

void grpc_call_add_header(struct grpc_call *call, const char *name, const char *value)
{
    if (!is_wanted(call) || call->has_headers)
        return;
    call->metadata_bytes += strlen(name) + strlen(value) + HEADER_OVERHEAD_BYTES;
    if (call->metadata_bytes > GRPC_MOST_METADATA_BYTES) {
        grpc_call_refuse(call, GRPC_RESOURCE_EXHAUSTED, "the request's metadata is larger than 32 KiB");
        return;
    }
    if (!call->metadata)
        call->metadata = json_object();
    const char *earlier = header_of(call, name);
    json_t *joined = earlier ? json_sprintf("%s,%s", earlier, value) : json_string(value);
    if (json_object_set_new(call->metadata, name, joined) != 0)
        grpc_call_refuse(call, GRPC_INTERNAL, "the request's metadata is not UTF-8");
}

/* Rounds up. */
static bool read_timeout(const char *text, uint64_t *timeout_ms)
{
    static const struct {
        const char *name;
        uint64_t ms, ns;
    } units[] = {{"H", 3600000, 0}, {"M", 60000, 0}, {"S", 1000, 0},
                 {"m", 1, 0},       {"u", 0, 1000},  {"n", 0, 1}};
    const size_t digits = strspn(text, "0123456789");
    for (size_t i = 0; i < ARRAY_LENGTH(units) && digits > 0 && digits <= MOST_TIMEOUT_DIGITS; i++)
        if (strcmp(text + digits, units[i].name) == 0) {
            const uint64_t count = strtoull(text, NULL, 10);
            *timeout_ms = count * units[i].ms + (count * units[i].ns + NS_PER_MS - 1) / NS_PER_MS;
            return true;
        }
    return false;
}

static bool is_protobuf(const char *type)
{
    if (!type || strncmp(type, CONTENT_TYPE, strlen(CONTENT_TYPE)) != 0)
        return false;
    const char *rest = type + strlen(CONTENT_TYPE);
    if (strncmp(rest, "+proto", strlen("+proto")) == 0)
        rest += strlen("+proto");
    return *rest == '\0' || *rest == ';';
}

void grpc_call_end_headers(struct grpc_call *call)
{
    call->has_headers = true;
    if (!is_wanted(call))
        return;
    const char *verb = header_of(call, ":method");
    const char *timeout = header_of(call, "grpc-timeout");
    uint64_t timeout_ms = 0;
    if (!verb || strcmp(verb, "POST") != 0 || !header_of(call, ":path")) {
        call->http_status = "405";
        grpc_call_refuse(call, GRPC_INTERNAL, "a gRPC call is a POST");
    } else if (!is_protobuf(header_of(call, "content-type"))) {
        call->http_status = "415";
        grpc_call_refuse(call, GRPC_INTERNAL, "the content-type must be " CONTENT_TYPE);
    } else if (timeout && !read_timeout(timeout, &timeout_ms)) {
        grpc_call_refuse(call, GRPC_INTERNAL,
                         "grpc-timeout must be up to 8 digits and one of H, M, S, m, u, n");
    } else if (timeout) {
        call->deadline_ms = call->begun_ms + timeout_ms;
    }
}

static size_t stated_bytes(const struct grpc_call *call)
{
    assert(call->bytes.length >= PREFIX_BYTES);
    return big_endian_32((const uint8_t *)call->bytes.bytes + 1);
}

void grpc_call_add_data(struct grpc_call *call, const uint8_t *bytes, size_t length)
{
    if (!is_wanted(call))
        return;
    text_append(&call->bytes, bytes, length);
    if (call->bytes.failed)
        grpc_call_refuse(call, GRPC_INTERNAL, "out of memory");
    else if (call->bytes.length < PREFIX_BYTES)
        return;
    else if (call->bytes.bytes[0] == 1)
        grpc_call_refuse(call, GRPC_UNIMPLEMENTED,
                         "compressed messages are not served; turn compression off");
    else if (call->bytes.bytes[0] != 0)
        grpc_call_refuse(call, GRPC_INTERNAL, "the body is not a length-prefixed gRPC message");
    else if (stated_bytes(call) > GRPC_MOST_MESSAGE_BYTES)
        grpc_call_refuse(call, GRPC_RESOURCE_EXHAUSTED, "the request is larger than 1 MiB");
    else if (call->bytes.length > PREFIX_BYTES + stated_bytes(call))
        grpc_call_refuse(call, GRPC_UNIMPLEMENTED,
                         "the call has several messages, and every method is unary");
}

static void serve(struct grpc_call *call, const struct grpc_service *service)
{
    if (call->bytes.length == 0)
        grpc_call_refuse(call, GRPC_UNIMPLEMENTED, "the call has no message, and every method is unary");
    else if (call->bytes.length < PREFIX_BYTES || call->bytes.length < PREFIX_BYTES + stated_bytes(call))
        grpc_call_refuse(call, GRPC_INTERNAL, "the message is shorter than its prefix says");
    else
        service->serve(service->context,
                       &(struct grpc_request){.method = header_of(call, ":path"),
                                              .metadata = call->metadata,
                                              .body = (const uint8_t *)call->bytes.bytes + PREFIX_BYTES,
                                              .body_length = stated_bytes(call)},
                       &call->response);
}

static nghttp2_nv field(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), NGHTTP2_NV_FLAG_NONE};
}

static ssize_t read_answer(nghttp2_session *session, int32_t stream, uint8_t *into, size_t room,
                           uint32_t *flags, nghttp2_data_source *source, void *context)
{
    (void)context;
    struct grpc_call *call = source->ptr;
    const size_t length = MIN(room, call->bytes.length - call->sent_bytes);
    memcpy(into, call->bytes.bytes + call->sent_bytes, length);
    call->sent_bytes += length;
    if (call->sent_bytes == call->bytes.length) {
        const nghttp2_nv status = field("grpc-status", "0");
        *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
        if (nghttp2_submit_trailer(session, stream, &status, 1) != 0)
            return NGHTTP2_ERR_CALLBACK_FAILURE;
    }
    return (ssize_t)length;
}

static bool submit_success(struct grpc_call *call, nghttp2_session *session)
{
    const nghttp2_nv fields[] = {field(":status", "200"), field("content-type", CONTENT_TYPE),
                                 field("grpc-accept-encoding", "identity")};
    const nghttp2_data_provider provider = {.source.ptr = call, .read_callback = read_answer};
    return nghttp2_submit_response(session, call->stream, fields, ARRAY_LENGTH(fields), &provider) == 0;
}

/* A field's value may neither begin nor end with a space. */
static void percent_encode(const char *cause, struct text *out)
{
    const int32_t length = text_cut(cause, MOST_CAUSE_BYTES);
    for (int32_t i = 0; i < length; i++) {
        const uint8_t byte = (uint8_t)cause[i];
        const bool is_plain =
            byte == ' ' ? i > 0 && i < length - 1 : byte > ' ' && byte <= '~' && byte != '%';
        text_print(out, is_plain ? "%c" : "%%%02X", byte);
    }
}

/* A failure is trailers alone. */
static bool submit_failure(const struct grpc_call *call, nghttp2_session *session)
{
    const struct grpc_response *response = &call->response;
    char code[sizeof "4294967295"];
    struct text cause = {0};
    (void)snprintf(code, sizeof code, "%u", (uint32_t)response->code);
    percent_encode(text_string(&response->message), &cause);
    nghttp2_nv fields[MOST_FIELDS] = {field(":status", call->http_status ? call->http_status : "200"),
                                      field("content-type", CONTENT_TYPE),
                                      field("grpc-accept-encoding", "identity"), field("grpc-status", code),
                                      field("grpc-message", text_string(&cause))};
    size_t count = MOST_FIELDS - 1;
    char *details = malloc((size_t)EVP_ENCODE_LENGTH(response->details.length));
    if (details && response->details.length > 0) {
        EVP_EncodeBlock((uint8_t *)details, (const uint8_t *)response->details.bytes,
                        (int32_t)response->details.length);
        details[strcspn(details, "=")] = '\0';
        fields[count++] = field("grpc-status-details-bin", details);
    }
    const bool ok =
        details && !cause.failed && nghttp2_submit_response(session, call->stream, fields, count, NULL) == 0;
    free(details);
    text_free(&cause);
    return ok;
}

static bool answer(struct grpc_call *call, nghttp2_session *session)
{
    struct grpc_response *response = &call->response;
    text_free(&call->bytes);
    if (response->code == GRPC_OK) {
        const uint32_t length = response->body.length;
        const uint8_t prefix[PREFIX_BYTES] = {0, (uint8_t)(length >> 24), (uint8_t)(length >> 16),
                                              (uint8_t)(length >> 8), (uint8_t)length};
        text_append(&call->bytes, prefix, sizeof prefix);
        text_append(&call->bytes, text_string(&response->body), length);
    }
    if (call->bytes.failed || response->body.failed || response->message.failed || response->details.failed) {
        grpc_response_free(response);
        grpc_call_refuse(call, GRPC_INTERNAL, "out of memory");
    }
    const bool ok = response->code == GRPC_OK ? submit_success(call, session) : submit_failure(call, session);
    grpc_response_free(response);
    call->is_answered = true;
    return ok;
}

bool grpc_call_advance(struct grpc_call *call, const struct grpc_service *service, nghttp2_session *session,
                       uint64_t now_ms)
{
    if (call->is_answered)
        return true;
    if (call->deadline_ms > 0 && now_ms >= call->deadline_ms)
        grpc_call_refuse(call, GRPC_DEADLINE_EXCEEDED, "the deadline passed before the call was served");
    else if (call->has_ended && is_wanted(call))
        serve(call, service);
    else if (now_ms >= call->begun_ms + GRPC_REQUEST_MS)
        grpc_call_refuse(call, GRPC_DEADLINE_EXCEEDED, "the request did not arrive within 10 s");
    else if (is_wanted(call) || !call->has_headers)
        return true;
    return answer(call, session);
}

size_t grpc_call_held_bytes(const struct grpc_call *call)
{
    return call->metadata_bytes + call->bytes.capacity;
}

void grpc_call_free(struct grpc_call *call)
{
    json_decref(call->metadata);
    text_free(&call->bytes);
    grpc_response_free(&call->response);
}
