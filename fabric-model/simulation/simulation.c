#include "fabric-model/simulation/simulation.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "fabric-model/engine/engine.h"
#include "fabric-model/flow/flow_engine.h"
#include "fabric-model/network/network.h"
#include "fabric-model/network/partition.h"
#include "fabric-model/packet/packet_engine.h"
#include "fabric-model/packet/wheel.h"

enum {
    EVENTS_IN_ONE_ADVANCE = 100000
};

static const struct engine_ops *const engines[] = {&flow_engine_ops, &packet_engine_ops};

const char *simulation_engine_name(uint32_t index)
{
    return index < ARRAY_LENGTH(engines) ? engines[index]->name : NULL;
}

static bool start_engine(struct simulation *simulation, const char *name, struct error *error)
{
    for (size_t i = 0; i < ARRAY_LENGTH(engines); i++) {
        if (strcmp(engines[i]->name, name) != 0)
            continue;
        simulation->engine = engines[i]->create(&(struct engine){
            .ops = engines[i],
            .fabric = simulation->fabric,
            .routes = simulation->routes,
            .timeline = &simulation->timeline,
            .random = &simulation->random,
            .counters = simulation->counters,
            .rate_divisor = simulation->rate_divisor,
            .nvlink.timeline = &simulation->timeline,
        });
        return simulation->engine || error_out_of_memory(error);
    }
    return error_set(error, ERROR_INPUT, "unknown engine \"%s\"", name);
}

struct simulation *simulation_create(struct fabric *fabric, struct networks *networks,
                                     const char *engine_name, uint64_t seed, struct error *error)
{
    struct simulation *simulation = malloc(sizeof *simulation);
    struct port_counters *counters = calloc(fabric->port_count + (size_t)1, sizeof *counters);

    assert(fabric->hardware.gpu.per_node > 0);
    if (!simulation || !counters) {
        free(simulation);
        free(counters);
        (void)error_out_of_memory(error);
        return NULL;
    }
    *simulation = (struct simulation){
        .fabric = fabric,
        .networks = networks,
        .last_ps = SIMULATION_LAST_PS,
        .seed = seed,
        .random = {seed},
        .routes = routes_compute(fabric, error),
        .counters = counters,
        .rate_divisor = 1,
    };
    if (!simulation->routes || !start_engine(simulation, engine_name, error)) {
        simulation_destroy(simulation);
        return NULL;
    }
    return simulation;
}

void simulation_destroy(struct simulation *simulation)
{
    if (!simulation)
        return;
    if (simulation->engine) {
        nvlink_free(&simulation->engine->nvlink);
        simulation->engine->ops->destroy(simulation->engine);
    }
    if (simulation->routes)
        routes_destroy(simulation->routes);
    timeline_free(&simulation->timeline);
    free(simulation->counters);
    free(simulation->faults);
    index_list_free(&simulation->recabled);
    free(simulation);
}

void simulation_reroute(struct simulation *simulation)
{
    struct error error;
    struct routes *routes = routes_compute(simulation->fabric, &error);

    if (!routes) {
        simulation->timeline.out_of_memory = true;
        return;
    }
    routes_use_tables(routes, simulation->tables);
    routes_destroy(simulation->routes);
    simulation->engine->routes = simulation->routes = routes;
    simulation->engine->ops->routes_changed(simulation->engine);
}

static void reroute(void *context, uint64_t unused)
{
    struct simulation *simulation = context;

    (void)unused;
    simulation->reroute_pending = false;
    simulation_reroute(simulation);
}

static void count_downed(struct simulation *simulation, const struct fault *fault)
{
    const struct fabric *fabric = simulation->fabric;

    for (uint32_t i = 0; i < fault_port_count(fault, fabric); i++) {
        const uint32_t port = fault_port(fault, fabric, i);

        if (!fabric->ports[port].active)
            continue;
        simulation->counters[port].link_downed++;
        simulation->counters[fabric->ports[port].peer].link_downed++;
    }
}

/* Routes are made of the cables between switches alone. */
static bool changes_routes(const struct fault *fault, const struct fabric *fabric)
{
    if (!fault_sets_state(fault) || !fault_fits(fault, fabric))
        return false;
    if (fault->port == NO_INDEX)
        return fault->device != NO_INDEX;
    return fabric_peer_switch(fabric, fault->port) != NO_INDEX &&
           fabric->devices[fabric->ports[fault->port].device].kind == DEVICE_SWITCH;
}

