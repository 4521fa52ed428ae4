/* The data paths, by name. */
#ifndef EMULATOR_DATAPATHS_H
#define EMULATOR_DATAPATHS_H

#include "emulator/core/datapath.h"

/* NULL names the default. */
const struct datapath *datapath_find(const char *name, struct error *error);
/* Their names by index, then NULL. */
const char *datapath_name(uint32_t index);

#endif
