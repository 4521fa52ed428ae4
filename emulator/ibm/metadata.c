/* Its answers are the VPC API's about the same instance, without their links. */
#include "emulator/ibm/metadata.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include <microhttpd.h>
#include <openssl/hmac.h>

#include "emulator/cloud/machine_boot.h"
#include "emulator/ibm/api.h"
#include "emulator/ibm/iam.h"
#include "emulator/ibm/iam_jwt.h"

#define INSTANCE_PATH "/metadata/v1/instance"
#define BEARER "Bearer "

enum {
    TOKEN_LEAST_S = 5,
    TOKEN_DEFAULT_S = 300,
    TOKEN_MOST_S = 3600,
};

struct query {
    struct cloud *cloud;
    const struct machine *machine;
    const struct http_request *request;
    struct http_response *response;
};

static void refuse(const struct query *query, uint32_t status, const char *code, const char *message)
{
    ibm_mount.refuse(status, code, message, query->response);
}

/* A token is its expiry, and a MAC of that and the instance's id under a secret of the testbed. */
static void write_token(const struct query *query, int64_t expiry_s, struct text *token)
{
    const char *secret = iam_generated_key(query->cloud, ROLE_ADMINISTRATOR);
    char claim[MACHINE_NAME_BYTES + 32];
    (void)snprintf(claim, sizeof claim, "%" PRId64 " %s", expiry_s, query->machine->id);
    uint8_t mac[EVP_MAX_MD_SIZE];
    uint32_t length = 0;
    token->failed |=
        !HMAC(EVP_sha256(), secret, (int)strlen(secret), (const uint8_t *)claim, strlen(claim), mac, &length);
    text_print(token, "%" PRId64 ".", expiry_s);
    jwt_append_base64(token, mac, length);
}

static bool has_token(const struct query *query)
{
    const char *header = http_header(query->request, "authorization");
    if (!header || strncasecmp(header, BEARER, strlen(BEARER)) != 0)
        return false;
    const char *given = header + strlen(BEARER);
    const int64_t expiry_s = strtoll(given, NULL, 10);
    struct text token = {0};
    write_token(query, expiry_s, &token);
    const bool ok = !token.failed && strcmp(given, text_string(&token)) == 0 && time(NULL) < expiry_s;
    text_free(&token);
    return ok;
}

static json_t *timestamp(time_t seconds)
{
    char text[sizeof "2026-03-24T00:00:00Z"] = "";
    (void)strftime(text, sizeof text, "%FT%TZ", gmtime_r(&seconds, &(struct tm){0}));
    return json_string(text);
}

static void create_token(const struct query *query)
{
    const struct http_request *request = query->request;
    const char *flavor = http_header(request, "metadata-flavor");
    json_t *body =
        request->body_length > 0 ? json_loadb(request->body, request->body_length, 0, NULL) : json_object();
    json_int_t lifetime_s = TOKEN_DEFAULT_S;
    const bool is_read = json_unpack(body, "{s?I!}", "expires_in", &lifetime_s) == 0;
    json_decref(body);
    if (!flavor || strcmp(flavor, "ibm") != 0) {
        refuse(query, MHD_HTTP_BAD_REQUEST, "bad_request", "Send the header Metadata-Flavor: ibm.");
    } else if (!is_read || lifetime_s < TOKEN_LEAST_S || lifetime_s > TOKEN_MOST_S) {
        refuse(query, MHD_HTTP_BAD_REQUEST, "bad_field",
               "The body must be a JSON object with at most expires_in, from 5 to 3600.");
    } else {
        const time_t now_s = time(NULL);
        struct text token = {0};
        write_token(query, now_s + lifetime_s, &token);
        http_respond_json(query->response, MHD_HTTP_OK,
                          json_pack("{s:s, s:o, s:o, s:I}", "access_token", token.failed ? NULL : token.bytes,
                                    "created_at", timestamp(now_s), "expires_at",
                                    timestamp(now_s + lifetime_s), "expires_in", lifetime_s));
        text_free(&token);
    }
}

static void drop_links(json_t *value) /* NOLINT(misc-no-recursion): as deep as a resource */
{
    const char *key;
    size_t index;
    json_t *part;
    json_object_del(value, "href");
    json_object_foreach (value, key, part)
        drop_links(part);
    json_array_foreach (value, index, part)
        drop_links(part);
}

/* NULL once the VPC API's refusal is the response. */
static json_t *read_api(const struct query *query, const char *collection, const char *id, const char *rest)
{
    struct text target = {0};
    text_print(&target, "/v1/%s/%s%s?generation=2&version=%s", collection, id, rest,
               http_query(query->request, "version"));
    struct http_response answer = {0};
    http_call(
        &query->cloud->site,
        &(struct http_message){.method = "GET", .target = text_string(&target), .trusted_role = "viewer"},
        &answer);
    text_free(&target);
    json_t *body = answer.status == MHD_HTTP_OK ? json_loads(text_string(&answer.body), 0, NULL) : NULL;
    if (!body) {
        *query->response = answer;
        return NULL;
    }
    http_response_free(&answer);
    drop_links(body);
    return body;
}

