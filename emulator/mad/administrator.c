/* Matches queries against records, and answers them. */
#include "emulator/mad/administrator.h"

#include <endian.h>
#include <infiniband/mad.h>
#include <infiniband/umad_sa.h>
#include <stdlib.h>
#include <string.h>

enum {
    HEADER_BYTES = offsetof(struct umad_sa_packet, data),
    STATUS_SHIFT = 8, /* a class's own codes are the upper byte of the status */
    CAPABILITIES = UMAD_SA_CAP_MASK_IS_SUBNET_OPT_REC_SUP | UMAD_SA_CAP_MASK_IS_PORTINFO_CAP_MASK_MATCH_SUP,
    RESPONSE_TIME = 18, /* 4.096 us times two to this: a second */
    RESPONSE_TIME_BITS = 5,
};

static uint32_t first_bit(const struct record_kind *kind, uint32_t component)
{
    uint32_t bit = 0;

    for (uint32_t i = 0; i < component; i++)
        bit += kind->component_bits[i];
    return bit;
}

static uint32_t bit_at(const uint8_t *record, uint32_t bit)
{
    return (uint32_t)record[bit / 8] >> (7 - bit % 8) & 1;
}

uint64_t record_get(const struct record_kind *kind, const uint8_t *record, uint32_t component)
{
    const uint32_t first = first_bit(kind, component);
    uint64_t value = 0;

    for (uint32_t i = 0; i < kind->component_bits[component]; i++)
        value = value << 1 | bit_at(record, first + i);
    return value;
}

void record_set(const struct record_kind *kind, uint8_t *record, uint32_t component, uint64_t value)
{
    const uint32_t first = first_bit(kind, component);

    for (uint32_t bit = first + kind->component_bits[component]; bit-- > first; value >>= 1)
        record[bit / 8] ^= (uint8_t)((bit_at(record, bit) ^ (value & 1)) << (7 - bit % 8));
}

static bool matches(const struct record_query *query, const uint8_t *record, uint64_t mask)
{
    uint32_t first = 0;

    for (const uint16_t *bits = query->kind->component_bits; *bits && mask; first += *bits++, mask >>= 1)
        for (uint32_t bit = first; mask & 1 && bit < first + *bits; bit++)
            if (bit_at(record, bit) != bit_at(query->wanted, bit))
                return false;
    return true;
}

void record_offer(struct record_query *query, const uint8_t *record, uint64_t judged_mask)
{
    const uint32_t length = query->length + query->kind->bytes;

    if (query->overflowed || !matches(query, record, query->mask & ~judged_mask))
        return;
    query->overflowed = length > MAD_MAX_MESSAGE_BYTES - sizeof(struct mad_message) ||
                        !ARRAY_RESERVE(query->reply, query->capacity, length);
    if (query->overflowed)
        return;
    memcpy(query->reply + query->length, record, query->kind->bytes);
    query->length = length;
}

static void gather(struct record_query *query)
{
    struct mad_subnet *subnet = query->subnet;
    uint32_t first = 1;
    uint32_t last = subnet->top_lid;

    if (record_asks(query, query->kind->lid_component))
        first = last = (uint32_t)record_get(query->kind, query->wanted, query->kind->lid_component);
    for (uint32_t lid = first; lid <= last && !query->overflowed; lid++) {
        const uint32_t port = mad_port_of_lid(subnet, lid);

        if (port != NO_INDEX && mad_route(subnet, query->manager_port, lid) != NO_INDEX)
            query->kind->list(query, port);
    }
}

/* An answer of one MAD, with one record or none. */
static void reply_once(const struct mad *request, uint16_t status, const uint8_t *record, uint16_t bytes)
{
    struct umad_sa_packet reply = {.mad_hdr = *mad_header(request), .attr_offset = htobe16(bytes / 8)};

    if (reply.mad_hdr.method == UMAD_METHOD_SET)
        reply.mad_hdr.method = UMAD_METHOD_GET;
    reply.mad_hdr.method |= UMAD_METHOD_RESP_MASK;
    reply.mad_hdr.status = htobe16(status);
    if (record)
        memcpy(reply.data, record, bytes);
    mad_reply(request, (uint8_t *)&reply, sizeof reply);
}

