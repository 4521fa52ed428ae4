/* A library's own threads. */
#ifndef EMULATOR_INSIDE_DROPIN_COMMON_THREAD_H
#define EMULATOR_INSIDE_DROPIN_COMMON_THREAD_H

#include <pthread.h>

/* As pthread_create(), but the program's signals stay with its own threads. */
int dropin_start_thread(pthread_t *thread, void *(*run)(void *context), void *context);

#endif
