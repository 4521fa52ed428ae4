/*
 * The files are plain ones, since an ordinary user can serve no file system where /dev/fuse is closed. So
 * they are written before they are read: a node's own whenever a client asks, and every node's after each
 * turn of the loop in which the model moved, as far as a small share of the processor allows.
 */
#include "emulator/soft/sysfs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include <linux/ethtool.h>
#include <linux/sockios.h>

#include "emulator/mad/attributes.h"
#include "emulator/mad/link.h"
#include "emulator/soft/relay.h"
#include "emulator/soft/sysfs_device.h"
#include "fabric-model/engine/engine.h"
#include "fabric-model/engine/link_rate.h"

enum {
    NS_IN_MS = 1000000,
    /* A pass over the nodes is followed by a rest this many times as long: 2% of a processor. */
    REST_FACTOR = 50,
    /* Rest is saved up to this, so that a few packets after a quiet spell all show at once. */
    SAVED_REST_MS = 100,
    LONGEST_REST_MS = 1000,
    /* A long transfer moves counters without waking the loop. */
    MOVING_PERIOD_MS = 10,
};

struct sysfs_node {
    struct sysfs_tree tree;
    int socket; /* the holder's, which belongs to the node's network namespace */
    int verbs_counters;
    uint32_t device_count;
    struct sysfs_device devices[];
};

struct sysfs {
    struct pacer *pacer;
    const struct relay *relay;
    bool gpus;
    struct sysfs_node **nodes; /* NULL until its holder asks */
    uint32_t shown_nodes;
    bool changed;         /* since the last pass */
    uint64_t shown_steps; /* the simulation's, at that pass */
    uint64_t rested_ns;   /* when the next may come */
    uv_timer_t wake_up;
    struct pacer_watcher watcher;
    struct subscription subscription;
};

static struct pcie_slot full_slot(const struct fabric *fabric, uint32_t nic, struct pcie_slot slot)
{
    return slot_in_full(slot, (double)fabric->ports[fabric->nics[nic].port].nominal_bps);
}

/* False past the node's last device. */
static bool read_state(const struct sysfs *sysfs, uint32_t node, const struct sysfs_device *device,
                       struct sysfs_state *state)
{
    const struct fabric *fabric = sysfs->relay->fabric;
    const struct nic *nic = &fabric->nics[device->nic];
    memset(state, 0, sizeof *state);
    mad_describe_adapter(sysfs->relay->subnet, nic->port, &state->management);
    state->slot = full_slot(fabric, device->nic, nic->pcie);
    state->signalling_mbps = mad_link_rate_mbps(&fabric->ports[nic->port]);
    return relay_describe_device(sysfs->relay, node, device->number, &state->verbs);
}

/* IPoIB gives its link's signalling rate. A cable that a fault has set to some other rate gives that one. */
static uint32_t interface_mbps(const struct sysfs_state *state)
{
    const struct wire_device *verbs = &state->verbs;
    if (verbs->state == WIRE_PORT_DOWN)
        return (uint32_t)SPEED_UNKNOWN;
    if (!verbs->roce && verbs->rate_bps == link_speed_lane_bps(verbs->speed) * verbs->lanes)
        return state->signalling_mbps;
    return (uint32_t)MAX(verbs->rate_bps / 1000000, 1);
}

/* A TAP interface reports what it was last set to. The owner of a user namespace may set it from outside. It
 * fails only when a program has renamed or removed the interface. */
static void show_speed(const struct sysfs_node *own, const struct sysfs_device *device)
{
    struct ethtool_cmd settings = {.cmd = ETHTOOL_SSET,
                                   .duplex = device->state.verbs.state == WIRE_PORT_DOWN ? DUPLEX_UNKNOWN
                                                                                         : DUPLEX_FULL,
                                   .port = PORT_OTHER};
    ethtool_cmd_speed_set(&settings, interface_mbps(&device->state));
    struct ifreq request = {.ifr_data = (void *)&settings};
    memcpy(request.ifr_name, device->interface, sizeof request.ifr_name);
    (void)ioctl(own->socket, SIOCETHTOOL, &request);
}

static void show_state(const struct sysfs_node *own, const struct sysfs_device *device)
{
    sysfs_show_port(device);
    sysfs_show_function(device);
    show_speed(own, device);
}

static void follow_states(const struct sysfs *sysfs, uint32_t node)
{
    struct sysfs_node *own = sysfs->nodes[node];
    for (struct sysfs_device *device = own->devices; device < own->devices + own->device_count; device++) {
        struct sysfs_state state;
        if (!read_state(sysfs, node, device, &state) ||
            memcmp((const uint8_t *)&state, (const uint8_t *)&device->state, sizeof state) == 0)
            continue;
        memcpy(&device->state, &state, sizeof state);
        show_state(own, device);
    }
}

