/* The node's devices. All the ids on one device share its context and its default protection domain. */
#include <pthread.h>
#include <stdlib.h>

#include "emulator/inside/dropin/cm/cm.h"

static struct {
    pthread_mutex_t lock;
    struct ibv_device **list;
    struct device *items;
    uint32_t count;
} devices = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int list_devices(void)
{
    int count = 0;

    if (devices.list)
        return 0;
    struct ibv_device **list = ibv_get_device_list(&count);
    if (!list)
        return ENODEV;
    devices.items = count > 0 ? calloc((size_t)count, sizeof *devices.items) : NULL;
    if (!devices.items) {
        ibv_free_device_list(list);
        return count > 0 ? ENOMEM : ENODEV;
    }
    devices.list = list;
    devices.count = (uint32_t)count;
    return 0;
}

static int open_device(uint32_t index)
{
    struct device *device = &devices.items[index];
    struct ibv_device_attr limits;

    if (device->verbs)
        return 0;
    struct ibv_context *verbs = ibv_open_device(devices.list[index]);
    if (!verbs)
        return ENODEV;
    struct ibv_pd *pd = ibv_query_device(verbs, &limits) == 0 ? ibv_alloc_pd(verbs) : NULL;
    if (!pd) {
        ibv_close_device(verbs);
        return ENOMEM;
    }
    *device = (struct device){.verbs = verbs,
                              .pd = pd,
                              .max_responder_resources = (uint8_t)limits.max_qp_rd_atom,
                              .max_initiator_depth = (uint8_t)limits.max_qp_init_rd_atom};
    return 0;
}

int device_get(uint32_t index, struct device **device)
{
    pthread_mutex_lock(&devices.lock);
    int failure = list_devices();
    if (!failure)
        failure = index < devices.count ? open_device(index) : ENODEV;
    if (!failure)
        *device = &devices.items[index];
    pthread_mutex_unlock(&devices.lock);
    return failure;
}

struct ibv_context **rdma_get_devices(int *num_devices)
{
    struct device *device = NULL;

    if (num_devices)
        *num_devices = 0;
    if (cm_result(device_get(0, &device)) != 0)
        return NULL;
    struct ibv_context **list = calloc(devices.count + 1, sizeof(struct ibv_context *));
    if (!list)
        return NULL;
    for (uint32_t i = 0; i < devices.count; i++) {
        if (cm_result(device_get(i, &device)) != 0) {
            free(list);
            return NULL;
        }
        list[i] = device->verbs;
    }
    if (num_devices)
        *num_devices = (int)devices.count;
    return list;
}

void rdma_free_devices(struct ibv_context **list)
{
    free(list);
}