static void fault_due(void *context, uint64_t index);

/* Leaves it to the caller to tell the engine. */
static void strike(struct simulation *simulation, uint32_t index)
{
    struct fault *fault = &simulation->faults[index];

    if (fault_sets_state(fault) && !fault->up)
        count_downed(simulation, fault);
    /* What has been sent so far is counted under the settings that it met. */
    if (fault->changes & FAULT_SETTINGS)
        simulation->engine->ops->update_counters(simulation->engine);
    fault_apply(fault, simulation->fabric);
    if (fault->changes & FAULT_ROUTING)
        simulation->engine->ops->routes_changed(simulation->engine);
    if (fault->changes & FAULT_GROW)
        growth_begin(simulation, fault);
    simulation->faults_struck++;
    for (const struct observer *observer = simulation->observers; observer; observer = observer->next) {
        if (observer->struck)
            observer->struck(observer->context, fault);
    }
    if (changes_routes(fault, simulation->fabric) && fault->rerouted) {
        simulation->reroute_now = true;
    } else if (changes_routes(fault, simulation->fabric) && !simulation->reroute_pending) {
        const bool initial = simulation->timeline.now_ps == 0;

        simulation->reroute_pending = true;
        timeline_set(&simulation->timeline, initial ? 0 : simulation->fabric->settings.reroute_delay_ps,
                     reroute, simulation, 0);
    }

    const uint64_t again_ps = fault_advance(fault);

    if (again_ps != TIME_NEVER)
        timeline_set(&simulation->timeline, again_ps, fault_due, simulation, index);
    else if (--simulation->faults_pending == 0)
        simulation->fault_count = 0;
}

static void tell_engine(struct simulation *simulation)
{
    simulation->engine->ops->fabric_changed(simulation->engine);
    if (simulation->reroute_now)
        simulation_reroute(simulation);
    simulation->reroute_now = false;
}

/* An engine looks over the whole fabric when told of a change, so faults of one instant are told together. */
static void fault_due(void *context, uint64_t index)
{
    struct simulation *simulation = context;

    strike(simulation, (uint32_t)index);
    if (!simulation->timeline.out_of_memory && !timeline_due_now(&simulation->timeline, fault_due))
        tell_engine(simulation);
}

bool simulation_add_faults(struct simulation *simulation, const struct fault *faults, uint32_t count,
                           struct error *error)
{
    bool struck = false;

    if (!ARRAY_RESERVE(simulation->faults, simulation->fault_capacity,
                       (uint64_t)simulation->fault_count + count))
        return error_out_of_memory(error);
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t index = simulation->fault_count++;

        simulation->faults[index] = faults[i];
        simulation->faults_pending++;
        struck |= faults[i].at_ps == 0;
        if (faults[i].at_ps == 0)
            strike(simulation, index);
        else
            timeline_set(&simulation->timeline, faults[i].at_ps, fault_due, simulation, index);
    }
    if (struck && !simulation->timeline.out_of_memory)
        tell_engine(simulation);
    return !simulation->timeline.out_of_memory || error_out_of_memory(error);
}

bool simulation_add_fault(struct simulation *simulation, const struct fault *fault, struct error *error)
{
    return simulation_add_faults(simulation, fault, 1, error);
}

uint64_t simulation_next_ps(const struct simulation *simulation)
{
    const uint64_t engine_ps = simulation->engine->ops->next_ps(simulation->engine);
    const uint64_t timer_ps = timeline_next_ps(&simulation->timeline);

    return engine_ps < timer_ps ? engine_ps : timer_ps;
}

static void tell_observers(const struct simulation *simulation, uint64_t next_ps)
{
    for (const struct observer *observer = simulation->observers; observer; observer = observer->next) {
        if (observer->leaving && next_ps > simulation->timeline.now_ps)
            observer->leaving(observer->context, next_ps);
    }
}

uint64_t simulation_tick_ps(const struct simulation *simulation)
{
    return simulation->engine->ops == &packet_engine_ops ? 1U << WHEEL_TICK_BITS : 1;
}

bool simulation_out_of_time(const struct simulation *simulation)
{
    const uint64_t next_ps = simulation_next_ps(simulation);

    return next_ps != TIME_NEVER && next_ps > simulation->last_ps;
}

bool simulation_settled(const struct simulation *simulation)
{
    return simulation->jobs_unfinished == 0 && simulation->faults_pending == 0 &&
           !simulation->reroute_pending && simulation->growth.settled == simulation->growth.begun;
}

