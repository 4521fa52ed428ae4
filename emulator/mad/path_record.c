/* The administrator's PathRecords: one for each pair of ports that routes join and partitions allow. */
#include <endian.h>
#include <infiniband/umad_sa.h>
#include <string.h>
#include <sys/param.h>

#include "emulator/mad/administrator.h"
#include "fabric-model/network/partition.h"

enum path_component {
    PATH_SERVICE_HIGH,
    PATH_SERVICE_LOW,
    PATH_TO_GID,
    PATH_FROM_GID,
    PATH_TO_LID,
    PATH_FROM_LID,
    PATH_REVERSIBLE = 11,
    PATH_KEY = 13,
    PATH_SL = 15,
    PATH_MTU = 17, /* each of these three follows its selector */
    PATH_RATE = 19,
    PATH_LIFE = 21,
};

enum {
    PATH_BYTES = 64,
    TO_GID_OFFSET = 8,
    FROM_GID_OFFSET = 24,
    GID_BYTES = 16,
    PACKET_LIFE = 18, /* opensm's default subnet timeout */
    SLOWEST_RATE = 2,
    MTU_UNIT_SHIFT = 7, /* code 1 is 256 bytes */
};

/* By PathRecord's rate code. */
static const uint16_t rates_gbps[] = {0,   0,   2,  10,  30,  5,   20, 40, 60,  80,  120, 14,  56,
                                      112, 168, 25, 100, 200, 300, 28, 50, 400, 600, 800, 1200};

static const uint16_t components[] = {8, 56, 128, 128, 16, 16, 1, 3, 20, 8, 8, 1,
                                      7, 16, 12,  4,   2,  6,  2, 6, 2,  6, 8, 0};

static void write_gid(const struct port *port, uint8_t gid[GID_BYTES])
{
    const uint64_t halves[] = {htobe64(MAD_DEFAULT_GID_PREFIX), htobe64(port->guid)};

    memcpy(gid, halves, GID_BYTES);
}

static bool has_wanted_gid(const struct record_query *query, uint32_t port, uint32_t component, size_t offset)
{
    uint8_t gid[GID_BYTES];

    write_gid(&query->subnet->fabric->ports[port], gid);
    return !record_asks(query, component) || memcmp(gid, query->wanted + offset, GID_BYTES) == 0;
}

/* 0 when they may not talk. */
static uint16_t shared_key(const struct record_query *query, uint32_t from, uint32_t to)
{
    const struct port *ports = query->subnet->fabric->ports;
    const uint64_t wanted = record_get(query->kind, query->wanted, PATH_KEY);
    struct partition_table near;
    struct partition_table far;

    if (ports[from].nic != NO_INDEX && ports[to].nic != NO_INDEX &&
        !simulation_connected(query->subnet->simulation, ports[from].nic, ports[to].nic))
        return 0;
    mad_partition_keys(query->subnet, from, near.keys);
    mad_partition_keys(query->subnet, to, far.keys);
    for (uint32_t i = 0; i < PARTITION_KEYS && record_asks(query, PATH_KEY); i++)
        if ((near.keys[i] | PARTITION_FULL_MEMBER) != (wanted | PARTITION_FULL_MEMBER))
            near.keys[i] = 0;
    return partition_shared_key(&near, &far);
}

/* The slowest link of a route that is known to arrive. */
static uint64_t least_bps(struct mad_subnet *subnet, uint32_t from, uint32_t to)
{
    const struct fabric *fabric = subnet->fabric;
    const struct port *at = &fabric->ports[from];
    uint64_t least = UINT64_MAX;

    while (at->device != fabric->ports[to].device) {
        const struct device *device = &fabric->devices[at->device];

        if (device->kind == DEVICE_SWITCH)
            at = &fabric->ports[device->first_port - 1 +
                                mad_forwarding_entry(subnet, at->device, fabric->ports[to].lid)];
        least = MIN(least, at->rate_bps);
        at = &fabric->ports[at->peer];
    }
    return least == UINT64_MAX ? at->rate_bps : least;
}

/* The codes go by a link's name, which is up to a quarter above the rate of its data. */
static uint32_t rate_code(uint64_t rate_bps)
{
    const double gbps = (double)rate_bps / 1e9;
    uint32_t best = SLOWEST_RATE;

    for (uint32_t code = SLOWEST_RATE; code < ARRAY_LENGTH(rates_gbps); code++)
        if (rates_gbps[code] == (uint64_t)gbps)
            return code;
        else if (rates_gbps[code] <= gbps * 1.25 && rates_gbps[code] > rates_gbps[best])
            best = code;
    return best;
}

