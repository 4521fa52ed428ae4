/* Who sends to whom, as far as the jobs' settings tell. A collective is taken to be a ring on each rail. */
#ifndef FABRIC_MODEL_DIAGNOSIS_STREAMS_H
#define FABRIC_MODEL_DIAGNOSIS_STREAMS_H

#include "fabric-model/diagnosis/inquiry.h"
#include "fabric-model/jobs/traffic.h"

bool job_is_collective(const struct observed_job *job);
bool job_has_run(const struct observed_job *job);
bool jobs_overlap(const struct observed_job *one, const struct observed_job *other);
uint32_t job_lane(const struct inquiry *inquiry, uint32_t job);
/* Adds REMEDY_OWN_LANE and returns its service level, or NO_INDEX when no lane is free while the job runs. */
uint32_t job_offer_lane(const struct inquiry *inquiry, uint32_t job, struct finding *finding);

/* Start with the first two members set, and the rest zero. */
struct stream_walk {
    const struct fabric *fabric;
    const struct observed_job *job;
    uint32_t position, part;
};

/* False at the end. A permutation's senders are NO_INDEX, since its settings do not say who they are. */
bool stream_next(struct stream_walk *walk, struct nic_pair *stream);
/* What one of the job's streams put on the wire, on average. */
double job_stream_bytes(const struct inquiry *inquiry, const struct observed_job *job);

#endif
