#include "fabric-model/collectives/pxn.h"

#include <stdlib.h>

#include "fabric-model/collectives/algorithms.h"
#include "fabric-model/topology/planes.h"

/* A plan that has its GPUs on NVLink already counts the bytes that move between them and their NICs. */
static void load_nvlink(struct plan *plan, const struct fabric *fabric, const double *bytes_by_nic)
{
    const bool lists_gpus = plan->gpus.count > 0;

    for (uint32_t nic = 0; nic < fabric->nic_count; nic++) {
        const uint32_t node = fabric->nics[nic].node;

        if (bytes_by_nic[nic] == 0)
            continue;
        plan->nvlink_busy_us =
            fmax(plan->nvlink_busy_us, transfer_us(bytes_by_nic[nic], fabric->hardware.nvlink.gbs));
        if (!lists_gpus)
            plan_add_gpu(plan, &fabric->hardware,
                         (struct gpu){.node = node, .index = nic - fabric->nodes[node].first_nic});
    }
    plan->nvlink_us = fmax(plan->nvlink_us, plan->nvlink_busy_us);
}

void plan_relay_across_planes(struct plan *plan, const struct fabric *fabric)
{
    double *bytes_by_nic = NULL;

    for (uint32_t i = 0; fabric->plane_count > 1 && i < plan->edge_count; i++) {
        struct edge *edge = &plan->edges[i];
        const struct pipeline *pipeline = &plan->pipelines[edge->pipeline];
        const uint32_t relay = fabric_nic_toward(fabric, edge->from_nic, edge->to_nic);

        if (relay == edge->from_nic)
            continue;
        if (!bytes_by_nic)
            bytes_by_nic = calloc(fabric->nic_count, sizeof *bytes_by_nic);
        if (!bytes_by_nic) {
            plan->failed = true;
            return;
        }
        bytes_by_nic[edge->from_nic] += (double)pipeline->chunk_bytes * (double)pipeline->chunk_count;
        edge->from_nic = relay;
    }
    if (!bytes_by_nic)
        return;
    plan->assumed |= 1U << ASSUMED_PXN;
    load_nvlink(plan, fabric, bytes_by_nic);
    free(bytes_by_nic);
}
