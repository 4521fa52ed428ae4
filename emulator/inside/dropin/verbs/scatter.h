/* Scatter/gather lists: checking their keys, and copying a stretch of the bytes that they name. */
#ifndef RAILYARD_DROPIN_VERBS_SCATTER_H
#define RAILYARD_DROPIN_VERBS_SCATTER_H

#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdint.h>

struct scatter {
    const struct ibv_pd *pd;
    struct ibv_sge *entries;
    uint32_t count;
};

uint64_t scatter_bytes(const struct ibv_sge *entries, uint32_t count);

/* Each returns false at the first entry in the stretch whose key does not allow it. The two that copy also do
 * so at memory that is no longer mapped. */
bool scatter_readable(const struct scatter *list, uint32_t offset, uint32_t bytes);
bool scatter_read(const struct scatter *list, uint32_t offset, uint32_t bytes, uint8_t *to);
bool scatter_write(const struct scatter *list, uint32_t offset, uint32_t bytes, const uint8_t *from);

#endif
