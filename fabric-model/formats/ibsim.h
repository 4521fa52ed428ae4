/* Reads the net files of ibsim, whose devices go by names of their author's choice. */
#ifndef FABRIC_MODEL_FORMATS_IBSIM_H
#define FABRIC_MODEL_FORMATS_IBSIM_H

#include <stdbool.h>
#include <stddef.h>

#include "fabric-model/topology/fabric.h"

/* Whether a text is a net file, and not the dump of a real fabric, which ibsim takes too. */
bool ibsim_sniff(const char *bytes, size_t length);

/* Errors start with `file_name` and the line. */
struct fabric *ibsim_read(const char *bytes, size_t length, const char *file_name,
                          const struct fabric_settings *settings, struct error *error);

#endif
