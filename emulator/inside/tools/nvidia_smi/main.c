/* The command line. It is not getopt's: -pm and -lgc are single options, and none may be abbreviated. */
#include "emulator/inside/tools/nvidia_smi/smi.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char usage[] =
    "Usage: nvidia-smi [-i GPUS]                 the table\n"
    "       nvidia-smi -L [-i GPUS]              a line for each GPU\n"
    "       nvidia-smi --query-gpu=FIELD,... --format=csv[,noheader][,nounits] [-i GPUS]\n"
    "       nvidia-smi --help-query-gpu          the fields\n"
    "       nvidia-smi topo -m                   what lies between the GPUs and NICs\n"
    "       nvidia-smi --version\n"
    "GPUS are indexes, UUIDs or PCI addresses, divided by commas. " EMULATED;

struct request {
    bool lists;
    char *ids, *fields, *format;
};

static bool is_either(const char *word, const char *one, const char *other)
{
    return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

/* Takes "NAME=VALUE" or "NAME VALUE". */
static bool take_value(char ***words, const char *name, char **value)
{
    const size_t length = strcspn(**words, "=");
    if (length != strlen(name) || strncmp(**words, name, length) != 0)
        return false;
    *value = (**words)[length] ? **words + length + 1 : *++*words;
    if (!*value)
        smi_fail(SMI_BAD_ARGUMENT, "%s needs a value", name);
    return true;
}

static _Noreturn void refuse(const char *word)
{
    smi_fail(SMI_BAD_ARGUMENT, "emulated GPUs have no option \"%s\"; --help lists theirs", word);
}

static struct request read_request(char **words)
{
    struct request request = {0};
    for (; *words; words++) {
        if (is_either(*words, "-L", "--list-gpus"))
            request.lists = true;
        else if (!take_value(&words, "-i", &request.ids) && !take_value(&words, "--id", &request.ids) &&
                 !take_value(&words, "--query-gpu", &request.fields) &&
                 !take_value(&words, "--format", &request.format))
            refuse(*words);
    }
    if (request.lists && request.fields)
        smi_fail(SMI_BAD_ARGUMENT, "give -L or --query-gpu, not both");
    if (!request.fields != !request.format)
        smi_fail(SMI_BAD_ARGUMENT, "--query-gpu and --format=csv need each other");
    return request;
}

static uint32_t find_gpu(const struct node_gpus *node, const char *id)
{
    for (uint32_t index = 0; index < node->count; index++) {
        const struct node_gpu *gpu = &node->gpus[index];
        if (strcmp(id, word_of("%" PRIu32, index).text) == 0 ||
            strcasecmp(id, node_gpu_uuid(gpu).text) == 0 || strcasecmp(id, gpu_bus_id(gpu).text) == 0 ||
            strcasecmp(id, pci_name_of(gpu->address).text) == 0)
            return index;
    }
    smi_fail(SMI_NOT_FOUND, "No devices were found for \"%s\"; -L lists them", id);
}

/* All of them without `ids`. */
static void select_gpus(struct selection *selection, char *ids)
{
    for (; !ids && selection->count < selection->node.count; selection->count++)
        selection->indexes[selection->count] = selection->count;
    for (const char *id; ids && (id = strsep(&ids, ","));) {
        if (selection->count == MAX_GPUS_PER_NODE)
            smi_fail(SMI_BAD_ARGUMENT, "-i takes at most %d GPUs", MAX_GPUS_PER_NODE);
        selection->indexes[selection->count++] = find_gpu(&selection->node, id);
    }
}

/* Scripts count and split these lines, so the notice keeps out of them, even after 2>&1. */
static void note_emulation(void)
{
    struct stat output;
    struct stat errors;
    if (fflush(stdout) == 0 && fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
        (isatty(STDERR_FILENO) || output.st_dev != errors.st_dev || output.st_ino != errors.st_ino))
        (void)fputs("nvidia-smi: " EMULATED "\n", stderr);
}

static void report(struct selection *selection, struct request request)
{
    select_gpus(selection, request.ids);
    if (request.fields)
        print_query(selection, request.fields, request.format);
    for (uint32_t i = 0; request.lists && i < selection->count; i++)
        printf("GPU %" PRIu32 ": %s (UUID: %s)\n", selection->indexes[i], selection->node.name,
               node_gpu_uuid(&selection->node.gpus[selection->indexes[i]]).text);
    if (request.fields || request.lists)
        note_emulation();
    else
        print_table(selection);
}

static void check_topology_options(char **words)
{
    if (!*words)
        smi_fail(SMI_BAD_ARGUMENT, "topo needs -m");
    for (; *words; words++)
        if (!is_either(*words, "-m", "--matrix"))
            refuse(*words);
}

int main(int count, char **arguments)
{
    static struct selection selection;
    const char *first = count > 1 ? arguments[1] : "";
    if (is_either(first, "-h", "--help")) {
        puts(usage);
    } else if (strcmp(first, "--help-query-gpu") == 0) {
        print_fields();
    } else if (strcmp(first, "--version") == 0) {
        puts("NVIDIA-SMI version  : " DRIVER_VERSION "\nDRIVER version      : " DRIVER_VERSION
             "\nCUDA Version        : " CUDA_VERSION);
        note_emulation();
    } else if (!node_gpus_read(&selection.node)) {
        smi_fail(SMI_NO_DRIVER, "this is not a node of a testbed that was started with `railyard up --gpus`, "
                                "or its instance has no GPUs");
    } else if (strcmp(first, "topo") == 0) {
        check_topology_options(arguments + 2);
        print_topology(&selection.node);
    } else {
        report(&selection, read_request(arguments + 1));
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        smi_fail(SMI_OTHER_FAILURE, "cannot write its output");
    return EXIT_SUCCESS;
}
