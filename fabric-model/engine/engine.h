/*
 * What an engine does: it moves messages over reliable connections ("flows") through a fabric, and keeps the
 * port counters. Jobs and the simulation use only this interface.
 */
#ifndef FABRIC_MODEL_ENGINE_ENGINE_H
#define FABRIC_MODEL_ENGINE_ENGINE_H

#include <stdbool.h>
#include <stdint.h>

#include "fabric-model/base/random.h"
#include "fabric-model/engine/assumptions.h"
#include "fabric-model/engine/counters.h"
#include "fabric-model/engine/frame.h"
#include "fabric-model/engine/nic.h"
#include "fabric-model/engine/nvlink.h"
#include "fabric-model/engine/timeline.h"
#include "fabric-model/engine/wire.h"
#include "fabric-model/routing/routes.h"
#include "fabric-model/topology/fabric.h"

/* Called once for each burst, in order, when its last byte is in memory; or once when the flow gives up. */
typedef void flow_callback(void *context, uint32_t tag, bool delivered);

/* Data moves from `from_nic` to `to_nic`. For a read it is `to_nic` that asks. */
struct flow_spec {
    uint32_t from_nic;
    uint32_t to_nic;
    uint32_t mtu_bytes;
    uint32_t entropy; /* what ECMP hashes; draw it from the job's own generator */
    uint32_t tag;
    enum verb verb;
    uint8_t sl;
    struct retry_policy retry;
    bool replies;            /* it answers `to_nic`'s requests */
    bool streams;            /* its bursts are the chunks of one transfer */
    bool coarse;             /* it is one of very many, whose rates may be solved roughly */
    bool joined;             /* it is coupled to very many, whose rate is found at once and may be max-min */
    uint32_t interrupted_in; /* the engine's: the watch in which it last lost its path */
    flow_callback *callback;
    /* Called, from within the engine, when a coupled flow shares a full link with another context's. May be
     * NULL. */
    void (*contended)(void *context, uint32_t tag);
    /* Called, from within the engine, on a busy flow or the first of coupled ones when the fabric or its
     * routes have changed. It may replace the least time of their whole burst. May be NULL. */
    void (*paths_changed)(void *context, uint32_t tag, uint64_t *shortest_ps);
    /* Called, from within the engine, when a try times out. It says whether that counts, since the requests
     * and the replies of a queue pair share one timer. May be NULL. */
    bool (*claim_timer)(void *context);
    void *context;
    struct assumptions *assumptions; /* where the engine notes what it approximates; may be NULL */
    bool *interrupted;               /* set if it loses its path during a watch; may be NULL */
};

/* Equal messages, of which at most `depth` are in flight. */
struct burst {
    uint64_t message_bytes;
    uint64_t count;
    uint32_t depth;
};

/* The way between two NICs on an idle fabric. Where packets are spread, the latency is that of the longest.
 */
struct idle_path {
    uint64_t latency_ps;
    double bps;
};

/* The first member of every engine. All but `ops` is the simulation's. */
struct engine {
    const struct engine_ops *ops;
    const struct fabric *fabric;
    const struct routes *routes;
    struct timeline *timeline;
    struct random *random;
    struct port_counters *counters;
    uint64_t rate_divisor;
    uint32_t watch; /* unless 0, each flow that loses its path is counted, once for each value of this */
    uint64_t interrupted_flows;
    struct nvlink nvlink;
    uint32_t running_plans;
    uint64_t laps_ended; /* grows whenever a job may have ended a lap */
};

/* An operation that runs out of memory says so in the timeline, and leaves the engine fit to be destroyed. */
struct engine_ops {
    const char *name;
    /* NULL when memory runs out. */
    struct engine *(*create)(const struct engine *base);
    void (*destroy)(struct engine *engine);

    /* NO_INDEX when memory runs out. No callback comes from within these three, or after close. */
    uint32_t (*open)(struct engine *engine, const struct flow_spec *spec);
    void (*post)(struct engine *engine, uint32_t flow, const struct burst *burst);
    void (*close)(struct engine *engine, uint32_t flow);
    /*
     * Posts the same burst on idle flows that depend on each other chunk by chunk, as the edges of a ring do:
     * all advance at the pace of the slowest, and take at least `shortest_ps` to send. The first flow's
     * callback reports delivery, any flow's a failure; closing one stops all. NULL in an engine that would
     * rather be given the chunks.
     */
    void (*post_together)(struct engine *engine, const uint32_t *flows, uint32_t count,
                          const struct burst *burst, uint64_t shortest_ps);
    /* Of an open flow. NULL where post_together is. */
    struct idle_path (*idle_path)(struct engine *engine, uint32_t flow);
    /* Payload that has arrived since the flow was opened. */
    uint64_t (*delivered_bytes)(struct engine *engine, uint32_t flow);

    uint64_t (*next_ps)(const struct engine *engine);
    /* Does what is due at next_ps(), which the clock has reached. Returns a measure of the work, in events.
     */
    uint32_t (*step)(struct engine *engine);
    /* A link, a switch, a setting or the rate divisor has changed. */
    void (*fabric_changed)(struct engine *engine);
    /* Makes room for what has been appended; routes_changed() follows. False when memory runs out. */
    bool (*fabric_grew)(struct engine *engine, const struct fabric *before);
    void (*routes_changed)(struct engine *engine);
    /* Brings `counters` up to now. */
    void (*update_counters)(struct engine *engine);
    /* Adds to each port's reading what `counters` still lack, and changes nothing. False without memory. */
    bool (*peek)(const struct engine *engine, struct port_reading *readings);
    /* Whether data moves until next_ps(). NULL in an engine that has an event for every packet. */
    bool (*sending)(const struct engine *engine);

    /* Real frames. */
    void (*listen)(struct engine *engine, const struct frame_listener *listener);
    bool (*send_frame)(struct engine *engine, const struct frame *frame);
    /* NULL in an engine that has no buffers to hold them in. */
    void (*pause_nic)(struct engine *engine, uint32_t nic, bool paused);
};

static inline const struct nic_model *engine_nic(const struct engine *engine)
{
    return &engine->fabric->hardware.nic;
}

/* From posting a burst to its first bit. A read waits for its request to cross the fabric. */
uint64_t engine_start_delay_ps(const struct engine *engine, const struct flow_spec *spec);
/* At the requester's port, whichever way the data moves. */
void engine_count_timeouts(const struct engine *engine, const struct flow_spec *spec, uint64_t timeouts);
/* For a flow that meets a link that is down, or a switch with no route for it. */
void engine_note_lost_path(struct engine *engine, struct flow_spec *spec);

#endif
