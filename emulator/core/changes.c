#include "emulator/core/changes.h"

#include <assert.h>

void changes_subscribe(struct changes *changes, struct subscription *subscription)
{
    LIST_INSERT_HEAD(&changes->subscriptions, subscription, link);
}

void changes_unsubscribe(struct subscription *subscription)
{
    LIST_REMOVE(subscription, link);
}

void changes_publish(struct changes *changes)
{
    changes->published = true;
}

bool changes_add_faults(struct changes *changes, const struct fault *faults, uint32_t count,
                        struct error *error)
{
    const struct fault_recorder *recorder = &changes->recorder;
    return (!recorder->record || recorder->record(recorder->context, faults, count, error)) &&
           simulation_add_faults(changes->simulation, faults, count, error);
}

void changes_deliver(struct changes *changes)
{
    assert(changes->faults_delivered <= changes->simulation->faults_struck);
    if (!changes->published && changes->faults_delivered == changes->simulation->faults_struck)
        return;
    changes->published = false;
    changes->faults_delivered = changes->simulation->faults_struck;
    for (const struct subscription *next = LIST_FIRST(&changes->subscriptions); next;
         next = LIST_NEXT(next, link))
        next->changed(next->context);
}
