/* Machines in the live model: their networks, their names, and the packets between their VPC interfaces. */
#include <assert.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "emulator/cloud/machine_logins.h"
#include "emulator/cloud/machine_state.h"
#include "emulator/store/store.h"

#define HOST_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

const struct machine *machines_on_node(const struct machines *machines, uint32_t node)
{
    return machines && machines->tenant_of_node[node] ? &machines->tenant_of_node[node]->machine : NULL;
}

void tenants_announce(const struct machines *machines)
{
    machines->nodes->tenancy.revision++;
    changes_publish(&machines->nodes->pacer->changes);
}

static void leave_networks(struct machines *machines, uint32_t node)
{
    networks_leave(machines->vpcs, node);
    networks_leave(machines->networks, node);
    networks_resume(machines->networks, node);
}

bool tenant_move_in(struct machines *machines, const struct machine *machine, struct error *error)
{
    struct membership in_vpc = {.network = machine->vpc,
                                .node = machine->node,
                                .attachments = &machine->vpc_interface,
                                .attachment_count = 1};
    struct membership in_cluster = {.network = machine->cluster,
                                    .prefix = machine->cluster_prefix,
                                    .node = machine->node,
                                    .attachments = machine->attachments,
                                    .attachment_count = machine->attachment_count};
    assert(!machines->tenant_of_node[machine->node]);
    struct tenant *tenant = malloc(sizeof *tenant);
    if (!tenant)
        return error_out_of_memory(error);
    nodes_vacate(machines->nodes, machine->node, "the node was given to an instance");
    networks_suspend(machines->networks, machine->node);
    if (!networks_join(machines->vpcs, &in_vpc, error) ||
        (machine->attachment_count > 0 && !networks_join(machines->networks, &in_cluster, error))) {
        leave_networks(machines, machine->node);
        free(tenant);
        return false;
    }
    *tenant = (struct tenant){.machine = *machine};
    machines->tenant_of_node[machine->node] = tenant;
    tenant_equip(machines, machine->node, machine->gpus);
    tenants_announce(machines);
    return true;
}

void tenant_move_out(struct machines *machines, uint32_t node)
{
    struct tenant *tenant = machines->tenant_of_node[node];
    if (!tenant)
        return;
    nodes_vacate(machines->nodes, node, "the instance was stopped");
    leave_networks(machines, node);
    filter_destroy(tenant->filter);
    filter_rules_free(&tenant->rules);
    free(tenant);
    machines->tenant_of_node[node] = NULL;
    tenant_equip(machines, node, (struct instance_gpus){0});
    tenants_announce(machines);
}

static bool goes_by(const struct machine *machine, const char *name)
{
    return strcasecmp(machine->name, name) == 0 || strcasecmp(machine->host_name, name) == 0;
}

static bool refuse_shared_name(const struct machines *machines, const char *name, struct error *error)
{
    struct text ids = {0};
    for (uint32_t node = 0; node < machines->fabric->node_count; node++) {
        const struct machine *machine = machines_on_node(machines, node);
        if (machine && goes_by(machine, name))
            text_print(&ids, "%s%s", ids.length ? ", " : "", machine->id);
    }
    error_format(error, ERROR_INPUT, "several instances are named \"%s\"; use one of their ids: %s", name,
                 text_string(&ids));
    text_free(&ids);
    return false;
}

static bool find_alias(void *context, const char *name, uint32_t *found, struct error *error)
{
    const struct machines *machines = context;
    uint32_t namesakes = 0;
    *found = NO_INDEX;
    for (uint32_t node = 0; *name && node < machines->fabric->node_count; node++) {
        const struct machine *machine = machines_on_node(machines, node);
        if (machine && strcasecmp(machine->id, name) == 0) {
            *found = node;
            return true;
        }
        if (machine && goes_by(machine, name)) {
            *found = node;
            namesakes++;
        }
    }
    return namesakes <= 1 || refuse_shared_name(machines, name, error);
}

static void suggest_aliases(void *context, struct suggestion *suggestion)
{
    const struct machines *machines = context;
    for (uint32_t node = 0; node < machines->fabric->node_count; node++)
        if (machines->tenant_of_node[node])
            suggestion_consider(suggestion, machines->tenant_of_node[node]->machine.name);
}

struct node_aliases tenants_as_aliases(struct machines *machines)
{
    return (struct node_aliases){.find = find_alias, .suggest = suggest_aliases, .context = machines};
}

bool machine_is_host_name(const char *name)
{
    size_t length = strspn(name, HOST_NAME_CHARACTERS);
    return length > 0 && length <= HOST_NAME_MAX && !name[length];
}

static const char *plain_name(const struct machine *machine)
{
    return machine_is_host_name(machine->name) ? machine->name : machine->id;
}

const char *machine_host_name(const struct machine *machine)
{
    return machine_is_host_name(machine->host_name) ? machine->host_name : plain_name(machine);
}

static void write_host(const struct machine *machine, const char *name, bool with_rails, struct text *hosts)
{
    text_print(hosts, "%s %s\n", ipv4_name(machine->vpc_interface.address).text, name);
    for (uint32_t i = 0; with_rails && i < machine->attachment_count; i++)
        text_print(hosts, "%s %s-rail%" PRIu32 "\n", ipv4_name(machine->attachments[i].address).text, name,
                   i);
}

