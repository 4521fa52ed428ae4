/*
 * What libibumad and the emulator say to each other. Each message follows its length in 4 big-endian bytes
 * and opens with a struct mad_message, in the machine's own byte order. A connection either asks questions,
 * each of which has one answer, or opens a port, and from then on carries only its agents and their MADs.
 */
#ifndef EMULATOR_INSIDE_PROTOCOL_MAD_H
#define EMULATOR_INSIDE_PROTOCOL_MAD_H

#include <infiniband/umad_types.h>
#include <stdbool.h>
#include <stdint.h>

#define MAD_SERVICE "umad"

enum {
    MAD_BYTES = 256,
    MAD_MAX_MESSAGE_BYTES = 64 << 20,
    MAD_PARTITION_KEYS = 32, /* one block */
};

enum mad_message_kind {
    MAD_ASK_ADAPTER, /* answered with a struct mad_adapter, or ENODEV past the last rail */
    MAD_ASK_METHODS, /* with a struct mad_registration; answered with EPERM when another agent has them */
    MAD_OPEN,        /* answered with 0 or ENODEV */
    MAD_REGISTER,    /* with a struct mad_registration */
    MAD_UNREGISTER,
    MAD_DATAGRAM, /* either way, with a MAD; one that times out comes back with ETIMEDOUT */
};

struct mad_message {
    uint32_t kind;
    uint32_t rail;
    uint32_t agent;
    uint32_t status;              /* an errno */
    uint32_t timeout_ms, retries; /* with no timeout, no response is awaited */
    ib_mad_addr_t address;        /* the other end's */
};

struct mad_registration {
    uint64_t methods[2]; /* a bit for each method whose requests the agent takes */
    uint32_t oui;        /* of a vendor's class in the second range */
    uint8_t class_id, class_version;
};

struct mad_adapter {
    uint64_t node_guid, system_guid, port_guid, gid_prefix;
    uint32_t device_id, capabilities, rate_gbps;
    uint16_t lid, manager_lid;
    uint16_t partition_keys[MAD_PARTITION_KEYS];
    uint8_t lmc, manager_sl, state, physical_state;
    uint8_t is_ethernet;
};

static inline bool mad_class_has_oui(int class_id)
{
    return class_id >= UMAD_CLASS_VENDOR_RANGE2_START && class_id <= UMAD_CLASS_VENDOR_RANGE2_END;
}

static inline uint32_t mad_oui(const uint8_t bytes[3])
{
    return (uint32_t)bytes[0] << 16 | (uint32_t)bytes[1] << 8 | bytes[2];
}

#endif
