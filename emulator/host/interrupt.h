/*
 * Work that must tidy up holds back the signals that would end it: SIGINT, SIGTERM and SIGHUP, and SIGPIPE
 * too. It looks whether one waits, tidies up and releases them. The signal then does what it would have done
 * at first, so the process still dies of it, as a shell expects. Holds may nest.
 */
#ifndef EMULATOR_HOST_INTERRUPT_H
#define EMULATOR_HOST_INTERRUPT_H

#include <signal.h>
#include <stdint.h>

#include "fabric-model/base/error.h"

/* SIGINT, SIGTERM and SIGHUP, less any that is ignored, as SIGHUP is under nohup. */
sigset_t interrupt_signals(void);

/* Returns the mask to release with. */
sigset_t interrupt_hold(void);
void interrupt_release(const sigset_t *before);
/* For a child, which inherits its parent's holds. Safe after fork(). */
void interrupt_release_all(void);

/* The one of interrupt_signals() that is being held back, or 0. */
int32_t interrupt_pending(void);
/* Fails with "interrupted" while such a signal is pending. */
bool interrupt_check(struct error *error);
/* Waits until the file can be read or such a signal is pending, and then checks. */
bool interrupt_await_input(int file, struct error *error);

#endif
