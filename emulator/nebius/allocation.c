/* Finds and claims an allocation's addresses, and says which interface has it. */
#include "emulator/nebius/allocation.h"

#include <string.h>

#include "emulator/nebius/project.h"
#include "emulator/nebius/rules.h"

/* RFC 2544's range for tests, which leads nowhere. */
#define PUBLIC_PREFIX ((struct ipv4_prefix){IPV4(198, 18, 0, 0), 15})
#define CIDR_PATTERN "^([0-9]+(\\.[0-9]+){3}|([0-9]+(\\.[0-9]+){3})?/([0-9]|[12][0-9]|3[0-2]))$"
#define CIDR_MEANING "an address, a CIDR block or a length such as /32"

enum {
    FIRST_HOST = 2,       /* after the subnet's own address and its gateway */
    SHORTEST_PREFIX = 22, /* each address is a claim of its own */
};

/* From nebius/vpc/v1/allocation.proto and allocation_service.proto. */
static const struct nebius_rule rules[] = {
    {"metadata.name", .required = true, .max_characters = 255, .pattern = "^[a-zA-Z0-9][-_./a-zA-Z0-9]+$",
     .meaning = "two or more letters, digits and, after the first, any of -_./"},
    {"spec.ipv4_private.cidr", .pattern = CIDR_PATTERN, .meaning = CIDR_MEANING, .binds_replay = true},
    {"spec.ipv4_public.cidr", .pattern = CIDR_PATTERN, .meaning = CIDR_MEANING, .binds_replay = true},
    {"spec.ipv4_private.pool_id", .left_out = "pools; give a subnet_id", .binds_replay = true},
    {"spec.ipv4_public.pool_id", .left_out = "pools; give a subnet_id", .binds_replay = true},
    {0},
};

struct pool {
    const char *scope; /* of its claims */
    struct ipv4_prefix prefix;
    int64_t first, last;
};

static struct pool pool_of(const char *subnet, bool is_public)
{
    const struct ipv4_prefix prefix = is_public ? PUBLIC_PREFIX : NEBIUS_SUBNET_PREFIX;
    return (struct pool){is_public ? NEBIUS_PUBLIC_CLAIMS : subnet, prefix,
                         (int64_t)prefix.address + FIRST_HOST,
                         prefix.address + (int64_t)ipv4_prefix_size(prefix) - 2};
}

static bool is_free(struct nebius_call *call, const struct pool *pool, int64_t first, int64_t count)
{
    for (int64_t address = first; address < first + count; address++) {
        if (store_claimant(call->store, pool->scope, address))
            return false;
    }
    return true;
}

/* Sets the address of a block that has its length. */
static bool find_block(struct nebius_call *call, const struct pool *pool, struct ipv4_prefix *block)
{
    const int64_t size = (int64_t)ipv4_prefix_size(*block);
    int64_t at = pool->first;
    for (; at <= pool->last && store_lowest_free(call->store, pool->scope, at, pool->last, &at); at += size) {
        at = (at + size - 1) / size * size;
        block->address = (uint32_t)at;
        if (at + size - 1 <= pool->last && is_free(call, pool, at, size))
            return true;
    }
    return nebius_refuse(call->error, NEBIUS_RESOURCE_EXHAUSTED, "no /%d is free in %s", block->length,
                         ipv4_prefix_name(pool->prefix).text);
}

static bool choose_block(struct nebius_call *call, const struct pool *pool, const char *cidr,
                         struct ipv4_prefix *block)
{
    const bool is_named = cidr[0] && cidr[0] != '/';
    char text[NEBIUS_PATH_BYTES];
    (void)snprintf(text, sizeof text, "%s%s%s", is_named ? "" : "0.0.0.0", cidr,
                   strchr(cidr, '/') ? "" : "/32");
    if (!ipv4_prefix_parse(text, block, &call->error->cause)) {
        call->error->status = NEBIUS_INVALID_ARGUMENT;
        return error_prefix(&call->error->cause, "cidr: ");
    }
    const int64_t size = (int64_t)ipv4_prefix_size(*block);
    if (is_named && (block->address < pool->first || block->address + size - 1 > pool->last))
        return nebius_refuse(call->error, NEBIUS_INVALID_ARGUMENT, "cidr %s is not within %s to %s", cidr,
                             ipv4_name((uint32_t)pool->first).text, ipv4_name((uint32_t)pool->last).text);
    if (block->length < SHORTEST_PREFIX)
        return nebius_refuse(call->error, NEBIUS_UNIMPLEMENTED,
                             "cidr: Railyard allocates no block larger than a /%d", SHORTEST_PREFIX);
    if (!is_named)
        return find_block(call, pool, block);
    return is_free(call, pool, block->address, size) ||
           nebius_refuse(call->error, NEBIUS_FAILED_PRECONDITION, "cidr %s has an address that is in use",
                         cidr);
}

