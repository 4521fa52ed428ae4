/* The administrator's records that wrap a subnet-management attribute, and the table of all kinds. */
#include <infiniband/umad_sa.h>
#include <string.h>

#include "emulator/mad/administrator.h"
#include "emulator/mad/attributes.h"

/* Every record here opens with a LID, and those of ports and tables go on with what picks one. */
enum component {
    COMPONENT_LID,
    COMPONENT_SECOND,
    COMPONENT_THIRD,
    COMPONENT_FOURTH,
    COMPONENT_CAPABILITIES = 7, /* of a PortInfoRecord */
};

enum {
    SHORT_ID_BYTES = 4,
    LONG_ID_BYTES = 8,
    NODE_INFO_BYTES = 40,
    MATCH_CAPABILITY_BITS_SHIFT = 31, /* in a PortInfoRecord's modifier */
};

static const struct port *port_at(const struct record_query *query, uint32_t port)
{
    return &query->subnet->fabric->ports[port];
}

static const struct device *device_at(const struct record_query *query, uint32_t port)
{
    return &query->subnet->fabric->devices[port_at(query, port)->device];
}

static bool is_switch(const struct record_query *query, uint32_t port)
{
    return device_at(query, port)->kind == DEVICE_SWITCH;
}

/* The port numbers behind one LID: all of a switch's, or one of an adapter's. */
struct numbers {
    uint32_t first, last;
};

static struct numbers numbers_of(const struct record_query *query, uint32_t port)
{
    const uint32_t own = fabric_port_number(query->subnet->fabric, port);

    return is_switch(query, port) ? (struct numbers){0, device_at(query, port)->port_count}
                                  : (struct numbers){own, own};
}

static void start_record(const struct record_query *query, uint8_t record[MAX_RECORD_BYTES], uint32_t port,
                         uint32_t second)
{
    memset(record, 0, MAX_RECORD_BYTES);
    record_set(query->kind, record, COMPONENT_LID, port_at(query, port)->lid);
    record_set(query->kind, record, COMPONENT_SECOND, second);
}

static void list_node(struct record_query *query, uint32_t port)
{
    uint8_t record[MAX_RECORD_BYTES];

    start_record(query, record, port, 0);
    mad_node_info(query->subnet, port, record + SHORT_ID_BYTES);
    mad_describe_node(query->subnet, port_at(query, port)->device, record + SHORT_ID_BYTES + NODE_INFO_BYTES);
    record_offer(query, record, 0);
}

static void list_ports(struct record_query *query, uint32_t port)
{
    const struct numbers numbers = numbers_of(query, port);
    const bool by_bits =
        query->modifier >> MATCH_CAPABILITY_BITS_SHIFT && record_asks(query, COMPONENT_CAPABILITIES);
    const uint64_t needed = by_bits ? record_get(query->kind, query->wanted, COMPONENT_CAPABILITIES) : 0;
    uint8_t record[MAX_RECORD_BYTES];

    for (uint32_t number = numbers.first; number <= numbers.last; number++) {
        start_record(query, record, port, number);
        mad_port_info(query->subnet, port, number, record + SHORT_ID_BYTES);
        if (!needed || (record_get(query->kind, record, COMPONENT_CAPABILITIES) & needed) == needed)
            record_offer(query, record, by_bits ? 1U << COMPONENT_CAPABILITIES : 0);
    }
}

static void list_links(struct record_query *query, uint32_t port)
{
    const struct numbers numbers = numbers_of(query, port);
    uint8_t record[MAX_RECORD_BYTES];

    for (uint32_t number = numbers.first ? numbers.first : 1; number <= numbers.last; number++) {
        const struct port *near = port_at(query, device_at(query, port)->first_port + number - 1);

        if (!near->active)
            continue;
        start_record(query, record, port, number);
        record_set(query->kind, record, COMPONENT_THIRD,
                   fabric_port_number(query->subnet->fabric, near->peer));
        record_set(query->kind, record, COMPONENT_FOURTH, port_at(query, near->peer)->lid);
        record_offer(query, record, 0);
    }
}

static void list_switch(struct record_query *query, uint32_t port)
{
    uint8_t record[MAX_RECORD_BYTES];

    if (!is_switch(query, port))
        return;
    start_record(query, record, port, 0);
    mad_switch_info(query->subnet, port_at(query, port)->device, record + SHORT_ID_BYTES);
    record_offer(query, record, 0);
}

static void list_manager(struct record_query *query, uint32_t port)
{
    uint8_t record[MAX_RECORD_BYTES];

    if (port_at(query, port)->lid != port_at(query, query->manager_port)->lid)
        return;
    start_record(query, record, port, 0);
    mad_manager_info(query->subnet, port, record + SHORT_ID_BYTES);
    record_offer(query, record, 0);
}

/* One block of a table, as the port itself would give it. */
struct block {
    uint16_t attribute;
    uint32_t modifier;
    uint32_t second, third;
};

static void offer_block(struct record_query *query, uint32_t port, struct block block)
{
    const struct mad_attribute *attribute = mad_find_attribute(&mad_subnet_management_class, block.attribute);
    const struct mad request = {
        .subnet = query->subnet, .port = port, .device = port_at(query, port)->device};
    uint8_t record[MAX_RECORD_BYTES];

    start_record(query, record, port, block.second);
    record_set(query->kind, record, COMPONENT_THIRD, block.third);
    if (attribute->get(&request, block.modifier, record + LONG_ID_BYTES) == UMAD_STATUS_SUCCESS)
        record_offer(query, record, 0);
}

