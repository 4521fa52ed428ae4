/* Asks the providers about their machines' boots and public addresses. */
#include "emulator/cloud/machine_boot.h"

#include "emulator/cloud/machine_state.h"
#include "emulator/store/store.h"
#include "fabric-model/base/array.h"

/* Every provider's. Stores already hold claims under this name. */
#define PUBLIC_ADDRESS_CLAIMS "ibm.floating_ips"

/* RFC 5737's ranges for documentation: a script that connects to one directly reaches nobody's machine. */
static const struct ipv4_prefix public_ranges[] = {
    {IPV4(203, 0, 113, 0), 24},
    {IPV4(198, 51, 100, 0), 24},
    {IPV4(192, 0, 2, 0), 24},
};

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
    return ok;
}

bool machine_claim_public_address(struct store *store, const char *owner, uint32_t *address)
{
    for (size_t i = 0; i < ARRAY_LENGTH(public_ranges); i++) {
        int64_t network = public_ranges[i].address;
        int64_t broadcast = network + (int64_t)ipv4_prefix_size(public_ranges[i]) - 1;
        int64_t lowest;
        if (store_lowest_free(store, PUBLIC_ADDRESS_CLAIMS, network + 1, broadcast - 1, &lowest) &&
            store_claim(store, PUBLIC_ADDRESS_CLAIMS, lowest, owner) == STORE_OK) {
            *address = (uint32_t)lowest;
            return true;
        }
    }
    return false;
}

const struct store_record *machine_public_claimant(struct store *store, uint32_t address)
{
    return store_claimant(store, PUBLIC_ADDRESS_CLAIMS, address);
}
