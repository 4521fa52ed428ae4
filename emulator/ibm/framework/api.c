/* A request's way through IBM's API: its route, token, version and body, one transaction, and the answer. */
#include "emulator/ibm/api.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "emulator/cloud/history.h"
#include "emulator/cloud/injection.h"
#include "emulator/ibm/framework/internal.h"
#include "emulator/ibm/iam.h"
#include "fabric-model/base/random.h"

#define FIRST_VERSION "2019-01-01"
/* The date that IBM's Go SDK 0.87.0 follows, which is good whatever this machine's clock says. */
#define KNOWN_VERSION "2026-06-23"

enum {
    SECONDS_PER_DAY = 86400,
};

/* What admits a request, found before its transaction begins. */
struct admission {
    bool authenticated;
    enum cloud_role role;
    struct iam_refusal refusal;
    bool asked; /* the injections could be */
    enum injected injected;
    struct error error;
};

static void respond_with_problem(const struct ibm_problem *problem, const char *trace,
                                 struct http_response *response)
{
    char fresh[sizeof "0123456789abcdef"];
    json_t *target = problem->target
                         ? json_pack("{s:s, s:s}", "name", problem->target, "type", problem->target_type)
                         : NULL;

    snprintf(fresh, sizeof fresh, "%016" PRIx64, random_mix(uv_hrtime()));
    http_respond_json(response, problem->status,
                      json_pack("{s:[{s:s, s:s, s:s, s:o*}], s:i, s:s}", "errors", "code", problem->code,
                                "message", problem->message, "more_info", IBM_MORE_INFO, "target", target,
                                "status_code", (int)problem->status, "trace", trace ? trace : fresh));
}

static void refuse(uint32_t status, const char *code, const char *message, struct http_response *response)
{
    respond_with_problem(&(struct ibm_problem){.status = (uint16_t)status, .code = code, .message = message},
                         NULL, response);
}

static const char *date_text(struct ibm_call *call, time_t seconds)
{
    char text[sizeof "2026-03-24"] = "";
    struct tm parts;

    strftime(text, sizeof text, "%F", gmtime_r(&seconds, &parts));
    return ibm_print(call, "%s", text);
}

static bool is_date(struct ibm_call *call, const char *text)
{
    struct tm parts = {0};

    return strptime(text, "%F", &parts) && strcmp(date_text(call, timegm(&parts)), text) == 0;
}

static bool check_version(struct ibm_call *call)
{
    const char *version = ibm_query(call, "version");
    const char *generation = ibm_query(call, "generation");
    /* Allows for time zones that are a day ahead. */
    const char *tomorrow = date_text(call, time(NULL) + SECONDS_PER_DAY);

    if (!version)
        ibm_refusal(call, 400, "missing_version", "version", "The query needs version=YYYY-MM-DD.");
    else if (!is_date(call, version))
        ibm_refusal(call, 400, "invalid_version", "version", "The version must be a date, as YYYY-MM-DD.");
    else if (strcmp(version, FIRST_VERSION) < 0 ||
             (strcmp(version, tomorrow) > 0 && strcmp(version, KNOWN_VERSION) > 0))
        ibm_refusal(call, 400, "invalid_version_range", "version",
                    "The version must be from " FIRST_VERSION " to today.");
    else if (!generation)
        ibm_refusal(call, 400, "missing_generation_parameter", "generation", "The query needs generation=2.");
    else if (strcmp(generation, "2") != 0)
        ibm_refusal(call, 400, "invalid_generation_parameter", "generation", "The generation must be 2.");
    else
        return true;
    return ibm_blame(call, "parameter");
}

static bool check_route(struct ibm_call *call, const struct ibm_match *match, struct http_response *response)
{
    const struct http_request *request = call->request;

    /* Only the cluster networks have every method that IBM has; elsewhere a missing one may exist at IBM and
     * not be emulated.
     */
    if (match->operation == IBM_NOT_EMULATED ||
        (match->operation == IBM_WRONG_METHOD && !strstr(request->path, "/cluster_network")))
        return ibm_refuse(call, 501, "not_implemented", NULL, "Railyard does not emulate %s %s.",
                          request->method, request->path);
    if (match->operation != IBM_WRONG_METHOD)
        return true;
    const char *allowed = ibm_allowed_methods(call, request->path);
    http_set_header(response, "Allow", allowed);
    return ibm_refuse(call, 405, "method_not_allowed", NULL, "%s takes %s here, not %s.", request->path,
                      allowed, request->method);
}

