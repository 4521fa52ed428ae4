/* The flow engine's data, shared by its files. Rates are in bytes on the wire for each picosecond. */
#ifndef FABRIC_MODEL_FLOW_STATE_H
#define FABRIC_MODEL_FLOW_STATE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

#include "fabric-model/base/pool.h"
#include "fabric-model/engine/engine.h"
#include "fabric-model/flow/agenda.h"
#include "fabric-model/flow/batching.h"
#include "fabric-model/flow/filling.h"
#include "fabric-model/flow/solver.h"
#include "fabric-model/flow/spreads.h"

/* The relative error allowed in a running sum of rates or bytes. */
#define FLOW_ROUNDING 1e-6

enum {
    MOST_STRANDS_OF_FLOW = 32, /* a flow with more takes a sample of them */
};

/* What has crossed a pipe, or what a burst will put on it. */
struct tally {
    uint64_t bytes, packets;
    uint64_t acks; /* which go the other way */
    uint64_t marks, discards;
};

struct standing_queue {
    uint8_t lane;
    uint32_t next_pipe; /* that its packets wait for; NO_INDEX when they wait for the pipe itself */
    double room_bytes, offered_bytes;
    double rate;        /* at which they leave */
    uint64_t filled_in; /* the engine's fill_count */
};

/* A flow as the queues were last filled. */
struct queued_part {
    uint64_t solve;
    double in_flight_bytes, rate;
};

/* One direction of a link or, under adaptive routing, of the links that share its traffic (pipes.h). */
struct pipe {
    double capacity;
    double lane_capacity;
    uint32_t number;    /* in the solver, or the filling */
    bool held;          /* a lane is held back from the far end or, with congestion control, marks packets */
    double demand;      /* the sum of its flows' caps */
    double load, usage; /* while shares are balanced, or a filling is loaded */
    double loss, ack_loss;
    uint32_t first_hop;
    bool broken;
    uint8_t rank;
    uint32_t width;              /* links that are up */
    struct standing_queue queue; /* while it is held */
    struct tally uncounted;

    double waiting; /* the part of the time that it has data and no credit */
    double uncounted_wait_ps;
    uint64_t waiting_since_ps;

    uint64_t searched_in; /* the solve that last took in all its flows */
};

/* A port as it was when the fabric last changed. */
struct flow_port {
    uint32_t pipe;
    bool routed; /* it was up when the routes were made */
    double capacity;
    double loss, ack_loss;
    double host_waiting; /* the part of its busy time that a slow host at the far end makes it wait */
};

/* A flow's place on a pipe. Its hops are those of each strand in turn, from NIC to NIC. */
struct hop {
    uint32_t pipe, flow;
    uint32_t onward;         /* the flow's next hop */
    uint32_t previous, next; /* on the pipe */
    float share;             /* of the flow's packets, which take this strand */
    /* Above 0 when the buffer at the far end holds all that the flow has in flight, so that the next output
     * slows the flow and not the lane. It is then the flow's turns at that output. */
    float turns;
    bool starts_strand;
};

struct queued_burst {
    struct burst burst;
    uint64_t ready_ps;
    uint64_t shortest_ps;
    uint32_t next;
};

enum flow_phase {
    FLOW_IDLE,
    FLOW_STARTING, /* its first burst is not yet ready */
    FLOW_SENDING,  /* it has hops */
    FLOW_STALLED,  /* it waits to retry a dead path */
};

/* Flows that were posted together follow the first, their leader. A flow on its own is its own leader. */
struct fluid_flow {
    struct flow_spec spec;
    uint32_t leader, next_member;
    uint32_t first_hop;
    uint32_t first_ack_hop;  /* the pipes against which its acknowledgements go; NO_INDEX for its own */
    uint32_t generation;     /* tells a timer whether the flow it was set for is still open */
    bool is_spread;          /* over several strands */
    bool is_datagram;        /* its callback comes as soon as its one packet has left, or is lost */
    double unanswered_bytes; /* sent since the way back died */
    struct queued_part queued;
    uint64_t posted_payload_bytes, sent_payload_bytes;
    double loss;      /* of a packet on its path */
    double naks_owed; /* the fraction of a lost packet that no counter shows yet */

    /* A leader's. */
    enum flow_phase phase;
    uint32_t first_burst, last_burst;
    uint32_t retries;
    uint64_t retry_at_ps;    /* of a stalled flow */
    uint64_t sends_until_ps; /* until then it still sends, and a packet that arrives would reveal the gap */
    double queueing_ps;      /* behind others, when its burst began */
    uint32_t dead_member;    /* the member whose path is dead */
    struct tally whole, counted; /* of the present burst */
    double wire_bytes;           /* the same with the gaps between packets */
    double left_bytes;           /* as of updated_ps */
    double cap, rate;
    double trip_ps;                 /* on an idle fabric */
    double solved_rate;             /* its last among other jobs, in this burst or an earlier one */
    double mean_timeouts, timeouts; /* in the whole burst on its present paths: expected, and charged */
    double charged_timeouts;        /* on all the paths that the burst has had */
    uint32_t bottleneck;            /* the switch's pipe that marks or drops its packets, or NO_INDEX */
    uint64_t updated_ps;
    double arrival_delay_ps; /* from the last byte leaving to its being in memory */
    uint64_t last_arrival_ps, next_message_ps;
    uint64_t searched_in;
};

struct flow_engine {
    struct engine base;
    struct pipe *pipes; /* by port; a shared one stands at its first port */
    struct flow_port *ports;
    struct fluid_flow *flows;
    struct hop *hops;
    struct queued_burst *bursts;
    struct pool flow_pool, hop_pool, burst_pool;
    struct agenda agenda;
    struct spreads spreads;
    bool spreads_packets; /* adaptive routing is on, and no table is programmed */
    double timeouts_owed; /* expected of all flows so far, less those charged */
    bool returns_differ;  /* some way back may be dead, lossy or slow where the way out is not */

    struct frame_listener listener;
    struct fluid_frame *frames;
    struct frame_queue *frame_queues; /* by NIC */
    struct pool frame_pool;
    uint32_t frame_queue_count;

    struct solver solver;
    struct filling filling;
    struct index_list changed_flows, changed_pipes, reached;
    uint64_t solve_count, fill_count;
    uint64_t audited_in;  /* the solve after which sharing_audit() last ran */
    uint64_t solve_at_ps; /* TIME_NEVER when nothing has changed */
    struct batching batching;
};

static inline uint64_t flow_now_ps(const struct flow_engine *engine)
{
    return engine->base.timeline->now_ps;
}

/* The time after a delay. One too long for the clock gives a time at which the run ends with an error. */
static inline uint64_t flow_after(const struct flow_engine *engine, double delay_ps)
{
    const uint64_t at_ps =
        delay_ps < 0x1p63 ? time_after(flow_now_ps(engine), (uint64_t)(delay_ps + 0.5)) : TIME_NEVER;

    return MIN(at_ps, TIME_NEVER - 1);
}

/* What a leader has still to send. */
static inline double flow_left_bytes(const struct flow_engine *engine, const struct fluid_flow *leader)
{
    const double left =
        leader->left_bytes - leader->rate * (double)(flow_now_ps(engine) - leader->updated_ps);

    return MAX(left, 0);
}

#endif
