/* Asks the providers about their machines' boots and public addresses. */
#include "emulator/cloud/machine_boot.h"

#include "emulator/cloud/machine_state.h"
#include "emulator/store/store.h"

void machines_set_boot_source(struct machines *machines, enum machine_provider provider,
                              struct machine_boot_source source)
{
    machines->boot_sources[provider] = source;
}

bool machine_read_boot(struct machines *machines, const struct machine *machine, struct machine_boot *boot,
                       struct error *error)
{
    const struct machine_boot_source *source = &machines->boot_sources[machine->provider];
    /* Nebius's own examples leave the line out. */
    *boot = (struct machine_boot){.header_is_optional = machine->provider == MACHINE_NEBIUS};
    if (!source->describe)
        return true;
    store_begin(machines->store);
    bool ok = source->describe(source->context, machine->id, boot, error) && store_ok(machines->store, error);
    store_rollback(machines->store);
    return ok && (!(boot->keys.failed || boot->user_data.failed) || error_out_of_memory(error));
}

void machine_boot_free(struct machine_boot *boot)
{
    text_free(&boot->keys);
    text_free(&boot->user_data);
}

bool machines_find_public(struct machines *machines, uint32_t address, struct machine_owner *owner,
                          struct error *error)
{
    bool ok = true;
    *owner = (struct machine_owner){0};
    store_begin(machines->store);
    for (uint32_t provider = 0; ok && !*owner->id && provider < MACHINE_PROVIDERS; provider++) {
        const struct machine_boot_source *source = &machines->boot_sources[provider];
        ok = !source->find_public || source->find_public(source->context, address, owner, error);
    }
    ok = ok && store_ok(machines->store, error);
    store_rollback(machines->store);
    return ok &&
           (!owner->is_booting || error_set(error, ERROR_FAILED, "%s belongs to the instance %s, which is %s",
                                            ipv4_name(address).text, owner->name, owner->status));
}
