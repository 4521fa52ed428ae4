/* Matches a method and a path against the kinds and their routes, without looking at the store. */
#include <string.h>

#include "emulator/ibm/framework/internal.h"
#include "fabric-model/base/array.h"

#define PLACEHOLDER "{id}"

static const struct {
    const char *method;
    bool on_item;
    uint32_t barred_by;
    enum ibm_operation operation;
} operations[] = {
    {"GET", false, 0, IBM_OPERATION_LIST},
    {"POST", false, IBM_NO_CREATE, IBM_OPERATION_CREATE},
    {"GET", true, 0, IBM_OPERATION_GET},
    {"PATCH", true, IBM_NO_PATCH, IBM_OPERATION_PATCH},
    {"DELETE", true, IBM_NO_DELETE, IBM_OPERATION_DELETE},
};

struct search {
    struct ibm_call *call;
    const char *method;
    struct ibm_match match;
};

/* What is left of `path` after `pattern`, which takes whole segments; NULL if it does not fit. An
 * `argument` that is NULL gets the first placeholder's segment. */
static const char *consume(struct ibm_call *call, const char *pattern, const char *path,
                           const char **argument)
{
    while (*pattern) {
        if (strncmp(pattern, PLACEHOLDER, strlen(PLACEHOLDER)) == 0) {
            size_t length = strcspn(path, "/");
            if (length == 0)
                return NULL;
            if (!*argument)
                *argument = ibm_print(call, "%.*s", (int)length, path);
            path += length;
            pattern += strlen(PLACEHOLDER);
        } else if (*pattern++ != *path++) {
            return NULL;
        }
    }
    return *path == '\0' || *path == '/' ? path : NULL;
}

/* Routes from the root begin with "/", and so does `path` only there. */
static bool match_routes(struct search *search, const struct ibm_kind *kind, const char *path)
{
    for (const struct ibm_route *route = kind->routes; route && route->path; route++) {
        const char *argument = NULL;
        const char *rest = consume(search->call, route->path, path, &argument);

        if (!rest || *rest)
            continue;
        if (strcmp(route->method, search->method) == 0) {
            search->match.operation = IBM_OPERATION_ROUTE;
            search->match.route = route;
            search->match.argument = argument;
            return true;
        }
        search->match.operation = IBM_WRONG_METHOD;
    }
    return false;
}

static bool match_operation(struct search *search, const struct ibm_kind *kind, bool on_item)
{
    uint32_t flags = kind->catalog ? IBM_NO_CREATE | IBM_NO_PATCH | IBM_NO_DELETE : kind->flags;

    for (size_t i = 0; i < ARRAY_LENGTH(operations); i++) {
        if (operations[i].on_item != on_item || strcmp(operations[i].method, search->method) != 0)
            continue;
        if (flags & operations[i].barred_by) {
            /* IBM's catalogues are read-only too; a method that a stored kind lacks is not emulated. */
            search->match.operation = kind->catalog ? IBM_WRONG_METHOD : IBM_NOT_EMULATED;
            return false;
        }
        search->match.operation = operations[i].operation;
        search->match.kind = kind;
        return true;
    }
    search->match.operation = IBM_WRONG_METHOD;
    return false;
}

static bool match_below(struct search *search, const struct ibm_kind *parent, const char *path)
{
    struct ibm_match *match = &search->match;

    for (const struct ibm_kind *const *kind = ibm_kinds; *kind && match->depth < IBM_MAX_DEPTH; kind++) {
        const char *id = NULL;
        const char *rest = (*kind)->parent == parent ? consume(search->call, (*kind)->path, path, &id) : NULL;

        if (rest && !*rest && match_operation(search, *kind, false))
            return true;
        if (!rest || !(rest = consume(search->call, "/" PLACEHOLDER, rest, &id)))
            continue;
        match->resources[match->depth].kind = *kind;
        match->resources[match->depth++].id = id;
        if (!*rest)
            return match_operation(search, *kind, true);
        if (rest[1] != '/' && (match_routes(search, *kind, rest + 1) || match_below(search, *kind, rest + 1)))
            return true;
        match->depth--;
    }
    return false;
}

struct ibm_match ibm_match(struct ibm_call *call, const char *method, const char *path)
{
    struct search search = {.call = call, .method = method};

    for (const struct ibm_kind *const *kind = ibm_kinds; *kind; kind++)
        if (match_routes(&search, *kind, path))
            return search.match;
    if (strncmp(path, IBM_ROOT, strlen(IBM_ROOT)) == 0)
        match_below(&search, NULL, path + strlen(IBM_ROOT));
    return search.match;
}

const char *ibm_allowed_methods(struct ibm_call *call, const char *path)
{
    static const char *const methods[] = {"GET", "POST", "PUT", "PATCH", "DELETE"};
    const char *allowed = "";

    for (size_t i = 0; i < ARRAY_LENGTH(methods); i++)
        if (ibm_match(call, methods[i], path).operation > IBM_WRONG_METHOD)
            allowed = ibm_print(call, "%s%s%s", allowed, *allowed ? ", " : "", methods[i]);
    return allowed;
}
