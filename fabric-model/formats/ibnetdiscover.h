/* Reads what `ibnetdiscover` prints on a real fabric, in its standard form or as a port list (-p). */
#ifndef FABRIC_MODEL_FORMATS_IBNETDISCOVER_H
#define FABRIC_MODEL_FORMATS_IBNETDISCOVER_H

#include <stdbool.h>
#include <stddef.h>

#include "fabric-model/topology/fabric.h"

/* Whether a text is a dump, whole or not, rather than a scenario. It need not end in NUL. */
bool ibnetdiscover_sniff(const char *bytes, size_t length);
/* Whether it gets as far as a device. Other tools print the same warnings. */
bool ibnetdiscover_lists_devices(const char *bytes, size_t length);

/* Errors start with `file_name` and the line. The fabric is named after the file, without folder or suffix.
 */
struct fabric *ibnetdiscover_read(const char *bytes, size_t length, const char *file_name,
                                  const struct fabric_settings *settings, struct error *error);

#endif
