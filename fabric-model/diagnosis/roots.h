/*
 * The roots of congestion trees. A port that waits is a symptom: the root is the output further on that was
 * busy for as long and did not wait itself, or the one that marks or drops packets.
 */
#ifndef FABRIC_MODEL_DIAGNOSIS_ROOTS_H
#define FABRIC_MODEL_DIAGNOSIS_ROOTS_H

#include "fabric-model/diagnosis/inquiry.h"

struct root {
    uint32_t port;    /* a switch's output, to a NIC or to another switch */
    uint32_t witness; /* the port whose counters show it best */
    bool waited;      /* the witness waited; otherwise it marked or dropped packets */
    bool explained;   /* a finding accounts for it */
    double busy_ps;
};

/* Fills `roots`. Those that a fault accounts for are left out. */
void survey_roots(struct inquiry *inquiry);

/* How long its witness waited, or marked or dropped packets: what a cause must account for. */
double root_delay_ps(const struct inquiry *inquiry, const struct root *root);
/* Appends what the root sent, and what its witness counted. */
void root_describe(const struct inquiry *inquiry, const struct root *root, struct text *text);
/* Of a root between switches: the end of its cable in the lower tier, whose uplink it is. */
uint32_t root_uplink(const struct fabric *fabric, const struct root *root);

#endif
