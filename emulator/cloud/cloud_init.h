/* How cloud-init recognises and reads cloud-config, for an instance's logins and its boot script alike. */
#ifndef EMULATOR_CLOUD_CLOUD_INIT_H
#define EMULATOR_CLOUD_CLOUD_INIT_H

#include <yaml.h>

#include "emulator/cloud/machine_boot.h"

/* Whether the user data is cloud-config. */
bool cloud_init_has_config(const struct machine_boot *boot);
/* Whether it starts with a byte order mark, which hides its first line from cloud-init. */
bool cloud_init_has_byte_order_mark(const struct machine_boot *boot);

/* On success the caller deletes the document, whose root is a map or null. An error names the line. */
bool cloud_init_load(const char *yaml, yaml_document_t *document, struct error *error);
/* NULL unless it is a scalar without a NUL. */
const char *cloud_init_text(const yaml_node_t *node);
/* True for NULL too. */
bool cloud_init_is_null(const yaml_node_t *node);
/* The last of that name. NULL when there is none, or `map` is no map. */
const yaml_node_t *cloud_init_member(yaml_document_t *document, const yaml_node_t *map, const char *name);

#endif
