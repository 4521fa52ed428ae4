/* Carries frames between guests' sockets and the fabric. */
#include "emulator/node/vswitch.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/core/tap.h"
#include "emulator/guest/guest.h"
#include "emulator/node/gateway.h"
#include "emulator/node/management.h"
#include "emulator/node/vport.h"

enum {
    /* Acknowledgements wait behind this, and a guest's timeouts are not slowed with the links. It is about 6
     * ms of a slowed NDR link. */
    NIC_QUEUE_BYTES = 32 * 1024,
    LONGEST_FRAME_BYTES = ETHERNET_HEADER_BYTES + GUEST_RAIL_MTU,
};

/* The interfaces on one NIC share its queue, and the slowest of them pauses it. */
struct nic_vports {
    struct vport_list connected;
    uint32_t queued_bytes;
    bool paused;
};

struct vswitch {
    struct pacer *pacer;
    struct simulation *simulation;
    const struct fabric *fabric;
    const struct taps *taps;
    const struct tenancy *tenancy;
    struct vswitch_options options;
    struct nic_vports *nics;
    struct vport_list management, vpc;
};

/* A frame on its way through the fabric. It may outlast both of its interfaces. */
struct transit {
    struct frame frame;
    struct interface sender, receiver;
    uint8_t bytes[];
};

static void settle_pause(const struct vswitch *vswitch, uint32_t nic)
{
    struct nic_vports *shared = &vswitch->nics[nic];
    bool behind = false;
    for (const struct vport *vport = LIST_FIRST(&shared->connected); vport; vport = LIST_NEXT(vport, link))
        behind |= vswitch->options.is_lossless && vport_is_behind(vport);
    if (shared->paused == behind)
        return;
    shared->paused = behind;
    simulation_pause_nic(vswitch->simulation, nic, behind);
}

static void settle_hold(const struct nic_vports *shared)
{
    for (struct vport *vport = LIST_FIRST(&shared->connected); vport; vport = LIST_NEXT(vport, link))
        conduit_hold(vport->conduit, shared->queued_bytes >= NIC_QUEUE_BYTES);
}

static void on_departed(void *context, void *payload)
{
    const struct vswitch *vswitch = context;
    const struct transit *transit = payload;
    struct nic_vports *sender = &vswitch->nics[transit->frame.from_nic];
    assert(sender->queued_bytes >= transit->frame.bytes);
    sender->queued_bytes -= transit->frame.bytes;
    settle_hold(sender);
}

/* The last link is shown on arrival instead, once the frame is as its receiver gets it. */
static void on_crossed(void *context, void *payload, uint32_t port)
{
    const struct vswitch *vswitch = context;
    const struct transit *transit = payload;
    if (vswitch->fabric->ports[port].peer != vswitch->fabric->nics[transit->frame.to_nic].port)
        taps_show(vswitch->taps, vswitch->pacer, port, transit->bytes, transit->frame.bytes);
}

static void end_transit(void *context, void *payload)
{
    const struct vswitch *vswitch = context;
    pacer_release(vswitch->pacer, PACER_REAL_TIME);
    vswitch->pacer->frames--;
    if (!vswitch->options.is_lossless) {
        pacer_release(vswitch->pacer, PACER_PUNCTUAL);
        /* A model that runs ahead stops here, so that a program can answer. */
        vswitch->simulation->timeline.interrupted = true;
    }
    free(payload);
}

static void on_arrived(void *context, void *payload, bool marked)
{
    const struct vswitch *vswitch = context;
    struct transit *transit = payload;
    const struct frame *frame = &transit->frame;
    gateway_finish(&transit->sender, &transit->receiver, marked, transit->bytes);
    taps_show(vswitch->taps, vswitch->pacer, vswitch->fabric->nics[frame->to_nic].port, transit->bytes,
              frame->bytes);
    struct vport *receiver = vport_find(&vswitch->nics[frame->to_nic].connected, &transit->receiver);
    if (!vswitch->options.is_lossless) {
        vport_offer(receiver, transit->bytes, frame->bytes);
    } else if (receiver) {
        conduit_send(receiver->conduit, transit->bytes, frame->bytes, NULL, 0);
        settle_pause(vswitch, frame->to_nic);
    }
    end_transit(context, payload);
}

