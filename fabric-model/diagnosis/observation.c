/* Copies what an operator can see, and leaves out the rest. */
#include "fabric-model/diagnosis/observation.h"

#include <stdlib.h>
#include <string.h>

#include "fabric-model/simulation/simulation.h"

bool observation_open(struct observation *observation, const struct fabric *fabric, struct error *error)
{
    struct port *ports = malloc((fabric->port_count + (size_t)1) * sizeof *ports);
    struct node *nodes = malloc((fabric->node_count + (size_t)1) * sizeof *nodes);

    *observation = (struct observation){.fabric = *fabric, .rate_divisor = 1};
    observation->fabric.ports = ports;
    observation->fabric.nodes = nodes;
    observation->fabric.aliases = (struct node_aliases){0};
    observation->fabric.settings.host.slowdown = 1;
    if (!ports || !nodes)
        return error_out_of_memory(error);
    for (uint32_t port = 0; port < fabric->port_count; port++) {
        ports[port] = fabric->ports[port];
        ports[port].loss = ports[port].bit_error_rate = 0;
        ports[port].latency_ps = fabric->settings.link_latency_ps;
    }
    for (uint32_t node = 0; node < fabric->node_count; node++) {
        nodes[node] = fabric->nodes[node];
        nodes[node].host.slowdown = 1;
    }
    return true;
}

static double metric_or_zero(const struct job *job, const char *name)
{
    for (uint32_t i = 0; i < job->metric_count; i++)
        if (strcmp(job->metrics[i].name, name) == 0)
            return job->metrics[i].value;
    return 0;
}

bool observation_of_simulation(struct observation *observation, struct simulation *simulation,
                               const struct job_batch *batch, struct error *error)
{
    if (!observation_open(observation, simulation->fabric, error))
        return false;
    observation->routes = simulation->routes;
    observation->counters = simulation_counters(simulation);
    observation->interval_ps = simulation->timeline.now_ps;
    observation->rate_divisor = simulation->rate_divisor;
    if (!batch)
        return true;
    observation->jobs = calloc(batch->count + (size_t)1, sizeof *observation->jobs);
    if (!observation->jobs)
        return error_out_of_memory(error);
    for (const struct job *job = batch->jobs; job < batch->jobs + batch->count; job++)
        observation->jobs[observation->job_count++] = (struct observed_job){
            .spec = job->spec,
            .traffic = job_spec_traffic(job->spec, simulation->fabric),
            .status = job->status,
            .started_ps = job->started_ps,
            .finished_ps = job->status == JOB_RUNNING ? simulation->timeline.now_ps : job->finished_ps,
            .bytes = job_moved_bytes(job),
            .gbps = metric_or_zero(job, "gbps"),
            .slowest_flow_gbps = metric_or_zero(job, "min_flow_gbps"),
            .fastest_flow_gbps = metric_or_zero(job, "max_flow_gbps"),
        };
    return true;
}

void observation_close(struct observation *observation)
{
    free(observation->fabric.ports);
    free(observation->fabric.nodes);
    free(observation->jobs);
    *observation = (struct observation){0};
}
