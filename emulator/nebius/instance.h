/* Instances. One that runs is a machine on a node of the fabric. */
#ifndef EMULATOR_NEBIUS_INSTANCE_H
#define EMULATOR_NEBIUS_INSTANCE_H

#include "emulator/nebius/catalog.h"
#include "emulator/nebius/resource.h"

/* Gives the machines each instance's cloud-init and public address. It starts after their part. */
extern const struct cloud_part nebius_boot_part;

/* Its name, or its id when it has none that a machine can take. */
const char *nebius_machine_name(const struct store_record *instance);
struct instance_gpus nebius_instance_gpus(const struct store_record *instance);
bool nebius_instance_start(struct nebius_call *call);
bool nebius_instance_stop(struct nebius_call *call);

#endif
