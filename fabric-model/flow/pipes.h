/*
 * The fabric as the flow engine sees it.
 *
 * With static or ECMP routes a pipe is one direction of one link. Adaptive routing spreads a flow over many
 * links, so there a pipe is all those that are used alike (pools.h).
 */
#ifndef FABRIC_MODEL_FLOW_PIPES_H
#define FABRIC_MODEL_FLOW_PIPES_H

#include "fabric-model/flow/state.h"

bool pipes_create(struct flow_engine *engine);
/* Makes pipes for the ports from `old_count` on. False when memory runs out. */
bool pipes_extend(struct flow_engine *engine, uint32_t old_count);
void pipes_destroy(struct flow_engine *engine);
/* Notes the links that new routes may use. pipes_follow_fabric() follows. */
void pipes_follow_routes(struct flow_engine *engine);
/* Count first: links may change pipes. False when memory runs out. */
bool pipes_follow_fabric(struct flow_engine *engine);

#endif
