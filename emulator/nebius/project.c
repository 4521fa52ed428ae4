/* Keeps the profile, and gives each project its network and subnet when it is first named. */
#include "emulator/nebius/project.h"

#include <string.h>

#define PROFILE_KEY "nebius.profile"
#define PROFILE_NAME "railyard"

const struct nebius_kind nebius_network_kind = {
    .name = "nebius.network", .noun = "network", .id_prefix = "vpcnetwork"};
const struct nebius_kind nebius_subnet_kind = {
    .name = "nebius.subnet", .noun = "subnet", .id_prefix = "vpcsubnet"};

/* Takes over the spec and the status. */
static bool add_default(struct nebius_call *call, const struct nebius_kind *kind, const char *project,
                        json_t *spec, json_t *status)
{
    return nebius_provide(call, kind,
                          json_pack("{s{ss ss ss+} so so}", "metadata", "id",
                                    nebius_id_make(kind->id_prefix, project, nebius_hash(project)).text,
                                    "parent_id", project, "name", "default-", kind->noun, "spec", spec,
                                    "status", status));
}

bool nebius_project_furnish(struct nebius_call *call, const char *project)
{
    const struct nebius_id network =
        nebius_id_make(nebius_network_kind.id_prefix, project, nebius_hash(project));
    if (store_get(call->store, nebius_network_kind.name, network.text))
        return true;
    call->changed |= strcmp(project, NEBIUS_FIRST_PROJECT) != 0;
    return add_default(call, &nebius_network_kind, project, json_object(),
                       json_pack("{ss}", "state", "READY")) &&
           add_default(call, &nebius_subnet_kind, project, json_pack("{ss}", "network_id", network.text),
                       json_pack("{ss s[s]}", "state", "READY", "ipv4_private_cidrs",
                                 ipv4_prefix_name(NEBIUS_SUBNET_PREFIX).text));
}

bool nebius_profile_prepare(struct nebius_call *call)
{
    if (store_property(call->store, PROFILE_KEY))
        return true;
    store_set_property(
        call->store, PROFILE_KEY,
        json_pack("{ss ss}", "parent-id", NEBIUS_FIRST_PROJECT, "tenant-id", NEBIUS_FIRST_TENANT));
    return nebius_project_furnish(call, NEBIUS_FIRST_PROJECT);
}

const char *nebius_project(struct nebius_call *call, const char *path)
{
    const char *project = nebius_text(call->body, path);
    if (!project[0])
        project = nebius_text(store_property(call->store, PROFILE_KEY), "parent-id");
    return nebius_id_check("project", project, call->error) && nebius_project_furnish(call, project) ? project
                                                                                                     : NULL;
}

const char *nebius_tenant(struct nebius_call *call)
{
    return nebius_text(store_property(call->store, PROFILE_KEY), "tenant-id");
}

/* A project has one network. */
bool nebius_subnet_list_by_network(struct nebius_call *call)
{
    const struct store_record *network =
        nebius_find(call, &nebius_network_kind, nebius_text(call->body, "network_id"));
    return network && nebius_reply_with_page(call, &(struct store_query){.kind = nebius_subnet_kind.name,
                                                                         .scope = network->scope});
}

static json_t *find_property(struct nebius_call *call, const json_t *profile)
{
    const char *property = nebius_text(call->body, "property");
    json_t *value = json_object_get(profile, property);
    if (!value)
        (void)nebius_refuse(call->error, NEBIUS_USAGE,
                            "unknown property \"%s\"; the profile has parent-id and tenant-id", property);
    return value;
}

bool nebius_config_get(struct nebius_call *call)
{
    json_t *value = find_property(call, store_property(call->store, PROFILE_KEY));
    return value && nebius_set(call, call->reply, "output", json_incref(value));
}

bool nebius_config_set(struct nebius_call *call)
{
    json_t *profile = store_property(call->store, PROFILE_KEY);
    const char *property = nebius_text(call->body, "property");
    if (!find_property(call, profile) ||
        (strcmp(property, "parent-id") == 0 && !nebius_project(call, "value")) ||
        !nebius_set(call, profile, property, json_incref(nebius_at(call->body, "value"))))
        return false;
    store_set_property(call->store, PROFILE_KEY, json_incref(profile));
    call->changed = true;
    return true;
}

bool nebius_config_list(struct nebius_call *call)
{
    return nebius_set(call, call->reply, "output", json_incref(store_property(call->store, PROFILE_KEY)));
}

bool nebius_profile_name(struct nebius_call *call)
{
    return nebius_set(call, call->reply, "output", json_string(PROFILE_NAME));
}

bool nebius_access_token(struct nebius_call *call)
{
    return nebius_set(call, call->reply, "output", json_string(NEBIUS_TOKEN));
}
