#include "fabric-model/llm/relays.h"

#include "fabric-model/topology/planes.h"

/* A communicator's GPUs, which are `stride` apart. */
struct ranks {
    const struct gpu *first;
    uint32_t count, stride;
};

static bool lacks_relay(const struct fabric *fabric, struct ranks ranks, const struct edge *edge)
{
    const uint32_t relay = fabric_nic_toward(fabric, edge->from_nic, edge->to_nic);

    if (relay == edge->from_nic)
        return false;
    for (uint32_t i = 0; i < ranks.count; i++)
        if (gpu_nic(fabric, ranks.first[(size_t)i * ranks.stride]) == relay)
            return false;
    return true;
}

/* In a ring each node sends to the next on the rails that all have. In an all-to-all it sends to every GPU.
 */
static bool missing_in_group(const struct communicator *group, bool is_all_to_all, struct edge *edge)
{
    for (uint32_t shift = 1; shift < group->node_count && (shift == 1 || is_all_to_all); shift++) {
        for (uint32_t from = 0; from < group->node_count; from++) {
            const uint32_t to = (from + shift) % group->node_count;

            for (uint32_t rail = 0; rail < (is_all_to_all ? group->members[to].gpus : group->rails); rail++) {
                *edge = (struct edge){.from_nic = communicator_nic(group, from, rail),
                                      .to_nic = communicator_nic(group, to, rail)};
                if (lacks_relay(group->fabric, (struct ranks){group->gpus, group->ranks, 1}, edge))
                    return true;
            }
        }
    }
    return false;
}

bool relays_missing_in_collectives(const struct stage_calls *calls, struct edge *edge)
{
    for (enum grouping grouping = GROUPS_TP; grouping < GROUPINGS; grouping++)
        for (uint32_t i = 0; i < calls->lists[grouping].count; i++)
            if (missing_in_group(&calls->lists[grouping].groups[i], grouping == GROUPS_EP, edge))
                return true;
    return false;
}

static bool missing_in_send(const struct fabric *fabric, struct ranks ranks, uint32_t from, uint32_t to,
                            struct edge *edge)
{
    const struct gpu sender = ranks.first[(size_t)from * ranks.stride];
    const struct gpu receiver = ranks.first[(size_t)to * ranks.stride];

    *edge = (struct edge){.from_nic = gpu_nic(fabric, sender), .to_nic = gpu_nic(fabric, receiver)};
    return !gpus_share_nvlink(&fabric->hardware, sender, receiver) && lacks_relay(fabric, ranks, edge);
}

bool relays_missing_in_sends(const struct layout *layout, const struct fabric *fabric, const struct gpu *gpus,
                             struct edge *edge)
{
    const struct parallelism *parallel = &layout->parallel;
    const uint32_t stage_ranks = layout->gpus / parallel->pp;

    for (uint32_t rank = 0; rank < layout->gpus; rank++) {
        const uint32_t stage = rank / stage_ranks;
        const uint32_t next_stage = (stage + 1) % parallel->pp;
        const uint32_t context = rank / parallel->tp % parallel->cp;
        const struct ranks pipeline = {&gpus[rank % stage_ranks], parallel->pp, stage_ranks};
        const struct ranks ring = {&gpus[rank - context * parallel->tp], parallel->cp, parallel->tp};

        if (missing_in_send(fabric, ring, context, (context + 1) % parallel->cp, edge))
            return true;
        /* Only an interleaved pipeline goes from its last stage to its first. */
        if ((next_stage > 0 || parallel->vp > 1) &&
            (missing_in_send(fabric, pipeline, stage, next_stage, edge) ||
             missing_in_send(fabric, pipeline, next_stage, stage, edge)))
            return true;
    }
    return false;
}