static void start_transit(const struct vport *sender, const struct interface *receiver,
                          const struct frame *frame, const uint8_t *bytes)
{
    struct vswitch *vswitch = sender->vswitch;
    struct transit *transit = malloc(sizeof *transit + frame->bytes);
    if (!transit) {
        vswitch->simulation->timeline.out_of_memory = true;
        return;
    }
    *transit = (struct transit){.frame = *frame, .sender = sender->interface, .receiver = *receiver};
    transit->frame.payload = transit;
    memcpy(transit->bytes, bytes, frame->bytes);
    pacer_hold(vswitch->pacer, PACER_REAL_TIME);
    if (!vswitch->options.is_lossless)
        pacer_hold(vswitch->pacer, PACER_PUNCTUAL);
    pacer_catch_up(vswitch->pacer);
    vswitch->pacer->frames++;
    if (!simulation_send_frame(vswitch->simulation, &transit->frame)) {
        vswitch->simulation->timeline.out_of_memory = true;
        end_transit(vswitch, transit);
        return;
    }
    struct nic_vports *shared = &vswitch->nics[frame->from_nic];
    shared->queued_bytes += frame->bytes;
    settle_hold(shared);
}

/* Answers ARP. Returns the receiver of a frame that goes further, or NULL. */
static const struct interface *route(struct vport *vport, const struct networks *networks,
                                     const uint8_t *bytes, uint32_t length, struct frame *frame)
{
    uint8_t reply[ARP_FRAME_BYTES];
    if (gateway_answer_arp(networks, &vport->interface, bytes, length, reply)) {
        vport_offer(vport, reply, sizeof reply);
        return NULL;
    }
    return length <= LONGEST_FRAME_BYTES ? gateway_route(networks, &vport->interface, bytes, length, frame)
                                         : NULL;
}

static void wake(const struct vswitch *vswitch, uint32_t node)
{
    if (vswitch->options.wake)
        vswitch->options.wake(vswitch->options.context, node);
}

static void keep_if_logging_in(const struct vswitch *vswitch, uint32_t node, const uint8_t *bytes,
                               uint32_t length)
{
    struct ipv4_packet packet;
    if (vswitch->options.keep && tenancy_vpc_interface(vswitch->tenancy, node) &&
        ethernet_read_ipv4(bytes, length, &packet) && packet.is_to_sshd)
        vswitch->options.keep(vswitch->options.context, node);
}

/* Between two interfaces of one NIC, a frame does not leave the adapter. */
static void on_rail_frame(void *context, uint8_t *bytes, uint32_t length)
{
    struct vport *vport = context;
    struct frame frame;
    const struct interface *receiver =
        route(vport, vport->vswitch->simulation->networks, bytes, length, &frame);
    if (!receiver)
        return;
    const struct vswitch *vswitch = vport->vswitch;
    const struct vport_list *connected = &vswitch->nics[frame.to_nic].connected;
    const struct interface target = *receiver;
    if (!vport_find(connected, &target))
        wake(vswitch, vswitch->fabric->nics[frame.to_nic].node);
    keep_if_logging_in(vswitch, vswitch->fabric->nics[frame.to_nic].node, bytes, length);
    if (frame.to_nic != frame.from_nic) {
        start_transit(vport, &target, &frame, bytes);
        return;
    }
    gateway_finish(&vport->interface, &target, false, bytes);
    vport_offer(vport_find(connected, &target), bytes, length);
}

static void on_rail_sent(void *context)
{
    const struct vport *vport = context;
    if (vport->vswitch->nics[vport->interface.nic].paused)
        pacer_catch_up(vport->vswitch->pacer);
    settle_pause(vport->vswitch, vport->interface.nic);
}

static void disconnect_rail(struct vport *vport)
{
    const struct vswitch *vswitch = vport->vswitch;
    const uint32_t nic = vport->interface.nic;
    vport_disconnect(vport);
    settle_pause(vswitch, nic);
}

static void on_ended(void *context)
{
    vport_disconnect(context);
}

static void on_rail_ended(void *context)
{
    disconnect_rail(context);
}

static void on_management_frame(void *context, uint8_t *bytes, uint32_t length)
{
    const struct vport *sender = context;
    const struct vswitch *vswitch = sender->vswitch;
    const uint32_t addressee =
        management_addressee(vswitch->simulation->networks, sender->node, bytes, length);
    if (addressee != NO_INDEX && !tenancy_vpc_interface(vswitch->tenancy, addressee))
        wake(vswitch, addressee);
    for (struct vport *vport = LIST_FIRST(&vswitch->management); vport; vport = LIST_NEXT(vport, link))
        if (management_delivers(vswitch->simulation->networks, sender->node, vport->node, bytes, length))
            vport_offer(vport, bytes, length);
}

static void on_vpc_frame(void *context, uint8_t *bytes, uint32_t length)
{
    struct vport *sender = context;
    const struct vswitch *vswitch = sender->vswitch;
    const struct tenancy *tenancy = vswitch->tenancy;
    struct frame frame;
    const struct interface *target = route(sender, tenancy->vpcs, bytes, length, &frame);
    const uint32_t node = target ? vswitch->fabric->nics[target->nic].node : NO_INDEX;
    if (!target || !tenancy->admit(tenancy->context, sender->node, node, bytes + ETHERNET_HEADER_BYTES,
                                   length - ETHERNET_HEADER_BYTES, uv_now(vswitch->pacer->loop)))
        return;
    gateway_finish(&sender->interface, target, false, bytes);
    if (!vport_find(&vswitch->vpc, target))
        wake(vswitch, node);
    keep_if_logging_in(vswitch, node, bytes, length);
    vport_offer(vport_find(&vswitch->vpc, target), bytes, length);
}

