/*
 * How long the streams into each NIC could have held each other up on its link. Two streams can cost each
 * other no more than the time for which both ran, nor than the link needs for the smaller of them. So a job
 * that sends little, or at another time, explains no wait, however long it took itself.
 */
#ifndef FABRIC_MODEL_DIAGNOSIS_INFLOWS_H
#define FABRIC_MODEL_DIAGNOSIS_INFLOWS_H

#include "fabric-model/diagnosis/inquiry.h"

/* Streams that cost each other less than this build no backlog. It is a few buffers at 400 Gb/s. */
#define LEAST_CONTENTION_PS (5.0 * PS_PER_US)

struct inflow {
    double contention_ps;
    uint64_t from_ps, until_ps;   /* all of it but for trifles fell between these */
    uint32_t first_job, last_job; /* of the first two streams that cost each other much */
    uint32_t streams;             /* that `last_job` has into the NIC */
    /* A bit for each port of the NIC's switch with a sender on it, and whether any are further off. */
    uint8_t near_senders[MAX_DEVICE_PORTS / 8 + 1];
    bool far_senders, unknown_senders;
};

/* Fills `inflows` and `traffic_known`. */
void survey_inflows(struct inquiry *inquiry);

/* Whether the streams into a NIC contended for long enough to account for so long a delay, which may be 0. */
bool inflow_explains(const struct inflow *inflow, double delay_ps);
/* Whether a port that sends into the NIC's switch may carry one of those streams. */
bool inflow_may_come_by(const struct inquiry *inquiry, uint32_t nic, uint32_t feeder);

#endif