static uint64_t magnitude(uint32_t component, uint64_t code)
{
    if (component != PATH_RATE)
        return code;
    return code < ARRAY_LENGTH(rates_gbps) ? rates_gbps[code] : UINT64_MAX;
}

/* Writes the largest value up to `most` that the query's selector accepts; false if there is none. */
static bool select_value(const struct record_query *query, uint8_t *record, uint32_t component, uint32_t most)
{
    const uint64_t wanted = magnitude(component, record_get(query->kind, query->wanted, component));
    const uint64_t selector = record_asks(query, component) && record_asks(query, component - 1)
                                  ? record_get(query->kind, query->wanted, component - 1)
                                  : UMAD_SA_SELECTOR_LARGEST_AVAIL;
    uint32_t best = 0;

    for (uint32_t code = 1; code <= UMAD_SA_RATE_MTU_PKT_LIFE_MASK; code++) {
        const uint64_t value = magnitude(component, code);
        const bool accepted[] = {[UMAD_SA_SELECTOR_GREATER_THAN] = value > wanted,
                                 [UMAD_SA_SELECTOR_LESS_THAN] = value < wanted,
                                 [UMAD_SA_SELECTOR_EXACTLY] = value == wanted,
                                 [UMAD_SA_SELECTOR_LARGEST_AVAIL] = true};

        if (accepted[selector] && value <= magnitude(component, most) && value > magnitude(component, best))
            best = code;
    }
    record_set(query->kind, record, component - 1, UMAD_SA_SELECTOR_EXACTLY);
    record_set(query->kind, record, component, best);
    return best != 0;
}

static void offer_path(struct record_query *query, uint32_t from, uint32_t to)
{
    static const uint32_t echoed[] = {PATH_SERVICE_HIGH, PATH_SERVICE_LOW, PATH_SL};
    struct mad_subnet *subnet = query->subnet;
    const struct record_kind *kind = query->kind;
    const struct port *ports = subnet->fabric->ports;
    const uint16_t key = shared_key(query, from, to);
    const uint32_t mtu = (uint32_t)__builtin_ctz(subnet->fabric->settings.mtu_bytes) - MTU_UNIT_SHIFT;
    uint8_t record[PATH_BYTES] = {0};

    if (!key || mad_route(subnet, from, ports[to].lid) == NO_INDEX)
        return;
    for (size_t i = 0; i < ARRAY_LENGTH(echoed); i++)
        if (record_asks(query, echoed[i]))
            record_set(kind, record, echoed[i], record_get(kind, query->wanted, echoed[i]));
    write_gid(&ports[to], record + TO_GID_OFFSET);
    write_gid(&ports[from], record + FROM_GID_OFFSET);
    record_set(kind, record, PATH_TO_LID, ports[to].lid);
    record_set(kind, record, PATH_FROM_LID, ports[from].lid);
    record_set(kind, record, PATH_REVERSIBLE, 1);
    record_set(kind, record, PATH_KEY, key);
    if (select_value(query, record, PATH_MTU, mtu) && select_value(query, record, PATH_LIFE, PACKET_LIFE) &&
        select_value(query, record, PATH_RATE, rate_code(least_bps(subnet, from, to))))
        record_offer(query, record, UINT64_MAX);
}

static void list_paths(struct record_query *query, uint32_t from)
{
    uint32_t first = 1;
    uint32_t last = query->subnet->top_lid;

    if (!has_wanted_gid(query, from, PATH_FROM_GID, FROM_GID_OFFSET))
        return;
    if (record_asks(query, PATH_TO_LID))
        first = last = (uint32_t)record_get(query->kind, query->wanted, PATH_TO_LID);
    for (uint32_t lid = first; lid <= last; lid++) {
        const uint32_t to = mad_port_of_lid(query->subnet, lid);

        if (to != NO_INDEX && has_wanted_gid(query, to, PATH_TO_GID, TO_GID_OFFSET))
            offer_path(query, from, to);
    }
}

const struct record_kind path_record_kind = {UMAD_SA_ATTR_PATH_REC, PATH_BYTES, components, PATH_FROM_LID,
                                             list_paths};
