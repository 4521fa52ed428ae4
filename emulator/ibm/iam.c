/* Keeps the keys, serves /identity and judges bearer tokens. */
#include "emulator/ibm/iam.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include <microhttpd.h>
#include <openssl/rand.h>

#include "emulator/control/server.h"
#include "emulator/ibm/iam_jwt.h"

#define API_KEYS_PROPERTY "iam.api_keys"
#define SIGNING_KEY_PROPERTY "iam.signing_key"
#define API_KEY_GRANT "urn:ibm:params:oauth:grant-type:apikey"
#define BEARER "Bearer "

enum {
    API_KEY_RANDOM_BYTES = 30,
    REFRESH_EXTRA_S = 72 * 60 * 60, /* how long a refresh token outlives its access token */
};

struct iam {
    json_t *generated_keys; /* by role */
    EVP_PKEY *signing_key;  /* NULL until it is first needed, since making one is slow */
};

bool iam_role_find(const char *name, enum cloud_role *role, struct error *error)
{
    for (*role = 0; name && *role < ROLE_COUNT; (*role)++)
        if (strcasecmp(name, cloud_role_names[*role]) == 0)
            return true;
    return error_set(error, ERROR_INPUT,
                     "unknown role \"%.80s\"; there are viewer, operator, editor and administrator",
                     name ? name : "");
}

const char *iam_generated_key(const struct cloud *cloud, enum cloud_role role)
{
    return json_string_value(json_object_get(cloud->iam->generated_keys, cloud_role_names[role]));
}

/* Keys are random, and never derived from the seed. */
static json_t *generate_keys(void)
{
    json_t *keys = json_object();
    for (uint32_t role = 0; keys && role < ROLE_COUNT; role++) {
        uint8_t secret[API_KEY_RANDOM_BYTES];
        struct text key = {0};
        text_print(&key, "railyard_");
        if (RAND_bytes(secret, sizeof secret) == 1)
            jwt_append_base64(&key, secret, sizeof secret);
        else
            key.failed = true;
        if (key.failed || json_object_set_new(keys, cloud_role_names[role], json_string(key.bytes)) != 0) {
            json_decref(keys);
            keys = NULL;
        }
        text_free(&key);
    }
    return keys;
}

static void stop(struct cloud *cloud)
{
    json_decref(cloud->iam->generated_keys);
    EVP_PKEY_free(cloud->iam->signing_key);
    free(cloud->iam);
    cloud->iam = NULL;
}

static bool start(struct cloud *cloud, struct error *error)
{
    struct iam *iam = cloud->iam = calloc(1, sizeof *iam);
    if (!iam)
        return error_out_of_memory(error);
    store_begin(cloud->store);
    if (!store_property(cloud->store, API_KEYS_PROPERTY))
        store_set_property(cloud->store, API_KEYS_PROPERTY, generate_keys());
    iam->generated_keys = json_incref(store_property(cloud->store, API_KEYS_PROPERTY));
    iam->signing_key = jwt_key_load(store_property(cloud->store, SIGNING_KEY_PROPERTY));
    if (store_commit(cloud->store, error))
        return true;
    stop(cloud);
    return false;
}

const struct cloud_part iam_part = {.start = start, .stop = stop};

static bool need_signing_key(struct cloud *cloud, struct error *error)
{
    if (cloud->iam->signing_key)
        return true;
    EVP_PKEY *key = jwt_key_create();
    store_begin(cloud->store);
    store_set_property(cloud->store, SIGNING_KEY_PROPERTY, key ? jwt_key_save(key) : NULL);
    if (!store_commit(cloud->store, error)) {
        EVP_PKEY_free(key);
        return false;
    }
    cloud->iam->signing_key = key;
    return true;
}

