/*
 * Protection domains, memory regions and their keys. As on a ConnectX, a region's local and remote keys are
 * one number: 24 bits of index, and 8 that change each time the index is reused, so that a stale key misses.
 */
#include <stdio.h>
#include <stdlib.h>

#include "emulator/inside/dropin/verbs/device.h"

enum {
    KEY_VARIANT_BITS = 8,
    KEY_FIRST_SLOTS = 64,
    NO_SLOT = 0, /* never given out, so no key is 0 */
};

struct region {
    struct ibv_mr ibv;
    uint64_t iova;
    unsigned access;
    uint32_t windows; /* bound to it */
};

/* A slot in use has a region or a window. */
struct key_slot {
    struct region *region;
    struct window *window;
    uint32_t next_free;
    uint8_t variant;
};

struct key_table {
    struct key_slot *slots;
    uint32_t capacity;
    uint32_t first_free;
};

int keys_open(struct hca *hca)
{
    hca->keys = calloc(1, sizeof *hca->keys);
    return hca->keys ? 0 : ENOMEM;
}

void keys_close(struct hca *hca)
{
    if (!hca->keys)
        return;
    free(hca->keys->slots);
    free(hca->keys);
}

static bool keys_grow(struct key_table *keys)
{
    uint32_t capacity = keys->capacity ? keys->capacity * 2 : KEY_FIRST_SLOTS;
    struct key_slot *slots = capacity <= HCA_MAX_MR ? realloc(keys->slots, capacity * sizeof *slots) : NULL;
    if (!slots)
        return false;
    /* Neighbouring slots start with different variants, so a slightly wrong key matches no other region. */
    for (uint32_t i = keys->capacity; i < capacity; i++)
        slots[i] = (struct key_slot){.next_free = i + 1 < capacity ? i + 1 : NO_SLOT, .variant = (uint8_t)i};
    keys->first_free = keys->capacity ? keys->capacity : NO_SLOT + 1;
    keys->slots = slots;
    keys->capacity = capacity;
    return true;
}

/* 0 when there are no more. */
static uint32_t key_take(struct key_table *keys)
{
    if (keys->first_free == NO_SLOT && !keys_grow(keys))
        return 0;
    uint32_t index = keys->first_free;
    struct key_slot *slot = &keys->slots[index];
    keys->first_free = slot->next_free;
    slot->variant++;
    return index << KEY_VARIANT_BITS | slot->variant;
}

static bool key_assign(struct key_table *keys, struct region *region)
{
    uint32_t key = key_take(keys);
    if (key == 0)
        return false;
    region->ibv.handle = key >> KEY_VARIANT_BITS;
    region->ibv.lkey = region->ibv.rkey = key;
    keys->slots[region->ibv.handle].region = region;
    return true;
}

uint32_t key_assign_window(struct hca *hca, struct window *window)
{
    uint32_t key = key_take(hca->keys);
    if (key != 0)
        hca->keys->slots[key >> KEY_VARIANT_BITS].window = window;
    return key;
}

struct window *key_window(const struct hca *hca, uint32_t key)
{
    uint32_t index = key >> KEY_VARIANT_BITS;
    return index < hca->keys->capacity ? hca->keys->slots[index].window : NULL;
}

void key_free(struct hca *hca, uint32_t key)
{
    struct key_table *keys = hca->keys;
    uint32_t index = key >> KEY_VARIANT_BITS;
    keys->slots[index] = (struct key_slot){.next_free = keys->first_free, .variant = (uint8_t)key};
    keys->first_free = index;
}

void region_hold(struct hca *hca, uint32_t key)
{
    hca->keys->slots[key >> KEY_VARIANT_BITS].region->windows++;
}

void region_release(struct hca *hca, uint32_t key)
{
    hca->keys->slots[key >> KEY_VARIANT_BITS].region->windows--;
}

/* The region's slot, or NULL if the program has overwritten its handle. */
static struct key_slot *slot_of(const struct key_table *keys, const struct ibv_mr *mr)
{
    struct key_slot *slot = mr->handle < keys->capacity ? &keys->slots[mr->handle] : NULL;
    return slot && slot->region && &slot->region->ibv == mr ? slot : NULL;
}

bool key_resolve(const struct ibv_pd *pd, uint32_t key, uint64_t iova, uint64_t length, unsigned access,
                 uint8_t **bytes)
{
    static uint8_t nothing;
    if (length == 0) {
        *bytes = &nothing;
        return true;
    }
    const struct key_table *keys = hca_of(pd->context)->keys;
    uint32_t index = key >> KEY_VARIANT_BITS;
    if (index >= keys->capacity || keys->slots[index].variant != (uint8_t)key)
        return false;
    const struct region *region = keys->slots[index].region;
    if (!region || region->ibv.pd != pd || (region->access & access) != access)
        return false;
    if (iova < region->iova || length > region->ibv.length ||
        iova - region->iova > region->ibv.length - length)
        return false;
    *bytes = (uint8_t *)region->ibv.addr + (iova - region->iova);
    return true;
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
    struct pd *pd = calloc(1, sizeof *pd);
    if (!pd)
        return NULL;
    pd->ibv.context = context;
    return &pd->ibv;
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
    struct hca *hca = hca_lock(pd->context);
    bool busy = pd_of(pd)->users > 0;
    hca_unlock(hca);
    if (busy)
        return verb_result(EBUSY);
    free(pd_of(pd));
    return 0;
}