static void get_part(const struct query *query)
{
    json_t *part =
        read_api(query, "instances", query->machine->id, query->request->path + strlen(INSTANCE_PATH));
    json_object_del(part, "first");
    if (part)
        http_respond_json(query->response, MHD_HTTP_OK, part);
}

static void get_initialization(const struct query *query)
{
    json_t *initialization = read_api(query, "instances", query->machine->id, "/initialization");
    if (!initialization)
        return;
    struct machine_boot boot = {0};
    struct error error;
    if (machine_read_boot(query->cloud->machines, query->machine, &boot, &error)) {
        if (boot.user_data.length > 0)
            json_object_set_new(initialization, "user_data", json_string(boot.user_data.bytes));
        http_respond_json(query->response, MHD_HTTP_OK, json_incref(initialization));
    } else {
        refuse(query, MHD_HTTP_INTERNAL_SERVER_ERROR, "internal_error", error.message);
    }
    machine_boot_free(&boot);
    json_decref(initialization);
}

static void list_keys(const struct query *query)
{
    json_t *initialization = read_api(query, "instances", query->machine->id, "/initialization");
    const json_t *references = json_object_get(initialization, "keys");
    json_t *keys = json_array();
    bool ok = initialization != NULL;
    for (size_t i = 0; ok && i < json_array_size(references); i++) {
        const json_t *reference = json_array_get(references, i);
        const char *id = json_string_value(json_object_get(reference, "id"));
        if (id && !json_object_get(reference, "deleted"))
            ok = json_array_append_new(keys, read_api(query, "keys", id, "")) == 0;
    }
    if (ok)
        http_respond_json(query->response, MHD_HTTP_OK, json_pack("{s:O}", "keys", keys));
    json_decref(keys);
    json_decref(initialization);
}

#define ATTACHMENTS "@(cluster_network_attachments|network_attachments|network_interfaces|volume_attachments)"

static const struct route {
    const char *method, *pattern;
    void (*serve)(const struct query *query);
} routes[] = {
    {"PUT", "/?(instance_)identity/v1/token", create_token},
    {"GET", INSTANCE_PATH, get_part},
    {"GET", INSTANCE_PATH "/initialization", get_initialization},
    {"GET", INSTANCE_PATH "/" ATTACHMENTS, get_part},
    {"GET", INSTANCE_PATH "/" ATTACHMENTS "/[0-9a-z]*[0-9a-z]", get_part},
    {"GET", "/metadata/v1/keys", list_keys},
    {0},
};

static bool check_query(const struct query *query)
{
    const json_t *given = query->request->query;
    const char *version = http_query(query->request, "version");
    const size_t known =
        1U + (json_object_get(given, "generation") != NULL) + (json_object_get(given, "maturity") != NULL);
    if (version && fnmatch("2[0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]", version, 0) == 0 &&
        json_object_size(given) == known)
        return true;
    refuse(query, MHD_HTTP_BAD_REQUEST, "bad_request",
           "The query must have version=YYYY-MM-DD, and nothing else but generation and maturity.");
    return false;
}

static bool check_enabled(const struct query *query)
{
    struct store *store = query->cloud->store;
    store_begin(store);
    const struct store_record *record = store_get(store, NULL, query->machine->id);
    const json_t *service = record ? json_object_get(record->body, "metadata_service") : NULL;
    const char *protocol = json_string_value(json_object_get(service, "protocol"));
    const bool is_secure = strncmp(query->request->origin, "https:", strlen("https:")) == 0;
    const char *obstacle = NULL;
    if (!json_is_true(json_object_get(service, "enabled")))
        obstacle = "The metadata service is off for this instance. Set its metadata_service.enabled.";
    else if (protocol && strcmp(protocol, is_secure ? "https" : "http") != 0)
        obstacle = "Use the protocol that this instance's metadata_service.protocol names.";
    store_rollback(store);
    if (obstacle)
        refuse(query, MHD_HTTP_FORBIDDEN, "forbidden", obstacle);
    return !obstacle;
}

void ibm_metadata_serve(struct cloud *cloud, const struct machine *machine,
                        const struct http_request *request, struct http_response *response)
{
    const struct query query = {cloud, machine, request, response};
    if (!check_enabled(&query) || !check_query(&query))
        return;
    const struct route *route = routes;
    while (route->method && (strcmp(route->method, request->method) != 0 || strpbrk(request->path, "?%#") ||
                             fnmatch(route->pattern, request->path, FNM_EXTMATCH | FNM_PATHNAME) != 0))
        route++;
    if (!route->method)
        refuse(&query, MHD_HTTP_NOT_IMPLEMENTED, "not_implemented",
               "Railyard's metadata service does not implement this method and path.");
    else if (route->serve != create_token && !has_token(&query))
        refuse(&query, MHD_HTTP_UNAUTHORIZED, "token_invalid",
               "Send a current identity token of this instance, from PUT /identity/v1/token.");
    else
        route->serve(&query);
}
