/* Switches' settings and forwarding tables, and partitions (IBA volume 1, section 14.2.5). */
#include "emulator/mad/programming.h"

#include <endian.h>
#include <infiniband/mad.h>
#include <string.h>

#include "fabric-model/routing/tables.h"

enum {
    MULTICAST_LIDS_IN_BLOCK = 32,
    MULTICAST_POSITION_SHIFT = 28, /* which sixteen ports */
    MULTICAST_PORTS_IN_BLOCK = 16,
    PARTITION_BLOCK_MASK = 0xffff,
    PARTITION_PORT_SHIFT = 16,
};

/* NULL unless the request may program the switch that it has reached. */
static struct programmed_device *programmed_switch(const struct mad *request)
{
    const struct takeover *takeover = request->subnet->takeover;

    return takeover && mad_at_switch(request) ? &takeover->devices[request->device] : NULL;
}

uint16_t switch_info_set(const struct mad *request, uint32_t modifier, uint8_t *data)
{
    struct programmed_device *device = programmed_switch(request);

    (void)modifier;
    if (!device)
        return UMAD_STATUS_ATTR_NOT_SUPPORTED;
    if (mad_get_field(data, 0, IB_SW_LINEAR_FDB_TOP_F) >= TABLE_LIDS)
        return UMAD_STATUS_INVALID_ATTR_VALUE;
    memcpy(device->switch_info, data, sizeof device->switch_info);
    if (mad_get_field(data, 0, IB_SW_STATE_CHANGE_F))
        device->port_state_changed = false;
    return UMAD_STATUS_SUCCESS;
}

void switch_info_overlay(const struct mad_subnet *subnet, uint32_t device, uint8_t *data)
{
    static const enum MAD_FIELDS kept[] = {IB_SW_LINEAR_FDB_TOP_F, IB_SW_DEF_PORT_F,
                                           IB_SW_DEF_MCAST_PRIM_F, IB_SW_DEF_MCAST_NOT_PRIM_F,
                                           IB_SW_LIFE_TIME_F,      IB_SW_MCAST_FDB_TOP_F};

    if (!subnet->takeover)
        return;

    struct programmed_device *programmed = &subnet->takeover->devices[device];

    for (size_t i = 0; i < ARRAY_LENGTH(kept); i++)
        mad_set_field(data, 0, kept[i], mad_get_field(programmed->switch_info, 0, kept[i]));
    mad_set_field(data, 0, IB_SW_STATE_CHANGE_F, programmed->port_state_changed);
}

uint16_t forwarding_table_set(const struct mad *request, uint32_t modifier, uint8_t *data)
{
    if (!programmed_switch(request))
        return UMAD_STATUS_ATTR_NOT_SUPPORTED;
    if (modifier >= TABLE_LIDS / MAD_LIDS_IN_BLOCK)
        return UMAD_STATUS_INVALID_ATTR_VALUE;

    struct forwarding_tables *tables = request->subnet->takeover->tables;
    bool stored = true;

    for (uint32_t i = 0; i < MAD_LIDS_IN_BLOCK && stored; i++)
        stored = tables_set(tables, request->device, modifier * MAD_LIDS_IN_BLOCK + i, data[i]);
    simulation_use_tables(request->subnet->simulation, tables);
    return stored ? UMAD_STATUS_SUCCESS : UMAD_STATUS_BUSY;
}

static bool names_multicast_block(const struct mad *request, uint32_t modifier)
{
    const uint32_t position = modifier >> MULTICAST_POSITION_SHIFT;
    const uint32_t block = modifier - (position << MULTICAST_POSITION_SHIFT);

    return block < MULTICAST_LIDS / MULTICAST_LIDS_IN_BLOCK &&
           position * MULTICAST_PORTS_IN_BLOCK <=
               request->subnet->fabric->devices[request->device].port_count;
}

static struct multicast_block *find_multicast(const struct programmed_device *device, uint32_t modifier)
{
    for (uint32_t i = 0; device && i < device->multicast_count; i++)
        if (device->multicast[i].modifier == modifier)
            return &device->multicast[i];
    return NULL;
}

uint16_t multicast_table_get(const struct mad *request, uint32_t modifier, uint8_t *data)
{
    const struct multicast_block *block = find_multicast(programmed_switch(request), modifier);

    if (!mad_at_switch(request))
        return UMAD_STATUS_ATTR_NOT_SUPPORTED;
    if (!names_multicast_block(request, modifier))
        return UMAD_STATUS_INVALID_ATTR_VALUE;
    if (block)
        memcpy(data, block->data, sizeof block->data);
    return UMAD_STATUS_SUCCESS;
}

uint16_t multicast_table_set(const struct mad *request, uint32_t modifier, uint8_t *data)
{
    struct programmed_device *device = programmed_switch(request);
    struct multicast_block *block = find_multicast(device, modifier);

    if (!device)
        return UMAD_STATUS_ATTR_NOT_SUPPORTED;
    if (!names_multicast_block(request, modifier))
        return UMAD_STATUS_INVALID_ATTR_VALUE;
    if (!block) {
        if (!ARRAY_RESERVE(device->multicast, device->multicast_capacity,
                           (uint64_t)device->multicast_count + 1))
            return UMAD_STATUS_BUSY;
        block = &device->multicast[device->multicast_count++];
    }
    block->modifier = modifier;
    memcpy(block->data, data, sizeof block->data);
    return UMAD_STATUS_SUCCESS;
}

/* Only end ports have a table: switches enforce no partitions on their cables. */
uint16_t partition_table_set(const struct mad *request, uint32_t modifier, uint8_t *data)
{
    if (!request->subnet->takeover)
        return UMAD_STATUS_ATTR_NOT_SUPPORTED;
    if (modifier & PARTITION_BLOCK_MASK || (mad_at_switch(request) && modifier >> PARTITION_PORT_SHIFT))
        return UMAD_STATUS_INVALID_ATTR_VALUE;

    struct partition_table *table = takeover_partitions(request->subnet, request->port);

    memcpy(table->keys, data, sizeof table->keys);
    for (size_t i = 0; i < PARTITION_KEYS; i++)
        table->keys[i] = be16toh(table->keys[i]);
    return UMAD_STATUS_SUCCESS;
}
