/* How each switch is cabled to the tiers above and below, as built: a cable that is down or degraded counts
 * in full. */
#ifndef FABRIC_MODEL_DIAGNOSIS_UPLINKS_H
#define FABRIC_MODEL_DIAGNOSIS_UPLINKS_H

#include "fabric-model/diagnosis/inquiry.h"

struct uplinks {
    uint32_t cables, parents;
    uint32_t thinnest, thickest; /* the cables to one parent */
    uint32_t thickest_port;      /* the last cable of that bundle */
    /* The commonest counts among the switches of its tier and POD that have uplinks. */
    uint32_t usual_cables, usual_parents;
    /* These describe its group (capacity.h). The ratio is 0 unless the group's exits are clearly too few. */
    uint64_t demand_bps, exit_bps;
    double oversubscription;
};

/* Fills `uplinks`. */
void survey_uplinks(struct inquiry *inquiry);

#endif
