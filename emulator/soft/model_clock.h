/*
 * The emulator's side of the model clock. The model stands still while any clocked program has something to
 * do. When all are idle it runs ahead to the next delivery, or, with none of their messages on the way,
 * follows the wall clock. A program that lies on its page can only delay the model, and only for a while.
 *
 * The ranks of NCCL communicators wait for each other in barriers that the model cannot see, and those must
 * take no time. So the model follows the wall clock only once they are all dormant, and does not run ahead
 * while a call waits for one that is not.
 *
 * The relay and the NCCL service report on every process; those that are not clocked are ignored.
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

/* The process becomes, or ceases to be, a rank of one more communicator. */
void model_clock_count_rank(struct model_clock *clock, pid_t pid, bool has_come);
/* Other ranks begin, or cease, to wait for a call from the process. It is counted. */
void model_clock_want(struct model_clock *clock, pid_t pid, bool is_wanted);

/* A message is sent. True when either end is clocked; model_clock_landed() must then follow. */
bool model_clock_launched(struct model_clock *clock, pid_t from, pid_t to);
void model_clock_landed(struct model_clock *clock);

#endif