static const char *instance_id(void *context, uint32_t node)
{
    return machines_on_node(context, node)->id;
}

/* NAME for each machine in the node's VPC, and NAME-railI for those that are also in its cluster. One with a
 * host name is listed by both that and its name. */
static void write_hosts(void *context, uint32_t node, struct text *hosts)
{
    const struct machines *machines = context;
    const struct machine *reader = &machines->tenant_of_node[node]->machine;
    for (uint32_t other = 0; other < machines->fabric->node_count; other++) {
        const struct machine *machine = machines_on_node(machines, other);
        if (!machine || strcmp(machine->vpc, reader->vpc) != 0)
            continue;
        const bool in_cluster = strcmp(machine->cluster, reader->cluster) == 0;
        write_host(machine, machine_host_name(machine), in_cluster, hosts);
        if (strcmp(machine_host_name(machine), plain_name(machine)) != 0)
            write_host(machine, plain_name(machine), in_cluster, hosts);
    }
}

void machines_set_rule_source(struct machines *machines, enum machine_provider provider,
                              machine_rule_source *source, void *context)
{
    machines->rule_sources[provider].read = source;
    machines->rule_sources[provider].context = context;
}

static bool refresh_rules(struct machines *machines, struct tenant *tenant, uint64_t now_ms,
                          struct error *error)
{
    const struct machine *machine = &tenant->machine;
    if (now_ms < tenant->rules_expire_ms)
        return true;
    if (!tenant->filter)
        tenant->filter = filter_create(machine->vpc_interface.subnet, error);
    tenant->rules.groups.count = tenant->rules.acl.count = 0;
    store_begin(machines->store);
    bool ok = tenant->filter &&
              machines->rule_sources[machine->provider].read(
                  machines->rule_sources[machine->provider].context, machine->id, &tenant->rules, error) &&
              store_ok(machines->store, error);
    store_rollback(machines->store);
    if (ok)
        tenant->rules_expire_ms = now_ms + FILTER_RULE_LIFETIME_MS;
    return ok;
}

/* Drops the packet if the rules cannot be read. */
static bool passes(struct machines *machines, uint32_t node, enum filter_direction direction,
                   const uint8_t *packet, uint32_t length, uint64_t now_ms)
{
    struct tenant *tenant = machines->tenant_of_node[node];
    struct error error;
    if (!machines->rule_sources[tenant->machine.provider].read)
        return true;
    if (refresh_rules(machines, tenant, now_ms, &error))
        return filter_passes(tenant->filter, &tenant->rules, direction, packet, length, now_ms);
    (void)fprintf(stderr, "railyard: cannot read the rules of %s: %s\n", tenant->machine.id, error.message);
    return false;
}

static bool admit(void *context, uint32_t from_node, uint32_t to_node, const uint8_t *packet, uint32_t length,
                  uint64_t now_ms)
{
    struct machines *machines = context;
    return passes(machines, from_node, FILTER_OUTBOUND, packet, length, now_ms) &&
           passes(machines, to_node, FILTER_INBOUND, packet, length, now_ms);
}

bool machine_admits(struct machines *machines, uint32_t node, struct filter_connection connection,
                    struct error *error)
{
    struct tenant *tenant = machines->tenant_of_node[node];
    assert(tenant);
    if (!machines->rule_sources[tenant->machine.provider].read)
        return true;
    if (!refresh_rules(machines, tenant, uv_now(machines->nodes->pacer->loop), error))
        return false;
    const char *obstacle = filter_obstacle(&tenant->rules, tenant->machine.vpc_interface.address, connection);
    return !obstacle ||
           error_set(error, ERROR_FAILED, "port %" PRIu16 " of %s is closed to %s: %s", connection.port,
                     machine_host_name(&tenant->machine), ipv4_name(connection.source).text, obstacle);
}

static bool write_logins(void *context, uint32_t node, struct text *logins, struct text *notes,
                         struct error *error)
{
    struct machine_boot boot;
    const bool ok = machine_read_boot(context, machines_on_node(context, node), &boot, error);
    if (ok && boot.caveat)
        text_print(notes, "%s\n", boot.caveat);
    if (ok)
        machine_write_logins(&boot, logins, notes);
    machine_boot_free(&boot);
    return ok && (!(logins->failed || notes->failed) || error_out_of_memory(error));
}

static const struct machine_interface *vpc_interface(void *context, uint32_t node)
{
    const struct machine *machine = machines_on_node(context, node);
    return machine ? &machine->vpc_interface : NULL;
}

static const char *host_name(void *context, uint32_t node)
{
    const struct machine *machine = machines_on_node(context, node);
    assert(machine);
    return machine_host_name(machine);
}

struct tenancy tenants_as_tenancy(struct machines *machines)
{
    return (struct tenancy){.context = machines,
                            .vpcs = machines->vpcs,
                            .vpc_interface = vpc_interface,
                            .host_name = host_name,
                            .instance_id = instance_id,
                            .write_hosts = write_hosts,
                            .write_logins = write_logins,
                            .admit = admit};
}
