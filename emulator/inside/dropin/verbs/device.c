/* Opens and closes a device, and reports its attributes. */
#include "emulator/inside/dropin/verbs/device.h"

#include <endian.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "emulator/inside/dropin/common/sysfs.h"
#include "emulator/inside/dropin/verbs/hw_counters.h"
#include "emulator/inside/dropin/verbs/qp.h"

enum {
    COMPLETION_VECTORS = 63,
    ACK_DELAY_EXPONENT = 16,
    SMALLEST_PAGE_BYTES = 4096,
};

static int query_device_ex(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
                           struct ibv_device_attr_ex *attr, size_t size)
{
    if (input && input->comp_mask)
        return EINVAL;
    const struct wire_device *description = &adapter_of(context->device)->description;
    const unsigned capabilities = IBV_DEVICE_PORT_ACTIVE_EVENT | IBV_DEVICE_SYS_IMAGE_GUID |
                                  IBV_DEVICE_RC_RNR_NAK_GEN | IBV_DEVICE_MEM_WINDOW |
                                  IBV_DEVICE_MEM_WINDOW_TYPE_2B;
    struct ibv_device_attr basic = {
        .node_guid = htobe64(description->node_guid),
        .sys_image_guid = htobe64(description->system_guid),
        .max_mr_size = UINT64_MAX,
        .page_size_cap = ~(uint64_t)(SMALLEST_PAGE_BYTES - 1),
        .vendor_id = description->vendor_id,
        .vendor_part_id = description->device_id,
        .max_qp = HCA_MAX_QP,
        .max_qp_wr = HCA_MAX_QP_WR,
        .device_cap_flags = capabilities,
        .max_sge = HCA_MAX_SGE,
        .max_sge_rd = HCA_MAX_SGE,
        .max_cq = HCA_MAX_CQ,
        .max_cqe = HCA_MAX_CQE,
        .max_mr = HCA_MAX_MR,
        .max_mw = HCA_MAX_MR,
        .max_pd = HCA_MAX_PD,
        .max_qp_rd_atom = HCA_MAX_RD_ATOMIC,
        .max_res_rd_atom = HCA_MAX_QP * HCA_MAX_RD_ATOMIC,
        .max_qp_init_rd_atom = HCA_MAX_RD_ATOMIC,
        .atomic_cap = IBV_ATOMIC_HCA,
        .max_ah = INT32_MAX,
        .max_srq = HCA_MAX_SRQ,
        .max_srq_wr = HCA_MAX_SRQ_WR,
        .max_srq_sge = HCA_MAX_SRQ_SGE,
        .max_pkeys = WIRE_MAX_PKEYS,
        .local_ca_ack_delay = ACK_DELAY_EXPONENT,
        .phys_port_cnt = 1,
    };
    dropin_read_firmware(description->name, basic.fw_ver, sizeof basic.fw_ver);
    const struct ibv_device_attr_ex full = {
        .orig_attr = basic, .device_cap_flags_ex = capabilities, .phys_port_cnt_ex = basic.phys_port_cnt};
    copy_sized(attr, size, &full, sizeof full);
    return 0;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
    return query_device_ex(context, NULL, (struct ibv_device_attr_ex *)device_attr, sizeof *device_attr);
}

/* Operations left NULL make the inline functions of verbs.h fail with EOPNOTSUPP. */
static void hca_install(struct verbs_context *verbs, struct ibv_device *device)
{
    verbs->sz = sizeof *verbs;
    verbs->query_device_ex = query_device_ex;
    verbs->context.device = device;
    verbs->context.num_comp_vectors = COMPLETION_VECTORS;
    verbs->context.abi_compat = __VERBS_ABI_IS_EXTENDED;
    verbs->context.ops._compat_query_device = ibv_query_device;
    cq_install(verbs);
    port_install(verbs);
    queues_install(verbs);
    windows_install(verbs);
}

/* The port may have changed since the device was listed, or the device may be gone. */
static int port_open_current(struct hca *hca, const struct adapter *adapter)
{
    uint32_t count;
    struct wire_device *descriptions = devices_describe(&count);
    if (!descriptions)
        return errno;
    bool present =
        adapter->number < count && descriptions[adapter->number].node_guid == adapter->description.node_guid;
    int cause = present ? port_open(hca, &descriptions[adapter->number]) : ENODEV;
    free(descriptions);
    return cause;
}

static void hca_free(struct hca *hca)
{
    if (hca->verbs.context.cmd_fd >= 0)
        close(hca->verbs.context.cmd_fd);
    port_close(hca);
    keys_close(hca);
    async_close(hca);
    pthread_cond_destroy(&hca->acknowledged);
    pthread_mutex_destroy(&hca->lock);
    free(hca);
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    struct hca *hca = calloc(1, sizeof *hca);
    if (!hca)
        return NULL;
    pthread_mutex_init(&hca->lock, NULL);
    pthread_cond_init(&hca->acknowledged, NULL);
    hca_install(&hca->verbs, device);
    /* It takes no commands, but programs duplicate it on their way to ibv_import_device(). */
    hca->verbs.context.cmd_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    int cause = hca->verbs.context.cmd_fd < 0 ? errno : async_open(hca);
    if (!cause)
        cause = keys_open(hca);
    if (!cause)
        cause = port_open_current(hca, adapter_of(device));
    if (!cause)
        cause = transport_open(hca, adapter_of(device)->number);
    if (cause) {
        hca_free(hca);
        return fail_null(cause);
    }
    hw_counters_open();
    process_add(hca);
    return &hca->verbs.context;
}

int ibv_close_device(struct ibv_context *context)
{
    process_remove(hca_of(context));
    transport_close(hca_of(context));
    hca_free(hca_of(context));
    return 0;
}
