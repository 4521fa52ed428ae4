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

static int print_mpi_setting(void)
{
    const char *value = getenv("OMPI_MCA_mpi_yield_when_idle");
    printf("yield: %s\n", value ? value : "unset");
    return 0;
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        int (*run)(void);
    } parts[] = {{"devices", list_devices},  {"memory", check_memory},   {"streams", check_streams},
                 {"kernels", check_kernels}, {"mpi", print_mpi_setting}, {"table", print_table}};
    for (size_t i = 0; count == 2 && i < sizeof parts / sizeof *parts; i++) {
        if (strcmp(words[1], parts[i].name) == 0)
            return parts[i].run();
    }
    return 2;
}
