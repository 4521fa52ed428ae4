/* An adapter's retries and windows, as both engines see them. Its timings are hardware.h's. */
#ifndef FABRIC_MODEL_ENGINE_NIC_H
#define FABRIC_MODEL_ENGINE_NIC_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

#include "fabric-model/base/time.h"
#include "fabric-model/engine/wire.h"
#include "fabric-model/hardware/hardware.h"

enum {
    /* The defaults of perftest and of rdma-core's examples. */
    NIC_TIMEOUT_EXPONENT = 14,
    NIC_RETRY_COUNT = 7,

    NIC_MOST_TIMEOUT_EXPONENT = 31,
    NIC_EARLY_RETRIES = 3,
    /* Assumed: after a loss a sender runs only this far ahead. */
    NIC_PACKETS_AHEAD_OF_LOSS = 1024,
    NIC_DEFAULT_DEPTH = 128, /* perftest's --tx-depth */
    NIC_MOST_DEPTH = 65536,
    NIC_COMPLETION_EVERY = 100, /* perftest's --cq-mod: messages for each completion, at most the depth */
};

#define NIC_TIMEOUT_UNIT_PS (4096 * PS_PER_NS)
#define NIC_TIMEOUT_PS (NIC_TIMEOUT_UNIT_PS << NIC_TIMEOUT_EXPONENT)

/* A queue pair's `timeout` and `retry_cnt`. Zero stands for the defaults above. */
struct retry_policy {
    bool is_set;
    uint8_t timeout_exponent; /* a try lasts 4.096 us * 2^this; 0 is for ever */
    uint8_t retries;
};

/*
 * On lossy RoCE an adapter also retries early, at doubling intervals, and gives up no sooner for it
 * ("Adaptive Retransmission" in NVIDIA's manuals). A ConnectX-6 starts from about 8.4 ms, an eighth of the
 * timeout (github.com/unionxic/rdma-fault-characterization).
 */
static inline uint32_t nic_retry_count(struct retry_policy policy, bool lossy)
{
    return (policy.is_set ? policy.retries : (uint32_t)NIC_RETRY_COUNT) + (lossy ? NIC_EARLY_RETRIES : 0);
}

/* The wait for an answer, after so many retries without one. It may be TIME_NEVER. */
static inline uint64_t nic_timeout_ps(struct retry_policy policy, bool lossy, uint32_t retries)
{
    const uint64_t timeout_ps =
        policy.is_set ? NIC_TIMEOUT_UNIT_PS << policy.timeout_exponent : NIC_TIMEOUT_PS;

    if (policy.is_set && policy.timeout_exponent == 0)
        return TIME_NEVER;
    if (!lossy || retries > NIC_EARLY_RETRIES)
        return timeout_ps;
    return MIN(timeout_ps, NIC_TIMEOUT_PS) >> (retries ? NIC_EARLY_RETRIES + 1 - retries : NIC_EARLY_RETRIES);
}

/* What is left of the turnaround once a request has paid for being sent and received. */
static inline uint64_t nic_ack_latency_ps(const struct nic_model *nic)
{
    return nic->turnaround_ps - nic->send_latency_ps - nic->receive_latency_ps;
}

/* How many messages may be in flight, and how many of them are freed at a time. */
struct nic_window {
    uint32_t depth;
    uint32_t completion_every;
};

static inline struct nic_window nic_window(const struct nic_model *nic, enum verb verb, uint32_t depth)
{
    if (verb == VERB_READ)
        return (struct nic_window){MIN(depth, nic->outstanding_reads), 1};
    return (struct nic_window){depth, MIN(depth, NIC_COMPLETION_EVERY)};
}

#endif