/* Terraform's provider needs `id`, `iss` and `account.bss`; IBM's SDKs need `iat` and `exp`. */
static json_t *issue(const struct iam *iam, const char *use, enum cloud_role role, json_int_t issued_s,
                     json_int_t expiry_s)
{
    const char *name = cloud_role_names[role];
    json_t *claims =
        json_pack("{s:s+, s:s+, s:s, s:{s:b, s:s}, s:s, s:I, s:I, s:s, s:s}", "id", "iam-ServiceId-", name,
                  "iam_id", "iam-ServiceId-", name, "sub", name, "account", "valid", true, "bss",
                  IAM_ACCOUNT_ID, "iss", "https://iam.cloud.ibm.com/identity", "iat", issued_s, "exp",
                  expiry_s, "role", name, "token_use", use);
    json_t *token = jwt_sign(iam->signing_key, claims);
    json_decref(claims);
    return token;
}

enum verdict {
    TOKEN_GOOD,
    TOKEN_EXPIRED,
    TOKEN_INVALID,
};

static enum verdict judge(const struct iam *iam, const char *token, const char *use, enum cloud_role *role)
{
    json_t *claims = jwt_verify(iam->signing_key, token);
    const char *claimed_use;
    const char *claimed_role;
    json_int_t expiry_s;
    struct error unknown;
    enum verdict verdict = TOKEN_INVALID;
    if (json_unpack(claims, "{s:s, s:s, s:I}", "token_use", &claimed_use, "role", &claimed_role, "exp",
                    &expiry_s) == 0 &&
        strcmp(claimed_use, use) == 0 && iam_role_find(claimed_role, role, &unknown))
        verdict = time(NULL) < expiry_s ? TOKEN_GOOD : TOKEN_EXPIRED;
    json_decref(claims);
    return verdict;
}

bool iam_authenticate(const struct cloud *cloud, const struct http_request *request, enum cloud_role *role,
                      struct iam_refusal *refusal)
{
    struct error unknown;
    if (request->trusted_role && iam_role_find(request->trusted_role, role, &unknown))
        return true;
    const char *header = http_header(request, "authorization");
    if (!header || !*header) {
        *refusal = (struct iam_refusal){
            "token_missing",
            "The request has no Authorization header. Exchange an API key for a token at /identity/token."};
        return false;
    }
    if (strncasecmp(header, BEARER, strlen(BEARER)) == 0)
        header += strlen(BEARER);
    enum verdict verdict = judge(cloud->iam, header + strspn(header, " "), "access", role);
    *refusal = (struct iam_refusal){
        "token_invalid", verdict == TOKEN_EXPIRED ? "The token has expired. Get another at /identity/token."
                                                  : "The token is not an access token of this testbed."};
    return verdict == TOKEN_GOOD;
}

/* IAM's errors have a shape of their own. */
static void refuse(uint32_t status, const char *code, const char *message, struct http_response *response)
{
    http_respond_json(response, status, json_pack("{s:s, s:s}", "errorCode", code, "errorMessage", message));
}

static bool same_secret(const char *given, const char *known)
{
    return known && strlen(given) == strlen(known) && CRYPTO_memcmp(given, known, strlen(known)) == 0;
}

static bool redeem_api_key(const struct cloud *cloud, const char *key, enum cloud_role *role)
{
    for (uint32_t i = 0; i < cloud->settings->key_count; i++) {
        *role = cloud->settings->keys[i].role;
        if (same_secret(key, cloud->settings->keys[i].key))
            return true;
    }
    for (*role = 0; *role < ROLE_COUNT; (*role)++)
        if (same_secret(key, iam_generated_key(cloud, *role)))
            return true;
    return false;
}

static bool redeem_refresh_token(const struct cloud *cloud, const char *token, enum cloud_role *role)
{
    return judge(cloud->iam, token, "refresh", role) == TOKEN_GOOD;
}

static const struct grant {
    const char *type, *field;
    bool (*redeem)(const struct cloud *cloud, const char *secret, enum cloud_role *role);
    struct iam_refusal refusal;
} grants[] = {
    {API_KEY_GRANT,
     "apikey",
     redeem_api_key,
     {"BXNIM0415E", "Provided API key could not be found. `railyard env` prints this testbed's key."}},
    {"refresh_token",
     "refresh_token",
     redeem_refresh_token,
     {"BXNIM0407E", "The refresh token is invalid or has expired."}},
    {0},
};

