/* What nvidia-smi prints when it is asked nothing. */
#include "emulator/inside/tools/nvidia_smi/smi.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    LEFT_WIDTH = 41,
    MIDDLE_WIDTH = 24,
    RIGHT_WIDTH = 22,
    INNER_WIDTH = LEFT_WIDTH + 1 + MIDDLE_WIDTH + 1 + RIGHT_WIDTH,
};

static void print_rule(char end, char line, char crossing)
{
    putchar(end);
    for (int32_t column = 0; column < INNER_WIDTH; column++)
        putchar(column == LEFT_WIDTH || column == LEFT_WIDTH + 1 + MIDDLE_WIDTH ? crossing : line);
    printf("%c\n", end);
}

static void print_cells(const char *left, const char *middle, const char *right)
{
    printf("| %-*s |%*s |%*s |\n", LEFT_WIDTH - 2, left, MIDDLE_WIDTH - 1, middle, RIGHT_WIDTH - 1, right);
}

static void print_across(const char *text)
{
    printf("| %-*s |\n", INNER_WIDTH - 2, text);
}

void print_table(const struct selection *selection)
{
    const struct node_gpus *node = &selection->node;
    puts(now_as("%a %b %e %T %Y").text);
    print_rule('+', '-', '-');
    print_across(word_of("NVIDIA-SMI %-23sDriver Version: %-15sCUDA Version: %s", DRIVER_VERSION,
                         DRIVER_VERSION, CUDA_VERSION)
                     .text);
    print_rule('+', '-', '+');
    print_cells("GPU  Name                 Persistence-M", "Bus-Id          Disp.A", "Volatile Uncorr. ECC");
    print_cells("Fan  Temp   Perf          Pwr:Usage/Cap", "Memory-Usage", "GPU-Util  Compute M.");
    print_cells("", "", "MIG M.");
    print_rule('|', '=', '+');
    for (uint32_t i = 0; i < selection->count; i++) {
        const uint32_t index = selection->indexes[i];
        print_cells(word_of("%3" PRIu32 "  %-30.30s On", index, node->name).text,
                    word_of("%s Off", gpu_bus_id(&node->gpus[index]).text).text, "N/A");
        print_cells("N/A   N/A   N/A             N/A /  N/A",
                    word_of("N/A / %6" PRIu64 "MiB", node->memory_bytes >> 20).text, "N/A      Default");
        print_cells("", "", "Disabled");
        print_rule('+', '-', '+');
    }
    putchar('\n');
    print_rule('+', '-', '-');
    print_across("Processes: N/A");
    print_across(EMULATED " They measure neither heat, power nor use.");
    print_rule('+', '-', '-');
}
