#include "fabric-model/collectives/communicator.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric-model/engine/wire.h"

/* `positions` is by NVLink domain, and starts as NO_INDEX. */
static void gather_by_node(struct communicator *communicator, uint32_t *positions)
{
    uint32_t first_rail = 0;

    for (const struct gpu *gpu = communicator->gpus; gpu < communicator->gpus + communicator->ranks; gpu++) {
        uint32_t *position = &positions[hardware_domain_of(communicator->hardware, gpu->node)];

        if (*position == NO_INDEX) {
            *position = communicator->node_count;
            communicator->members[communicator->node_count++].node = gpu->node;
        }
        communicator->members[*position].gpus++;
    }
    for (uint32_t i = 0; i < communicator->node_count; i++) {
        communicator->members[i].first_rail = first_rail;
        first_rail += communicator->members[i].gpus;
    }
}

static void add_rail(struct communicator *communicator, struct member_node *member, uint32_t nic)
{
    uint32_t *nics = &communicator->nics[member->first_rail];

    for (uint32_t rail = 0; rail < member->rails; rail++)
        if (nics[rail] == nic)
            return;
    nics[member->rails++] = nic;
}

bool communicator_init(struct communicator *communicator, const struct fabric *fabric, const struct gpu *gpus,
                       uint32_t count)
{
    uint32_t *positions = indices_create(fabric->node_count);

    assert(count > 0);
    *communicator = (struct communicator){
        .fabric = fabric,
        .hardware = fabric_node_hardware(fabric, gpus[0].node),
        .gpus = calloc(count, sizeof *gpus),
        .members = calloc(MIN(count, fabric->node_count), sizeof *communicator->members),
        .nics = calloc(count, sizeof *communicator->nics),
        .ranks = count,
        .fewest_gpus = UINT32_MAX,
        .rails = UINT32_MAX,
    };
    if (!positions || !communicator->gpus || !communicator->members || !communicator->nics) {
        free(positions);
        return false;
    }
    memcpy(communicator->gpus, gpus, count * sizeof *gpus);
    gather_by_node(communicator, positions);
    for (uint32_t rank = 0; rank < count; rank++)
        add_rail(communicator,
                 &communicator->members[positions[hardware_domain_of(&fabric->hardware, gpus[rank].node)]],
                 gpu_nic(fabric, gpus[rank]));
    for (uint32_t i = 0; i < communicator->node_count; i++) {
        communicator->rails = MIN(communicator->rails, communicator->members[i].rails);
        communicator->fewest_gpus = MIN(communicator->fewest_gpus, communicator->members[i].gpus);
        communicator->most_gpus = MAX(communicator->most_gpus, communicator->members[i].gpus);
    }
    communicator->heads = communicator->rails;
    if (hardware_has_racks(&fabric->hardware)) {
        communicator->heads = MIN(communicator->heads, fabric->hardware.nccl.rack.heads);
        communicator->rails = MIN(communicator->rails, fabric->hardware.nccl.rack.rings);
    }
    free(positions);
    return true;
}

void communicator_free(struct communicator *communicator)
{
    free(communicator->gpus);
    free(communicator->members);
    free(communicator->nics);
}

struct seat communicator_seat(const struct communicator *communicator, uint32_t rank)
{
    assert(rank < communicator->ranks);

    const struct hardware *hardware = communicator->hardware;
    const uint32_t domain = hardware_domain_of(hardware, communicator->gpus[rank].node);
    struct seat seat = {0};

    while (hardware_domain_of(hardware, communicator->members[seat.position].node) != domain)
        seat.position++;
    for (uint32_t before = 0; before < rank; before++)
        seat.local_rank += gpus_share_nvlink(hardware, communicator->gpus[before], communicator->gpus[rank]);
    return seat;
}

void communicator_survey(struct communicator *communicator, const struct fabric *fabric, uint32_t mtu_bytes,
                         uint64_t rate_divisor)
{
    const enum link_layer layer = fabric->settings.link_layer;
    uint64_t fastest_bps = 1;

    communicator->slowdown = 1;
    for (uint32_t rank = 0; rank < communicator->ranks; rank++)
        communicator->slowdown =
            fmax(communicator->slowdown, fabric->nodes[communicator->gpus[rank].node].host.slowdown);
    for (uint32_t i = 0; i < communicator->node_count; i++) {
        const struct member_node *member = &communicator->members[i];

        for (uint32_t rail = 0; rail < member->rails; rail++) {
            const struct port *port =
                &fabric->ports[fabric->nics[communicator_nic(communicator, i, rail)].port];

            fastest_bps = MAX(fastest_bps, MAX(port->nominal_bps, port->rate_bps));
        }
    }
    communicator->nic_gbs = (double)fastest_bps / 8e9 / (double)rate_divisor * mtu_bytes /
                            (mtu_bytes + wire_header_bytes(layer) + wire_gap_bytes(layer));
    communicator->shifts_collide = fabric->settings.routing != ROUTING_STATIC;
}