static void follow_counters(const struct sysfs *sysfs, uint32_t node)
{
    struct sysfs_node *own = sysfs->nodes[node];
    struct verbs_counters counted;
    if (pread(own->verbs_counters, &counted, sizeof counted, 0) != sizeof counted)
        counted = (struct verbs_counters){0};
    for (struct sysfs_device *device = own->devices; device < own->devices + own->device_count; device++) {
        struct sysfs_counts counts;
        const uint32_t port = sysfs->relay->fabric->nics[device->nic].port;
        mad_port_counters(sysfs->relay->subnet, port, &counts.port);
        /* Clearing a port's counters leaves hw_counters/ as they are. */
        counts.transport = sysfs->pacer->simulation->counters[port];
        memcpy(counts.verbs, counted.devices[device->number], sizeof counts.verbs);
        counts.transport.ack_timeouts += counts.verbs[VERBS_ACK_TIMEOUTS];
        sysfs_show_counters(device, &counts);
    }
}

void sysfs_refresh(void *state, uint32_t node)
{
    const struct sysfs *sysfs = state;
    if (!sysfs->nodes[node])
        return;
    (void)simulation_counters(sysfs->pacer->simulation);
    follow_states(sysfs, node);
    follow_counters(sysfs, node);
}

static uint64_t processor_time_ns(void)
{
    struct timespec spent;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &spent);
    return (uint64_t)spent.tv_sec * 1000 * NS_IN_MS + (uint64_t)spent.tv_nsec;
}

static void refresh_all(struct sysfs *sysfs)
{
    const uint64_t start_ns = processor_time_ns();
    (void)simulation_counters(sysfs->pacer->simulation);
    for (uint32_t node = 0; node < sysfs->relay->fabric->node_count; node++) {
        if (sysfs->nodes[node] && sysfs->changed)
            follow_states(sysfs, node);
        if (sysfs->nodes[node])
            follow_counters(sysfs, node);
    }
    sysfs->changed = false;
    sysfs->shown_steps = sysfs->pacer->simulation->steps;
    const uint64_t rest_ns =
        MIN((processor_time_ns() - start_ns) * REST_FACTOR, (uint64_t)LONGEST_REST_MS * NS_IN_MS);
    sysfs->rested_ns = MAX(sysfs->rested_ns, uv_hrtime() - (uint64_t)SAVED_REST_MS * NS_IN_MS) + rest_ns;
}

static void on_wake_up(uv_timer_t *timer);

/* A pass is followed by another, since programs count their errors after the model has delivered them. */
static void follow_model(struct sysfs *sysfs, bool woken)
{
    const struct simulation *simulation = sysfs->pacer->simulation;
    const bool stepped = sysfs->changed || simulation->steps != sysfs->shown_steps;
    if (sysfs->shown_nodes == 0 || !(stepped || woken))
        return;
    const uint64_t now_ns = uv_hrtime();
    uint64_t wait_ms = MOVING_PERIOD_MS;
    if (now_ns < sysfs->rested_ns) {
        wait_ms = (sysfs->rested_ns - now_ns) / NS_IN_MS + 1;
    } else {
        refresh_all(sysfs);
        if (!stepped && simulation->engine->ops->next_ps(simulation->engine) == TIME_NEVER)
            return;
    }
    if (!uv_is_active((uv_handle_t *)&sysfs->wake_up) || wait_ms < uv_timer_get_due_in(&sysfs->wake_up))
        uv_timer_start(&sysfs->wake_up, on_wake_up, wait_ms, 0);
}

static void on_wake_up(uv_timer_t *timer)
{
    pacer_catch_up(((struct sysfs *)timer->data)->pacer);
    follow_model(timer->data, true);
}

static void on_turned(void *context)
{
    follow_model(context, false);
}

static void on_changed(void *context)
{
    struct sysfs *sysfs = context;
    sysfs->changed = true;
    follow_model(sysfs, false);
}

static void vacate(void *state, uint32_t node)
{
    struct sysfs *sysfs = state;
    struct sysfs_node *own = sysfs->nodes[node];
    if (!own)
        return;
    close(own->verbs_counters);
    close(own->tree.root);
    close(own->socket);
    free(own);
    sysfs->nodes[node] = NULL;
    sysfs->shown_nodes--;
}

