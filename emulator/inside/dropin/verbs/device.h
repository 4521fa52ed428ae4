/* What ibv_open_device() assembles a device from. Each *_open() returns 0 or an errno value. */
#ifndef RAILYARD_DROPIN_VERBS_DEVICE_H
#define RAILYARD_DROPIN_VERBS_DEVICE_H

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "emulator/inside/dropin/verbs/objects.h"
#include "emulator/inside/protocol/verbs.h"

int async_open(struct hca *hca);
void async_close(struct hca *hca);

/* The device as the emulator described it when it was listed. */
struct adapter {
    struct ibv_device ibv;
    const void *provider; /* NULL: libmlx5 and libefa look here to tell whether a device is theirs */
    struct adapter *next;
    uint32_t number;
    struct wire_device description;
};

static inline struct adapter *adapter_of(struct ibv_device *device)
{
    return CONTAINER_OF(device, struct adapter, ibv);
}

/* What the emulator says of each device at this moment, for the caller to free. NULL sets errno. */
struct wire_device *devices_describe(uint32_t *count);

int port_open(struct hca *hca, const struct wire_device *description);
void port_close(struct hca *hca);

/* The devices that a fork and an exit must see to. Hold no lock. */
void process_add(struct hca *hca);
void process_remove(struct hca *hca);

int keys_open(struct hca *hca);
void keys_close(struct hca *hca);

/* Each fills in the operations that the inline functions of verbs.h call. */
void cq_install(struct verbs_context *verbs);
void port_install(struct verbs_context *verbs);
void queues_install(struct verbs_context *verbs);
void windows_install(struct verbs_context *verbs);

/* Fills a program's struct, which another release of verbs.h may have made shorter or longer than ours. */
static inline void copy_sized(void *theirs, size_t their_size, const void *ours, size_t our_size)
{
    memset(theirs, 0, their_size);
    memcpy(theirs, ours, MIN(their_size, our_size));
}

/* How a verb that returns a pointer fails. */
static inline void *fail_null(int cause)
{
    errno = cause;
    return NULL;
}

/* How a verb that returns 0 or -1 fails. */
static inline int fail_negative(int cause)
{
    errno = cause;
    return -1;
}

/* How a verb that returns an errno value ends: programs also read errno, which the kernel's call would set.
 */
static inline int verb_result(int cause)
{
    if (cause)
        errno = cause;
    return cause;
}

#endif
