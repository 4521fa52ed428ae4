/* Which of the node's GPUs this process sees, and the settings that it reads on its first call. */
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "emulator/inside/dropin/gpu/runtime.h"
#include "fabric-model/base/array.h"
#include "fabric-model/base/units.h"

#define VISIBLE_VARIABLE "CUDA_VISIBLE_DEVICES"
#define DEFAULT_DATA_LIMIT "2M"
#define UUID_PREFIX "GPU-"

static struct {
    enum gpu_status status;
    struct node_gpus node;
    uint32_t visible[MAX_GPUS_PER_NODE];
    int32_t count;
    uint64_t data_limit_bytes;
} process;
static pthread_once_t starting = PTHREAD_ONCE_INIT;
static _Thread_local int32_t current;

void gpu_complain(const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "railyard: %s: %s\n", program_invocation_short_name, text);
}

/* A number, or enough of a UUID to tell one GPU. */
static uint32_t find_gpu(const char *word, size_t length)
{
    if (strncmp(word, UUID_PREFIX, strlen(UUID_PREFIX)) != 0) {
        char *end;
        const uint64_t index = strtoull(word, &end, 10);
        return end != word && index < process.node.count ? (uint32_t)index : NO_INDEX;
    }
    uint32_t found = NO_INDEX;
    for (uint32_t i = 0; i < process.node.count; i++) {
        if (strncasecmp(node_gpu_uuid(&process.node.gpus[i]).text, word, length) != 0)
            continue;
        if (found != NO_INDEX)
            return NO_INDEX;
        found = i;
    }
    return found;
}

/* As in CUDA, the list ends before its first invalid entry. */
static enum gpu_status choose_visible(const char *list)
{
    bool listed[MAX_GPUS_PER_NODE] = {false};
    for (const char *word = list; *word;) {
        word += strspn(word, " ");
        const uint32_t index = find_gpu(word, strcspn(word, ", "));
        if (index == NO_INDEX)
            break;
        if (listed[index]) {
            gpu_complain(VISIBLE_VARIABLE "=%s names GPU %u twice", list, index);
            return GPU_INVALID_DEVICE;
        }
        listed[index] = true;
        process.visible[process.count++] = index;
        word += strcspn(word, ",");
        word += *word == ',';
    }
    return process.count > 0 ? GPU_OK : GPU_NO_DEVICE;
}

const char *gpu_data_limit_text(void)
{
    const char *limit = getenv(GPU_DATA_LIMIT_VARIABLE);
    return limit && *limit ? limit : DEFAULT_DATA_LIMIT;
}

static enum gpu_status read_settings(void)
{
    struct error error;
    if (!units_parse_size(gpu_data_limit_text(), &process.data_limit_bytes, &error)) {
        gpu_complain(GPU_DATA_LIMIT_VARIABLE ": %s", error.message);
        return GPU_INITIALIZATION_ERROR;
    }
    if (!node_gpus_read(&process.node))
        return GPU_NO_DEVICE;
    const char *list = getenv(VISIBLE_VARIABLE);
    if (list)
        return choose_visible(list);
    for (uint32_t i = 0; i < process.node.count; i++)
        process.visible[process.count++] = i;
    return process.count > 0 ? GPU_OK : GPU_NO_DEVICE;
}

/* The streams' threads stay with the parent. CUDA refuses such a child too. */
static void refuse_child(void)
{
    process.status = GPU_INITIALIZATION_ERROR;
}

static void start(void)
{
    process.status = read_settings();
    pthread_atfork(NULL, NULL, refuse_child);
}

enum gpu_status gpu_device_count(int32_t *count)
{
    pthread_once(&starting, start);
    *count = process.status == GPU_OK ? process.count : 0;
    return process.status;
}

enum gpu_status gpu_device_check(int32_t device)
{
    int32_t count;
    const enum gpu_status status = gpu_device_count(&count);
    if (status != GPU_OK)
        return status;
    return device >= 0 && device < count ? GPU_OK : GPU_INVALID_DEVICE;
}

int32_t gpu_device_current(void)
{
    return current;
}

enum gpu_status gpu_device_select(int32_t device)
{
    const enum gpu_status status = gpu_device_check(device);
    if (status == GPU_OK)
        current = device;
    return status;
}

uint32_t gpu_device_index(int32_t device)
{
    pthread_once(&starting, start);
    return process.visible[device];
}

const struct node_gpus *gpu_node(void)
{
    pthread_once(&starting, start);
    return &process.node;
}

uint64_t gpu_data_limit_bytes(void)
{
    pthread_once(&starting, start);
    return process.data_limit_bytes;
}