/* NULL when it is good for a role. */
static const struct iam_refusal *read_grant(const struct cloud *cloud, const json_t *form,
                                            enum cloud_role *role)
{
    static const struct iam_refusal incomplete = {
        "BXNIM0109E", "Send a form with grant_type=" API_KEY_GRANT
                      " and apikey, or with grant_type=refresh_token and refresh_token."};
    const char *type = json_string_value(json_object_get(form, "grant_type"));
    for (const struct grant *grant = grants; type && grant->type; grant++) {
        const char *secret = json_string_value(json_object_get(form, grant->field));
        if (secret && *secret && strcmp(type, grant->type) == 0)
            return grant->redeem(cloud, secret, role) ? NULL : &grant->refusal;
    }
    return &incomplete;
}

static json_t *describe_tokens(const struct cloud *cloud, enum cloud_role role)
{
    json_int_t now_s = time(NULL);
    json_int_t lifetime_s = (json_int_t)cloud->settings->token_lifetime_s;
    json_int_t expiry_s = now_s + lifetime_s;
    return json_pack("{s:o, s:o, s:s, s:I, s:I, s:s}", "access_token",
                     issue(cloud->iam, "access", role, now_s, expiry_s), "refresh_token",
                     issue(cloud->iam, "refresh", role, now_s, expiry_s + REFRESH_EXTRA_S), "token_type",
                     "Bearer", "expires_in", lifetime_s, "expiration", expiry_s, "scope", "ibm openid");
}

static void serve_token(struct cloud *cloud, const struct http_request *request,
                        struct http_response *response)
{
    json_t *form = http_parse_form(request->body, request->body_length);
    enum cloud_role role = ROLE_VIEWER;
    const struct iam_refusal *refusal = read_grant(cloud, form, &role);
    json_decref(form);
    if (refusal)
        refuse(MHD_HTTP_BAD_REQUEST, refusal->code, refusal->message, response);
    else
        http_respond_json(response, MHD_HTTP_OK, describe_tokens(cloud, role));
    http_set_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
}

static void serve_keys(struct cloud *cloud, const struct http_request *request,
                       struct http_response *response)
{
    (void)request;
    http_respond_json(response, MHD_HTTP_OK, jwt_key_publish(cloud->iam->signing_key));
}

static const struct route {
    const char *method, *path;
    void (*serve)(struct cloud *cloud, const struct http_request *request, struct http_response *response);
} routes[] = {
    {"POST", "/identity/token", serve_token},
    {"GET", "/identity/keys", serve_keys},
    {0},
};

static void serve(void *context, const struct http_request *request, struct http_response *response)
{
    const struct route *route = routes;
    while (route->path && strcmp(route->path, request->path) != 0)
        route++;
    struct error error;
    if (!route->path) {
        struct text message = {0};
        text_print(&message, "Railyard does not implement %s %s.", request->method, request->path);
        refuse(MHD_HTTP_NOT_IMPLEMENTED, "not_implemented", text_string(&message), response);
        text_free(&message);
    } else if (strcmp(route->method, request->method) != 0) {
        refuse(MHD_HTTP_METHOD_NOT_ALLOWED, "method_not_allowed",
               "This path takes the method in the Allow header.", response);
        http_set_header(response, MHD_HTTP_HEADER_ALLOW, route->method);
    } else if (!need_signing_key(context, &error)) {
        refuse(MHD_HTTP_INTERNAL_SERVER_ERROR, "internal_error", error.message, response);
    } else {
        route->serve(context, request, response);
    }
}

const struct http_mount iam_mount = {.prefix = "/identity", .serve = serve, .refuse = refuse};

/* Gives `railyard env` a key. Only the testbed's own user can reach the control socket. */
static json_t *answer_access(const struct control_call *call, struct error *error)
{
    const struct cloud *cloud = call->target.cloud;
    enum cloud_role role;
    if (!iam_role_find(control_argument(call, "role"), &role, error))
        return NULL;
    json_t *access =
        json_pack("{s:s, s:s?, s:s, s:s}", "url", cloud->url, "grpc_address", cloud->grpc_address, "key",
                  iam_generated_key(cloud, role), "region", cloud->settings->region);
    if (!access)
        (void)error_out_of_memory(error);
    return access;
}

const struct control_handler iam_request = {.name = "access", .answer = answer_access};
