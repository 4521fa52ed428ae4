/*
 * An exchange: one collective that many groups make at the same moment, or one transfer between two groups,
 * which a job runs again and again. A run ends when its slowest group does.
 *
 * One that stays on NVLink takes the time that its plan gives it. One that crosses the fabric is sent and
 * timed. Where that would cost too much, the rest of a span of runs take that time too, and their bytes cross
 * the same links back to back, as one bundle. The next run is timed anew after a fault, a repair or a
 * timeout, and when another job starts or ends. Running out of memory is told to the timeline.
 */
#ifndef FABRIC_MODEL_WORKLOAD_EXCHANGE_H
#define FABRIC_MODEL_WORKLOAD_EXCHANGE_H

#include "fabric-model/collectives/collective.h"
#include "fabric-model/collectives/communicator.h"
#include "fabric-model/engine/plan_runner.h"
#include "fabric-model/simulation/simulation.h"

/* What the exchanges of one job have in common. */
struct exchange_owner {
    const struct simulation *simulation;
    struct plan_sender sender;
    uint32_t qps;
    /* An edge gave up. It may free the exchanges. */
    void (*failed)(void *context, const struct edge *edge);
    void *context;
    bool joins;       /* the groups of a run advance together, so that only its busiest link counts */
    bool bundled;     /* some run was not timed */
    bool met_traffic; /* some run shared a full link with another call or job */
    bool had_company; /* other jobs ran beside some run */
};

/* The caller sets the members up to `context`, and zeroes the rest. */
struct exchange {
    struct plan_runner runner; /* its own; first, for the runner's callback to find the rest */
    struct exchange_owner *owner;
    struct communicator *groups; /* borrowed, and without a GPU in common */
    uint32_t group_count;
    struct communicator *to; /* for a transfer, which is from the one group; otherwise NULL */
    struct collective_call call;
    uint64_t runs_left; /* that are still to be started */
    uint32_t span_runs; /* that one timing may stand for */
    /* Counts the bundles in flight of all exchanges whose runs take turns with its own. */
    uint32_t *bundles_in_turn;
    /* A run has ended. It never comes from within exchange_run(). */
    void (*done)(struct exchange *exchange);
    void *context;

    uint64_t flows; /* that one run opens */
    double payload_bytes;
    double plan_flag_bytes, plan_payload_share; /* of one run's present round */
    uint32_t round, round_count;
    uint64_t runs_started;
    uint64_t pace_ps;  /* of a run */
    uint64_t timed_in; /* the state of the simulation that the pace holds for; 0 for none */
    uint64_t sent_in;  /* the same when the present run or bundle was sent, and the time then */
    uint64_t sent_ps;
    uint64_t last_run_ps; /* when the latest run began that took the pace for its time */
    uint32_t bundle_runs; /* in flight; 0 while it is a timed run, or nothing */
    uint32_t span_left;   /* runs that the pace may still stand for */
    uint32_t runs_ahead;  /* whose bytes have been sent or are in flight */
    bool met_traffic, met_timeout, met_bundle;
    bool pace_met_traffic;
    double startup_us, nvlink_us; /* of one run, which a bundle does without */
    bool waits;                   /* a run waits for the bundle, since this time */
    uint64_t waits_since_ps;
    uint64_t prepaid_ps;        /* of such a wait, until the runs ahead have a new pace to set it against */
    uint64_t late_ps, early_ps; /* what bundles leave to add to the next runs, and to take from them */
};

/*
 * Counts `flows`, and asks about the ends of each. False as soon as `reaches` is, which may free the
 * exchange.
 */
bool exchange_prepare(struct exchange *exchange, bool (*reaches)(void *context, const struct edge *edge));
/* One at a time. */
void exchange_run(struct exchange *exchange);
/* The payload that has crossed the fabric so far. */
double exchange_moved_bytes(const struct exchange *exchange);
/* Stops what still runs. Zero is a valid exchange to free. */
void exchange_free(struct exchange *exchange);

#endif
