/* A partial fabric of the ports whose counters were read but whose cables no listing shows. */
#ifndef SCENARIOS_EVIDENCE_LOOSE_H
#define SCENARIOS_EVIDENCE_LOOSE_H

#include "scenarios/evidence/cabling.h"
#include "scenarios/evidence/growth.h"

/*
 * Sets `ports[i]` to the new fabric's port for each such port of the growth that has link errors or a known
 * link, and leaves the others. `listed` may be NULL. Every real device is a switch there, named as the tools
 * name it; an adapter stands for a far end that is not known.
 */
struct fabric *loose_fabric(const struct growth *growth, const struct listing *listed, uint32_t *ports,
                            struct error *error);
/* "leaf001/4", as the listing or else the tool names it. Returns `name`. */
const char *loose_port_name(const struct port_growth *port, const struct listing *listed,
                            char name[PORT_NAME_BYTES]);

#endif