static bool only_reads(const struct http_request *request, const struct ibm_match *match)
{
    return strcmp(request->method, "GET") == 0 || (match->route && match->route->reads);
}

static bool check_admission(struct ibm_call *call, const struct ibm_match *match,
                            const struct admission *admission, struct http_response *response)
{
    enum cloud_role needed = match->route && match->route->operates ? ROLE_OPERATOR : ROLE_EDITOR;

    if (!admission->authenticated)
        return ibm_refuse(call, 401, admission->refusal.code, NULL, "%s", admission->refusal.message);
    if (!admission->asked)
        return ibm_fail(call, &admission->error);
    if (admission->injected == INJECTED_THROTTLE) {
        http_set_header(response, "Retry-After", ibm_print(call, "%d", INJECTION_RETRY_AFTER_S));
        return ibm_refuse(call, 429, "rate_limit_exceeded", NULL, "Too many requests, as the scenario asks.");
    }
    if (admission->injected == INJECTED_SERVER_ERROR)
        return ibm_refuse(call, 500, "internal_error", NULL, "An internal error, as the scenario asks.");
    return only_reads(call->request, match) || admission->role >= needed ||
           ibm_refuse(call, 403, "not_authorized", NULL, "%s %s needs the %s role, and this token has %s.",
                      call->request->method, call->request->path, cloud_role_names[needed],
                      cloud_role_names[admission->role]);
}

/* The Content-Type is not looked at: the curl commands in IBM's documentation send none. */
static bool read_body(struct ibm_call *call)
{
    const struct http_request *request = call->request;
    json_error_t problem;

    if (request->body_length == 0)
        return (call->body = ibm_json(call, "{}")) != NULL;
    json_t *body = json_loadb(request->body, request->body_length, JSON_REJECT_DUPLICATES, &problem);
    if (!body)
        return ibm_refuse(call, 400, "bad_request", NULL, "The body is not JSON: line %d, column %d: %s.",
                          problem.line, problem.column, problem.text);
    call->body = call->sent = ibm_own(call, body);
    return json_is_object(call->body) ||
           ibm_refuse(call, 400, "bad_request", NULL, "The body must be an object.");
}

static uint16_t carry_out(struct ibm_call *call, const struct ibm_match *match)
{
    const struct http_request *request = call->request;
    struct error error;

    if ((strncmp(request->path, IBM_ROOT, strlen(IBM_ROOT)) == 0 && !check_version(call)) || !read_body(call))
        return 0;
    /* Hooks may change the parts of the body that they are handed. */
    const json_t *sent = call->sent ? ibm_own(call, json_deep_copy(call->sent)) : NULL;
    uint16_t status = ibm_operate(call, match);
    if (ibm_failed(call) || only_reads(request, match))
        return status;
    if (!history_add_ibm_call(call->cloud, request->method, request->target, sent, status, &error))
        ibm_fail(call, &error);
    ibm_watch_steps(call->cloud);
    return status;
}

static void serve(void *context, const struct http_request *request, struct http_response *response)
{
    struct cloud *cloud = context;
    const char *trace = http_header(request, "x-request-id");
    struct admission admission = {0};
    struct ibm_call call;
    uint16_t status = 0;

    admission.authenticated = iam_authenticate(cloud, request, &admission.role, &admission.refusal);
    admission.asked = admission.authenticated && injection_for_call(cloud, request->method, request->path,
                                                                    &admission.injected, &admission.error);

    ibm_call_begin(&call, cloud, request);
    struct ibm_match match = ibm_match(&call, request->method, request->path);
    if (check_route(&call, &match, response) && check_admission(&call, &match, &admission, response))
        status = carry_out(&call, &match);

    if (!ibm_call_end(&call)) {
        respond_with_problem(&call.problem, trace, response);
    } else {
        response->status = status;
        if (call.reply)
            http_respond_json(response, status, json_incref(call.reply));
        if (call.etag)
            http_set_header(response, "ETag", call.etag);
    }
    if (trace)
        http_set_header(response, "X-Request-Id", trace);
    ibm_call_free(&call);
}

const struct http_mount ibm_mount = {"", serve, refuse};
