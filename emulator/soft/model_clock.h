/*
 * The emulator's side of the model clock. The model stands still while any clocked program has something to
 * do. When all are idle it runs ahead to the next delivery, or, with none of their messages on the way,
 * follows the wall clock. A program that lies on its page can only delay the model, and only for a while.
 *
 * The relay reports on every process; those that are not clocked are ignored.
 */
#ifndef EMULATOR_SOFT_MODEL_CLOCK_H
#define EMULATOR_SOFT_MODEL_CLOCK_H

#include "emulator/node/service.h"

struct model_clock;

extern const struct service model_clock_service;

/* The relay has read a message from the process, or has written it a message or a notice. */
void model_clock_received(struct model_clock *clock, pid_t pid);
void model_clock_handed(struct model_clock *clock, pid_t pid);
/* The relay has stopped reading from the process, or reads again. */
void model_clock_hold_back(struct model_clock *clock, pid_t pid, bool held);
void model_clock_disconnected(struct model_clock *clock, pid_t pid);

/* A message is sent. True when either end is clocked; model_clock_landed() must then follow. */
bool model_clock_launched(struct model_clock *clock, pid_t from, pid_t to);
void model_clock_landed(struct model_clock *clock);

#endif
