/* Writes the live fabric for a client. A scheduler's forms show the running instances, when there are any. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/cloud/cloud.h"
#include "emulator/cloud/machine.h"
#include "emulator/control/requests.h"
#include "fabric-model/formats/format.h"

/* The instances to show, in the order of their nodes. */
struct roster {
    struct named_node *named;
    uint32_t count;
    const struct machine *first;
    bool spans_clusters;
};

/*
 * A scheduler knows a node by its host name. Those need not be unique across providers and projects, so an
 * instance that repeats one goes by its id.
 */
static bool list_instances(struct roster *roster, const struct cloud *cloud, const char *cluster)
{
    struct name_map names = {0};
    bool ok = true;

    roster->named = calloc(cloud->simulation->fabric->node_count, sizeof *roster->named);
    for (uint32_t node = 0; roster->named && ok && node < cloud->simulation->fabric->node_count; node++) {
        const struct machine *machine = machines_on_node(cloud->machines, node);

        if (!machine || (cluster[0] && strcmp(cluster, machine->cluster) != 0))
            continue;

        const char *name = machine_host_name(machine);
        const bool has_own_name = name_map_get(&names, name) == NO_INDEX;

        if (!roster->first)
            roster->first = machine;
        roster->spans_clusters |= strcmp(roster->first->cluster, machine->cluster) != 0;
        roster->named[roster->count++] = (struct named_node){node, has_own_name ? name : machine->id};
        ok = name_map_put(&names, name, node);
    }
    name_map_free(&names);
    return roster->named && ok;
}

static bool write_instances(const struct fabric_format *format, const struct fabric *fabric,
                            const struct roster *roster, struct text *out, struct text *notes,
                            struct error *error)
{
    struct hierarchy hierarchy = {0};

    if (roster->spans_clusters)
        text_print(notes, "These instances are not all in one cluster, and RDMA does not cross clusters; "
                          "--cluster ID prints one\n");
    else if (roster->first->provider == MACHINE_NEBIUS)
        (void)snprintf(hierarchy.cluster_id, sizeof hierarchy.cluster_id, "%.*s", MAX_NAME_BYTES - 1,
                       roster->first->cluster);

    const bool ok = hierarchy_of_fabric(&hierarchy, fabric, roster->named, roster->count, error) &&
                    format->write_hierarchy(&hierarchy, out, notes, error);

    hierarchy_free(&hierarchy);
    return ok;
}

static bool write_testbed(const struct fabric_format *format, const struct cloud *cloud, const char *cluster,
                          struct text *out, struct text *notes, struct error *error)
{
    struct roster roster = {0};
    bool ok = false;

    if (cluster[0] && !format->write_hierarchy)
        return error_set(error, ERROR_INPUT,
                         "--cluster is for the Slurm and Kubernetes formats; %s shows the whole fabric",
                         format->name);
    if (format->write_hierarchy && !list_instances(&roster, cloud, cluster))
        ok = error_out_of_memory(error);
    else if (roster.first)
        ok = write_instances(format, cloud->simulation->fabric, &roster, out, notes, error);
    else if (cluster[0])
        ok = error_set(
            error, ERROR_INPUT,
            "no instance runs in a cluster \"%.80s\"; give the id of a cluster network or GPU cluster",
            cluster);
    else
        ok = fabric_format_write(format, cloud->simulation->fabric, out, notes, error);
    free(roster.named);
    return ok;
}

static bool begin(struct control_call *call, struct error *error)
{
    const struct fabric_format *format = fabric_format_find(control_argument(call, "format"), error);
    struct text text = {0};
    struct text notes = {0};
    const bool ok = format && write_testbed(format, call->target.cloud, control_argument(call, "cluster"),
                                            &text, &notes, error);

    if (ok) {
        control_send(call, CONTROL_OUTPUT, text.bytes, text.length);
        control_finish(call, json_pack("{s:s}", "notes", text_string(&notes)));
    }
    text_free(&text);
    text_free(&notes);
    return ok;
}

const struct control_handler topology_request = {.name = "topology", .begin = begin};
