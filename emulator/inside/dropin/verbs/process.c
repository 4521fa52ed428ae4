/*
 * Keeps open devices sound when their process forks, cancels a thread or exits. A real adapter needs no help
 * with these, so programs do not prepare for them.
 */
#include <poll.h>

#include "emulator/inside/dropin/common/clock.h"
#include "emulator/inside/dropin/verbs/device.h"
#include "emulator/inside/dropin/verbs/guard.h"
#include "emulator/inside/dropin/verbs/transport.h"

static LIST_HEAD(, hca) open_devices;
static pthread_mutex_t open_devices_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int cancel_state;

/* Socket calls are made under the lock, and a thread that was cancelled in one would never release it. */
struct hca *hca_lock(struct ibv_context *context)
{
    struct hca *hca = hca_of(context);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&hca->lock);
    return hca;
}

void hca_unlock(struct hca *hca)
{
    guard_forget();
    pthread_mutex_unlock(&hca->lock);
    pthread_setcancelstate(cancel_state, NULL);
}

void process_add(struct hca *hca)
{
    pthread_mutex_lock(&open_devices_lock);
    LIST_INSERT_HEAD(&open_devices, hca, link);
    pthread_mutex_unlock(&open_devices_lock);
}

void process_remove(struct hca *hca)
{
    pthread_mutex_lock(&open_devices_lock);
    LIST_REMOVE(hca, link);
    pthread_mutex_unlock(&open_devices_lock);
}

static void before_fork(void)
{
    pthread_mutex_lock(&open_devices_lock);
    for (struct hca *hca = LIST_FIRST(&open_devices); hca; hca = LIST_NEXT(hca, link))
        pthread_mutex_lock(&hca->lock);
}

static void after_fork(void)
{
    for (struct hca *hca = LIST_FIRST(&open_devices); hca; hca = LIST_NEXT(hca, link))
        pthread_mutex_unlock(&hca->lock);
    pthread_mutex_unlock(&open_devices_lock);
}

/* The threads that waited on the conditions are not in the child. */
static void after_fork_in_child(void)
{
    for (struct hca *hca = LIST_FIRST(&open_devices); hca; hca = LIST_NEXT(hca, link)) {
        pthread_cond_init(&hca->acknowledged, NULL);
        transport_disown(hca->transport);
    }
    guard_forked();
    after_fork();
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

/* It only tries the lock, because a signal handler may have called exit() under it. */
static bool has_drained(struct hca *hca)
{
    if (pthread_mutex_trylock(&hca->lock) != 0)
        return false;
    bool drained = STAILQ_EMPTY(&hca->transport->outbox);
    pthread_mutex_unlock(&hca->lock);
    return drained;
}

/* Datagrams and acknowledgements that still wait in an outbox have already been reported complete. */
__attribute__((destructor)) static void drain_at_exit(void)
{
    if (pthread_mutex_trylock(&open_devices_lock) != 0)
        return;
    uint64_t deadline_ns = clock_wall_ns() + CLOSE_PATIENCE_NS;
    for (struct hca *hca = LIST_FIRST(&open_devices); hca; hca = LIST_NEXT(hca, link))
        while (!has_drained(hca) && clock_wall_ns() < deadline_ns)
            poll(NULL, 0, 1);
    pthread_mutex_unlock(&open_devices_lock);
}
