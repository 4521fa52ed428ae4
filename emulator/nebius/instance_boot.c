/* Tells the machines what an instance boots with, and whose a public address is. */
#include <string.h>

#include "emulator/cloud/machine_boot.h"
#include "emulator/nebius/allocation.h"
#include "emulator/nebius/instance.h"
#include "emulator/nebius/interface.h"
#include "emulator/nebius/operation.h"

static bool describe(void *store, const char *id, struct machine_boot *boot, struct error *error)
{
    const struct store_record *instance = store_get(store, nebius_instance_kind.name, id);
    (void)error;
    boot->default_user = "ubuntu";
    if (!instance)
        return true;
    text_print(&boot->user_data, "%s", nebius_text(instance->body, "spec.cloud_init_user_data"));
    boot->caveat = nebius_interfaces_caveat(instance);
    boot->gpus = nebius_instance_gpus(instance);
    return true;
}

/* Only an instance's first interface carries traffic. */
static bool find_public(void *store, uint32_t address, struct machine_owner *owner, struct error *error)
{
    const struct store_record *holder = store_claimant(store, NEBIUS_PUBLIC_CLAIMS, address);
    (void)error;
    if (holder && strcmp(holder->kind, nebius_allocation_kind.name) == 0)
        holder = store_referrer(store, holder->id, NULL, NEBIUS_ROLE_ADDRESS);
    if (!holder)
        return true;
    const json_t *first = json_array_get(nebius_at(holder->body, "status.network_interfaces"), 0);
    const struct ipv4_name name = ipv4_prefix_name((struct ipv4_prefix){address, IPV4_BITS});
    if (strcmp(nebius_text(first, "public_ip_address.address"), name.text) != 0)
        return true;
    (void)snprintf(owner->id, sizeof owner->id, "%s", holder->id);
    (void)snprintf(owner->name, sizeof owner->name, "%s", nebius_machine_name(holder));
    (void)snprintf(owner->status, sizeof owner->status, "%s", nebius_text(holder->body, "status.state"));
    owner->is_booting =
        strcmp(owner->status, "STARTING") == 0 && nebius_operation_has_time_left(store, holder);
    return true;
}

static bool start(struct cloud *cloud, struct error *error)
{
    (void)error;
    machines_set_boot_source(cloud->machines, MACHINE_NEBIUS,
                             (struct machine_boot_source){describe, find_public, cloud->store});
    return true;
}

const struct cloud_part nebius_boot_part = {.start = start};
