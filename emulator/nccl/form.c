/* Forms a communicator whose ranks have all joined: their NICs, whether they can talk, and its settings. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "emulator/nccl/comm.h"
#include "emulator/node/ethernet.h"
#include "fabric-model/network/network.h"
#include "fabric-model/routing/path.h"
#include "fabric-model/topology/planes.h"

enum {
    MOST_HCAS = 64
};

static bool has_distinct_gpus(struct comm *comm)
{
    for (uint32_t rank = 0; rank < comm->ranks; rank++) {
        const struct gpu gpu = comm->members[rank].gpu;

        for (uint32_t other = 0; other < rank; other++)
            if (comm->members[other].gpu.node == gpu.node && comm->members[other].gpu.index == gpu.index)
                return comm_fail(comm, NCCL_STATUS_INVALID, "Duplicate GPU detected: %s and %s",
                                 comm_name(comm, other).text, comm_name(comm, rank).text);
    }
    return true;
}

/* A GPU keeps its own NIC if it may. Otherwise the usable ones are shared out in order. */
static bool choose_hca(struct comm *comm, uint32_t rank)
{
    const struct simulation *simulation = comm->hub->simulation;
    const struct fabric *fabric = simulation->fabric;
    struct member *member = &comm->members[rank];
    struct nccl_reply *reply = &comm_head(comm, rank)->reply;
    const uint32_t nic_count = fabric->nodes[member->gpu.node].nic_count;
    const uint32_t own = nic_count ? gpu_nic(fabric, member->gpu) : NO_INDEX;
    uint32_t usable[MOST_HCAS];
    uint32_t count = 0;
    uint32_t own_down = NO_INDEX;

    for (uint32_t hca = 0; hca < MOST_HCAS; hca++) {
        const struct interface *interface = networks_attachment(simulation->networks, member->gpu.node, hca);

        if (!interface || !(member->hcas >> hca & 1))
            continue;
        if (!fabric->ports[fabric->nics[interface->nic].port].active) {
            own_down = interface->nic == own ? hca : own_down;
        } else if (interface->nic == own) {
            reply->hca = hca;
            return true;
        } else {
            usable[count++] = hca;
        }
    }
    if (count == 0)
        return comm_fail(comm, NCCL_STATUS_UNREACHABLE,
                         "%s has no RDMA port that is up and that NCCL_IB_HCA allows, and NCCL's fallback "
                         "to sockets is not modelled",
                         comm_name(comm, rank).text);
    reply->hca = usable[member->gpu.index * count / fabric->hardware.gpu.per_node];
    member->gpu.nic_offset =
        (networks_attachment(simulation->networks, member->gpu.node, reply->hca)->nic + nic_count - own) %
        nic_count;
    if (own_down != NO_INDEX)
        (void)snprintf(reply->text, sizeof reply->text, "mlx5_%u is down, so GPU %u shares mlx5_%u.",
                       own_down, member->gpu.index, reply->hca);
    return true;
}

/* Bit N is set if a rank on the node sends by mlx5_N. */
static uint64_t node_hcas(const struct comm *comm, uint32_t node)
{
    const struct fabric *fabric = comm->hub->simulation->fabric;
    uint64_t hcas = 0;

    for (uint32_t rank = 0; rank < comm->ranks; rank++) {
        const struct gpu gpu = comm->members[rank].gpu;
        const uint32_t hca =
            gpu.node == node ? gpu_nic(fabric, gpu) - fabric->nodes[node].first_nic : NO_INDEX;

        hcas |= hca < MOST_HCAS ? UINT64_C(1) << hca : 0;
    }
    return hcas;
}

/* Planes are crossed by the NIC on the destination's rail, and PXN relays only through a rank that has it. */
static bool may_cross_planes(struct comm *comm, uint32_t rank)
{
    const struct fabric *fabric = comm->hub->simulation->fabric;
    const struct gpu gpu = comm->members[rank].gpu;
    const uint64_t hcas = node_hcas(comm, gpu.node);

    for (uint32_t peer = 0; peer < comm->ranks; peer++) {
        if (gpus_share_nvlink(&fabric->hardware, gpu, comm->members[peer].gpu))
            continue;

        const uint32_t hca =
            fabric_nic_toward(fabric, gpu_nic(fabric, gpu), gpu_nic(fabric, comm->members[peer].gpu)) -
            fabric->nodes[gpu.node].first_nic;

        if (hca < MOST_HCAS && !(hcas >> hca & 1))
            return comm_fail(comm, NCCL_STATUS_UNREACHABLE,
                             "%s cannot connect to %s: they are in different planes, and the way between "
                             "them is mlx5_%u of %s, which NCCL_IB_HCA leaves out or no rank of the "
                             "communicator has",
                             comm_name(comm, rank).text, comm_name(comm, peer).text, hca,
                             fabric->nodes[gpu.node].name);
    }
    return true;
}

