/* Lays a flow on the fabric: gives it hops on its path or its strands, and says what they are like. */
#ifndef FABRIC_MODEL_FLOW_PATHS_H
#define FABRIC_MODEL_FLOW_PATHS_H

#include "fabric-model/flow/pace.h"

/* The way that a flow's data takes. False, with a packet counted as lost, when it is dead. */
bool paths_lay_out(struct flow_engine *engine, uint32_t flow, struct path_quality *quality);
/* The same for the way back, which acknowledgements and read requests take. */
bool paths_lay_back(struct flow_engine *engine, uint32_t flow, struct path_quality *quality);
struct idle_path paths_idle(struct flow_engine *engine, uint32_t flow);

#endif
