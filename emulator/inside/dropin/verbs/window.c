/* Allocates, binds and invalidates memory windows, and checks the requests that come through them. */
#include "emulator/inside/dropin/verbs/window.h"

#include <stdlib.h>

#include "emulator/inside/dropin/verbs/device.h"
#include "emulator/inside/dropin/verbs/qp.h"

enum {
    WRITING_ACCESS = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC,
};

struct window {
    struct ibv_mw ibv;
    struct binding binding; /* of length 0 while it is unbound */
    uint32_t qp_num;        /* that bound it */
};

static void unbind(struct window *window)
{
    if (window->binding.length > 0)
        region_release(hca_of(window->ibv.context), window->binding.region_key);
    window->binding.length = 0;
}

static struct ibv_mw *window_allocate(struct ibv_pd *pd, enum ibv_mw_type type)
{
    if (type != IBV_MW_TYPE_1 && type != IBV_MW_TYPE_2)
        return fail_null(EINVAL);
    struct window *window = calloc(1, sizeof *window);
    if (!window)
        return NULL;
    struct hca *hca = hca_lock(pd->context);
    uint32_t key = key_assign_window(hca, window);
    window->ibv = (struct ibv_mw){.context = pd->context, .pd = pd, .rkey = key, .type = type};
    window->binding.window_key = key;
    pd_of(pd)->users += key != 0;
    hca_unlock(hca);
    if (key != 0)
        return &window->ibv;
    free(window);
    return fail_null(ENOMEM);
}

static int window_free(struct ibv_mw *mw)
{
    struct window *window = CONTAINER_OF(mw, struct window, ibv);
    struct hca *hca = hca_lock(mw->context);
    unbind(window);
    key_free(hca, window->binding.window_key);
    pd_of(mw->pd)->users--;
    hca_unlock(hca);
    free(window);
    return 0;
}

/* ibv_bind_mw(), for type 1: the library chooses the new key. */
static int post_bind(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
    struct ibv_send_wr wr = {
        .wr_id = bind->wr_id,
        .opcode = IBV_WR_BIND_MW,
        .send_flags = bind->send_flags,
        .bind_mw = {.mw = mw, .rkey = ibv_inc_rkey(mw->rkey), .bind_info = bind->bind_info},
    };
    int cause = qp_post_send_all(qp, &wr);
    if (!cause)
        mw->rkey = wr.bind_mw.rkey;
    return verb_result(cause);
}

void windows_install(struct verbs_context *verbs)
{
    verbs->context.ops.alloc_mw = window_allocate;
    verbs->context.ops.dealloc_mw = window_free;
    verbs->context.ops.bind_mw = post_bind;
}

int binding_check(const struct ibv_qp *qp, const struct ibv_send_wr *wr)
{
    const struct ibv_mw *mw = wr->bind_mw.mw;
    const struct ibv_mw_bind_info *info = &wr->bind_mw.bind_info;
    if (!mw || mw->context != qp->context || (info->mr ? info->mr->context != qp->context : info->length > 0))
        return EINVAL;
    return mw->type == IBV_MW_TYPE_1 && (info->mw_access_flags & IBV_ACCESS_ZERO_BASED) ? EINVAL : 0;
}

struct binding binding_of(const struct ibv_send_wr *wr)
{
    const struct ibv_mw_bind_info *info = &wr->bind_mw.bind_info;
    return (struct binding){
        .window_key = (wr->bind_mw.mw->rkey & ~KEY_VARIANT_MASK) | (wr->bind_mw.rkey & KEY_VARIANT_MASK),
        .region_key = info->mr ? info->mr->lkey : 0,
        .iova = info->addr,
        .length = info->length,
        .access = info->mw_access_flags,
    };
}

/* A length of 0 unbinds a window of type 1. One of type 2 must be invalidated before it is bound again. */
bool window_bind(const struct ibv_qp *qp, const struct binding *binding)
{
    struct hca *hca = hca_of(qp->context);
    struct window *window = key_window(hca, binding->window_key);
    if (!window || window->ibv.pd != qp->pd ||
        (window->ibv.type == IBV_MW_TYPE_2 && (window->binding.length > 0 || binding->length == 0)))
        return false;
    unsigned needed = IBV_ACCESS_MW_BIND | (binding->access & WRITING_ACCESS ? IBV_ACCESS_LOCAL_WRITE : 0U);
    uint8_t *bytes = NULL;
    if (!key_resolve(qp->pd, binding->region_key, binding->iova, binding->length, needed, &bytes))
        return false;
    unbind(window);
    window->binding = *binding;
    window->qp_num = qp->qp_num;
    if (binding->length > 0)
        region_hold(hca, binding->region_key);
    return true;
}

static bool serves(const struct window *window, const struct ibv_qp *qp, uint32_t key)
{
    return window->binding.window_key == key && window->ibv.pd == qp->pd &&
           (window->ibv.type == IBV_MW_TYPE_1 || window->binding.length == 0 || window->qp_num == qp->qp_num);
}

bool window_invalidate(const struct ibv_qp *qp, uint32_t key)
{
    struct window *window = key_window(hca_of(qp->context), key);
    if (!window || window->ibv.type != IBV_MW_TYPE_2 || !serves(window, qp, key))
        return false;
    unbind(window);
    return true;
}

bool remote_key_resolve(const struct ibv_qp *qp, uint32_t key, uint64_t iova, uint64_t length,
                        unsigned access, uint8_t **bytes)
{
    const struct window *window = key_window(hca_of(qp->context), key);
    if (!window || length == 0)
        return key_resolve(qp->pd, key, iova, length, access, bytes);
    const struct binding *binding = &window->binding;
    uint64_t start = binding->access & IBV_ACCESS_ZERO_BASED ? 0 : binding->iova;
    if (!serves(window, qp, key) || (binding->access & access) != access || iova < start ||
        length > binding->length || iova - start > binding->length - length)
        return false;
    return key_resolve(qp->pd, binding->region_key, binding->iova + (iova - start), length, 0, bytes);
}
