/* The NCCL_ variables that the model acts on, read as NCCL's manual describes them. */
#ifndef EMULATOR_INSIDE_DROPIN_NCCL_SETTINGS_H
#define EMULATOR_INSIDE_DROPIN_NCCL_SETTINGS_H

#include <stdbool.h>

#include "emulator/inside/dropin/nccl/include/nccl.h"
#include "emulator/inside/protocol/nccl.h"

struct settings {
    struct nccl_settings network;
    /* For each collective, a bit for each of the variable's words that it allows. */
    uint16_t algorithms[NCCL_COLLECTIVES], protocols[NCCL_COLLECTIVES];
    bool has_nvls, has_collnet;
};

/* As NCCL_ALGO and NCCL's log name them. */
extern const char *const collective_titles[NCCL_COLLECTIVES];

/* `traffic_class` is that of an ncclConfig_t, which the variables outrank. */
ncclResult_t settings_read(struct settings *settings, int32_t traffic_class);
/* Fills in the algorithms and protocols of a call to be made on so many nodes. */
ncclResult_t settings_allow(const struct settings *settings, uint32_t nodes, struct nccl_call *call);
/* Says which of the environment's NCCL_ variables have an effect, and which have none. */
void settings_describe(void);

#endif