/* Returns whether it stopped only because it had done that much work. */
static bool run_events(struct simulation *simulation, uint64_t until_ps, uint64_t most_events)
{
    struct timeline *timeline = &simulation->timeline;
    const uint64_t last_ps = until_ps == TIME_NEVER ? simulation->last_ps : until_ps;

    timeline->interrupted = false;
    for (uint64_t events = 0; !timeline->interrupted && !timeline->out_of_memory; events++) {
        if (events >= most_events)
            return true;

        const uint64_t next_ps = simulation_next_ps(simulation);

        if (next_ps > last_ps) {
            if (until_ps != TIME_NEVER && until_ps > timeline->now_ps) {
                tell_observers(simulation, until_ps);
                timeline->now_ps = until_ps;
            }
            break;
        }
        assert(next_ps >= timeline->now_ps);
        tell_observers(simulation, next_ps);
        simulation->steps++;
        if (next_ps == timeline_next_ps(timeline)) {
            timeline_fire_next(timeline);
        } else {
            timeline->now_ps = next_ps;
            events += simulation->engine->ops->step(simulation->engine);
        }
    }
    return false;
}

bool simulation_step(struct simulation *simulation, uint64_t until_ps)
{
    return run_events(simulation, until_ps, 1);
}

bool simulation_advance(struct simulation *simulation, uint64_t until_ps, struct error *error)
{
    if (until_ps > simulation->last_ps && simulation_out_of_time(simulation))
        return error_set(error, ERROR_INPUT, "the run passes 200 days of model time, the most it can count");
    (void)run_events(simulation, until_ps, EVENTS_IN_ONE_ADVANCE);
    return !simulation->timeline.out_of_memory || error_out_of_memory(error);
}

const struct port_counters *simulation_counters(struct simulation *simulation)
{
    simulation->engine->ops->update_counters(simulation->engine);
    return simulation->counters;
}

bool simulation_peek(const struct simulation *simulation, struct port_reading *readings)
{
    for (uint32_t port = 0; port < simulation->fabric->port_count; port++) {
        const struct port_counters *counters = &simulation->counters[port];

        readings[port] = (struct port_reading){(double)counters->xmit_bytes,
                                               (double)counters->xmit_wait * XMIT_WAIT_TICK_PS};
    }
    return simulation->engine->ops->peek(simulation->engine, readings);
}

bool simulation_sending(const struct simulation *simulation)
{
    return simulation->engine->ops->sending && simulation->engine->ops->sending(simulation->engine);
}

void simulation_add_observer(struct simulation *simulation, struct observer *observer)
{
    observer->next = simulation->observers;
    simulation->observers = observer;
}

void simulation_remove_observer(struct simulation *simulation, const struct observer *observer)
{
    struct observer **link = &simulation->observers;

    while (*link != observer)
        link = &(*link)->next;
    *link = observer->next;
}

void simulation_scale_rates(struct simulation *simulation, uint64_t divisor)
{
    simulation->engine->rate_divisor = simulation->rate_divisor = divisor;
    simulation->engine->ops->fabric_changed(simulation->engine);
}

void simulation_use_tables(struct simulation *simulation, const struct forwarding_tables *tables)
{
    simulation->tables = tables;
    routes_use_tables(simulation->routes, tables);
    simulation->engine->ops->routes_changed(simulation->engine);
}

void simulation_lanes_changed(struct simulation *simulation)
{
    simulation->engine->ops->fabric_changed(simulation->engine);
}

bool simulation_connected(const struct simulation *simulation, uint32_t from_nic, uint32_t to_nic)
{
    const struct partition_table *partitions = simulation->partitions;

    if (simulation->networks && !networks_connected(simulation->networks, from_nic, to_nic))
        return false;
    return !partitions || from_nic == to_nic ||
           partition_shared_key(&partitions[from_nic], &partitions[to_nic]) != 0;
}

void simulation_listen(struct simulation *simulation, const struct frame_listener *listener)
{
    simulation->engine->ops->listen(simulation->engine, listener);
}

bool simulation_send_frame(struct simulation *simulation, const struct frame *frame)
{
    return simulation->engine->ops->send_frame(simulation->engine, frame);
}

void simulation_pause_nic(struct simulation *simulation, uint32_t nic, bool paused)
{
    simulation->engine->ops->pause_nic(simulation->engine, nic, paused);
}
