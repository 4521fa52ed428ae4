/*
 * Gives a machine's node the hardware of its instance's GPUs. A fabric of the user's own hardware, or of
 * racks, keeps it; so does an instance whose GPUs have no hardware file. Whatever then uses those GPUs says
 * so.
 */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/cloud/machine_state.h"

static const struct hardware *hardware_for(const struct machines *machines, const char *model)
{
    const struct hardware *own = &machines->fabric->hardware;
    const struct hardware *found = NULL;
    bool is_stock = false;
    if (!model || hardware_is_model(own, model) || hardware_has_racks(own))
        return NULL;
    for (uint32_t i = 0; i < machines->hardware_count; i++) {
        const struct hardware *kind = &machines->hardware_kinds[i];
        is_stock |= strcmp(kind->gpu.name, own->gpu.name) == 0;
        if (hardware_is_model(kind, model) && kind->gpu.per_node == own->gpu.per_node)
            found = kind;
    }
    return is_stock ? found : NULL;
}

void tenant_equip(struct machines *machines, uint32_t node, struct instance_gpus gpus)
{
    machines->fabric->nodes[node].instance = gpus;
    machines->fabric->nodes[node].hardware = hardware_for(machines, gpus.model);
}

bool machines_offer_hardware(struct machines *machines, const struct hardware *kinds, uint32_t count,
                             struct error *error)
{
    assert(!machines->hardware_kinds && count > 0);
    machines->hardware_kinds = calloc(count, sizeof *kinds);
    if (!machines->hardware_kinds)
        return error_out_of_memory(error);
    memcpy(machines->hardware_kinds, kinds, count * sizeof *kinds);
    machines->hardware_count = count;
    bool ok = true;
    for (uint32_t node = 0; ok && node < machines->fabric->node_count; node++) {
        const struct machine *machine = machines_on_node(machines, node);
        struct machine_boot boot;
        if (!machine)
            continue;
        ok = machine_read_boot(machines, machine, &boot, error);
        tenant_equip(machines, node, boot.gpus);
        machine_boot_free(&boot);
    }
    return ok;
}