static void refuse(const struct mad *request, uint16_t status)
{
    reply_once(request, status, NULL, 0);
}

static void reply_table(const struct mad *request, const struct record_query *query)
{
    struct umad_sa_packet header = {.mad_hdr = *mad_header(request),
                                    .rmpp_hdr = {.rmpp_version = UMAD_RMPP_VERSION},
                                    .attr_offset = htobe16(query->kind->bytes / 8),
                                    .comp_mask = htobe64(query->mask)};

    header.mad_hdr.method = UMAD_SA_METHOD_GET_TABLE_RESP;
    mad_set_field(&header, 0, IB_SA_RMPP_TYPE_F, IB_RMPP_TYPE_DATA);
    mad_set_field(&header, 0, IB_SA_RMPP_FLAGS_F,
                  IB_RMPP_FLAG_ACTIVE | IB_RMPP_FLAG_FIRST | IB_RMPP_FLAG_LAST);
    mad_set_field(&header, 0, IB_SA_RMPP_SEGNUM_F, 1);
    memcpy(query->reply, &header, HEADER_BYTES);
    mad_reply(request, query->reply, query->length);
}

static void answer(const struct mad *request, const struct record_kind *kind)
{
    struct umad_sa_packet asked;

    memcpy(&asked, request->bytes, sizeof asked);

    struct record_query query = {
        .subnet = request->subnet,
        .manager_port =
            mad_manager_port(request->subnet, request->subnet->fabric->devices[request->device].first_port),
        .kind = kind,
        .wanted = asked.data,
        .mask = be64toh(asked.comp_mask),
        .modifier = be32toh(asked.mad_hdr.attr_mod),
        .reply = calloc(1, MAD_BYTES),
        .length = HEADER_BYTES,
        .capacity = MAD_BYTES};

    if (query.reply && kind->list)
        gather(&query);
    if (!query.reply || query.overflowed)
        refuse(request, UMAD_SA_STATUS_NO_RESOURCES << STATUS_SHIFT);
    else if (asked.mad_hdr.method == UMAD_SA_METHOD_GET_TABLE)
        reply_table(request, &query);
    else if (query.length == HEADER_BYTES)
        refuse(request, UMAD_SA_STATUS_NO_RECORDS << STATUS_SHIFT);
    else if (query.length - HEADER_BYTES > kind->bytes)
        refuse(request, UMAD_SA_STATUS_TOO_MANY_RECORDS << STATUS_SHIFT);
    else
        reply_once(request, UMAD_STATUS_SUCCESS, query.reply + HEADER_BYTES, kind->bytes);
    free(query.reply);
}

static void describe_class(const struct mad *request)
{
    const struct umad_class_port_info info = {
        .base_ver = UMAD_BASE_VERSION,
        .class_ver = UMAD_SA_CLASS_VERSION,
        .cap_mask = htobe16(CAPABILITIES),
        .cap_mask2_resp_time =
            htobe32(UMAD_SA_CAP_MASK2_IS_EXT_SPEEDS_SUP << RESPONSE_TIME_BITS | RESPONSE_TIME),
    };

    reply_once(request, UMAD_STATUS_SUCCESS, (const uint8_t *)&info, sizeof info);
}

static bool serve(const struct mad *request)
{
    struct mad_subnet *subnet = request->subnet;
    const struct umad_hdr *header = mad_header(request);
    const uint16_t id = be16toh(header->attr_id);
    const struct record_kind *kind = record_kind_find(id);

    if (subnet->manager_state != MAD_MANAGER_MASTER || !mad_hosts_manager(subnet, request->device))
        return false;
    if (header->class_version != UMAD_SA_CLASS_VERSION)
        refuse(request, UMAD_STATUS_BAD_VERSION);
    else if (header->method == UMAD_METHOD_GET && id == UMAD_ATTR_CLASS_PORT_INFO)
        describe_class(request);
    else if (kind && (header->method == UMAD_METHOD_GET || header->method == UMAD_SA_METHOD_GET_TABLE))
        answer(request, kind);
    else
        refuse(request, UMAD_STATUS_ATTR_NOT_SUPPORTED);
    return true;
}

const struct mad_class mad_administration_class = {.id = UMAD_CLASS_SUBN_ADM, .serve = serve};