static void add_devices(const struct sysfs *sysfs, uint32_t node)
{
    struct sysfs_node *own = sysfs->nodes[node];
    const struct fabric *fabric = sysfs->relay->fabric;
    const struct sysfs_folder root = {.tree = &own->tree};
    sysfs_add_classes(&root);
    for (uint32_t number = 0; number < own->device_count; number++) {
        struct sysfs_device *device = &own->devices[number];
        device->number = number;
        device->nic = networks_attachment(sysfs->relay->networks, node, number)->nic;
        (void)snprintf(device->interface, sizeof device->interface, "rail%" PRIu32, number);
        read_state(sysfs, node, device, &device->state);
        sysfs_add_function(&root, device, &fabric->hardware,
                           full_slot(fabric, device->nic, fabric->settings.pcie));
        sysfs_add_adapter(&root, device, &fabric->hardware.nic, fabric->nodes[node].name);
        sysfs_add_counters(device);
        show_state(own, device);
    }
    if (sysfs->gpus)
        sysfs_add_gpus(&root, fabric, node, own->device_count,
                       full_slot(fabric, fabric->nodes[node].first_nic, fabric->settings.pcie));
}

/* Returns 0 or an errno. The client is the node's holder. */
static int add_node(struct sysfs *sysfs, const struct service_client *client)
{
    uint32_t count = 0;
    while (count < SYSFS_MAX_DEVICES && networks_attachment(sysfs->relay->networks, client->node, count))
        count++;
    struct sysfs_node *own = calloc(1, sizeof *own + count * sizeof *own->devices);
    if (!own)
        return ENOMEM;
    char root[SYSFS_PATH_BYTES];
    (void)snprintf(root, sizeof root, "/proc/%d/root" SYSFS_STAGE, client->pid);
    own->device_count = count;
    own->socket = fcntl(client->socket, F_DUPFD_CLOEXEC, 0);
    own->tree.root = own->socket < 0 ? -1 : open(root, O_PATH | O_CLOEXEC);
    own->verbs_counters =
        own->tree.root < 0 ? -1 : openat(own->tree.root, VERBS_COUNTERS_FILE, O_RDONLY | O_CLOEXEC);
    sysfs->nodes[client->node] = own;
    sysfs->shown_nodes++;
    if (own->verbs_counters < 0)
        return errno;
    /* A node of root's may run other users' programs. */
    const mode_t mask = umask(S_IWGRP | S_IWOTH);
    add_devices(sysfs, client->node);
    umask(mask);
    return own->tree.failure;
}

static void accept_client(void *state, const struct service_client *client)
{
    struct sysfs *sysfs = state;
    const int32_t failure = sysfs->nodes[client->node] ? 0 : add_node(sysfs, client);
    if (failure)
        vacate(sysfs, client->node);
    pacer_catch_up(sysfs->pacer);
    sysfs_refresh(sysfs, client->node);
    (void)send(client->socket, &failure, sizeof failure, MSG_NOSIGNAL);
    close(client->socket);
}

static void *create(const struct services *services, struct error *error)
{
    struct sysfs *sysfs = malloc(sizeof *sysfs);
    struct sysfs_node **nodes =
        calloc(services->pacer->simulation->fabric->node_count + 1, sizeof(struct sysfs_node *));
    if (!sysfs || !nodes) {
        free(nodes);
        free(sysfs);
        (void)error_out_of_memory(error);
        return NULL;
    }
    *sysfs = (struct sysfs){.pacer = services->pacer,
                            .relay = service_state(services, &relay_service),
                            .gpus = services->gpus,
                            .nodes = nodes,
                            .watcher = {.turned = on_turned, .context = sysfs},
                            .subscription = {.changed = on_changed, .context = sysfs}};
    uv_timer_init(sysfs->pacer->loop, &sysfs->wake_up);
    sysfs->wake_up.data = sysfs;
    pacer_watch(sysfs->pacer, &sysfs->watcher);
    changes_subscribe(&sysfs->pacer->changes, &sysfs->subscription);
    return sysfs;
}

static bool grow(void *state, const struct fabric *before)
{
    struct sysfs *sysfs = state;
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers */
    return ARRAY_EXTEND(sysfs->nodes, before->node_count, sysfs->relay->fabric->node_count);
}

static void stop(void *state)
{
    struct sysfs *sysfs = state;
    changes_unsubscribe(&sysfs->subscription);
    pacer_unwatch(&sysfs->watcher);
    uv_close((uv_handle_t *)&sysfs->wake_up, NULL);
    for (uint32_t node = 0; node < sysfs->relay->fabric->node_count; node++)
        vacate(sysfs, node);
}

static void destroy(void *state)
{
    struct sysfs *sysfs = state;
    free(sysfs->nodes);
    free(sysfs);
}

const struct service sysfs_service = {.name = SYSFS_SERVICE,
                                      .create = create,
                                      .accept = accept_client,
                                      .vacate = vacate,
                                      .grow = grow,
                                      .stop = stop,
                                      .destroy = destroy};
