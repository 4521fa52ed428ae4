/* The table of commands. */
#include "emulator/nebius/commands.h"

#include <string.h>

#include "emulator/nebius/schema.h"
#include "fabric-model/base/array.h"

/* clang-format off */
#define READING(group, noun) \
    {group " list", noun, NEBIUS_LIST, nebius_list_fields, "--all --format jsonpath='{.items[*].metadata.id}'"}, \
    {group " get", noun, NEBIUS_GET, nebius_id_fields, "--id \"$ID\" --format json"}, \
    {group " get-by-name", noun, NEBIUS_GET_BY_NAME, nebius_name_fields, "--name \"$NAME\""}

#define LASTING(group, noun, fields, example) \
    {group " create", noun, NEBIUS_CREATE, fields, example}, \
    READING(group, noun), \
    {group " update", noun, NEBIUS_UPDATE, fields, "--id \"$ID\" --labels team=vision"}, \
    {group " operation get", noun, NEBIUS_OPERATION_GET, nebius_id_fields, "\"$OPERATION_ID\""}, \
    {group " operation wait", noun, NEBIUS_OPERATION_WAIT, nebius_id_fields, "\"$OPERATION_ID\""}, \
    {group " operation list", noun, NEBIUS_OPERATION_LIST, nebius_operation_list_fields, "--resource-id \"$ID\""}

#define DELETE(group, noun) {group " delete", noun, NEBIUS_DELETE, nebius_id_fields, "--id \"$ID\""}

#define CHANGING(group, noun, fields, example) \
    LASTING(group, noun, fields, example), \
    DELETE(group, noun), \
    {group " list-operations-by-parent", noun, NEBIUS_OPERATIONS_BY_PARENT, nebius_list_fields, "--all"}

const struct nebius_command nebius_commands[] = {
    CHANGING("compute gpu-cluster", NEBIUS_CLUSTER, nebius_cluster_fields,
             "--name train --infiniband-fabric fabric-3"),
    CHANGING("compute instance", NEBIUS_INSTANCE, nebius_instance_fields,
             "--name worker-1 --gpu-cluster-id \"$CLUSTER_ID\" \\\n"
             "    --resources-platform gpu-h100-sxm --resources-preset 8gpu-128vcpu-1600gb \\\n"
             "    --boot-disk-existing-disk-id \"$DISK_ID\" --boot-disk-attach-mode READ_WRITE \\\n"
             "    --network-interfaces '[{\"name\": \"eth0\", \"subnet_id\": \"'\"$SUBNET_ID\"'\", \"ip_address\": {}}]'"),
    {"compute instance start", NEBIUS_INSTANCE, NEBIUS_START, nebius_id_fields, "--id \"$ID\""},
    {"compute instance stop", NEBIUS_INSTANCE, NEBIUS_STOP, nebius_id_fields, "--id \"$ID\""},
    CHANGING("compute disk", NEBIUS_DISK, nebius_disk_fields,
             "--name boot-1 --size-gibibytes 200 --type network_ssd \\\n"
             "    --source-image-family-image-family ubuntu24.04-cuda13.0"),
    CHANGING("compute filesystem", NEBIUS_FILESYSTEM, nebius_filesystem_fields,
             "--name datasets --size-gibibytes 1024 --type network_ssd"),
    CHANGING("compute image", NEBIUS_IMAGE, nebius_image_fields,
             "--name golden-1 --image-family golden --source-disk-id \"$DISK_ID\""),
    {"compute image get-latest-by-family", NEBIUS_IMAGE, NEBIUS_LATEST_BY_FAMILY, nebius_family_fields,
     "--image-family ubuntu24.04-cuda13.0"},
    {"compute image list-public", NEBIUS_IMAGE, NEBIUS_LIST_PUBLIC, nebius_region_list_fields, "--region eu-north1"},
    LASTING("vpc allocation", NEBIUS_ALLOCATION, nebius_allocation_fields,
            "--name login --ipv4-public-subnet-id \"$SUBNET_ID\""),
    DELETE("vpc allocation", NEBIUS_ALLOCATION),
    {"vpc allocation list-by-subnet", NEBIUS_ALLOCATION, NEBIUS_LIST_BY_SUBNET, nebius_subnet_list_fields,
     "--subnet-id \"$SUBNET_ID\""},
    READING("vpc subnet", NEBIUS_SUBNET),
    {"vpc subnet list-by-network", NEBIUS_SUBNET, NEBIUS_LIST_BY_NETWORK, nebius_network_list_fields,
     "--network-id \"$NETWORK_ID\""},
    READING("vpc network", NEBIUS_NETWORK),
    LASTING("iam project", NEBIUS_PROJECT, nebius_project_fields, "--name research --region eu-north1"),
    LASTING("iam v2 project", NEBIUS_PROJECT_V2, nebius_project_fields, "--name serving --region us-central1"),
    {"iam whoami", NEBIUS_PROFILE, NEBIUS_WHOAMI, nebius_no_fields, "--format json"},
    {"iam get-access-token", NEBIUS_PROFILE, NEBIUS_ACCESS_TOKEN, nebius_no_fields, ""},
    {"config get", NEBIUS_PROFILE, NEBIUS_CONFIG_GET, nebius_property_fields, "parent-id"},
    {"config set", NEBIUS_PROFILE, NEBIUS_CONFIG_SET, nebius_setting_fields, "parent-id \"$PROJECT_ID\""},
    {"config list", NEBIUS_PROFILE, NEBIUS_CONFIG_LIST, nebius_no_fields, ""},
    {"profile current", NEBIUS_PROFILE, NEBIUS_PROFILE_NAME, nebius_no_fields, ""},
    {"profile list", NEBIUS_PROFILE, NEBIUS_PROFILE_NAME, nebius_no_fields, ""},
    {"version", NEBIUS_PROFILE, NEBIUS_VERSION, nebius_no_fields, ""},
    {0},
};
/* clang-format on */

