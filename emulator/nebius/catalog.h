/* Nebius's regions, platforms, presets and InfiniBand fabrics. */
#ifndef EMULATOR_NEBIUS_CATALOG_H
#define EMULATOR_NEBIUS_CATALOG_H

#include "emulator/nebius/status.h"
#include "fabric-model/topology/fabric.h"

struct nebius_region {
    const char *name; /* "eu-north1" */
    const char *code; /* "e00", as in ids */
};

const struct nebius_region *nebius_region_named(const char *name, struct nebius_error *error);
/* The name of the region of an id that has been checked, or NULL when its code is not a known one. */
const char *nebius_region_of(const char *id);

bool nebius_check_fabric(const char *fabric, struct nebius_error *error);
/* `fabric` is that of the instance's GPU cluster, or NULL. */
bool nebius_check_resources(const char *platform, const char *preset, const char *fabric,
                            struct nebius_error *error);
/* A preset begins with its number of GPUs. */
struct instance_gpus nebius_gpus_of(const char *platform, const char *preset);

#endif
