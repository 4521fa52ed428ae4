#include "fabric-model/jobs/traffic.h"

#include <stdio.h>
#include <sys/param.h>

#include "fabric-model/network/network.h"
#include "fabric-model/routing/path.h"
#include "fabric-model/simulation/simulation.h"
#include "fabric-model/topology/planes.h"

uint32_t traffic_node_count(const struct job_spec *spec, const struct fabric *fabric)
{
    return spec->nodes.count ? spec->nodes.count : fabric->node_count;
}

uint32_t traffic_node(const struct job_spec *spec, uint32_t position)
{
    return spec->nodes.count ? spec->nodes.items[position] : position;
}

uint32_t traffic_pair_count(const struct job_spec *spec)
{
    return MAX(spec->from.count, spec->to.count);
}

struct nic_pair traffic_pair(const struct job_spec *spec, uint32_t index)
{
    return (struct nic_pair){.from_nic = spec->from.items[index % spec->from.count],
                             .to_nic = spec->to.items[index % spec->to.count]};
}

bool traffic_check_pairs(const struct job_spec *spec, const struct fabric *fabric, struct error *error)
{
    char name[PORT_NAME_BYTES];

    if (!spec->from.count || !spec->to.count ||
        (spec->from.count != spec->to.count && spec->from.count != 1 && spec->to.count != 1))
        return error_set(
            error, ERROR_INPUT,
            "\"from\" lists %u NICs and \"to\" lists %u; they pair up in order, so give both as many, "
            "or give either just one",
            spec->from.count, spec->to.count);
    for (uint32_t i = 0; i < traffic_pair_count(spec); i++) {
        const struct nic_pair pair = traffic_pair(spec, i);

        if (pair.from_nic == pair.to_nic)
            return error_set(error, ERROR_INPUT, "%s would send to itself; take it out of \"from\" or \"to\"",
                             fabric_port_name(fabric, fabric->nics[pair.to_nic].port, name));
    }
    return true;
}

uint32_t traffic_mtu_bytes(const struct job_spec *spec, const struct fabric *fabric)
{
    return spec->mtu_bytes ? MIN(spec->mtu_bytes, fabric->settings.mtu_bytes) : fabric->settings.mtu_bytes;
}

struct flow_spec traffic_flow_spec(struct job *job)
{
    return (struct flow_spec){.mtu_bytes = traffic_mtu_bytes(job->spec, job->simulation->fabric),
                              .sl = job->spec->sl,
                              .retry = job->spec->retry,
                              .assumptions = &job->assumptions,
                              .interrupted = &job->interrupted};
}

static void finish_between(struct job *job, enum job_status status, uint32_t from_nic, uint32_t to_nic,
                           const char *cause)
{
    const struct fabric *fabric = job->simulation->fabric;
    char from[PORT_NAME_BYTES];
    char to[PORT_NAME_BYTES];
    char reason[2 * PORT_NAME_BYTES + 128];

    (void)snprintf(reason, sizeof reason, "%s to %s: %s",
                   fabric_port_name(fabric, fabric->nics[from_nic].port, from),
                   fabric_port_name(fabric, fabric->nics[to_nic].port, to), cause);
    job_finish(job, status, reason);
}

static void finish_without_route(struct job *job, uint32_t from_nic, uint32_t to_nic)
{
    engine_note_lost_path(job->simulation->engine, &(struct flow_spec){.interrupted = &job->interrupted});
    finish_between(job, JOB_UNREACHABLE, from_nic, to_nic,
                   fabric_no_route_cause(job->simulation->fabric, from_nic, to_nic));
}

bool traffic_reaches(struct job *job, uint32_t from_nic, uint32_t to_nic)
{
    const struct simulation *simulation = job->simulation;
    struct path path;

    if (simulation->networks && !networks_connected(simulation->networks, from_nic, to_nic))
        finish_between(job, JOB_UNREACHABLE, from_nic, to_nic, "they are in different networks");
    else if (!simulation_connected(simulation, from_nic, to_nic))
        finish_between(job, JOB_UNREACHABLE, from_nic, to_nic, "no partition lets them talk");
    else if (!path_find(&path, simulation->fabric, simulation->routes, from_nic, to_nic, 0) ||
             (simulation->tables &&
              !path_find(&path, simulation->fabric, simulation->routes, to_nic, from_nic, 0)))
        finish_without_route(job, from_nic, to_nic);
    else
        return true;
    return false;
}

void traffic_cannot_relay(struct job *job, uint32_t from_nic, uint32_t to_nic)
{
    finish_between(job, JOB_UNREACHABLE, from_nic, to_nic,
                   "they are in different planes, and their group has no rank on the GPU through which "
                   "NCCL's PXN would relay");
}

void traffic_retry_exceeded(struct job *job, uint32_t from_nic, uint32_t to_nic)
{
    finish_between(job, JOB_RETRY_EXCEEDED, from_nic, to_nic, "no acknowledgement after every retry");
}

void traffic_out_of_memory(struct job *job)
{
    job->simulation->timeline.out_of_memory = true;
    job_finish(job, JOB_FAILED, "out of memory");
}

double traffic_gbps(double bytes, uint64_t time_ps)
{
    return time_ps ? bytes * 8 * (double)PS_PER_NS / (double)time_ps : 0;
}
