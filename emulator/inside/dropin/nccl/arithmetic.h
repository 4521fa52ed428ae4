/*
 * NCCL's data types and what a reduction does to them. Each step rounds to the type, as a GPU's does, and
 * integers wrap. No buffer need be aligned.
 */
#ifndef EMULATOR_INSIDE_DROPIN_NCCL_ARITHMETIC_H
#define EMULATOR_INSIDE_DROPIN_NCCL_ARITHMETIC_H

#include <stdint.h>

#include "emulator/inside/dropin/nccl/include/nccl.h"

/* The bytes of one element of any type. */
struct scalar {
    uint8_t bytes[sizeof(uint64_t)];
};

struct data_type {
    const char *name;
    size_t bytes;
    /* `op` is ncclSum, ncclProd, ncclMax or ncclMin. */
    void (*combine)(ncclRedOp_t op, void *totals, const void *terms, size_t count);
    void (*scale)(void *products, const void *terms, struct scalar factor, size_t count);
    /* A type has one of these. NCCL averages integers by dividing the sum, and the rest by scaling each term.
     */
    void (*divide)(void *totals, uint32_t ranks, size_t count);
    struct scalar (*reciprocal)(uint32_t ranks);
};

extern const struct data_type data_types[ncclNumTypes];

#endif
