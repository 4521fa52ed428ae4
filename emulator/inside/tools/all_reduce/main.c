#include "emulator/inside/tools/all_reduce/all_reduce.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fabric-model/base/hostlist.h"
#include "fabric-model/base/units.h"
#include "fabric-model/hardware/hardware.h"

enum {
    DEFAULT_BYTES = 32 << 20,
    MOST_ITERATIONS = 1000000,
    MOST_FACTOR = 1024,
};

static const char usage[] =
    "Usage: " PROGRAM " [--hosts LIST] [-b SIZE] [-e SIZE] [-f N] [-g N] [-n N] [-w N]\n"
    "Times NCCL's all-reduce of floats on emulated GPUs, and prints a table like that of nccl-tests.\n"
    "  --hosts LIST  The nodes, such as node[0001-0004]; this one unless given\n"
    "  -b, -e SIZE   The first and the largest size, such as 8 and 8G; either alone is one size, and neither "
    "is 32M\n"
    "  -f N          The factor from one size to the next (2)\n"
    "  -g N          The GPUs to use on each node (all)\n"
    "  -n N, -w N    The timed calls of each size (20), and the untimed ones before them (1)";

void fail(enum error_kind kind, const char *format, ...)
{
    char host[HOSTLIST_NAME_BYTES] = "";
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    (void)gethostname(host, sizeof host - 1);
    (void)fflush(stdout);
    (void)fprintf(stderr, PROGRAM " on %s: %s\n", host, message);
    /* Streams may still be at work. */
    _exit((int)kind);
}

void check_nccl(ncclResult_t result)
{
    if (result != ncclSuccess)
        fail(ERROR_FAILED, "NCCL: %s: %s", ncclGetErrorString(result), ncclGetLastError(NULL));
}

static bool add_host(void *context, const char *name, struct error *error)
{
    struct settings *settings = context;
    for (uint32_t i = 0; i < settings->host_count; i++)
        if (strcmp(name, settings->hosts[i]) == 0)
            return error_set(error, ERROR_INPUT, "%s is named twice", name);
    settings->hosts[settings->host_count] = strdup(name);
    return settings->hosts[settings->host_count++] != NULL || error_out_of_memory(error);
}

static bool read_size(const char *text, uint64_t *bytes, struct error *error)
{
    return units_parse_size(text, bytes, error) &&
           (*bytes >= sizeof(float) ||
            error_set(error, ERROR_INPUT, "a size is at least one float, of 4 bytes"));
}

static bool read_option(struct settings *settings, int option, struct error *error)
{
    switch (option) {
    case 'H':
        return hostlist_expand(optarg, MOST_HOSTS - settings->host_count, add_host, settings, error);
    case 'b':
        return read_size(optarg, &settings->least_bytes, error);
    case 'e':
        return read_size(optarg, &settings->most_bytes, error);
    case 'f':
        return units_parse_count(optarg, 2, MOST_FACTOR, &settings->factor, error);
    case 'g':
        return units_parse_count(optarg, 1, MAX_GPUS_PER_NODE, &settings->gpus, error);
    case 'n':
        return units_parse_count(optarg, 1, MOST_ITERATIONS, &settings->iterations, error);
    case 'w':
        return units_parse_count(optarg, 0, MOST_ITERATIONS, &settings->warm_ups, error);
    default:
        (void)fprintf(option == 'h' ? stdout : stderr, "%s\n", usage);
        exit(option == 'h' ? EXIT_SUCCESS : ERROR_INPUT);
    }
}

int main(int count, char **arguments)
{
    static const struct option options[] = {
        {"hosts", required_argument, NULL, 'H'}, {"help", no_argument, NULL, 'h'}, {0}};
    static struct settings settings = {.factor = 2, .iterations = 20, .warm_ups = 1};
    struct error error = {0};
    for (int option; (option = getopt_long(count, arguments, "H:b:e:f:g:n:w:h", options, NULL)) != -1;)
        if (!read_option(&settings, option, &error))
            fail(ERROR_INPUT, "%s: %s", option == 'H' ? "--hosts" : (char[]){'-', (char)option, '\0'},
                 error.message);
    if (optind < count)
        fail(ERROR_INPUT, "\"%s\" is no option; nodes go after --hosts", arguments[optind]);
    if (!settings.most_bytes)
        settings.most_bytes = settings.least_bytes ? settings.least_bytes : DEFAULT_BYTES;
    if (!settings.least_bytes)
        settings.least_bytes = settings.most_bytes;
    if (settings.least_bytes > settings.most_bytes)
        fail(ERROR_INPUT, "the size of -b is larger than that of -e");

    uint32_t host = 0;
    ncclUniqueId id;
    if (is_launched(&host, &id))
        return sweep(&settings, host, id);
    check_nccl(ncclGetUniqueId(&id));
    return settings.host_count > 0 ? launch(&settings, id, arguments) : sweep(&settings, 0, id);
}
