#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/system/node/cuda/checks.h"

static int list_devices(void)
{
    int count = -1;
    int version = 0;
    const cudaError_t error = cudaGetDeviceCount(&count);
    OK(cudaRuntimeGetVersion(&version));
    printf("CUDA %d: %d, %s\n", version / 1000, count, cudaGetErrorName(error));
    for (int device = 0; device < count; device++) {
        cudaDeviceProp properties;
        char bus[16];
        OK(cudaGetDeviceProperties(&properties, device));
        OK(cudaDeviceGetPCIBusId(bus, sizeof bus, device));
        printf("%d %02x %s sm_%d%d %zu GiB %s ", device, properties.pciBusID, bus, properties.major,
               properties.minor, properties.totalGlobalMem / GIB, properties.name);
        for (size_t i = 0; i < 4; i++)
            printf("%s%02x", i ? "" : "GPU-", (uint8_t)properties.uuid.bytes[i]);
        printf("\n");
    }
    return cudaSetDevice(count) == cudaSuccess;
}

static char **given_environment;

/* As nccl-tests does for -J, after MPI_Init has set variables. */
static int print_environment(void)
{
    for (int32_t i = 0; i < 200; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "SET_LATER_%d", i);
        OK(setenv(name, "1", 1));
    }
    for (char **entry = given_environment; *entry; entry++)
        puts(*entry);
    return 0;
}

int main(int count, char **words, char **environment)
{
    static const struct {
        const char *name;
        int (*run)(void);
    } parts[] = {{"devices", list_devices},  {"memory", check_memory},           {"streams", check_streams},
                 {"kernels", check_kernels}, {"environment", print_environment}, {"table", print_table}};
    given_environment = environment;
    for (size_t i = 0; count == 2 && i < sizeof parts / sizeof *parts; i++) {
        if (strcmp(words[1], parts[i].name) == 0)
            return parts[i].run();
    }
    return 2;
}
