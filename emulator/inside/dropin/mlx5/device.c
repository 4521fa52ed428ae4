/*
 * What mlx5's direct verbs say of a device. It has Mellanox's vendor id, so programs ask; it has none of a
 * ConnectX's own queues or offloads, and both answers say so. Every other call is refused.
 */
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdint.h>

/* How struct mlx5dv_context begins in every release. Each later field counts only if `comp_mask` names it. */
struct mlx5dv_context {
    uint8_t version;
    uint64_t flags;
    uint64_t comp_mask;
};

int mlx5dv_query_device(struct ibv_context *context, struct mlx5dv_context *attributes);
bool mlx5dv_is_supported(struct ibv_device *device);

int mlx5dv_query_device(struct ibv_context *context, struct mlx5dv_context *attributes)
{
    (void)context;
    *attributes = (struct mlx5dv_context){0};
    return 0;
}

bool mlx5dv_is_supported(struct ibv_device *device)
{
    (void)device;
    return false;
}