const struct nebius_usage nebius_usages[NEBIUS_VERB_COUNT] = {
    [NEBIUS_CREATE] = {"Create one, and print it", {NULL}},
    [NEBIUS_GET] = {"Print the one with an id", {"id"}},
    [NEBIUS_GET_BY_NAME] = {"Print the one with a name", {"name"}},
    [NEBIUS_LIST] = {"List those of a parent", {NULL}},
    [NEBIUS_UPDATE] = {"Change the fields that are given, and print the result", {"metadata.id"}},
    [NEBIUS_DELETE] = {"Delete one", {"id"}},
    [NEBIUS_START] = {"Place a stopped instance on the fabric and start it", {"id"}},
    [NEBIUS_STOP] = {"Stop an instance and free its node", {"id"}},
    [NEBIUS_LATEST_BY_FAMILY] = {"Print the newest image of a family", {"image_family"}},
    [NEBIUS_LIST_PUBLIC] = {"List a region's public images", {NULL}},
    [NEBIUS_LIST_BY_NETWORK] = {"List those of a network", {"network_id"}},
    [NEBIUS_LIST_BY_SUBNET] = {"List those of a subnet", {"subnet_id"}},
    [NEBIUS_OPERATION_GET] = {"Print an operation", {"id"}},
    [NEBIUS_OPERATION_WAIT] = {"Wait until an operation has finished, and print it", {"id"}},
    [NEBIUS_OPERATION_LIST] = {"List a resource's operations", {"resource_id"}},
    [NEBIUS_OPERATIONS_BY_PARENT] = {"List a project's operations", {NULL}},
    [NEBIUS_CONFIG_GET] = {"Print the profile's parent-id or tenant-id", {"property"}},
    [NEBIUS_CONFIG_SET] = {"Set the profile's parent-id or tenant-id", {"property", "value"}},
    [NEBIUS_CONFIG_LIST] = {"Print the profile's properties", {NULL}},
    [NEBIUS_PROFILE_NAME] = {"Print the name of the testbed's one profile", {NULL}},
    [NEBIUS_WHOAMI] = {"Print the testbed's one user and its tenant", {NULL}},
    [NEBIUS_ACCESS_TOKEN] = {"Print the bearer token for gRPC calls", {NULL}},
    [NEBIUS_VERSION] = {"Print Railyard's version", {NULL}},
};

const char *nebius_command_below(const struct nebius_command *command, const char *group)
{
    const size_t length = strlen(group);
    if (length == 0)
        return command->route;
    if (strncmp(command->route, group, length) != 0 || command->route[length] != ' ')
        return NULL;
    return command->route + length + 1;
}

bool nebius_route_is_left_out(const char *route)
{
    static const char *const routes[] = {
        "ai",
        "applications",
        "audit",
        "billing",
        "capacity",
        "dns",
        "kms",
        "logging",
        "mk8s",
        "msp",
        "mysterybox",
        "quotas",
        "registry",
        "storage",
        "update",
        "compute platform",
        "compute disk-snapshot",
        "compute nvl-instance-group",
        "compute instance logs",
        "compute instance batch-get",
        "vpc allocation list-by-pool",
        "vpc pool",
        "vpc route",
        "vpc route-table",
        "vpc security-group",
        "vpc security-rule",
        "vpc subnet create",
        "vpc subnet update",
        "vpc subnet delete",
        "vpc network create",
        "vpc network update",
        "vpc network delete",
        "iam tenant",
        "iam service-account",
        "iam group",
        "iam v2 access-key",
        "iam v2 tenant",
        "iam v2 project delete",
        "profile create",
        "profile activate",
        "profile update",
        "profile delete",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(routes); i++) {
        if (strcmp(route, routes[i]) == 0)
            return true;
    }
    return false;
}
