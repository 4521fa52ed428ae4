/*
 * The one subscription to changes in the fabric: a fault or a growth has struck, a subnet manager has set
 * something, or an instance has come, gone or been renamed. Subscribers are called at most once in a turn of
 * the loop, outside the simulation, and compare the model with what they last saw of it.
 */
#ifndef EMULATOR_CORE_CHANGES_H
#define EMULATOR_CORE_CHANGES_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include "fabric-model/simulation/simulation.h"

struct subscription {
    /* It may not subscribe or unsubscribe. */
    void (*changed)(void *context);
    void *context;
    LIST_ENTRY(subscription) link;
};

/* Stores the faults that programs cause, before they strike. False refuses them. */
struct fault_recorder {
    bool (*record)(void *context, const struct fault *faults, uint32_t count, struct error *error);
    void *context;
};

struct changes {
    struct simulation *simulation;
    struct fault_recorder recorder; /* zero for none */
    LIST_HEAD(, subscription) subscriptions;
    uint64_t faults_delivered;
    bool published;
};

/* The latest subscriber is called first. */
void changes_subscribe(struct changes *changes, struct subscription *subscription);
void changes_unsubscribe(struct subscription *subscription);
/* Announces a change. Faults and growths need no announcement. */
void changes_publish(struct changes *changes);
/* Records the faults, and then adds them to the simulation. */
bool changes_add_faults(struct changes *changes, const struct fault *faults, uint32_t count,
                        struct error *error);
/* Calls the subscribers if anything has changed. The pacer does this before the loop sleeps. */
void changes_deliver(struct changes *changes);

#endif
