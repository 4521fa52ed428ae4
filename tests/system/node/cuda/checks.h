/* A program that runs on a node and knows only CUDA's and NCCL's public calls. cuda_test.sh drives it. */
#ifndef TESTS_SYSTEM_NODE_CUDA_CHECKS_H
#define TESTS_SYSTEM_NODE_CUDA_CHECKS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <cuda_runtime.h>

#define OK(call) assert_int_equal(call, 0)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

static inline uint8_t *on_device(size_t bytes)
{
    void *address = NULL;
    OK(cudaMalloc(&address, bytes));
    return address;
}

static inline uint8_t byte_at(const uint8_t *address)
{
    uint8_t value = 0;
    OK(cudaMemcpy(&value, address, 1, cudaMemcpyDeviceToHost));
    return value;
}

int check_memory(void);
int check_streams(void);
int check_kernels(void);
/* Prints a table's rows as nccl-tests does, for all-reduces of 1 MiB, 8 GiB, 8 GiB and 1 MiB. */
int print_table(void);

/* nccl-tests' kernels, for a type by its mangled name. A rank of -1 makes the expected result. */
void prepare(void *elements, int64_t count, const char *type, const char *reduction, int rank_count,
             int rank);
int64_t count_wrong(const void *results, const void *expected, int64_t count, size_t size,
                    unsigned tolerance);

#endif
