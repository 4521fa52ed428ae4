/* The process's allocations, found by any address within them. */
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>

#include "emulator/inside/dropin/gpu/contents.h"
#include "emulator/inside/dropin/gpu/stream.h"

struct allocation {
    LIST_ENTRY(allocation) entry;
    uintptr_t start;
    size_t bytes;
    enum gpu_memory_kind kind;
    int32_t device;
    struct contents contents; /* of device memory */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, allocation) allocations;
static void *by_address;
static uint64_t used_bytes[MAX_GPUS_PER_NODE];

/* Ranges that overlap are equal. */
static int compare_ranges(const void *left, const void *right)
{
    const struct allocation *a = left;
    const struct allocation *b = right;
    return (a->start >= b->start + b->bytes) - (b->start >= a->start + a->bytes);
}

static struct allocation *find(const void *address)
{
    const struct allocation key = {.start = (uintptr_t)address, .bytes = 1};
    struct allocation *const *node = tfind(&key, &by_address, compare_ranges);
    return node ? *node : NULL;
}

static bool overruns(const struct allocation *allocation, const void *address, size_t bytes)
{
    return bytes > allocation->start + allocation->bytes - (uintptr_t)address;
}

/* NULL for host memory. */
static struct contents *find_contents(const void *address, size_t bytes, uint64_t *offset)
{
    struct allocation *allocation = find(address);
    if (!allocation || allocation->kind != GPU_MEMORY_DEVICE || bytes == 0)
        return NULL;
    if (overruns(allocation, address, bytes)) {
        gpu_complain("queued work runs past the end of the device memory at %p", address);
        abort();
    }
    *offset = (uintptr_t)address - allocation->start;
    return &allocation->contents;
}

static void *map(size_t bytes, enum gpu_memory_kind kind)
{
    const int32_t device = gpu_device_current();
    if (kind == GPU_MEMORY_DEVICE && bytes > gpu_node()->memory_bytes - used_bytes[device])
        return NULL;
    void *base =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base == MAP_FAILED)
        return NULL;
    struct allocation *allocation = malloc(sizeof *allocation);
    if (allocation)
        *allocation =
            (struct allocation){.start = (uintptr_t)base, .bytes = bytes, .kind = kind, .device = device};
    if (!allocation || !tsearch(allocation, &by_address, compare_ranges)) {
        free(allocation);
        munmap(base, bytes);
        return NULL;
    }
    LIST_INSERT_HEAD(&allocations, allocation, entry);
    if (kind == GPU_MEMORY_DEVICE) {
        used_bytes[device] += bytes;
        contents_start(&allocation->contents, base, bytes);
    }
    return base;
}

static void unmap(struct allocation *allocation)
{
    tdelete(allocation, &by_address, compare_ranges);
    LIST_REMOVE(allocation, entry);
    if (allocation->kind == GPU_MEMORY_DEVICE)
        used_bytes[allocation->device] -= allocation->bytes;
    munmap((void *)allocation->start, allocation->bytes);
    contents_free(&allocation->contents);
    free(allocation);
}

enum gpu_status gpu_memory_allocate_kind(void **address, size_t bytes, enum gpu_memory_kind kind)
{
    const enum gpu_status status = gpu_device_check(gpu_device_current());
    if (status != GPU_OK)
        return status;
    if (!address)
        return GPU_INVALID_VALUE;
    pthread_mutex_lock(&lock);
    *address = bytes > 0 ? map(bytes, kind) : NULL;
    pthread_mutex_unlock(&lock);
    return *address || bytes == 0 ? GPU_OK : GPU_OUT_OF_MEMORY;
}

enum gpu_status gpu_memory_allocate(void **address, size_t bytes)
{
    return gpu_memory_allocate_kind(address, bytes, GPU_MEMORY_DEVICE);
}

enum gpu_status gpu_memory_free(void *address)
{
    int32_t device = gpu_device_current();
    const enum gpu_status status = gpu_device_check(device);
    if (status != GPU_OK || !address)
        return status;
    if (gpu_memory_kind_of(address, &device) == GPU_MEMORY_PAGEABLE)
        return GPU_INVALID_VALUE;
    streams_drain(device);
    pthread_mutex_lock(&lock);
    struct allocation *allocation = find(address);
    const bool valid = allocation && allocation->start == (uintptr_t)address;
    if (valid)
        unmap(allocation);
    pthread_mutex_unlock(&lock);
    return valid ? GPU_OK : GPU_INVALID_VALUE;
}

