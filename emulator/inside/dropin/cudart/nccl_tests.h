/*
 * CPU equivalents of the three kernels with which nccl-tests makes its inputs, makes the results that it
 * expects, and compares. Their numbers are not nccl-tests' own; they agree with each other.
 */
#ifndef EMULATOR_INSIDE_DROPIN_CUDART_NCCL_TESTS_H
#define EMULATOR_INSIDE_DROPIN_CUDART_NCCL_TESTS_H

#include "emulator/inside/dropin/cudart/cudart.h"

/* For each kernel that the program registers, which it does before main(). */
void nccl_tests_register(const char *name);
/* False, and nothing is done, unless the mangled name is one of the three with the arguments known here. */
bool nccl_tests_launch(const char *name, void **arguments, cudaStream_t stream, enum gpu_status *status);

#endif