static bool claim(struct nebius_call *call, struct store_record *allocation, const struct pool *pool,
                  struct ipv4_prefix block, const char *subnet)
{
    bool ok = true;
    for (int64_t i = 0; ok && i < (int64_t)ipv4_prefix_size(block); i++)
        ok = nebius_stored(call, store_claim(call->store, pool->scope, block.address + i, allocation->id));
    allocation->rank = block.address;
    return ok &&
           nebius_set(call, allocation->body, "status",
                      json_pack("{ss s{ss ss ss} so*}", "state", "ALLOCATED", "details", "allocated_cidr",
                                ipv4_prefix_name(block).text, "version", "IPV4", "subnet_id", subnet,
                                "static", allocation->parent ? NULL : json_true()));
}

struct store_record *nebius_allocate(struct nebius_call *call, const struct store_record *instance,
                                     const char *subnet, bool is_public)
{
    const struct pool pool = pool_of(subnet, is_public);
    struct ipv4_prefix block = {.length = IPV4_BITS};
    if (!find_block(call, &pool, &block))
        return NULL;
    const struct nebius_id id =
        nebius_id_make(nebius_allocation_kind.id_prefix, instance->scope,
                       nebius_hash(instance->id) + (3 * nebius_hash(subnet)) + block.address);
    json_t *message =
        json_pack("{s{ss ss ss} s{s{ss}}}", "metadata", "id", id.text, "parent_id", instance->scope, "name",
                  id.text, "spec", is_public ? "ipv4_public" : "ipv4_private", "subnet_id", subnet);
    if (!message) {
        (void)nebius_out_of_memory(call->error);
        return NULL;
    }
    struct store_record *allocation = nebius_insert(call, &nebius_allocation_kind, instance->id, message);
    json_decref(message);
    const bool ok = allocation && claim(call, allocation, &pool, block, subnet) &&
                    nebius_stored(call, store_update(call->store, allocation));
    return ok ? allocation : NULL;
}

static bool configure(struct nebius_call *call, struct store_record *allocation, const json_t *before,
                      struct nebius_change *change)
{
    change->final = "ALLOCATED";
    if (before)
        return true;
    const bool is_public = nebius_at(allocation->body, "spec.ipv4_public") != NULL;
    const json_t *spec = nebius_at(allocation->body, is_public ? "spec.ipv4_public" : "spec.ipv4_private");
    const struct store_record *subnet =
        nebius_find(call, &nebius_subnet_kind, nebius_text(spec, "subnet_id"));
    if (!subnet)
        return false;
    const struct pool pool = pool_of(subnet->id, is_public);
    struct ipv4_prefix block;
    return choose_block(call, &pool, nebius_text(spec, "cidr"), &block) &&
           claim(call, allocation, &pool, block, subnet->id);
}

static bool release(struct nebius_call *call, struct store_record *allocation)
{
    const struct store_record *user = store_referrer(call->store, allocation->id, NULL, NULL);
    return !user ||
           nebius_refuse(call->error, NEBIUS_FAILED_PRECONDITION,
                         "allocation \"%s\" is assigned to instance \"%s\"", allocation->id, user->id);
}

/* NULL when the interface does not have the allocation. */
static const char *assignment_type(const json_t *spec, const json_t *status, const char *id)
{
    if (strcmp(nebius_text(status, "ip_address.allocation_id"), id) == 0)
        return "PRIMARY";
    if (strcmp(nebius_text(status, "public_ip_address.allocation_id"), id) == 0)
        return "PUBLIC";
    return nebius_list_has(json_object_get(spec, "aliases"), "allocation_id", id) ? "ALIAS" : NULL;
}

static bool describe(struct nebius_call *call, const struct store_record *allocation, json_t *view)
{
    const struct store_record *user = store_referrer(call->store, allocation->id, NULL, NEBIUS_ROLE_ADDRESS);
    const json_t *specs = user ? nebius_at(user->body, "spec.network_interfaces") : NULL;
    for (size_t i = 0; user && i < json_array_size(specs); i++) {
        const json_t *status = json_array_get(nebius_at(user->body, "status.network_interfaces"), i);
        const char *type = assignment_type(json_array_get(specs, i), status, allocation->id);
        if (type)
            return nebius_set(call, view, "status.state", json_string("ASSIGNED")) &&
                   nebius_set(call, view, "status.assignment.network_interface",
                              json_pack("{ss ss ss}", "instance_id", user->id, "name",
                                        nebius_text(status, "name"), "type", type));
    }
    return true;
}

const struct nebius_kind nebius_allocation_kind = {
    .name = "nebius.allocation",
    .noun = "allocation",
    .id_prefix = "vpcallocation",
    .transition = "allocation",
    .rules = rules,
    .configure = configure,
    .release = release,
    .describe = describe,
};

static bool is_in_subnet(const struct store_record *allocation, void *subnet_id)
{
    return json_equal(nebius_at(allocation->body, "status.details.subnet_id"), subnet_id);
}

bool nebius_allocation_list_by_subnet(struct nebius_call *call)
{
    struct store_query query = {.kind = nebius_allocation_kind.name,
                                .keep = is_in_subnet,
                                .context = nebius_at(call->body, "subnet_id")};
    return nebius_find(call, &nebius_subnet_kind, nebius_text(call->body, "subnet_id")) &&
           nebius_reply_with_page(call, &query);
}
