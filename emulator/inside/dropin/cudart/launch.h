/* The calls that nvcc writes into a program, to register its kernels and to launch them. */
#ifndef EMULATOR_INSIDE_DROPIN_CUDART_LAUNCH_H
#define EMULATOR_INSIDE_DROPIN_CUDART_LAUNCH_H

#include "emulator/inside/dropin/cudart/include/cuda_runtime.h"

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the names are nvcc's */
void **__cudaRegisterFatBinary(void *image);
void __cudaRegisterFatBinaryEnd(void **module);
void __cudaUnregisterFatBinary(void **module);
/* Each of these two has more arguments, which say nothing that a CPU needs. */
void __cudaRegisterFunction(void **module, const void *function, const char *symbol, const char *name);
void __cudaRegisterVar(void **module);
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream);
cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, cudaStream_t *stream);
cudaError_t __cudaGetKernel(const void **kernel, const void *function);
cudaError_t __cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared_bytes, cudaStream_t stream);
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

#endif
