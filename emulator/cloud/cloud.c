/* Starts and stops the parts of a cloud. */
#include "emulator/cloud/cloud.h"

#include <stdlib.h>

#include "emulator/cloud/history.h"

struct cloud *cloud_create(const struct cloud_config *config, struct error *error)
{
    struct cloud *cloud = malloc(sizeof *cloud);
    if (!cloud) {
        (void)error_out_of_memory(error);
        return NULL;
    }
    *cloud = (struct cloud){.nodes = config->nodes,
                            .pacer = config->nodes->pacer,
                            .simulation = config->nodes->pacer->simulation,
                            .store = config->store,
                            .settings = config->settings,
                            .site = {.mounts = config->mounts, .context = cloud},
                            .parts = config->parts};
    cloud->pacer->changes.recorder = (struct fault_recorder){history_add_link_faults, cloud};
    for (; cloud->parts[cloud->started_parts]; cloud->started_parts++)
        if (!cloud->parts[cloud->started_parts]->start(cloud, error)) {
            cloud_destroy(cloud);
            return NULL;
        }
    return cloud;
}

void cloud_destroy(struct cloud *cloud)
{
    while (cloud->started_parts > 0) {
        const struct cloud_part *part = cloud->parts[--cloud->started_parts];
        if (part->stop)
            part->stop(cloud);
    }
    cloud->pacer->changes.recorder = (struct fault_recorder){0};
    free(cloud);
}
