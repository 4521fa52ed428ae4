/* Carries frames between guests' sockets and the packet engine. */
#include "emulator/node/vswitch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "emulator/cloud/machine.h"
#include "emulator/core/conduit.h"
#include "emulator/core/tap.h"
#include "emulator/guest/guest.h"
#include "emulator/node/gateway.h"
#include "emulator/node/management.h"

enum {
    /* Acknowledgements wait behind both of these, and a guest's timeouts are not slowed with the links. Each
     * is about 6 ms of a slowed NDR link. */
    NIC_QUEUE_BYTES = 32 * 1024,
    GUEST_SOCKET_BYTES = 16 * 1024, /* Linux doubles it */
    RECEIVER_BACKLOG_BYTES = 128 * 1024,
    LONGEST_FRAME_BYTES = ETHERNET_HEADER_BYTES + VM_RAIL_MTU,
    LONGEST_MESSAGE_BYTES = ETHERNET_HEADER_BYTES + UINT16_MAX,
};

struct plug {
    struct plugs *plugs;
    struct conduit *conduit;
    struct interface interface; /* of a rail or a VPC */
    uint32_t node;
    LIST_ENTRY(plug) link;
};

LIST_HEAD(plug_list, plug);

/* The interfaces on one NIC share its queue, and the slowest of them pauses it. */
struct nic_plugs {
    struct plug_list connected;
    uint32_t queued_bytes;
    bool paused;
};

struct plugs {
    struct testbed *testbed;
    struct nic_plugs *nics;
    struct plug_list management, vpc;
};

/* A frame on its way through the fabric. It may outlast both of its interfaces. */
struct transit {
    struct frame frame;
    struct interface sender, receiver;
    uint8_t bytes[];
};

static struct plug *find_plug(const struct plug_list *list, const struct interface *interface)
{
    struct plug *plug = LIST_FIRST(list);
    while (plug &&
           (plug->interface.network != interface->network || plug->interface.address != interface->address ||
            memcmp(plug->interface.mac, interface->mac, MAC_BYTES) != 0))
        plug = LIST_NEXT(plug, link);
    return plug;
}

static bool is_behind(const struct plug *plug)
{
    return conduit_backlog_bytes(plug->conduit) > RECEIVER_BACKLOG_BYTES;
}

/* For frames that have no flow control: a full queue drops them, as on any Ethernet switch. */
static void offer(struct plug *plug, const uint8_t *bytes, uint32_t length)
{
    if (plug && !is_behind(plug))
        conduit_send(plug->conduit, bytes, length, NULL, 0);
}

static void settle_pause(const struct plugs *plugs, uint32_t nic)
{
    struct nic_plugs *shared = &plugs->nics[nic];
    bool behind = false;
    for (const struct plug *plug = LIST_FIRST(&shared->connected); plug; plug = LIST_NEXT(plug, link))
        behind |= is_behind(plug);
    if (shared->paused == behind)
        return;
    shared->paused = behind;
    simulation_pause_nic(plugs->testbed->simulation, nic, behind);
}

static void settle_hold(const struct nic_plugs *shared)
{
    for (struct plug *plug = LIST_FIRST(&shared->connected); plug; plug = LIST_NEXT(plug, link))
        conduit_hold(plug->conduit, shared->queued_bytes >= NIC_QUEUE_BYTES);
}

static void on_departed(void *context, void *payload)
{
    const struct plugs *plugs = context;
    const struct transit *transit = payload;
    struct nic_plugs *sender = &plugs->nics[transit->frame.from_nic];
    sender->queued_bytes -= transit->frame.bytes;
    settle_hold(sender);
}

/* The last link is shown on arrival instead, once the frame is as its receiver gets it. */
static void on_crossed(void *context, void *payload, uint32_t port)
{
    const struct testbed *testbed = ((const struct plugs *)context)->testbed;
    const struct transit *transit = payload;
    if (testbed->fabric->ports[port].peer != testbed->fabric->nics[transit->frame.to_nic].port)
        taps_show(testbed, port, transit->bytes, transit->frame.bytes);
}

static void end_transit(void *context, void *payload)
{
    pacer_release(&((struct plugs *)context)->testbed->pacer, PACER_REAL_TIME);
    free(payload);
}

