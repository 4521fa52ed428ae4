#include "emulator/inside/dropin/common/thread.h"

#include <signal.h>

/* Faults stay open, as a blocked one kills without a handler. */
int dropin_start_thread(pthread_t *thread, void *(*run)(void *context), void *context)
{
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const int failure = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}
