/* The profile may give the tenant another id, so projects are stored under its first and shown under its
 * present one. */
#include "emulator/nebius/iam.h"

#include <string.h>

#include "emulator/nebius/catalog.h"
#include "emulator/nebius/image.h"
#include "emulator/nebius/project.h"

#define USER_ID "useraccount-e00r4m1yd8c2xk7hqa"
#define TENANT_USER_ID "tenantuseraccount-e00r4m1yd8c2xk7hqa"

enum {
    DEFAULT_PAGE_SIZE = 10, /* nebius/iam/v1/project_service.proto */
};

bool nebius_whoami(struct nebius_call *call)
{
    return nebius_set(call, call->reply, "output.user_profile",
                      json_pack("{ss s{ss} s[{ss ss ss}] ss}", "id", USER_ID, "attributes", "name",
                                "railyard", "tenants", "tenant_id", nebius_tenant(call),
                                "tenant_user_account_id", TENANT_USER_ID, "tenant_user_account_state",
                                "ACTIVE", "user_account_state", "ACTIVE"));
}

static const char *find_tenant(struct nebius_call *call, const char *path)
{
    const char *given = nebius_text(call->body, path);
    if (!given[0] || strcmp(given, nebius_tenant(call)) == 0)
        return NEBIUS_FIRST_TENANT;
    if (nebius_id_check("tenant", given, call->error))
        (void)nebius_refuse(call->error, NEBIUS_NOT_FOUND,
                            "tenant not found by id \"%s\"; the testbed's is \"%s\", which `nebius config "
                            "set tenant-id` changes",
                            given, nebius_tenant(call));
    return NULL;
}

static bool provide_one(struct nebius_call *call, const char *id)
{
    return nebius_provide(call, &nebius_project_kind,
                          json_pack("{s{ss ss ss} s{ss*} s{}}", "metadata", "id", id, "parent_id",
                                    NEBIUS_FIRST_TENANT, "name",
                                    strcmp(id, NEBIUS_FIRST_PROJECT) == 0 ? "default-project" : id, "spec",
                                    "region", nebius_region_of(id), "status"));
}

/* Every project that has been named has a network. They are stored in that order, whenever it is done. */
static bool provide(struct nebius_call *call, const char *id)
{
    if (strcmp(id, NEBIUS_FIRST_TENANT) != 0 && !nebius_project_furnish(call, id))
        return false;
    const struct store_page networks =
        store_list(call->store, &(struct store_query){.kind = nebius_network_kind.name});
    bool ok = true;
    for (uint32_t i = 0; ok && i < networks.count; i++)
        ok = nebius_is_public_images(networks.records[i]->scope) ||
             provide_one(call, networks.records[i]->scope);
    return ok;
}

static bool locate(struct nebius_call *call, struct nebius_id *id)
{
    const char *given = nebius_text(call->body, "spec.region");
    const struct nebius_region *region =
        nebius_region_named(given[0] ? given : nebius_region_of(NEBIUS_FIRST_PROJECT), call->error);
    if (!region)
        return false;
    memcpy(id->text + strlen("project-"), region->code, strlen(region->code));
    return nebius_set(call, call->body, "spec.region", json_string(region->name));
}

static bool configure(struct nebius_call *call, struct store_record *project, const json_t *before,
                      struct nebius_change *change)
{
    (void)change;
    const char *region = nebius_text(project->body, "spec.region");
    if (!before)
        return nebius_project_furnish(call, project->id);
    if (region[0] && strcmp(region, nebius_text(before, "region")) != 0)
        return nebius_refuse(call->error, NEBIUS_INVALID_ARGUMENT,
                             "spec.region cannot change after creation");
    return nebius_set(call, project->body, "spec", json_deep_copy(before));
}

static bool describe_v1(struct nebius_call *call, const struct store_record *project, json_t *view)
{
    return nebius_set(call, view, "metadata.parent_id", json_string(nebius_tenant(call))) &&
           nebius_set(call, view, "status",
                      json_pack("{ss ss ss*}", "suspension_state", "NONE", "container_state", "ACTIVE",
                                "region", nebius_region_of(project->id)));
}

static bool describe_v2(struct nebius_call *call, const struct store_record *project, json_t *view)
{
    return describe_v1(call, project, view) &&
           nebius_set(call, view, "status", json_pack("{ss}", "project_state", "ACTIVE"));
}

#define PROJECT_KIND(describer)                                                                              \
    {                                                                                                        \
        .name = "nebius.project", .noun = "project", .id_prefix = "project", .transition = "project",        \
        .page_size = DEFAULT_PAGE_SIZE, .scope = find_tenant, .locate = locate, .provide = provide,          \
        .configure = configure, .describe = (describer)                                                      \
    }

const struct nebius_kind nebius_project_kind = PROJECT_KIND(describe_v1);
const struct nebius_kind nebius_project_v2_kind = PROJECT_KIND(describe_v2);
