/* Carries a MAD to its port, and dispatches it there. */
#include <infiniband/mad.h>
#include <string.h>

#include "emulator/mad/administrator.h"
#include "emulator/mad/attributes.h"
#include "emulator/mad/client.h"

static const struct mad_class *const classes[] = {
    &mad_subnet_management_class,
    &mad_performance_class,
    &mad_administration_class,
};

static bool is_directed(const struct mad *mad)
{
    return mad_header(mad)->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE;
}

/* Only switches pass a MAD on. A program knows its own port as number 1, whichever of the adapter's it is. */
static uint32_t take_hop(const struct fabric *fabric, uint32_t port, uint32_t number, bool is_first)
{
    const uint32_t device = fabric->ports[port].device;
    const uint32_t own = fabric_port_number(fabric, port);

    if (mad_on_switch(fabric, port))
        return mad_cross(fabric, device, number);
    return is_first && (number == own || number == 1) ? mad_cross(fabric, device, own) : NO_INDEX;
}

/* The directed part of a route may have a part by LID before it and another after it. */
static uint32_t follow_directed_route(const struct mad *mad)
{
    const struct fabric *fabric = mad->subnet->fabric;
    struct umad_smp *smp = (struct umad_smp *)(void *)mad->bytes;
    const uint8_t *path = mad_is_response(mad) ? smp->return_path : smp->initial_path;
    const uint16_t first_lid = be16toh(mad_is_response(mad) ? smp->dr_dlid : smp->dr_slid);
    const uint16_t last_lid = be16toh(mad_is_response(mad) ? smp->dr_slid : smp->dr_dlid);
    uint32_t port = mad->from_port;

    if (smp->hop_cnt >= UMAD_SMP_MAX_HOPS)
        return NO_INDEX;
    if (first_lid != MAD_PERMISSIVE_LID)
        port = mad_route(mad->subnet, port, mad->to_lid);
    for (uint32_t hop = 1; hop <= smp->hop_cnt && port != NO_INDEX; hop++) {
        port = take_hop(fabric, port, path[mad_is_response(mad) ? smp->hop_cnt + 1 - hop : hop], hop == 1);
        if (port != NO_INDEX && !mad_is_response(mad))
            smp->return_path[hop] = (uint8_t)fabric_port_number(fabric, port);
    }
    smp->hop_ptr = mad_is_response(mad) ? 0 : (uint8_t)(smp->hop_cnt + 1);
    return port == NO_INDEX || last_lid == MAD_PERMISSIVE_LID ? port : mad_route(mad->subnet, port, last_lid);
}

void mad_reply(const struct mad *request, uint8_t *bytes, uint32_t length)
{
    struct mad response = *request;

    response.bytes = bytes;
    response.length = length;
    response.from_port = request->port;
    response.port = request->from_port;
    (void)mad_clients_take(&response);
}

static uint16_t consult(const struct mad *request, const struct mad_attribute *attribute, uint8_t *data)
{
    const struct umad_hdr *header = mad_header(request);
    const uint32_t modifier = be32toh(header->attr_mod);
    const bool is_smp = mad_class_manages_subnet(header->mgmt_class);
    uint16_t status = UMAD_STATUS_SUCCESS;

    if (!attribute || (header->method == UMAD_METHOD_SET && !attribute->set))
        return UMAD_STATUS_ATTR_NOT_SUPPORTED;
    if (header->base_version != UMAD_BASE_VERSION || (is_smp && header->class_version != 1))
        return UMAD_STATUS_BAD_VERSION;
    if (header->method == UMAD_METHOD_SET)
        status = attribute->set(request, modifier, data);
    memset(data, 0, is_smp ? IB_SMP_DATA_SIZE : IB_PC_DATA_SZ);

    const uint16_t read_status = attribute->get(request, modifier, data);

    return status ? status : read_status;
}

void mad_answer(const struct mad *request, const struct mad_attribute *attribute)
{
    struct umad_smp response;

    memcpy(&response, request->bytes, sizeof response);

    const uint16_t status = consult(request, attribute, (uint8_t *)&response + IB_SMP_DATA_OFFS);

    if (response.method == UMAD_METHOD_SET)
        changes_publish(&request->subnet->pacer->changes);
    response.method = UMAD_METHOD_GET_RESP;
    response.status = htobe16(is_directed(request) ? status | UMAD_SMP_DIRECTION : status);
    if (is_directed(request))
        response.hop_ptr = 0;
    mad_reply(request, (uint8_t *)&response, sizeof response);
}

static const struct mad_class *find_class(const struct mad *mad)
{
    const uint8_t id = is_directed(mad) ? UMAD_CLASS_SUBN_LID_ROUTED : mad_header(mad)->mgmt_class;

    for (size_t i = 0; i < ARRAY_LENGTH(classes); i++)
        if (classes[i]->id == id)
            return classes[i];
    return NULL;
}

const struct mad_attribute *mad_find_attribute(const struct mad_class *class, uint16_t id)
{
    for (uint32_t i = 0; class && i < class->attribute_count; i++)
        if (class->attributes[i].id == id)
            return &class->attributes[i];
    return NULL;
}

/* Checked before the request is carried out: a device that is told to disable a link replies before it goes
 * down. */
static bool has_return_path(const struct mad *request)
{
    const uint32_t lid = request->subnet->fabric->ports[request->from_port].lid;

    return is_directed(request) || mad_route(request->subnet, request->port, lid) != NO_INDEX;
}

static bool deliver_request(const struct mad *request)
{
    const struct umad_hdr *header = mad_header(request);
    const bool gets_or_sets = header->method == UMAD_METHOD_GET || header->method == UMAD_METHOD_SET;
    const struct mad_class *class = find_class(request);
    const struct mad_attribute *attribute =
        gets_or_sets ? mad_find_attribute(class, be16toh(header->attr_id)) : NULL;

    if (!attribute && mad_clients_take(request))
        return true;
    if (!has_return_path(request))
        return false;
    if (!attribute && class && class->serve && class->serve(request))
        return true;
    if (gets_or_sets)
        mad_answer(request, attribute);
    return gets_or_sets;
}

bool mad_transmit(struct mad *mad)
{
    mad->port =
        is_directed(mad) ? follow_directed_route(mad) : mad_route(mad->subnet, mad->from_port, mad->to_lid);
    if (mad->port == NO_INDEX)
        return false;
    mad->device = mad->subnet->fabric->ports[mad->port].device;
    return mad_is_response(mad) ? mad_clients_take(mad) : deliver_request(mad);
}
