/* The SL-to-VL map and the lane arbitration tables (IBA volume 1, sections 7.6.6 and 7.6.9). */
#include <endian.h>
#include <string.h>
#include <sys/param.h>

#include "emulator/mad/programming.h"

enum {
    LANE_BITS = 4,
    LANE_MASK = 0xf,
    BLOCK_SHIFT = 16,
    LOW_BLOCK = 1,
    HIGH_BLOCK = 3,
};

uint16_t lane_map_set(const struct mad *request, uint32_t modifier, uint8_t *data)
{
    struct fabric_settings *settings = &request->subnet->fabric->settings;
    bool changed = false;
    uint64_t map;

    (void)modifier;
    if (!request->subnet->takeover)
        return UMAD_STATUS_ATTR_NOT_SUPPORTED;
    memcpy(&map, data, sizeof map);
    for (uint32_t sl = 0; sl < SERVICE_LEVELS && !mad_at_switch(request); sl++) {
        const uint8_t lane = be64toh(map) >> LANE_BITS * (SERVICE_LEVELS - 1 - sl) & LANE_MASK;

        if (lane < MAX_LANES && lane != settings->lane_of_sl[sl]) {
            settings->lane_of_sl[sl] = lane;
            changed = true;
        }
    }
    if (changed)
        simulation_lanes_changed(request->subnet->simulation);
    return UMAD_STATUS_SUCCESS;
}

/* A lane's weight is the sum of its entries. The high table goes first only when nothing limits it. */
static void follow_arbitration(struct mad_subnet *subnet)
{
    const struct lane_arbitration *arbitration = &subnet->takeover->arbitration;
    struct fabric_settings *settings = &subnet->fabric->settings;
    uint32_t sums[LANE_MASK + 1] = {0};
    uint32_t most = UINT8_MAX;

    settings->priority_lanes = 0;
    for (uint32_t table = 0; table < ARBITRATION_TABLES; table++) {
        for (uint32_t i = 0; i < MAD_LANE_ARBITRATION_ENTRIES; i++) {
            const struct arbitration_entry *entry = &arbitration->tables[table][i];
            const uint32_t lane = entry->lane & LANE_MASK;

            sums[lane] += entry->weight;
            most = MAX(most, sums[lane]);
            if (table == ARBITRATION_HIGH && entry->weight &&
                arbitration->high_limit == UNLIMITED_HIGH_PRIORITY)
                settings->priority_lanes |= (uint16_t)(1U << lane);
        }
    }
    for (uint32_t lane = 0; lane < MAX_LANES; lane++) {
        const uint32_t weight = sums[lane] * UINT8_MAX / most;

        settings->lane_weights[lane] = (uint8_t)(weight ? weight : 1);
    }
    simulation_lanes_changed(subnet->simulation);
}

enum arbitration_table arbitration_table_of(uint32_t modifier)
{
    if (modifier >> BLOCK_SHIFT == LOW_BLOCK)
        return ARBITRATION_LOW;
    return modifier >> BLOCK_SHIFT == HIGH_BLOCK ? ARBITRATION_HIGH : ARBITRATION_TABLES;
}

uint16_t arbitration_set(const struct mad *request, uint32_t modifier, uint8_t *data)
{
    struct takeover *takeover = request->subnet->takeover;
    const enum arbitration_table table = arbitration_table_of(modifier);
    const size_t bytes = sizeof *takeover->arbitration.tables;

    if (!takeover)
        return UMAD_STATUS_ATTR_NOT_SUPPORTED;
    if (table == ARBITRATION_TABLES)
        return UMAD_STATUS_INVALID_ATTR_VALUE;
    if (!mad_at_switch(request) && memcmp(takeover->arbitration.tables[table], data, bytes) != 0) {
        memcpy(takeover->arbitration.tables[table], data, bytes);
        takeover->arbitration.is_set = true;
        follow_arbitration(request->subnet);
    }
    return UMAD_STATUS_SUCCESS;
}

void arbitration_set_high_limit(const struct mad *request, uint8_t limit)
{
    struct takeover *takeover = request->subnet->takeover;

    if (!takeover || mad_at_switch(request) || takeover->arbitration.high_limit == limit)
        return;
    takeover->arbitration.high_limit = limit;
    if (takeover->arbitration.is_set)
        follow_arbitration(request->subnet);
}
