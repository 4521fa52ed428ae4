#include "scenarios/import/import.h"

#include <string.h>

#include "fabric-model/formats/iblinkinfo.h"
#include "fabric-model/formats/ibnetdiscover.h"
#include "fabric-model/formats/ibsim.h"
#include "fabric-model/formats/slurm.h"
#include "scenarios/import/nebius.h"
#include "scenarios/input/foreign.h"

struct hierarchy_source {
    bool (*sniff)(const char *text);
    bool (*read)(const char *text, const char *file_name, struct hierarchy *hierarchy, struct error *error);
    uint32_t rails; /* unless the scenario says */
};

static const struct hierarchy_source sources[] = {
    {slurm_sniff, slurm_read, 1},
    /* Every preset that a GPU cluster takes has eight GPUs, each with a NIC. */
    {nebius_output_sniff, nebius_output_read, 8},
};

static const struct hierarchy_source *source_of(const char *text)
{
    for (size_t i = 0; i < ARRAY_LENGTH(sources); i++)
        if (sources[i].sniff(text))
            return &sources[i];
    return NULL;
}

bool import_sniff(const char *text)
{
    return ibnetdiscover_sniff(text, strlen(text)) || iblinkinfo_sniff(text, strlen(text)) || source_of(text);
}

bool import_lacks_cables(const char *text)
{
    return source_of(text) != NULL;
}

static struct fabric *read_dump(const char *text, const char *file_name,
                                const struct fabric_settings *settings, struct error *error)
{
    const size_t length = strlen(text);

    if (ibnetdiscover_lists_devices(text, length))
        return (ibsim_sniff(text, length) ? ibsim_read : ibnetdiscover_read)(text, length, file_name,
                                                                             settings, error);
    if (iblinkinfo_sniff(text, length))
        return iblinkinfo_read(text, length, file_name, settings, error);

    struct fabric *fabric = ibnetdiscover_read(text, length, file_name, settings, error);

    if (fabric || error->kind != ERROR_INPUT || (ibnetdiscover_sniff(text, length) && !foreign_kind(text)))
        return fabric;
    if (foreign_is_yaml(text))
        error_format(error, ERROR_INPUT,
                     "%s: lists no switch or adapter; `import` takes what `ibnetdiscover >FILE` or "
                     "`iblinkinfo >FILE` saves, and `preset` takes YAML",
                     file_name);
    else
        (void)foreign_refuse(text, file_name, error);
    return NULL;
}

struct fabric *import_read(const char *text, const char *file_name, const struct fabric_design *design,
                           const struct fabric_settings *settings, struct error *error)
{
    const struct hierarchy_source *source = source_of(text);
    struct fabric_design cabling = *design;
    struct hierarchy hierarchy = {0};
    struct fabric *fabric = NULL;

    if (!source)
        return read_dump(text, file_name, settings, error);
    if (!cabling.rails)
        cabling.rails = source->rails;
    if (source->read(text, file_name, &hierarchy, error)) {
        fabric = fabric_build_hierarchy(&hierarchy, &cabling, settings, error);
        if (!fabric)
            error_format_prefix(error, "%s: ", file_name);
    }
    hierarchy_free(&hierarchy);
    return fabric;
}
