/* Finds the cables that have one kind of fault, and blames a switch or a node when all its cables have it. */
#ifndef FABRIC_MODEL_DIAGNOSIS_CABLES_H
#define FABRIC_MODEL_DIAGNOSIS_CABLES_H

#include "fabric-model/diagnosis/inquiry.h"

enum verdict {
    VERDICT_SOUND,
    VERDICT_UNKNOWN, /* nothing has tested the cable */
    VERDICT_FAULTY,
};

struct suspect {
    struct fabric_place place; /* a switch, a node, or the near end of one cable */
    uint32_t port;             /* the near end of its first faulty cable */
    uint32_t faulty;           /* the number of its faulty cables */
};

struct cable_check {
    enum finding_kind kind;
    /* Gives the same verdict from either end of a cable. */
    enum verdict (*judge)(const struct inquiry *inquiry, const void *context, uint32_t port);
    /* Completes a finding that already has its places and REMEDY_REPAIR. */
    void (*describe)(const struct inquiry *inquiry, const void *context, const struct suspect *suspect,
                     struct finding *finding);
};

void cables_check(struct inquiry *inquiry, const struct cable_check *check, const void *context);
/* Offers to turn off a single cable between switches, if both switches have another to the same tier. */
void cables_offer_disabling(const struct inquiry *inquiry, const struct suspect *suspect,
                            struct finding *finding);

#endif
