/* The packet engine's data, shared by its files. What every hop touches is small and comes first. */
#ifndef FABRIC_MODEL_PACKET_STATE_H
#define FABRIC_MODEL_PACKET_STATE_H

#include <stdbool.h>
#include <stdint.h>

#include "fabric-model/base/pool.h"
#include "fabric-model/engine/congestion.h"
#include "fabric-model/engine/engine.h"
#include "fabric-model/engine/slow_restart.h"
#include "fabric-model/packet/wheel.h"

enum {
    CACHE_LINE_BYTES = 64
};

enum event_kind {
    EVENT_AT_SWITCH,    /* a packet may leave the switch it has reached */
    EVENT_AT_NIC,       /* a packet has reached an adapter, whole */
    EVENT_LINK_FREE,    /* a link has finished a packet, or has changed */
    EVENT_FRAME_SENT,   /* a real frame enters its NIC */
    EVENT_PACER_READY,  /* a slowed sender of real frames may send again */
    EVENT_ACKNOWLEDGED, /* the host has acted on an acknowledgement */
    EVENT_FLOW_READY,   /* a flow may send again */
    EVENT_DELIVERED,    /* a flow's burst is in memory */
};

/*
 * Above its kind an event holds a second index, plus one: the output that a packet will take at the switch,
 * or the packet that a link is likely to send next.
 */
enum {
    EVENT_KIND_BITS = 3
};

_Static_assert(EVENT_DELIVERED < 1 << EVENT_KIND_BITS, "every kind fits");

static inline enum event_kind event_kind_of(const struct event *event)
{
    return (enum event_kind)(event->kind % (1U << EVENT_KIND_BITS));
}

/* NO_INDEX if it has none. */
static inline uint32_t event_second_index(const struct event *event)
{
    return (event->kind >> EVENT_KIND_BITS) - 1;
}

enum packet_kind {
    PACKET_DATA,
    PACKET_ACK,
    PACKET_NAK,
    PACKET_CNP, /* or, on InfiniBand, a BECN */
    PACKET_FRAME,
};

enum packet_flag {
    PACKET_WANTS_ACK = 1 << 0,
    PACKET_ENDS_BURST = 1 << 1,
    PACKET_MARKED = 1 << 2,
};

struct packet {
    uint32_t next;      /* behind it from the same input to the same output */
    uint32_t next_turn; /* of the first packets of the inputs that wait for one output */
    uint32_t owner;     /* its flow, or its frame */
    uint32_t came_by;   /* the link that it last crossed; NO_INDEX while an adapter holds it */
    uint32_t sequence;  /* the low bits; in a CNP, congestion_marked_ps() */
    uint16_t bytes;
    uint16_t payload_bytes; /* in a reply, the bytes of the packet that it answers */
    uint8_t kind;
    uint8_t flags;
    uint8_t lane;
    uint8_t input;       /* its port's offset in the device that holds it */
    uint8_t hop;         /* switches passed */
    bool in_input_queue; /* it stands in a queue that queue_tails ends */
    uint16_t routes_epoch;
};

/* The sending half of a port; links and ports share their indices. */
struct link {
    uint64_t busy_until_ps;
    uint64_t ps_per_64kib;
    uint64_t flight_ps;        /* the cable, and the switch at its far end */
    uint64_t blocked_since_ps; /* TIME_NEVER unless it waits for credits */
    uint64_t sent_bytes;       /* since the counters were last updated */
    uint64_t sent_packets;
    uint32_t first_queue; /* its row in a lane's queue_tails */
    uint32_t far_device;
    uint16_t waiting_lanes; /* a bit for each lane that has packets */
    uint8_t far_input;
    bool wake_pending : 1;
    bool down : 1;
    bool paused : 1;
    bool lossy : 1;
    bool to_adapter : 1;
    bool host_bound : 1;   /* the host at the far end is slower than the cable */
    bool stores_first : 1; /* the far end needs the whole packet: an adapter, or a switch with faster ports */
    uint32_t waited_ticks; /* of PortXmitWait, since the counters were last updated */
};

/* One lane of one link. */
struct channel {
    uint32_t first_turn, last_turn;
    uint32_t used_bytes;  /* of the buffer at the far end */
    uint32_t limit_bytes; /* the lane stops here: its credits, or PFC's xoff or, while it is paused, xon */
};

/* What only lane weights, adaptive routing, congestion control and RoCE need to know of a channel. */
struct channel_load {
    struct marking_point queue; /* its length is kept only if the engine watches queues */
    uint32_t debt;              /* in fair queueing (arbiter.c) */
};

/* Made when a lane first carries traffic. */
struct lane {
    struct channel *channels;
    struct channel_load *loads;
    uint32_t *queue_tails; /* for each output and input of a device, the last packet waiting plus one */
};

enum {
    REMEMBERED_HOPS = 8
};

/* A flow's output ports switch by switch, towards the receiver and back; NO_INDEX until first looked up. */
struct flow_hops {
    uint32_t ports[2][REMEMBERED_HOPS];
};

struct posted_burst {
    struct burst burst;
    uint64_t first_sequence, end_sequence;
    uint64_t packets_per_message;
    uint64_t ready_ps;
    uint32_t completion_every;
    uint32_t next;
};

enum early_state {
    EARLY_AWAITED,
    EARLY_ARRIVED,
    EARLY_LOST,
};

/* What a receiver keeps of a packet that has overtaken others. */
struct early_packet {
    uint16_t payload_bytes;
    uint8_t flags;
    uint8_t state;
};

