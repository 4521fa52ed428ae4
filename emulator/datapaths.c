/* The list of data paths. The first is the default. */
#include "emulator/datapaths.h"

#include <strings.h>

#include "emulator/rxe/rxe.h"
#include "emulator/soft/soft.h"
#include "fabric-model/base/array.h"

static const struct datapath *const datapaths[] = {
    &soft_datapath,
    &rxe_datapath,
};

const char *datapath_name(uint32_t index)
{
    return index < ARRAY_LENGTH(datapaths) ? datapaths[index]->name : NULL;
}

const struct datapath *datapath_find(const char *name, struct error *error)
{
    for (size_t i = 0; i < ARRAY_LENGTH(datapaths); i++)
        if (!name || strcasecmp(name, datapaths[i]->name) == 0)
            return datapaths[i];
    error_format(error, ERROR_INPUT, "the data path \"%s\" is not available; use soft or rxe", name);
    return NULL;
}
