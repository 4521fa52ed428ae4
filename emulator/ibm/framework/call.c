/* A call's transaction, the values that it owns, and its first failure. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/ibm/framework/internal.h"

void ibm_call_begin(struct ibm_call *call, struct cloud *cloud, const struct http_request *request)
{
    *call = (struct ibm_call){
        .cloud = cloud,
        .store = cloud->store,
        .request = request,
        .owned = json_array(),
        .field_prefix = "",
    };
    call->records = ibm_own(call, json_object());
    call->catalogs = ibm_own(call, json_object());
    store_begin(call->store);
}

bool ibm_call_end(struct ibm_call *call)
{
    struct error error;

    if (!store_ok(call->store, &error)) {
        /* Look-ups in a failed store find nothing, so its failure replaces any refusal. */
        call->problem.status = 0;
        ibm_fail(call, &error);
    }
    if (ibm_failed(call)) {
        store_rollback(call->store);
        return false;
    }
    return store_commit(call->store, &error) || ibm_fail(call, &error);
}

void ibm_call_free(struct ibm_call *call)
{
    json_decref(call->owned);
}

bool ibm_run(struct cloud *cloud, bool (*work)(struct ibm_call *call, void *context), void *context,
             struct error *error)
{
    struct ibm_call call;

    ibm_call_begin(&call, cloud, NULL);
    if (!work(&call, context))
        ibm_refusal(&call, 500, "internal_error", NULL, "a task failed without a cause");
    bool done = ibm_call_end(&call) || error_set(error, ERROR_MACHINE, "%s", call.problem.message);
    ibm_call_free(&call);
    return done;
}

struct cloud *ibm_cloud(const struct ibm_call *call)
{
    return call->cloud;
}

const char *ibm_origin(const struct ibm_call *call)
{
    return call->request ? call->request->origin : "";
}

const char *ibm_query(const struct ibm_call *call, const char *name)
{
    return call->request ? http_query(call->request, name) : NULL;
}

json_t *ibm_body(const struct ibm_call *call)
{
    return call->body;
}

const char *ibm_argument(const struct ibm_call *call)
{
    return call->argument;
}

const char *ibm_last_segment(const struct ibm_call *call)
{
    return strrchr(call->request->path, '/') + 1;
}

bool ibm_reply(struct ibm_call *call, json_t *body)
{
    call->reply = body;
    return body != NULL;
}

json_t *ibm_own(struct ibm_call *call, json_t *value)
{
    if (json_array_append_new(call->owned, value) == 0)
        return value;
    ibm_out_of_memory(call);
    return NULL;
}

json_t *ibm_json(struct ibm_call *call, const char *format, ...)
{
    json_error_t problem;
    va_list arguments;

    va_start(arguments, format);
    json_t *value = json_vpack_ex(&problem, 0, format, arguments);
    va_end(arguments);
    if (value)
        return ibm_own(call, value);
    ibm_refusal(call, 500, "internal_error", NULL, "cannot build %s: %s", format, problem.text);
    return NULL;
}

json_t *ibm_parse(struct ibm_call *call, const char *json)
{
    return ibm_own(call, json_loads(json, JSON_DECODE_ANY, NULL));
}

/* Text that is not UTF-8, such as a quotation cut short, keeps only its ASCII. */
static const char *print_list(struct ibm_call *call, const char *format, va_list arguments)
{
    char *text;

    if (vasprintf(&text, format, arguments) < 0) {
        ibm_out_of_memory(call);
        return "";
    }
    json_t *string = json_string(text);
    if (!string) {
        for (char *at = text; *at; at++)
            if (*at & 0x80)
                *at = '?';
        string = json_string(text);
    }
    free(text);
    return ibm_own(call, string) ? json_string_value(string) : "";
}

const char *ibm_print(struct ibm_call *call, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *text = print_list(call, format, arguments);
    va_end(arguments);
    return text;
}

void ibm_refusal(struct ibm_call *call, uint16_t status, const char *code, const char *field,
                 const char *format, ...)
{
    va_list arguments;

    if (ibm_failed(call))
        return;
    va_start(arguments, format);
    struct ibm_problem problem = {
        .status = status,
        .code = code,
        .message = print_list(call, format, arguments),
        .target = field ? ibm_print(call, "%s%s", call->field_prefix, field) : NULL,
        .target_type = "field",
    };
    va_end(arguments);
    if (!ibm_failed(call))
        call->problem = problem;
}

bool ibm_blame(struct ibm_call *call, const char *target_type)
{
    call->problem.target_type = target_type;
    return false;
}

bool ibm_fail(struct ibm_call *call, const struct error *error)
{
    return ibm_refuse(call, 500, "internal_error", NULL, "%s", error->message);
}

bool ibm_out_of_memory(struct ibm_call *call)
{
    if (!ibm_failed(call))
        call->problem =
            (struct ibm_problem){.status = 500, .code = "internal_error", .message = "out of memory"};
    return false;
}

bool ibm_failed(const struct ibm_call *call)
{
    return call->problem.status != 0;
}

bool ibm_among(const char *words, char separator, const char *word)
{
    size_t length = strlen(word);

    for (;;) {
        const char *end = strchrnul(words, separator);
        if ((size_t)(end - words) == length && memcmp(words, word, length) == 0)
            return true;
        if (!*end)
            return false;
        words = end + 1;
    }
}
