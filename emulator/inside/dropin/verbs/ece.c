/*
 * Enhanced connection establishment: two ends agree on the vendor's options that both have. A device here has
 * none, so whatever is asked for, none is agreed.
 */
#include "emulator/inside/dropin/verbs/device.h"

enum {
    MELLANOX_PCI_VENDOR = 0x15b3,
};

int ibv_query_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
    (void)qp;
    *ece = (struct ibv_ece){.vendor_id = MELLANOX_PCI_VENDOR};
    return 0;
}

int ibv_set_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
    (void)qp;
    if (ece->vendor_id == 0)
        return verb_result(EOPNOTSUPP);
    return verb_result(ece->vendor_id == MELLANOX_PCI_VENDOR && !ece->comp_mask ? 0 : EINVAL);
}
