/*
 * ibv_reg_mr_ex(), and the buffers that a device allocates for a program. They came with rdma-core 59 and 64,
 * so the build machine's verbs.h may not declare them.
 */
#include <stdlib.h>
#include <sys/mman.h>

#include "emulator/inside/dropin/verbs/device.h"

struct ibv_buf {
    const struct ibv_pd *pd;
    void *address;
    size_t bytes;
};

/* enum ibv_mr_init_attr_mask and struct ibv_mr_init_attr. */
enum {
    WITH_IOVA = 1 << 0,
    WITH_ADDRESS = 1 << 1,
    WITH_BUFFER = 1 << 5,
};

struct region_request {
    size_t length;
    int access;
    uint64_t comp_mask;
    uint64_t iova;
    void *address;
    int fd;
    uint64_t fd_offset;
    void *dma_handle;
    struct ibv_buf *buffer;
};

void *ibv_alloc_buf(struct ibv_pd *pd, size_t size, struct ibv_buf **buf);
void ibv_free_buf(struct ibv_buf *buf);
int ibv_export_buf_dmabuf_fd(struct ibv_buf *buf);
struct ibv_mr *ibv_reg_buf_mr(struct ibv_pd *pd, struct ibv_buf *buf, void *addr, size_t length, int access);
struct ibv_mr *register_request(struct ibv_pd *pd,
                                const struct region_request *request) __asm__("ibv_reg_mr_ex");

void *ibv_alloc_buf(struct ibv_pd *pd, size_t size, struct ibv_buf **buf)
{
    struct ibv_buf *buffer = malloc(sizeof *buffer);
    if (!buffer)
        return NULL;
    void *address = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (address == MAP_FAILED) {
        free(buffer);
        return NULL;
    }
    *buffer = (struct ibv_buf){.pd = pd, .address = address, .bytes = size};
    *buf = buffer;
    return address;
}

void ibv_free_buf(struct ibv_buf *buf)
{
    munmap(buf->address, buf->bytes);
    free(buf);
}

/* A buffer is ordinary memory, and ENODATA is this call's way to say so. */
int ibv_export_buf_dmabuf_fd(struct ibv_buf *buf)
{
    (void)buf;
    return fail_negative(ENODATA);
}

static bool buffer_holds(const struct ibv_buf *buffer, const struct ibv_pd *pd, const void *address,
                         size_t length)
{
    return buffer && buffer->pd == pd && length <= buffer->bytes &&
           (uintptr_t)address - (uintptr_t)buffer->address <= buffer->bytes - length;
}

struct ibv_mr *ibv_reg_buf_mr(struct ibv_pd *pd, struct ibv_buf *buf, void *addr, size_t length, int access)
{
    if (!buffer_holds(buf, pd, addr, length))
        return fail_null(EINVAL);
    return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, (unsigned)access);
}

struct ibv_mr *register_request(struct ibv_pd *pd, const struct region_request *request)
{
    uint64_t mask = request->comp_mask;
    if (mask & ~(uint64_t)(WITH_IOVA | WITH_ADDRESS | WITH_BUFFER))
        return fail_null(EOPNOTSUPP);
    if (!(mask & WITH_ADDRESS) ||
        ((mask & WITH_BUFFER) && !buffer_holds(request->buffer, pd, request->address, request->length)))
        return fail_null(EINVAL);
    return ibv_reg_mr_iova2(pd, request->address, request->length,
                            mask & WITH_IOVA ? request->iova : (uintptr_t)request->address,
                            (unsigned)request->access);
}
