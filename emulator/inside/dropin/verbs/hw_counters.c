#include "emulator/inside/dropin/verbs/hw_counters.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "emulator/inside/dropin/common/sysfs.h"
#include "emulator/inside/dropin/verbs/device.h"

/* NULL in a container that does not have the node's /dev. */
static struct verbs_counters *counters;
static bool opened;

static void map_counters(void)
{
    opened = true;
    int file = open(SYSFS_STAGE "/" VERBS_COUNTERS_FILE, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return;
    void *mapped = mmap(NULL, sizeof *counters, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    counters = mapped == MAP_FAILED ? NULL : mapped;
}

void hw_counters_open(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, map_counters);
}

/* Its priority puts it after the library's other destructors, which may still send. */
__attribute__((destructor(101))) static void show_at_exit(void)
{
    if (opened)
        (void)dropin_refresh_sysfs();
}

void hw_count(struct ibv_context *context, enum verbs_counter counter)
{
    const uint32_t device = adapter_of(context->device)->number;
    if (counters && device < SYSFS_MAX_DEVICES)
        __atomic_fetch_add(&counters->devices[device][counter], 1, __ATOMIC_RELAXED);
}

void hw_count_request(struct ibv_context *context, unsigned access)
{
    if (access == IBV_ACCESS_REMOTE_WRITE)
        hw_count(context, VERBS_RX_WRITE_REQUESTS);
    else
        hw_count(context,
                 access == IBV_ACCESS_REMOTE_READ ? VERBS_RX_READ_REQUESTS : VERBS_RX_ATOMIC_REQUESTS);
}

void hw_count_send(struct ibv_context *context, enum ibv_wc_status status)
{
    if (status == IBV_WC_SUCCESS)
        return;
    hw_count(context, VERBS_REQ_CQE_ERROR);
    if (status == IBV_WC_WR_FLUSH_ERR)
        hw_count(context, VERBS_REQ_CQE_FLUSH_ERROR);
    else if (status == IBV_WC_REM_ACCESS_ERR)
        hw_count(context, VERBS_REQ_REMOTE_ACCESS_ERRORS);
    else if (status == IBV_WC_REM_INV_REQ_ERR)
        hw_count(context, VERBS_REQ_REMOTE_INVALID_REQUEST);
    else if (status == IBV_WC_RNR_RETRY_EXC_ERR)
        hw_count(context, VERBS_REQ_RNR_RETRIES_EXCEEDED);
    else if (status == IBV_WC_RETRY_EXC_ERR)
        hw_count(context, VERBS_REQ_TRANSPORT_RETRIES_EXCEEDED);
}

void hw_count_receive(struct ibv_context *context, enum ibv_wc_status status)
{
    if (status == IBV_WC_SUCCESS)
        return;
    hw_count(context, VERBS_RESP_CQE_ERROR);
    if (status == IBV_WC_WR_FLUSH_ERR)
        hw_count(context, VERBS_RESP_CQE_FLUSH_ERROR);
    else if (status == IBV_WC_LOC_LEN_ERR)
        hw_count(context, VERBS_RESP_LOCAL_LENGTH_ERROR);
}