static bool reaches(struct comm *comm, uint32_t own_nic, uint32_t to_nic)
{
    const struct simulation *simulation = comm->hub->simulation;
    const struct fabric *fabric = simulation->fabric;
    const uint32_t from_nic = fabric_nic_toward(fabric, own_nic, to_nic);
    const char *cause = NULL;
    char from[PORT_NAME_BYTES];
    char to[PORT_NAME_BYTES];
    struct path path;

    if (!networks_connected(simulation->networks, from_nic, to_nic))
        cause = "they are in different networks";
    else if (!simulation_connected(simulation, from_nic, to_nic))
        cause = "no partition lets them talk";
    else if (!path_find(&path, fabric, simulation->routes, from_nic, to_nic, 0))
        cause = fabric_no_route_cause(fabric, from_nic, to_nic);
    return !cause || comm_fail(comm, NCCL_STATUS_UNREACHABLE, "%s cannot connect to %s: %s",
                               fabric_port_name(fabric, fabric->nics[from_nic].port, from),
                               fabric_port_name(fabric, fabric->nics[to_nic].port, to), cause);
}

static bool connects(struct comm *comm)
{
    const struct communicator *group = &comm->group;

    for (uint32_t rank = 0; group->fabric->plane_count > 1 && rank < comm->ranks; rank++)
        if (!may_cross_planes(comm, rank))
            return false;
    for (uint32_t i = 0; group->node_count > 1 && i < group->node_count; i++)
        for (uint32_t rail = 0; rail < group->members[i].rails; rail++)
            if (!reaches(comm, communicator_nic(group, i, rail),
                         communicator_nic(group, (i + 1) % group->node_count, rail)))
                return false;
    return true;
}

static bool make_group(struct comm *comm)
{
    uint32_t stretches = 1; /* of ranks in one NVLink domain */

    for (uint32_t rank = 1; rank < comm->ranks; rank++)
        stretches += !gpus_share_nvlink(&comm->hub->simulation->fabric->hardware, comm->members[rank].gpu,
                                        comm->members[rank - 1].gpu);
    for (uint32_t rank = 0; rank < comm->ranks; rank++) {
        comm_head(comm, rank)->reply.hca = UINT32_MAX;
        if (stretches > 1 && !choose_hca(comm, rank))
            return false;
    }

    struct gpu *gpus = calloc(comm->ranks + (size_t)1, sizeof *gpus);

    for (uint32_t rank = 0; gpus && rank < comm->ranks; rank++)
        gpus[rank] = comm->members[rank].gpu;

    const bool ok = gpus && communicator_init(&comm->group, comm->hub->simulation->fabric, gpus, comm->ranks);

    free(gpus);
    comm->is_in_node_order = stretches == comm->group.node_count;
    return ok || comm_fail(comm, NCCL_STATUS_NO_MEMORY, "the testbed is out of memory");
}

/* The lowest that no other communicator has, so that a program run again hashes onto the same links, and a
 * lone one onto those of a scenario's first job. */
static uint32_t free_stream(const struct nccl_hub *hub)
{
    uint32_t stream = 1;

    for (const struct comm *comm = LIST_FIRST(&hub->comms); comm;) {
        const bool is_taken = comm->stream == stream;

        stream += is_taken;
        comm = is_taken ? LIST_FIRST(&hub->comms) : LIST_NEXT(comm, link);
    }
    return stream;
}

static void set_sender(struct comm *comm)
{
    const struct simulation *simulation = comm->hub->simulation;
    const struct nccl_settings *settings = &comm->join.settings;
    const bool is_roce = simulation->fabric->settings.link_layer == LINK_LAYER_ROCE;

    comm->stream = free_stream(comm->hub);

    struct random random = random_stream(simulation->seed, comm->stream);

    comm->sender = (struct plan_sender){
        .flow = {.mtu_bytes = simulation->fabric->settings.mtu_bytes,
                 .sl = is_roce ? roce_service_level(settings->traffic_class, settings->sl) : settings->sl,
                 .retry = {true, settings->timeout, settings->retries}},
        .seed = random_next(&random)};
}

void comm_form(struct comm *comm)
{
    if (!has_distinct_gpus(comm) || !make_group(comm) || !connects(comm))
        return;

    const int memory = comm->hub->listener->create_memory(comm->join.shared_bytes);

    if (memory < 0) {
        comm_fail(comm, NCCL_STATUS_NO_MEMORY, "the testbed cannot make the ranks' shared memory");
        return;
    }
    set_sender(comm);
    comm->is_formed = true;
    for (uint32_t rank = 0; rank < comm->ranks; rank++) {
        const struct seat seat = communicator_seat(&comm->group, rank);
        struct nccl_reply *reply = &comm_head(comm, rank)->reply;

        reply->nodes = comm->group.node_count;
        reply->local_rank = seat.local_rank;
        reply->local_ranks = comm->group.members[seat.position].gpus;
        reply->rails = comm->group.rails;
        reply->sl = comm->sender.flow.sl;
        comm_answer(comm, rank, memory);
    }
    close(memory);
}