struct packet_flow {
    struct flow_spec spec;
    uint32_t references; /* its packets, events and timer, and its opener */
    bool closed;

    /* The sender. */
    uint64_t next_sequence, acked_sequence, end_sequence;
    uint64_t message, packet_in_message; /* where next_sequence falls in the sending burst */
    uint64_t window_end;                 /* the first message of that burst that may not start */
    uint64_t packets_per_message;        /* a copy of that burst's, which most packets then need not read */
    uint64_t next_message_ps;
    uint64_t posted_bytes;
    uint32_t oldest_burst, sending_burst, newest_burst;
    bool in_nic_queue;
    bool wake_pending;

    /* Recovery from loss. */
    uint64_t lost_before_sequence; /* recovery ends when this is acknowledged */
    uint64_t progress_ps;
    uint32_t retries;
    bool timer_set;

    /* The receiver. */
    uint64_t expected_sequence;
    uint64_t delivered_bytes;
    struct early_packet *early; /* a ring by sequence number, of a power of two slots */
    uint32_t early_slots;
    bool nak_sent;
    bool nak_in_vain; /* an outage took it, or the packet that it asked for */

    /* Congestion control. */
    struct rate_limiter limiter;
    uint64_t arrived_ps;
    struct slow_restart restart;
};

struct carried_frame {
    struct frame frame;
    uint32_t pacer; /* NO_INDEX without congestion control */
};

/* The real frames of one queue pair that wait for its rate limiter. */
struct frame_pacer {
    struct rate_limiter limiter;
    uint64_t arrived_ps;
    uint32_t nic, entropy;
    uint32_t older; /* the next pacer of its NIC */
    uint32_t first_packet, last_packet;
    uint32_t sequence;
    bool busy; /* with a frame in its NIC, or the gap after it */
};

enum flow_control {
    FLOW_CONTROL_CREDITS,
    FLOW_CONTROL_PFC,
    FLOW_CONTROL_NONE,
};

struct packet_engine {
    struct engine base;
    uint64_t now_ps; /* the exact time of the event being handled */
    struct packet *packets;
    struct link *links;
    struct flow_hops *hops;
    struct lane lanes[MAX_LANES];
    uint32_t header_bytes, gap_bytes;
    uint16_t routes_epoch;
    uint16_t used_levels; /* a bit for each service level whose lane must exist */
    enum flow_control flow_control;
    bool adaptive, controls_congestion;
    bool watches_queues; /* for either of those, or to drop at the tail */

    struct packet_flow *flows;
    struct posted_burst *bursts;
    struct carried_frame *frames;
    struct frame_pacer *pacers;
    uint32_t *newest_pacers; /* for each NIC, plus one */
    uint32_t pacer_count, pacer_capacity;
    struct pool packet_pool, flow_pool, burst_pool, frame_pool;
    uint32_t hops_capacity;
    uint32_t queue_count;
    uint32_t paused_count;
    uint64_t sent_bytes;                   /* by all adapters, as of the last update of the counters */
    uint64_t arrived_bytes, dropped_bytes; /* of what has left an adapter */
    struct frame_listener listener;
    struct wheel wheel;
};

static inline void schedule_pair(struct packet_engine *engine, uint64_t at_ps, enum event_kind kind,
                                 uint32_t index, uint32_t second_index)
{
    wheel_add(&engine->wheel, (struct event){at_ps, kind | (second_index + 1) << EVENT_KIND_BITS, index});
}

static inline void schedule(struct packet_engine *engine, uint64_t at_ps, enum event_kind kind,
                            uint32_t index)
{
    schedule_pair(engine, at_ps, kind, index, NO_INDEX);
}

/* The whole sequence number that lies nearest to a known one. */
static inline uint64_t sequence_widen(uint32_t low_bits, uint64_t near)
{
    return near + (uint64_t)(int64_t)(int32_t)(low_bits - (uint32_t)near);
}

/* A lane sends while it has any room, so that the smallest buffer still passes one packet at a time. */
static inline bool channel_is_open(const struct channel *channel)
{
    return channel->used_bytes < channel->limit_bytes;
}

static inline struct limiter_clock engine_clock(const struct packet_engine *engine)
{
    return (struct limiter_clock){engine->now_ps, engine->base.rate_divisor};
}

static inline double nic_line_bps(const struct packet_engine *engine, uint32_t nic)
{
    return (double)engine->base.fabric->ports[engine->base.fabric->nics[nic].port].rate_bps;
}

static inline struct port_counters *nic_counters(const struct packet_engine *engine, uint32_t nic)
{
    return &engine->base.counters[engine->base.fabric->nics[nic].port];
}

/* The index of a packet that was never used, or NO_INDEX when memory runs out. */
uint32_t packets_extend(struct packet_engine *engine);

/* A packet at its source, or NO_INDEX when memory runs out. Moves the other packets. */
static inline uint32_t packet_create(struct packet_engine *engine, enum packet_kind kind, uint32_t owner,
                                     uint8_t sl)
{
    struct pool *pool = &engine->packet_pool;
    const uint32_t index = pool->spare_count ? pool->spare[--pool->spare_count] : packets_extend(engine);

    if (index == NO_INDEX) {
        engine->base.timeline->out_of_memory = true;
        return NO_INDEX;
    }
    engine->packets[index] = (struct packet){
        .next = NO_INDEX,
        .owner = owner,
        .came_by = NO_INDEX,
        .kind = (uint8_t)kind,
        .lane = engine->base.fabric->settings.lane_of_sl[sl],
        .routes_epoch = engine->routes_epoch,
    };
    return index;
}

#endif
