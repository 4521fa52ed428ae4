/* A port's counters/ and hw_counters/, under the names of Linux's core and of its mlx5 driver. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "emulator/soft/sysfs_device.h"
#include "fabric-model/base/array.h"

#define PORT(member) offsetof(struct sysfs_counts, port.member)
#define TRANSPORT(member) offsetof(struct sysfs_counts, transport.member)
#define VERBS(counter) offsetof(struct sysfs_counts, verbs[counter])

enum {
    LIFESPAN_MS = 10,
};

/* Linux takes data and packets from PortCountersExtended. The rest of counters/ is from PortCounters, and
 * stops at the top of its field. */
static const struct counter {
    const char *name;
    size_t offset;
    uint8_t unit;
    uint64_t most;
} counters[] = {
    {"counters/port_xmit_data", PORT(xmit_bytes), 4, UINT64_MAX},
    {"counters/port_rcv_data", PORT(rcv_bytes), 4, UINT64_MAX},
    {"counters/port_xmit_packets", PORT(xmit_packets), 1, UINT64_MAX},
    {"counters/port_rcv_packets", PORT(rcv_packets), 1, UINT64_MAX},
    {"counters/unicast_xmit_packets", PORT(xmit_packets), 1, UINT64_MAX},
    {"counters/unicast_rcv_packets", PORT(rcv_packets), 1, UINT64_MAX},
    {"counters/port_xmit_wait", PORT(xmit_wait), 1, UINT32_MAX},
    {"counters/port_xmit_discards", PORT(xmit_discards), 1, UINT16_MAX},
    {"counters/port_rcv_errors", PORT(rcv_errors), 1, UINT16_MAX},
    {"counters/symbol_error", PORT(symbol_errors), 1, UINT16_MAX},
    {"counters/link_downed", PORT(link_downed), 1, UINT8_MAX},
    {"hw_counters/out_of_sequence", TRANSPORT(naks_sent), 1, UINT64_MAX},
    {"hw_counters/packet_seq_err", TRANSPORT(naks_received), 1, UINT64_MAX},
    {"hw_counters/local_ack_timeout_err", TRANSPORT(ack_timeouts), 1, UINT64_MAX},
    {"hw_counters/duplicate_request", TRANSPORT(duplicates), 1, UINT64_MAX},
    {"hw_counters/np_ecn_marked_roce_packets", TRANSPORT(cnps_sent), 1, UINT64_MAX}, /* each gets a CNP */
    {"hw_counters/np_cnp_sent", TRANSPORT(cnps_sent), 1, UINT64_MAX},
    {"hw_counters/rp_cnp_handled", TRANSPORT(cnps_handled), 1, UINT64_MAX},
    {"hw_counters/rx_write_requests", VERBS(VERBS_RX_WRITE_REQUESTS), 1, UINT64_MAX},
    {"hw_counters/rx_read_requests", VERBS(VERBS_RX_READ_REQUESTS), 1, UINT64_MAX},
    {"hw_counters/rx_atomic_requests", VERBS(VERBS_RX_ATOMIC_REQUESTS), 1, UINT64_MAX},
    {"hw_counters/out_of_buffer", VERBS(VERBS_OUT_OF_BUFFER), 1, UINT64_MAX},
    {"hw_counters/rnr_nak_retry_err", VERBS(VERBS_RNR_NAKS), 1, UINT64_MAX},
    {"hw_counters/req_cqe_error", VERBS(VERBS_REQ_CQE_ERROR), 1, UINT64_MAX},
    {"hw_counters/req_cqe_flush_error", VERBS(VERBS_REQ_CQE_FLUSH_ERROR), 1, UINT64_MAX},
    {"hw_counters/req_remote_access_errors", VERBS(VERBS_REQ_REMOTE_ACCESS_ERRORS), 1, UINT64_MAX},
    {"hw_counters/req_remote_invalid_request", VERBS(VERBS_REQ_REMOTE_INVALID_REQUEST), 1, UINT64_MAX},
    {"hw_counters/req_rnr_retries_exceeded", VERBS(VERBS_REQ_RNR_RETRIES_EXCEEDED), 1, UINT64_MAX},
    {"hw_counters/req_transport_retries_exceeded", VERBS(VERBS_REQ_TRANSPORT_RETRIES_EXCEEDED), 1,
     UINT64_MAX},
    {"hw_counters/resp_cqe_error", VERBS(VERBS_RESP_CQE_ERROR), 1, UINT64_MAX},
    {"hw_counters/resp_cqe_flush_error", VERBS(VERBS_RESP_CQE_FLUSH_ERROR), 1, UINT64_MAX},
    {"hw_counters/resp_local_length_error", VERBS(VERBS_RESP_LOCAL_LENGTH_ERROR), 1, UINT64_MAX},
    {"hw_counters/resp_remote_access_errors", VERBS(VERBS_RESP_REMOTE_ACCESS_ERRORS), 1, UINT64_MAX},
};

/* What these count never happens in the model. */
static const char *const always_zero[] = {
    "counters/VL15_dropped",
    "counters/excessive_buffer_overrun_errors",
    "counters/link_error_recovery",
    "counters/local_link_integrity_errors",
    "counters/multicast_rcv_packets",
    "counters/multicast_xmit_packets",
    "counters/port_rcv_constraint_errors",
    "counters/port_rcv_remote_physical_errors",
    "counters/port_rcv_switch_relay_errors",
    "counters/port_xmit_constraint_errors",
    "hw_counters/implied_nak_seq_err",
    "hw_counters/roce_adp_retrans",
    "hw_counters/roce_adp_retrans_to",
    "hw_counters/roce_slow_restart",
    "hw_counters/roce_slow_restart_cnps",
    "hw_counters/roce_slow_restart_trans",
    "hw_counters/rp_cnp_ignored",
    "hw_counters/rx_dct_connect",
    "hw_counters/rx_icrc_encapsulated",
};

static uint64_t value_of(const struct counter *counter, const struct sysfs_counts *counts)
{
    uint64_t value;
    memcpy(&value, (const char *)counts + counter->offset, sizeof value);
    return MIN(value / counter->unit, counter->most);
}

void sysfs_add_counters(const struct sysfs_device *device)
{
    sysfs_make_folder(&device->port, "counters");
    sysfs_make_folder(&device->port, "hw_counters");
    sysfs_constant(&device->port, "hw_counters/lifespan", "%d", LIFESPAN_MS);
    for (size_t i = 0; i < ARRAY_LENGTH(always_zero); i++)
        sysfs_constant(&device->port, always_zero[i], "0");
    for (size_t i = 0; i < ARRAY_LENGTH(counters); i++)
        sysfs_variable(&device->port, counters[i].name, "0");
}

void sysfs_show_counters(struct sysfs_device *device, const struct sysfs_counts *counts)
{
    if (memcmp(counts, &device->counts, sizeof *counts) == 0)
        return;
    for (const struct counter *counter = counters; counter < counters + ARRAY_LENGTH(counters); counter++)
        if (value_of(counter, counts) != value_of(counter, &device->counts))
            sysfs_variable(&device->port, counter->name, "%" PRIu64, value_of(counter, counts));
    device->counts = *counts;
}