static void list_forwarding(struct record_query *query, uint32_t port)
{
    for (uint32_t i = 0; is_switch(query, port) && i <= query->subnet->top_lid / MAD_LIDS_IN_BLOCK; i++)
        offer_block(query, port, (struct block){UMAD_SM_ATTR_LINEAR_FT, i, i, 0});
}

static void list_guids(struct record_query *query, uint32_t port)
{
    offer_block(query, port, (struct block){UMAD_SM_ATTR_GUID_INFO, 0, 0, 0});
}

static void list_partitions(struct record_query *query, uint32_t port)
{
    offer_block(query, port, (struct block){UMAD_SM_ATTR_PKEY_TABLE, 0, 0, numbers_of(query, port).first});
}

static void list_lane_maps(struct record_query *query, uint32_t port)
{
    const struct numbers numbers = numbers_of(query, port);
    const uint32_t last_in = is_switch(query, port) ? numbers.last : 0;

    for (uint32_t in = 0; in <= last_in; in++)
        for (uint32_t out = numbers.first; out <= numbers.last; out++)
            offer_block(query, port, (struct block){UMAD_SM_ATTR_SLVL_TABLE, in << 8 | out, in, out});
}

static void list_arbitration(struct record_query *query, uint32_t port)
{
    const struct numbers numbers = numbers_of(query, port);

    for (uint32_t out = numbers.first; out <= numbers.last; out++)
        for (uint32_t block = 1; block <= 4; block++)
            offer_block(query, port,
                        (struct block){UMAD_SM_ATTR_VL_ARB_TABLE, block << 16 | out, out, block});
}

/* Component widths, from IBA volume 1, section 15.2.5. */
static const uint16_t node_bits[] = {16, 16, 8, 8, 8, 8, 64, 64, 64, 16, 16, 32, 8, 24, 512, 0};
static const uint16_t port_bits[] = {16, 8,  8, 64, 64, 16, 16, 32, 16, 16, 8,  8, 8,  8,  4, 4, 4, 4, 2, 3,
                                     3,  4,  4, 4,  4,  4,  4,  8,  8,  8,  4,  4, 3,  5,  4, 1, 1, 1, 1, 16,
                                     16, 16, 8, 1,  2,  5,  3,  5,  4,  4,  16, 8, 24, 16, 4, 4, 3, 5, 0};
static const uint16_t link_bits[] = {16, 8, 8, 16, 0};
static const uint16_t switch_bits[] = {16, 16, 16, 16, 16, 16, 8, 8, 8, 5, 1, 2, 16, 16, 1, 1, 1, 1, 1, 0};
static const uint16_t manager_bits[] = {16, 16, 64, 64, 32, 4, 4, 0};
static const uint16_t forwarding_bits[] = {16, 16, 32, 512, 0};
static const uint16_t guid_bits[] = {16, 8, 8, 32, 64, 64, 64, 64, 64, 64, 64, 64, 0};
static const uint16_t partition_bits[] = {16, 16, 8, 24, 512, 0};
static const uint16_t lane_map_bits[] = {16, 8, 8, 32, 64, 0};
static const uint16_t arbitration_bits[] = {16, 8, 8, 32, 512, 0};

static const struct record_kind kinds[] = {
    {UMAD_SA_ATTR_NODE_REC, 112, node_bits, COMPONENT_LID, list_node},
    {UMAD_SA_ATTR_PORT_INFO_REC, 72, port_bits, COMPONENT_LID, list_ports},
    {UMAD_SA_ATTR_LINK_REC, 8, link_bits, COMPONENT_LID, list_links},
    {UMAD_SA_ATTR_SWITCH_INFO_REC, 24, switch_bits, COMPONENT_LID, list_switch},
    {UMAD_SA_ATTR_SM_INFO_REC, 32, manager_bits, COMPONENT_LID, list_manager},
    {UMAD_SA_ATTR_LINEAR_FT_REC, 72, forwarding_bits, COMPONENT_LID, list_forwarding},
    {UMAD_SA_ATTR_GUID_INFO_REC, 72, guid_bits, COMPONENT_LID, list_guids},
    {UMAD_SA_ATTR_PKEY_TABLE_REC, 72, partition_bits, COMPONENT_LID, list_partitions},
    {UMAD_SA_ATTR_SLVL_REC, 16, lane_map_bits, COMPONENT_LID, list_lane_maps},
    {UMAD_SA_ATTR_VL_ARB_REC, 72, arbitration_bits, COMPONENT_LID, list_arbitration},
    /* The built-in manager has no multicast groups, services or subscribers. */
    {.id = UMAD_SA_ATTR_MCAST_FT_REC, .bytes = 72},
    {.id = UMAD_SA_ATTR_MCMEMBER_REC, .bytes = 56},
    {.id = UMAD_SA_ATTR_SERVICE_REC, .bytes = MAX_RECORD_BYTES},
    {.id = UMAD_SA_ATTR_INFORM_INFO_REC, .bytes = 64},
};

const struct record_kind *record_kind_find(uint16_t id)
{
    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
        if (kinds[i].id == id)
            return &kinds[i];
    return id == path_record_kind.id ? &path_record_kind : NULL;
}
