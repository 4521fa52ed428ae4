/* Who sends to whom, as far as the jobs' settings tell. A collective is taken to be a ring on each rail. */
#ifndef FABRIC_MODEL_DIAGNOSIS_STREAMS_H
#define FABRIC_MODEL_DIAGNOSIS_STREAMS_H

#include "fabric-model/diagnosis/inquiry.h"
#include "fabric-model/jobs/traffic.h"

/* The most streams that ran into one NIC at once, and the jobs of the first and last of them to start. */
struct inflow {
    uint32_t streams;
    uint32_t first_job, last_job;
};

/* Fills `inflows` and `traffic_known`. */
void survey_inflows(struct inquiry *inquiry);

bool job_is_collective(const struct observed_job *job);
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

#endif