static void on_arrived(void *context, void *payload, bool marked)
{
    const struct plugs *plugs = context;
    const struct testbed *testbed = plugs->testbed;
    struct transit *transit = payload;
    const struct frame *frame = &transit->frame;
    gateway_finish(&transit->sender, &transit->receiver, marked, transit->bytes);
    taps_show(testbed, testbed->fabric->nics[frame->to_nic].port, transit->bytes, frame->bytes);
    struct plug *receiver = find_plug(&plugs->nics[frame->to_nic].connected, &transit->receiver);
    if (receiver) {
        conduit_send(receiver->conduit, transit->bytes, frame->bytes, NULL, 0);
        settle_pause(plugs, frame->to_nic);
    }
    end_transit(context, payload);
}

static void start_transit(const struct plug *sender, const struct interface *receiver,
                          const struct frame *frame, const uint8_t *bytes)
{
    struct testbed *testbed = sender->plugs->testbed;
    struct transit *transit = malloc(sizeof *transit + frame->bytes);
    if (!transit) {
        testbed->simulation->timeline.out_of_memory = true;
        return;
    }
    *transit = (struct transit){.frame = *frame, .sender = sender->interface, .receiver = *receiver};
    transit->frame.payload = transit;
    memcpy(transit->bytes, bytes, frame->bytes);
    pacer_hold(&testbed->pacer, PACER_REAL_TIME);
    pacer_catch_up(&testbed->pacer);
    if (!simulation_send_frame(testbed->simulation, &transit->frame)) {
        testbed->simulation->timeline.out_of_memory = true;
        end_transit(sender->plugs, transit);
        return;
    }
    struct nic_plugs *shared = &sender->plugs->nics[frame->from_nic];
    shared->queued_bytes += frame->bytes;
    settle_hold(shared);
}

/* Answers ARP. Returns the receiver of a frame that goes further, or NULL. */
static const struct interface *route(struct plug *plug, const struct networks *networks, const uint8_t *bytes,
                                     uint32_t length, struct frame *frame)
{
    uint8_t reply[ARP_FRAME_BYTES];
    if (gateway_answer_arp(networks, &plug->interface, bytes, length, reply)) {
        offer(plug, reply, sizeof reply);
        return NULL;
    }
    return length <= LONGEST_FRAME_BYTES ? gateway_route(networks, &plug->interface, bytes, length, frame)
                                         : NULL;
}

/* Between two interfaces of one NIC, a frame does not leave the adapter. */
static void on_rail_frame(void *context, uint8_t *bytes, uint32_t length)
{
    struct plug *plug = context;
    struct frame frame;
    const struct interface *receiver = route(plug, plug->plugs->testbed->networks, bytes, length, &frame);
    if (!receiver)
        return;
    const struct testbed *testbed = plug->plugs->testbed;
    bool leaves = frame.to_nic != frame.from_nic;
    if (leaves && testbed->datapath->sends_frames) {
        start_transit(plug, receiver, &frame, bytes);
        return;
    }
    if (leaves)
        taps_show(testbed, testbed->fabric->nics[frame.from_nic].port, bytes, length);
    gateway_finish(&plug->interface, receiver, false, bytes);
    if (leaves)
        taps_show(testbed, testbed->fabric->nics[frame.to_nic].port, bytes, length);
    offer(find_plug(&plug->plugs->nics[frame.to_nic].connected, receiver), bytes, length);
}

static void on_rail_sent(void *context)
{
    const struct plug *plug = context;
    if (plug->plugs->nics[plug->interface.nic].paused)
        pacer_catch_up(&plug->plugs->testbed->pacer);
    settle_pause(plug->plugs, plug->interface.nic);
}

static void disconnect(void *context)
{
    struct plug *plug = context;
    conduit_close(plug->conduit);
    LIST_REMOVE(plug, link);
    free(plug);
}

static void disconnect_rail(void *context)
{
    const struct plug plug = *(struct plug *)context;
    disconnect(context);
    settle_pause(plug.plugs, plug.interface.nic);
}

static void on_management_frame(void *context, uint8_t *bytes, uint32_t length)
{
    const struct plug *sender = context;
    const struct plugs *plugs = sender->plugs;
    for (struct plug *plug = LIST_FIRST(&plugs->management); plug; plug = LIST_NEXT(plug, link))
        if (management_delivers(plugs->testbed->networks, sender->node, plug->node, bytes, length))
            offer(plug, bytes, length);
}

static void on_vpc_frame(void *context, uint8_t *bytes, uint32_t length)
{
    struct plug *sender = context;
    const struct testbed *testbed = sender->plugs->testbed;
    struct frame frame;
    const struct interface *target = route(sender, machines_vpcs(testbed->machines), bytes, length, &frame);
    struct plug *receiver = target ? find_plug(&sender->plugs->vpc, target) : NULL;
    if (!receiver ||
        !machines_admit(testbed->machines, sender->node, receiver->node, bytes + ETHERNET_HEADER_BYTES,
                        length - ETHERNET_HEADER_BYTES, uv_now(&testbed->loop)))
        return;
    gateway_finish(&sender->interface, target, false, bytes);
    offer(receiver, bytes, length);
}

