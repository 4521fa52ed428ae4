/* nvidia-smi, for a node's emulated GPUs. Its layouts and exit statuses are those of driver 580. */
#ifndef EMULATOR_INSIDE_TOOLS_NVIDIA_SMI_SMI_H
#define EMULATOR_INSIDE_TOOLS_NVIDIA_SMI_SMI_H

#include "emulator/inside/protocol/gpus.h"

/* The driver that came with CUDA 13.0. */
#define DRIVER_VERSION "580.65.06"
#define CUDA_VERSION "13.0"
#define EMULATED "These devices are emulated by Railyard."

enum smi_status {
    SMI_BAD_ARGUMENT = 2,
    SMI_NOT_FOUND = 6,
    SMI_NO_DRIVER = 9,
    SMI_OTHER_FAILURE = 255,
};

/* The GPUs that a command is about. */
struct selection {
    struct node_gpus node;
    uint32_t count;
    uint32_t indexes[MAX_GPUS_PER_NODE];
};

struct word {
    char text[128];
};

_Noreturn void smi_fail(enum smi_status status, const char *format, ...) PRINTF_LIKE(2);
struct word word_of(const char *format, ...) PRINTF_LIKE(1);
struct word now_as(const char *format);

/* With a domain of eight digits: "00000000:1B:00.0". */
struct word gpu_bus_id(const struct node_gpu *gpu);
/* Its folder in /sys. */
struct word gpu_folder(const struct node_gpu *gpu);
/* The first line of a file in such a folder. */
struct word sysfs_word(struct word folder, const char *name);

void print_table(const struct selection *selection);
void print_query(const struct selection *selection, char *field_list, char *format_list);
void print_fields(void);
void print_topology(const struct node_gpus *node);

#endif
