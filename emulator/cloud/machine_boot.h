/*
 * What a machine boots with, and how it is found from outside its VPC.
 *
 * A provider pushes none of this and a machine keeps none of it. The provider gives functions that read the
 * store, and they are called only when a machine's node starts or somebody connects to it.
 */
#ifndef EMULATOR_CLOUD_MACHINE_BOOT_H
#define EMULATOR_CLOUD_MACHINE_BOOT_H

#include "emulator/cloud/machine.h"

/* Zero is a valid empty one. */
struct machine_boot {
    struct text keys;         /* the provider's own public keys for the instance, one on each line */
    const char *image_users;  /* who gets those keys, separated by spaces; a static string or NULL */
    const char *default_user; /* cloud-init's `default` user; a static string or NULL */
    struct text user_data;    /* as it was given */
    const char *caveat;       /* for whoever logs in from the host; a static string or NULL */
    struct instance_gpus gpus;
    bool header_is_optional; /* user data that is no script is cloud-config, even without its first line */
};

/* The instance that has a public address, whether or not it runs. */
struct machine_owner {
    char id[MACHINE_NAME_BYTES]; /* empty for none */
    char name[MACHINE_NAME_BYTES];
    char status[MACHINE_NAME_BYTES]; /* in the provider's words */
    bool is_booting;                 /* it may hold its node already */
};

/* Both are called inside a transaction, only read the store, and fill in a result that starts empty. */
struct machine_boot_source {
    bool (*describe)(void *context, const char *id, struct machine_boot *boot, struct error *error);
    bool (*find_public)(void *context, uint32_t address, struct machine_owner *owner, struct error *error);
    void *context;
};

void machines_set_boot_source(struct machines *machines, enum machine_provider provider,
                              struct machine_boot_source source);

/* Outside a transaction. The caller frees `boot` whatever the result. */
bool machine_read_boot(struct machines *machines, const struct machine *machine, struct machine_boot *boot,
                       struct error *error);
void machine_boot_free(struct machine_boot *boot);
/* Outside a transaction. Fails for an instance that is still booting, since that lets nobody in. */
bool machines_find_public(struct machines *machines, uint32_t address, struct machine_owner *owner,
                          struct error *error);

/* Outside a transaction. Fails with the cause unless the rules of the machine on this node let in a TCP
 * connection from outside its VPC. */
bool machine_admits(struct machines *machines, uint32_t node, struct filter_connection connection,
                    struct error *error);

#endif
