/* A port's counters, under their InfiniBand names. Data is counted in bytes, headers included. */
#ifndef FABRIC_MODEL_ENGINE_COUNTERS_H
#define FABRIC_MODEL_ENGINE_COUNTERS_H

#include <stdint.h>

/* PortXmitWait counts ticks, whose length the vendor chooses. Railyard's is 4 ns. */
#define XMIT_WAIT_TICK_PS 4000

struct port_counters {
    uint64_t xmit_bytes;     /* PortXmitData, times 4 */
    uint64_t rcv_bytes;      /* PortRcvData, times 4 */
    uint64_t xmit_packets;   /* PortXmitPkts */
    uint64_t rcv_packets;    /* PortRcvPkts */
    uint64_t xmit_wait;      /* PortXmitWait: ticks with data to send and no credit to send it */
    uint64_t xmit_discards;  /* PortXmitDiscards: the port was down or its queue full */
    uint64_t rcv_errors;     /* PortRcvErrors: packets with a bad CRC */
    uint64_t relay_errors;   /* PortRcvSwitchRelayErrors: packets with no route */
    uint64_t symbol_errors;  /* SymbolErrorCounter */
    uint64_t link_downed;    /* LinkDownedCounter */
    uint64_t marked_packets; /* given FECN or ECN by this switch port */
    uint64_t cnps_sent;      /* np_cnp_sent: congestion notifications, BECNs included */
    uint64_t cnps_handled;   /* rp_cnp_handled */
    uint64_t xmit_pauses;    /* tx_prio_pause: times it paused a lane of its peer */
    uint64_t rcv_pauses;     /* rx_prio_pause */
    uint64_t naks_sent;      /* out_of_sequence: gaps in what a NIC received */
    uint64_t naks_received;  /* packet_seq_err */
    uint64_t ack_timeouts;   /* local_ack_timeout_err */
    uint64_t duplicates;     /* duplicate_request: packets that had arrived before */
};

/* A port's PortXmitData and PortXmitWait since time 0, unrounded. */
struct port_reading {
    double sent_bytes;
    double waited_ps;
};

#endif
