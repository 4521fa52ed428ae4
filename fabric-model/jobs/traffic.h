/* What every job that moves data needs: its nodes, whether they can talk, and the usual ways to end. */
#ifndef FABRIC_MODEL_JOBS_TRAFFIC_H
#define FABRIC_MODEL_JOBS_TRAFFIC_H

#include <stdbool.h>
#include <stdint.h>

#include "fabric-model/engine/engine.h"
#include "fabric-model/jobs/job.h"

#define TRAFFIC_MOST_FLOWS 4e6

/* A job with no `nodes` takes all. */
uint32_t traffic_node_count(const struct job_spec *spec, const struct fabric *fabric);
uint32_t traffic_node(const struct job_spec *spec, uint32_t position);

struct nic_pair {
    uint32_t from_nic, to_nic;
};

/* `from` and `to` pair up in order, and a list of one goes with every NIC of the other. */
bool traffic_check_pairs(const struct job_spec *spec, const struct fabric *fabric, struct error *error);
uint32_t traffic_pair_count(const struct job_spec *spec);
struct nic_pair traffic_pair(const struct job_spec *spec, uint32_t index);

/* The job's own MTU, if the fabric allows it. */
uint32_t traffic_mtu_bytes(const struct job_spec *spec, const struct fabric *fabric);
/* What all its flows share. */
struct flow_spec traffic_flow_spec(struct job *job);

/* False, with the job finished as unreachable, when networks, partitions or routes keep the NICs apart. */
bool traffic_reaches(struct job *job, uint32_t from_nic, uint32_t to_nic);
/* These finish the job. */
void traffic_cannot_relay(struct job *job, uint32_t from_nic, uint32_t to_nic);
void traffic_retry_exceeded(struct job *job, uint32_t from_nic, uint32_t to_nic);
void traffic_out_of_memory(struct job *job);

double traffic_gbps(double bytes, uint64_t time_ps);

#endif
