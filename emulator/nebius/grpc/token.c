/* The testbed has one token. It keeps no service accounts, so it has no key to check a JWT's signature by. */
#include "emulator/nebius/grpc/token.h"

#include <string.h>
#include <strings.h>

#include "emulator/nebius/message.h"
#include "emulator/nebius/project.h"
#include "fabric-model/base/array.h"

#define BEARER "Bearer "
#define ACCESS_TOKEN_TYPE "urn:ietf:params:oauth:token-type:access_token"

enum {
    LIFETIME_S = 12 * 60 * 60, /* docs.nebius.com/iam/authorization/access-tokens */
};

bool nebius_token_check(const char *authorization, struct nebius_error *error)
{
    const bool is_bearer = authorization && strncasecmp(authorization, BEARER, strlen(BEARER)) == 0;
    return (is_bearer && strcmp(authorization + strlen(BEARER), NEBIUS_TOKEN) == 0) ||
           nebius_refuse(
               error, NEBIUS_UNAUTHENTICATED,
               "%s; send \"authorization: Bearer TOKEN\" with what `nebius iam get-access-token` prints",
               is_bearer ? "the token is not this testbed's" : "the call has no bearer token");
}

static bool is_jwt(const char *token)
{
    for (uint32_t part = 0; part < 3; part++) {
        const size_t length =
            strspn(token, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_");
        if (length == 0 || token[length] != (part < 2 ? '.' : '\0'))
            return false;
        token += length + 1;
    }
    return true;
}

static bool check_exchange(json_t *request, struct nebius_error *error)
{
    static const char *const unserved[] = {"scopes", "audience", "actor_token", "actor_token_type",
                                           "resource"};
    static const char *const fixed[][2] = {
        {"grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"},
        {"requested_token_type", ACCESS_TOKEN_TYPE},
        {"subject_token_type", "urn:ietf:params:oauth:token-type:jwt"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(unserved); i++) {
        if (json_object_get(request, unserved[i]))
            return nebius_refuse(error, NEBIUS_UNIMPLEMENTED, "Railyard does not emulate an exchange with %s",
                                 unserved[i]);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(fixed); i++) {
        if (strcmp(nebius_text(request, fixed[i][0]), fixed[i][1]) != 0)
            return nebius_refuse(error, NEBIUS_INVALID_ARGUMENT, "%s must be %s", fixed[i][0], fixed[i][1]);
    }
    return is_jwt(nebius_text(request, "subject_token")) ||
           nebius_refuse(error, NEBIUS_UNAUTHENTICATED, "subject_token is not a signed JWT");
}

json_t *nebius_token_exchange(json_t *request, struct nebius_error *error)
{
    if (!check_exchange(request, error))
        return NULL;
    json_t *response = json_pack("{ss ss ss si}", "access_token", NEBIUS_TOKEN, "issued_token_type",
                                 ACCESS_TOKEN_TYPE, "token_type", "Bearer", "expires_in", LIFETIME_S);
    if (!response)
        (void)nebius_out_of_memory(error);
    return response;
}