enum gpu_status gpu_device_reset(void)
{
    const int32_t device = gpu_device_current();
    const enum gpu_status status = gpu_device_check(device);
    if (status != GPU_OK)
        return status;
    streams_reset(device);
    pthread_mutex_lock(&lock);
    for (struct allocation *allocation = LIST_FIRST(&allocations), *next; allocation; allocation = next) {
        next = LIST_NEXT(allocation, entry);
        if (allocation->device == device)
            unmap(allocation);
    }
    pthread_mutex_unlock(&lock);
    return GPU_OK;
}

uint64_t gpu_memory_used_bytes(int32_t device)
{
    pthread_mutex_lock(&lock);
    const uint64_t bytes = used_bytes[device];
    pthread_mutex_unlock(&lock);
    return bytes;
}

enum gpu_memory_kind gpu_memory_kind_of(const void *address, int32_t *device)
{
    pthread_mutex_lock(&lock);
    const struct allocation *allocation = find(address);
    const enum gpu_memory_kind kind = allocation ? allocation->kind : GPU_MEMORY_PAGEABLE;
    if (allocation)
        *device = allocation->device;
    pthread_mutex_unlock(&lock);
    return kind;
}

enum gpu_place gpu_memory_place(const void *address, size_t bytes)
{
    enum gpu_place place = GPU_PLACE_HOST;
    pthread_mutex_lock(&lock);
    const struct allocation *allocation = find(address);
    if (allocation && overruns(allocation, address, bytes))
        place = GPU_PLACE_OVERRUN;
    else if (allocation && allocation->kind == GPU_MEMORY_DEVICE)
        place = GPU_PLACE_DEVICE;
    pthread_mutex_unlock(&lock);
    return place;
}

bool gpu_memory_read(const void *address, size_t bytes)
{
    uint64_t offset = 0;
    pthread_mutex_lock(&lock);
    struct contents *contents = find_contents(address, bytes, &offset);
    const bool whole = !contents || contents_read(contents, offset, offset + bytes);
    pthread_mutex_unlock(&lock);
    return whole;
}

/* False for host memory. */
static bool put(void *address, size_t bytes, struct extent extent)
{
    pthread_mutex_lock(&lock);
    struct contents *contents = find_contents(address, bytes, &extent.start);
    extent.end = extent.start + bytes;
    if (contents)
        contents_put(contents, &extent);
    pthread_mutex_unlock(&lock);
    return contents != NULL;
}

void gpu_memory_write(void *address, size_t bytes)
{
    put(address, bytes, (struct extent){.kind = EXTENT_DATA});
}

void gpu_memory_discard(void *address, size_t bytes)
{
    put(address, bytes, (struct extent){.kind = EXTENT_MISSING});
}

void gpu_memory_fill(void *address, size_t bytes, const struct gpu_recipe *recipe)
{
    if (!put(address, bytes, (struct extent){.kind = EXTENT_RECIPE, .recipe = *recipe}))
        recipe->fill(recipe, 0, address, bytes);
}

void gpu_memory_set(void *address, size_t bytes, uint8_t value)
{
    const struct gpu_recipe recipe = recipe_of_byte(value);
    gpu_memory_fill(address, bytes, &recipe);
    if (bytes <= gpu_data_limit_bytes())
        gpu_memory_read(address, bytes);
}

bool gpu_memory_copy(void *to, const void *from, size_t bytes)
{
    uint64_t to_offset = 0;
    uint64_t from_offset = 0;
    pthread_mutex_lock(&lock);
    struct contents *target = find_contents(to, bytes, &to_offset);
    const struct contents *source = find_contents(from, bytes, &from_offset);
    if (target && source)
        contents_copy(target, to_offset, source, from_offset, bytes);
    pthread_mutex_unlock(&lock);
    if (target && source)
        return true;
    if (!gpu_memory_read(from, bytes))
        return false;
    gpu_memory_write(to, bytes);
    memmove(to, from, bytes);
    return true;
}