static const struct conduit_listener rail_listener = {
    .received = on_rail_frame,
    .sent = on_rail_sent,
    .ended = on_rail_ended,
};

static const struct conduit_listener management_listener = {.received = on_management_frame,
                                                            .ended = on_ended};
static const struct conduit_listener vpc_listener = {.received = on_vpc_frame, .ended = on_ended};

int vswitch_connect_rail(struct vswitch *vswitch, const struct interface *interface, struct error *error)
{
    struct vport vport = {
        .vswitch = vswitch, .interface = *interface, .node = vswitch->fabric->nics[interface->nic].node};
    return vport_connect(vswitch->pacer->loop, &vport, &vswitch->nics[interface->nic].connected,
                         &rail_listener, error);
}

int vswitch_connect_management(struct vswitch *vswitch, uint32_t node, struct error *error)
{
    struct vport vport = {.vswitch = vswitch, .node = node};
    if (!tenancy_vpc_interface(vswitch->tenancy, node))
        return vport_connect(vswitch->pacer->loop, &vport, &vswitch->management, &management_listener, error);
    vport.interface = *networks_attachment(vswitch->tenancy->vpcs, node, 0);
    return vport_connect(vswitch->pacer->loop, &vport, &vswitch->vpc, &vpc_listener, error);
}

static void visit_list(struct vport_list *list, uint32_t node, void (*visit)(struct vport *vport))
{
    for (struct vport *vport = LIST_FIRST(list), *next; vport; vport = next) {
        next = LIST_NEXT(vport, link);
        if (vport->node == node)
            visit(vport);
    }
}

static void visit_node(struct vswitch *vswitch, uint32_t node, void (*visit_rail)(struct vport *vport),
                       void (*visit_other)(struct vport *vport))
{
    const struct node *owner = &vswitch->fabric->nodes[node];
    for (uint32_t rail = 0; rail < owner->nic_count; rail++)
        visit_list(&vswitch->nics[owner->first_nic + rail].connected, node, visit_rail);
    visit_list(&vswitch->management, node, visit_other);
    visit_list(&vswitch->vpc, node, visit_other);
}

void vswitch_defer(struct vswitch *vswitch, uint32_t node)
{
    visit_node(vswitch, node, vport_defer, vport_defer);
}

void vswitch_resume(struct vswitch *vswitch, uint32_t node)
{
    visit_node(vswitch, node, vport_resume, vport_resume);
}

void vswitch_disconnect(struct vswitch *vswitch, uint32_t node)
{
    visit_node(vswitch, node, disconnect_rail, vport_disconnect);
}

struct vswitch *vswitch_create(const struct datapath_context *context, const struct vswitch_options *options,
                               struct error *error)
{
    struct simulation *simulation = context->pacer->simulation;
    struct vswitch *vswitch = malloc(sizeof *vswitch);
    if (vswitch)
        *vswitch = (struct vswitch){.pacer = context->pacer,
                                    .simulation = simulation,
                                    .fabric = simulation->fabric,
                                    .taps = context->taps,
                                    .tenancy = context->tenancy,
                                    .options = *options,
                                    .nics = calloc(simulation->fabric->nic_count + 1, sizeof *vswitch->nics)};
    if (!vswitch || !vswitch->nics) {
        vswitch_destroy(vswitch);
        (void)error_out_of_memory(error);
        return NULL;
    }
    struct frame_listener listener = {.context = vswitch,
                                      .departed = on_departed,
                                      .crossed = on_crossed,
                                      .arrived = on_arrived,
                                      .dropped = end_transit};
    simulation_listen(simulation, &listener);
    return vswitch;
}

bool vswitch_grow(struct vswitch *vswitch, const struct fabric *before)
{
    assert(before->nic_count <= vswitch->fabric->nic_count);
    if (!ARRAY_EXTEND(vswitch->nics, before->nic_count, vswitch->fabric->nic_count))
        return false;
    /* The first port of a list points back at its head, which has moved. */
    for (uint32_t nic = 0; nic < before->nic_count; nic++) {
        struct vport_list *list = &vswitch->nics[nic].connected;
        if (!LIST_EMPTY(list))
            LIST_FIRST(list)->link.le_prev = &LIST_FIRST(list);
    }
    return true;
}

void vswitch_destroy(struct vswitch *vswitch)
{
    if (!vswitch)
        return;
    free(vswitch->nics);
    free(vswitch);
}
