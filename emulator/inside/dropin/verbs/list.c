/* The node's devices, as the emulator lists them, and the reading of their files in sysfs. */
#include <endian.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "emulator/inside/dropin/common/clock.h"
#include "emulator/inside/dropin/common/connect.h"
#include "emulator/inside/dropin/verbs/device.h"

#define SYSFS "/sys"

/* Exported by libibverbs, though none of its installed headers declares them. */
const char *ibv_get_sysfs_path(void);
int ibv_read_sysfs_file(const char *dir, const char *file, char *buf, size_t size);

/* Every device that was ever listed. Programs compare these pointers and keep them past the list's end. */
static struct adapter *adapters;
static pthread_mutex_t adapters_lock = PTHREAD_MUTEX_INITIALIZER;

static struct wire_device *ask(int socket, uint32_t *count)
{
    struct wire_frame frame = {.kind = WIRE_DEVICES};
    if (send(socket, &frame, sizeof frame, MSG_NOSIGNAL) != sizeof frame ||
        !dropin_receive(socket, &frame, sizeof frame) || frame.kind != WIRE_DEVICES)
        return fail_null(EIO);
    *count = frame.body_bytes / sizeof(struct wire_device);
    struct wire_device *descriptions = calloc(*count + 1, sizeof *descriptions);
    if (!descriptions || dropin_receive(socket, descriptions, *count * sizeof *descriptions))
        return descriptions;
    free(descriptions);
    return fail_null(EIO);
}

struct wire_device *devices_describe(uint32_t *count)
{
    clock_join();
    int socket = dropin_connect(WIRE_SERVICE);
    if (socket < 0)
        return NULL;
    struct wire_device *descriptions = ask(socket, count);
    close(socket);
    return descriptions;
}

static struct adapter *adapter_for(uint32_t number, const struct wire_device *description)
{
    for (struct adapter *adapter = adapters; adapter; adapter = adapter->next)
        if (adapter->number == number && adapter->description.node_guid == description->node_guid)
            return adapter;
    struct adapter *adapter = malloc(sizeof *adapter);
    if (!adapter)
        return NULL;
    *adapter = (struct adapter){
        .ibv = {.node_type = IBV_NODE_CA, .transport_type = IBV_TRANSPORT_IB},
        .next = adapters,
        .number = number,
        .description = *description,
    };
    struct ibv_device *ibv = &adapter->ibv;
    snprintf(ibv->name, sizeof ibv->name, "%.*s", WIRE_NAME_BYTES, description->name);
    snprintf(ibv->dev_name, sizeof ibv->dev_name, "uverbs%u", number);
    snprintf(ibv->dev_path, sizeof ibv->dev_path, SYSFS "/class/infiniband_verbs/uverbs%u", number);
    snprintf(ibv->ibdev_path, sizeof ibv->ibdev_path, SYSFS "/class/infiniband/%.*s", WIRE_NAME_BYTES,
             description->name);
    adapters = adapter;
    return adapter;
}

static struct ibv_device **list_of(const struct wire_device *descriptions, uint32_t count)
{
    struct ibv_device **list = calloc(count + 1, sizeof(struct ibv_device *));
    for (uint32_t i = 0; list && i < count; i++) {
        struct adapter *adapter = adapter_for(i, &descriptions[i]);
        if (!adapter) {
            free(list);
            return NULL;
        }
        list[i] = &adapter->ibv;
    }
    return list;
}

struct ibv_device **ibv_get_device_list(int *num_devices)
{
    uint32_t count = 0;
    struct ibv_device **list = NULL;
    struct wire_device *descriptions = devices_describe(&count);
    if (descriptions) {
        pthread_mutex_lock(&adapters_lock);
        list = list_of(descriptions, count);
        pthread_mutex_unlock(&adapters_lock);
    }
    free(descriptions);
    if (num_devices)
        *num_devices = list ? (int)count : 0;
    return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
    free(list);
}

const char *ibv_get_device_name(struct ibv_device *device)
{
    return device->name;
}

__be64 ibv_get_device_guid(struct ibv_device *device)
{
    return htobe64(adapter_of(device)->description.node_guid);
}

/* An index is for asking the kernel through netlink, and -1 is this call's way to say that it cannot be
 * asked. */
int ibv_get_device_index(struct ibv_device *device)
{
    (void)device;
    return -1;
}

const char *ibv_get_sysfs_path(void)
{
    return SYSFS;
}

static ssize_t read_file(const char *folder, const char *name, char *text, size_t size)
{
    char *path;
    if (asprintf(&path, "%s/%s", folder, name) < 0)
        return -1;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    if (file < 0)
        return -1;
    ssize_t length = read(file, text, size);
    close(file);
    return length;
}

int ibv_read_sysfs_file(const char *dir, const char *file, char *buf, size_t size)
{
    ssize_t length = read_file(dir, file, buf, size);
    if (length > 0 && buf[length - 1] == '\n')
        length--;
    if (length < 0)
        return -1;
    if ((size_t)length >= size)
        return fail_negative(EOVERFLOW);
    buf[length] = '\0';
    return (int)length;
}
