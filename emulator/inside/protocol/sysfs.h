/*
 * What the emulator and a node agree on about /sys. A client of the service sends nothing. It gets an
 * int32_t, 0 or an errno, once the node's files show all that has happened. A node's first client is its
 * holder, which has prepared SYSFS_STAGE for the emulator to fill.
 */
#ifndef EMULATOR_INSIDE_PROTOCOL_SYSFS_H
#define EMULATOR_INSIDE_PROTOCOL_SYSFS_H

#include <stdint.h>

#define SYSFS_SERVICE "sysfs"
/* Laid out as /sys is. Its folders are mounted there. */
#define SYSFS_STAGE "/dev/.railyard/sys"
/* In that folder: a struct verbs_counters, which the node's programs map and add to. */
#define VERBS_COUNTERS_FILE "verbs-counters"

enum {
    SYSFS_MAX_DEVICES = 32,
};

/* The part of hw_counters/ that only the verbs library sees. */
enum verbs_counter {
    VERBS_RX_WRITE_REQUESTS,
    VERBS_RX_READ_REQUESTS,
    VERBS_RX_ATOMIC_REQUESTS,
    VERBS_OUT_OF_BUFFER,
    VERBS_RNR_NAKS,
    VERBS_REQ_CQE_ERROR,
    VERBS_REQ_CQE_FLUSH_ERROR,
    VERBS_REQ_REMOTE_ACCESS_ERRORS,
    VERBS_REQ_REMOTE_INVALID_REQUEST,
    VERBS_REQ_RNR_RETRIES_EXCEEDED,
    VERBS_REQ_TRANSPORT_RETRIES_EXCEEDED,
    VERBS_RESP_CQE_ERROR,
    VERBS_RESP_CQE_FLUSH_ERROR,
    VERBS_RESP_LOCAL_LENGTH_ERROR,
    VERBS_RESP_REMOTE_ACCESS_ERRORS,
    VERBS_ACK_TIMEOUTS, /* of requests that reached a queue pair which did not take them */
    VERBS_COUNTERS,
};

struct verbs_counters {
    uint64_t devices[SYSFS_MAX_DEVICES][VERBS_COUNTERS];
};

#endif
