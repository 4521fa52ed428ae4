/*
 * Memory windows (InfiniBand Architecture Specification, volume 1, 10.6.7.2): a remote key to part of a
 * region, which a work request grants and withdraws. Type 1 serves every queue pair of its protection domain,
 * and type 2 (2B, as on a ConnectX) only the one that bound it. Every function here expects the device's lock
 * held.
 */
#ifndef RAILYARD_DROPIN_VERBS_WINDOW_H
#define RAILYARD_DROPIN_VERBS_WINDOW_H

#include "emulator/inside/dropin/verbs/objects.h"

/* A posted bind. It names the window and the region by key, as either may be gone when its turn comes. */
struct binding {
    uint32_t window_key; /* the one that the window takes */
    uint32_t region_key;
    uint64_t iova, length;
    unsigned access;
};

/* Whether an IBV_WR_BIND_MW can be posted: 0 or EINVAL. */
int binding_check(const struct ibv_qp *qp, const struct ibv_send_wr *wr);
struct binding binding_of(const struct ibv_send_wr *wr);

/* These two change nothing when they return false. */
bool window_bind(const struct ibv_qp *qp, const struct binding *binding);
bool window_invalidate(const struct ibv_qp *qp, uint32_t key);

/* As key_resolve(), for a request that has come to `qp`, whose key may be a region's or a window's. */
bool remote_key_resolve(const struct ibv_qp *qp, uint32_t key, uint64_t iova, uint64_t length,
                        unsigned access, uint8_t **bytes);

#endif
