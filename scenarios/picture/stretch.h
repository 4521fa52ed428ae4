/* What a fabric did during one stretch of time, how unlike two stretches are, and how two become one. */
#ifndef SCENARIOS_PICTURE_STRETCH_H
#define SCENARIOS_PICTURE_STRETCH_H

#include <stdbool.h>
#include <stdint.h>

#include "fabric-model/topology/fabric.h"

/* From best to worst. page/data.js has the same list. */
enum link_state {
    LINK_ABSENT, /* not cabled yet */
    LINK_HEALTHY,
    LINK_DEGRADED,
    LINK_LOSSY,
    LINK_DOWN,
};

struct port_sample {
    float load;    /* bytes sent, as a part of what the link's rate allowed in the whole stretch */
    float waiting; /* the part of the time with data and no credit */
    float gbps;
    enum link_state state;
};

struct stretch {
    uint64_t start_ps, end_ps;
    uint64_t busy_ps; /* its length without the pauses in which the whole fabric was silent */
    double nic_bytes; /* that all NICs sent, headers included */
    struct port_sample *ports;
    double *job_bytes;
    uint32_t port_count, job_count;
    bool blurred; /* it was joined from stretches that differ */
    bool idle;    /* no port sent or waited */
};

/* An idle stretch of no length, with the links as they are now. False when memory runs out. */
bool stretch_open(struct stretch *stretch, const struct fabric *fabric, uint32_t job_count, uint64_t now_ps);
void stretch_free(struct stretch *stretch);
/* A port that came later is absent. */
struct port_sample stretch_port(const struct stretch *stretch, uint32_t port);

struct contrast {
    double blur_ps; /* Ward's cost of joining them, by the port that differs most */
    bool states_differ;
};

struct contrast stretch_contrast(const struct stretch *earlier, const struct stretch *later);
/* Makes `later` cover both, with each link in the worse of its states, and frees `earlier`. */
void stretch_absorb(struct stretch *later, struct stretch *earlier);

#endif
