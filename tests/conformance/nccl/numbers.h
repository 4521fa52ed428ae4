/*
 * Each rank's inputs, and what they reduce to, worked out from the formats' definitions without the library's
 * code. The inputs are such that no order of reduction has to round.
 */
#ifndef TESTS_CONFORMANCE_NCCL_NUMBERS_H
#define TESTS_CONFORMANCE_NCCL_NUMBERS_H

#include "tests/conformance/nccl/job.h"

/* In place of an operator from ncclRedOpCreatePreMulSum(), with each rank's number_factor(). */
#define PREMULTIPLIED_SUM ncclNumOps

struct numbers {
    ncclDataType_t type;
    ncclRedOp_t op;
    int32_t ranks;
    uint64_t seed;
};

size_t number_bytes(ncclDataType_t type);
/* These give an element's bits. */
uint64_t number_input(const struct numbers *numbers, int32_t rank, size_t index);
uint64_t number_factor(const struct numbers *numbers, int32_t rank);
bool number_is_reduction(const struct numbers *numbers, size_t index, uint64_t bits);

#endif
