/* Lists what a cloud is made of, and what it serves over HTTP. */
#include "scenarios/live/cloud.h"

#include "emulator/cloud/machine.h"
#include "emulator/ibm/api.h"
#include "emulator/ibm/compute.h"
#include "emulator/ibm/iam.h"
#include "emulator/nebius/instance.h"
#include "scenarios/live/page.h"
#include "scenarios/sections/sections.h"

static bool offer_hardware(struct cloud *cloud, struct error *error)
{
    static const char *const names[] = {"h100", "h200", "b200"};
    struct hardware kinds[ARRAY_LENGTH(names)];

    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        if (!read_shipped_hardware(names[i], &kinds[i], error))
            return false;
    return machines_offer_hardware(cloud->machines, kinds, ARRAY_LENGTH(names), error);
}

static const struct cloud_part hardware_part = {.start = offer_hardware};

static const struct cloud_part *const parts[] = {
    &machines_part,   &nebius_boot_part, &iam_part,      &ibm_part,
    &ibm_filter_part, &ibm_boot_part,    &hardware_part, NULL,
};

static const struct http_mount *const mounts[] = {
    &iam_mount,
    &ibm_mount,
    &live_page_mount,
    NULL,
};

struct cloud *live_cloud_create(struct nodes *nodes, struct store *store, const struct scenario *scenario,
                                struct error *error)
{
    struct cloud_config config = {
        .nodes = nodes, .store = store, .settings = &scenario->cloud, .parts = parts, .mounts = mounts};
    store_seed(store, scenario->seed);
    return cloud_create(&config, error);
}
