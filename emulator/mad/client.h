/* The programs that use libibumad: their open ports, agents, and requests that await a response. */
#ifndef EMULATOR_MAD_CLIENT_H
#define EMULATOR_MAD_CLIENT_H

#include "emulator/mad/mad.h"

/* Closes one node's clients, or all of them for NO_INDEX. */
void mad_clients_close(struct mad_subnet *subnet, uint32_t node);
/* Hands a MAD that has arrived to the agent that awaits it or takes its method. False when there is none. */
bool mad_clients_take(const struct mad *mad);

#endif