static int access_check(unsigned access)
{
    const unsigned known = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
                           IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_MW_BIND | IBV_ACCESS_ZERO_BASED |
                           IBV_ACCESS_ON_DEMAND | IBV_ACCESS_HUGETLB | IBV_ACCESS_OPTIONAL_RANGE;
    if (access & ~known)
        return EINVAL;
    if (access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC) && !(access & IBV_ACCESS_LOCAL_WRITE))
        return EINVAL;
    return access & IBV_ACCESS_ON_DEMAND ? EOPNOTSUPP : 0;
}

/* Refuses what the kernel could not pin. Reading the map, unlike pinning, leaves untouched pages unallocated.
 */
static int mapping_check(const void *address, size_t length, unsigned access)
{
    uintptr_t next = (uintptr_t)address;
    uintptr_t end = next + length;
    if (length == 0 || end < next)
        return EINVAL;
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return errno;
    bool writes = access & (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
    char *line = NULL;
    size_t capacity = 0;
    while (next < end && getline(&line, &capacity, maps) > 0) {
        char *rest; /* of "START-STOP rwxp ..." */
        uintptr_t start = strtoul(line, &rest, 16);
        uintptr_t stop = strtoul(rest + 1, &rest, 16);
        if (stop <= next)
            continue;
        if (start > next || (writes ? rest[2] != 'w' : rest[1] != 'r'))
            break;
        next = stop;
    }
    free(line);
    fclose(maps);
    return next >= end ? 0 : EFAULT;
}

static int region_check(const struct region *region)
{
    int cause = access_check(region->access);
    if (cause)
        return cause;
    if (region->iova + region->ibv.length < region->iova)
        return EINVAL;
    return mapping_check(region->ibv.addr, region->ibv.length, region->access);
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                                unsigned int access)
{
    struct region wanted = {
        .ibv = {.context = pd->context, .pd = pd, .addr = addr, .length = length},
        .iova = access & IBV_ACCESS_ZERO_BASED ? 0 : iova,
        .access = access,
    };
    int cause = region_check(&wanted);
    if (cause)
        return fail_null(cause);
    struct region *region = malloc(sizeof *region);
    if (!region)
        return NULL;
    *region = wanted;
    struct hca *hca = hca_lock(pd->context);
    bool assigned = key_assign(hca->keys, region);
    if (assigned)
        pd_of(pd)->users++;
    hca_unlock(hca);
    if (assigned)
        return &region->ibv;
    free(region);
    return fail_null(ENOMEM);
}

/* The parentheses keep off the macros that verbs.h gives these names. */
struct ibv_mr *(ibv_reg_mr_iova)(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, int access)
{
    return ibv_reg_mr_iova2(pd, addr, length, iova, (unsigned)access);
}

struct ibv_mr *(ibv_reg_mr)(struct ibv_pd *pd, void *addr, size_t length, int access)
{
    return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, (unsigned)access);
}

int ibv_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length, int access)
{
    struct region *region = CONTAINER_OF(mr, struct region, ibv);
    struct region wanted = *region;
    if (flags & IBV_REREG_MR_CHANGE_PD)
        wanted.ibv.pd = pd;
    if (flags & IBV_REREG_MR_CHANGE_ACCESS)
        wanted.access = (unsigned)access;
    if (flags & IBV_REREG_MR_CHANGE_TRANSLATION) {
        wanted.ibv.addr = addr;
        wanted.ibv.length = length;
        wanted.iova = wanted.access & IBV_ACCESS_ZERO_BASED ? 0 : (uintptr_t)addr;
    }
    bool malformed = !flags || flags & ~IBV_REREG_MR_FLAGS_SUPPORTED || !wanted.ibv.pd ||
                     wanted.ibv.pd->context != mr->context ||
                     (access && !(flags & IBV_REREG_MR_CHANGE_ACCESS));
    if (verb_result(malformed ? EINVAL : region_check(&wanted)))
        return IBV_REREG_MR_ERR_INPUT;
    struct hca *hca = hca_lock(mr->context);
    bool busy = region->windows > 0;
    if (!busy) {
        pd_of(mr->pd)->users--;
        wanted.windows = 0;
        *region = wanted;
        pd_of(mr->pd)->users++;
    }
    hca_unlock(hca);
    return verb_result(busy ? EBUSY : 0) ? IBV_REREG_MR_ERR_INPUT : 0;
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
    struct hca *hca = hca_lock(mr->context);
    struct key_slot *slot = slot_of(hca->keys, mr);
    int cause = slot ? 0 : ENOENT;
    if (slot && slot->region->windows > 0)
        cause = EBUSY;
    if (!cause) {
        struct region *region = slot->region;
        key_free(hca, mr->handle << KEY_VARIANT_BITS | slot->variant);
        pd_of(mr->pd)->users--;
        free(region);
    }
    hca_unlock(hca);
    return verb_result(cause);
}

/* Regions are reached by virtual address, so a child's copy-on-write pages cannot take them from the parent.
 */
int ibv_fork_init(void)
{
    return 0;
}

enum ibv_fork_status ibv_is_fork_initialized(void)
{
    return IBV_FORK_UNNEEDED;
}
