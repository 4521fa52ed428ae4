/*
 * A fabric in motion: its clock, routes, engine and counters. The caller adds faults and job batches, then
 * moves time on, either as fast as it can or in step with a clock of its own.
 */
#ifndef FABRIC_MODEL_SIMULATION_SIMULATION_H
#define FABRIC_MODEL_SIMULATION_SIMULATION_H

#include <stdbool.h>
#include <stdint.h>

#include "fabric-model/base/random.h"
#include "fabric-model/engine/counters.h"
#include "fabric-model/engine/frame.h"
#include "fabric-model/engine/timeline.h"
#include "fabric-model/simulation/fault.h"
#include "fabric-model/simulation/growth.h"
#include "fabric-model/topology/fabric.h"

/* Leaves room for every sum of a time and a delay. */
#define SIMULATION_LAST_PS (PS_PER_S * 86400 * 200)

struct forwarding_tables;
struct networks;
struct partition_table;

/* Looks on without taking part. Either callback may be NULL. */
struct observer {
    /* All of an instant is done, and the clock is about to move on. */
    void (*leaving)(void *context, uint64_t next_ps);
    /* A fault, or one edge of a flap, has just been applied. */
    void (*struck)(void *context, const struct fault *fault);
    void *context;
    struct observer *next;
};

struct simulation {
    struct fabric *fabric;     /* borrowed */
    struct networks *networks; /* borrowed; NULL lets every NIC reach every other */
    struct timeline timeline;  /* timeline.now_ps is the model's time */
    uint64_t last_ps;          /* running ahead stops short of whatever is due after this */
    uint64_t seed;
    struct random random; /* the engine's; each job has its own */
    struct routes *routes;
    struct engine *engine;
    struct port_counters *counters; /* read them through simulation_counters() */
    uint64_t rate_divisor;
    void *host; /* for job kinds of the layers above */
    struct observer *observers;

    /* What an outside subnet manager has programmed; borrowed, and NULL without one. */
    const struct forwarding_tables *tables;
    const struct partition_table *partitions; /* by NIC */

    struct fault *faults;
    uint32_t fault_count, fault_capacity, faults_pending;
    bool reroute_pending, reroute_now;
    uint32_t jobs_added, jobs_unfinished, jobs_running;
    uint64_t faults_struck, steps; /* so far: they tell a reader whether anything has changed */

    struct growth_totals growth;
    struct index_list recabled; /* the ports from which growths have pulled cables */
};

/* The engines' names, ending in NULL; the first is the default. */
const char *simulation_engine_name(uint32_t index);

struct simulation *simulation_create(struct fabric *fabric, struct networks *networks,
                                     const char *engine_name, uint64_t seed, struct error *error);
void simulation_destroy(struct simulation *simulation);

/* Add faults before jobs. One due at time 0 is part of the initial state: the first routes already avoid it.
 */
bool simulation_add_fault(struct simulation *simulation, const struct fault *fault, struct error *error);
bool simulation_add_faults(struct simulation *simulation, const struct fault *faults, uint32_t count,
                           struct error *error);

/* When something next happens; TIME_NEVER when nothing will. */
uint64_t simulation_next_ps(const struct simulation *simulation);
/* The engine rounds its times up to a multiple of this power of two. */
uint64_t simulation_tick_ps(const struct simulation *simulation);
/* Whether something is still to happen, but only after `last_ps`. */
bool simulation_out_of_time(const struct simulation *simulation);
/* Whether every job has ended, and every fault has struck and been routed round. */
bool simulation_settled(const struct simulation *simulation);
/*
 * Moves time on to `until_ps`, but returns sooner when a job batch ends or after a few milliseconds' work, so
 * call it in a loop. With TIME_NEVER the clock stops at the last thing that happened.
 */
bool simulation_advance(struct simulation *simulation, uint64_t until_ps, struct error *error);
/* The same in the smallest steps, for a caller that keeps time itself. Returns whether there is more to do.
 */
bool simulation_step(struct simulation *simulation, uint64_t until_ps);

/* One for each port, correct as of now. */
const struct port_counters *simulation_counters(struct simulation *simulation);
/* Fills in one for each port. Unlike reading the counters, it has no effect on the run. False without memory.
 */
bool simulation_peek(const struct simulation *simulation, struct port_reading *readings);
/* Whether data moves until simulation_next_ps(), other than packets that have an event of their own. */
bool simulation_sending(const struct simulation *simulation);
/* The observer is borrowed until it is removed. */
void simulation_add_observer(struct simulation *simulation, struct observer *observer);
void simulation_remove_observer(struct simulation *simulation, const struct observer *observer);

/* Divides the rate of every link and modelled NIC by one factor; 1 is true speed. Latencies stay true. */
void simulation_scale_rates(struct simulation *simulation, uint64_t divisor);

/* Computes the routes again, at once. */
void simulation_reroute(struct simulation *simulation);
/* Switches forward by these tables, or by computed routes again with NULL. Call it after each change. */
void simulation_use_tables(struct simulation *simulation, const struct forwarding_tables *tables);
/* Call it after changing the lane map, weights or priorities in the fabric's settings. */
void simulation_lanes_changed(struct simulation *simulation);
/* Whether both the networks and the partitions let two NICs talk. */
bool simulation_connected(const struct simulation *simulation, uint32_t from_nic, uint32_t to_nic);

/* Real frames need the packet engine. */
void simulation_listen(struct simulation *simulation, const struct frame_listener *listener);
/* False when memory runs out; the payload is then still the caller's. */
bool simulation_send_frame(struct simulation *simulation, const struct frame *frame);
/* While a NIC is paused its switch sends it nothing, and the fabric backs up behind it. */
void simulation_pause_nic(struct simulation *simulation, uint32_t nic, bool paused);

#endif