static const struct conduit_listener rail_listener = {
    .received = on_rail_frame,
    .sent = on_rail_sent,
    .ended = disconnect_rail,
};

static const struct conduit_listener management_listener = {.received = on_management_frame,
                                                            .ended = disconnect};
static const struct conduit_listener vpc_listener = {.received = on_vpc_frame, .ended = disconnect};

static int connect_plug(const struct plug *pattern, struct plug_list *list,
                        const struct conduit_listener *listener, struct error *error)
{
    int ends[2];
    struct plug *plug = malloc(sizeof *plug);
    if (!plug || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        error_format(error, ERROR_MACHINE, "cannot make a socket for a guest: %s", strerror(errno));
        free(plug);
        return -1;
    }
    setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){GUEST_SOCKET_BYTES}, sizeof(int));
    *plug = *pattern;
    plug->conduit =
        conduit_open(&plug->plugs->testbed->loop, ends[0], LONGEST_MESSAGE_BYTES, listener, plug, error);
    if (!plug->conduit) {
        free(plug);
        close(ends[1]);
        return -1;
    }
    LIST_INSERT_HEAD(list, plug, link);
    return ends[1];
}

int plugs_connect_rail(struct plugs *plugs, const struct interface *interface, struct error *error)
{
    struct plug plug = {
        .plugs = plugs, .interface = *interface, .node = plugs->testbed->fabric->nics[interface->nic].node};
    return connect_plug(&plug, &plugs->nics[interface->nic].connected, &rail_listener, error);
}

int plugs_connect_management(struct plugs *plugs, uint32_t node, struct error *error)
{
    const struct machines *machines = plugs->testbed->machines;
    struct plug plug = {.plugs = plugs, .node = node};
    if (!machines_on_node(machines, node))
        return connect_plug(&plug, &plugs->management, &management_listener, error);
    plug.interface = *networks_attachment(machines_vpcs(machines), node, 0);
    return connect_plug(&plug, &plugs->vpc, &vpc_listener, error);
}

static void disconnect_node(struct plug_list *list, uint32_t node, void (*end)(void *plug))
{
    for (struct plug *plug = LIST_FIRST(list), *next; plug; plug = next) {
        next = LIST_NEXT(plug, link);
        if (plug->node == node)
            end(plug);
    }
}

void plugs_disconnect(struct plugs *plugs, uint32_t node)
{
    const struct node *owner = &plugs->testbed->fabric->nodes[node];
    for (uint32_t rail = 0; rail < owner->nic_count; rail++)
        disconnect_node(&plugs->nics[owner->first_nic + rail].connected, node, disconnect_rail);
    disconnect_node(&plugs->management, node, disconnect);
    disconnect_node(&plugs->vpc, node, disconnect);
}

struct plugs *plugs_create(struct testbed *testbed, struct error *error)
{
    struct plugs *plugs = calloc(1, sizeof *plugs);
    if (plugs) {
        plugs->testbed = testbed;
        plugs->nics = calloc(testbed->fabric->nic_count + 1, sizeof *plugs->nics);
    }
    if (!plugs || !plugs->nics) {
        plugs_destroy(plugs);
        (void)error_out_of_memory(error);
        return NULL;
    }
    struct frame_listener listener = {.context = plugs,
                                      .departed = on_departed,
                                      .crossed = on_crossed,
                                      .arrived = on_arrived,
                                      .dropped = end_transit};
    if (testbed->datapath->sends_frames)
        simulation_listen(testbed->simulation, &listener);
    return plugs;
}

bool plugs_grow(struct plugs *plugs, const struct fabric *before)
{
    if (!ARRAY_EXTEND(plugs->nics, before->nic_count, plugs->testbed->fabric->nic_count))
        return false;
    /* The first plug of a list points back at its head, which has moved. */
    for (uint32_t nic = 0; nic < before->nic_count; nic++) {
        struct plug_list *list = &plugs->nics[nic].connected;
        if (!LIST_EMPTY(list))
            LIST_FIRST(list)->link.le_prev = &LIST_FIRST(list);
    }
    return true;
}

void plugs_destroy(struct plugs *plugs)
{
    if (!plugs)
        return;
    free(plugs->nics);
    free(plugs);
}
