/* The figures are from docs.nebius.com: compute/clusters/gpu and compute/virtual-machines/types. */
#include "emulator/nebius/catalog.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "fabric-model/base/suggest.h"
#include "fabric-model/base/text.h"

#define ANY_GPU_PRESET "[1-8]gpu-[1-9]*vcpu-[1-9]*gb"
#define ANY_CPU_PRESET "[1-9]*vcpu-[1-9]*gb"

struct platform {
    const char *name;
    const char *gpu_model;      /* empty for none */
    const char *lone_preset;    /* a glob over those that cannot join a cluster */
    const char *cluster_preset; /* NULL for a platform with no InfiniBand */
    const char *fabrics[5];     /* ends in NULL */
};

static const struct platform platforms[] = {
    {"gpu-h100-sxm",
     "H100",
     "1gpu-16vcpu-200gb",
     "8gpu-128vcpu-1600gb",
     {"fabric-2", "fabric-3", "fabric-4", "fabric-6"}},
    {"gpu-h200-sxm",
     "H200",
     "1gpu-16vcpu-200gb",
     "8gpu-128vcpu-1600gb",
     {"fabric-5", "fabric-7", "eu-north2-a", "us-central1-a"}},
    {"gpu-b200-sxm", "B200", "1gpu-20vcpu-224gb", "8gpu-160vcpu-1792gb", {"us-central1-b"}},
    {"gpu-b200-sxm-a", "B200", "1gpu-20vcpu-224gb", "8gpu-160vcpu-1792gb", {"me-west1-a"}},
    {"gpu-b300-sxm",
     "B300",
     "1gpu-24vcpu-346gb",
     "8gpu-192vcpu-2768gb",
     {"uk-south1-a", "eu-west2-a", "us-north1-a"}},
    {.name = "gpu-rtx6000", .gpu_model = "RTX6000", .lone_preset = ANY_GPU_PRESET},
    {.name = "gpu-rtx6000-a", .gpu_model = "RTX6000", .lone_preset = ANY_GPU_PRESET},
    {.name = "gpu-l40s-a", .gpu_model = "L40S", .lone_preset = ANY_GPU_PRESET},
    {.name = "gpu-l40s-d", .gpu_model = "L40S", .lone_preset = ANY_GPU_PRESET},
    {.name = "cpu-d3", .gpu_model = "", .lone_preset = ANY_CPU_PRESET},
    {.name = "cpu-e2", .gpu_model = "", .lone_preset = ANY_CPU_PRESET},
    {0},
};

/* The codes are inferred from published ids. */
static const struct nebius_region regions[] = {
    {"eu-north1", "e00"},   {"eu-west1", "e01"},  {"eu-north2", "e02"},
    {"uk-south1", "e03"},   {"eu-west2", "e04"},  {"me-west1", "i00"},
    {"us-central1", "u00"}, {"us-north1", "u02"}, {0},
};

const struct nebius_region *nebius_region_named(const char *name, struct nebius_error *error)
{
    struct suggestion suggestion = {.typed = name};
    for (const struct nebius_region *region = regions; region->name; region++) {
        if (strcmp(region->name, name) == 0)
            return region;
        suggestion_consider(&suggestion, region->name);
    }
    (void)nebius_refuse(error, NEBIUS_INVALID_ARGUMENT, "unknown region \"%s\"%s", name,
                        suggestion_hint(&suggestion));
    return NULL;
}

const char *nebius_region_of(const char *id)
{
    for (const struct nebius_region *region = regions; region->name; region++) {
        if (strncmp(id + strcspn(id, "-") + 1, region->code, strlen(region->code)) == 0)
            return region->name;
    }
    return NULL;
}

static const struct platform *platform_of_fabric(const char *name, struct nebius_error *error)
{
    struct text names = {0};
    for (const struct platform *platform = platforms; platform->name; platform++) {
        for (const char *const *fabric = platform->fabrics; *fabric; fabric++) {
            if (strcmp(*fabric, name) == 0) {
                text_free(&names);
                return platform;
            }
            text_print(&names, "%s%s", names.length ? ", " : "", *fabric);
        }
    }
    (void)nebius_refuse(error, NEBIUS_INVALID_ARGUMENT, "unknown infiniband fabric \"%s\"; use one of %s",
                        name, text_string(&names));
    text_free(&names);
    return NULL;
}

bool nebius_check_fabric(const char *fabric, struct nebius_error *error)
{
    return platform_of_fabric(fabric, error) != NULL;
}

static bool check_in_cluster(const struct platform *platform, const char *preset, const char *fabric,
                             struct nebius_error *error)
{
    if (!platform->cluster_preset)
        return nebius_refuse(error, NEBIUS_INVALID_ARGUMENT, "platform %s cannot join a GPU cluster",
                             platform->name);
    const struct platform *wanted = platform_of_fabric(fabric, error);
    if (!wanted)
        return false;
    if (wanted != platform)
        return nebius_refuse(error, NEBIUS_INVALID_ARGUMENT,
                             "the GPU cluster's fabric %s takes platform %s, not %s", fabric, wanted->name,
                             platform->name);
    if (strcmp(preset, platform->cluster_preset) != 0)
        return nebius_refuse(error, NEBIUS_INVALID_ARGUMENT,
                             "preset \"%s\" cannot join a GPU cluster; on %s only %s can", preset,
                             platform->name, platform->cluster_preset);
    return true;
}

static bool check_alone(const struct platform *platform, const char *preset, struct nebius_error *error)
{
    const char *other = platform->cluster_preset;
    if (fnmatch(platform->lone_preset, preset, 0) == 0 || (other && strcmp(preset, other) == 0))
        return true;
    return nebius_refuse(error, NEBIUS_INVALID_ARGUMENT, "platform %s has no preset \"%s\"; it takes %s%s%s",
                         platform->name, preset, platform->lone_preset, other ? " or " : "",
                         other ? other : "");
}

bool nebius_check_resources(const char *platform, const char *preset, const char *fabric,
                            struct nebius_error *error)
{
    struct suggestion suggestion = {.typed = platform};
    for (const struct platform *known = platforms; known->name; known++) {
        if (strcmp(known->name, platform) == 0)
            return fabric ? check_in_cluster(known, preset, fabric, error)
                          : check_alone(known, preset, error);
        suggestion_consider(&suggestion, known->name);
    }
    return nebius_refuse(error, NEBIUS_INVALID_ARGUMENT, "unknown platform \"%s\"%s", platform,
                         suggestion_hint(&suggestion));
}

struct instance_gpus nebius_gpus_of(const char *platform, const char *preset)
{
    for (const struct platform *known = platforms; known->name; known++) {
        if (strcmp(known->name, platform) == 0 && *known->gpu_model)
            return (struct instance_gpus){known->gpu_model, (uint32_t)strtoul(preset, NULL, 10)};
    }
    return (struct instance_gpus){.model = ""};
}
