/* The messages of github.com/nebius/api that the commands take. */
#ifndef EMULATOR_NEBIUS_SCHEMA_H
#define EMULATOR_NEBIUS_SCHEMA_H

#include "emulator/nebius/message.h"

/* The requests of `create` and `update`: metadata and spec. */
extern const struct nebius_field nebius_cluster_fields[];
extern const struct nebius_field nebius_instance_fields[];
extern const struct nebius_field nebius_disk_fields[];
extern const struct nebius_field nebius_filesystem_fields[];
extern const struct nebius_field nebius_image_fields[];
extern const struct nebius_field nebius_allocation_fields[];
extern const struct nebius_field nebius_project_fields[];

extern const struct nebius_field nebius_no_fields[];
extern const struct nebius_field nebius_id_fields[];
extern const struct nebius_field nebius_name_fields[];
extern const struct nebius_field nebius_list_fields[];
extern const struct nebius_field nebius_family_fields[];
extern const struct nebius_field nebius_network_list_fields[];
extern const struct nebius_field nebius_subnet_list_fields[];
extern const struct nebius_field nebius_region_list_fields[];
extern const struct nebius_field nebius_operation_list_fields[];
extern const struct nebius_field nebius_property_fields[];
extern const struct nebius_field nebius_setting_fields[];

/* The flags that every command takes. */
extern const struct nebius_field nebius_option_fields[];

#endif
