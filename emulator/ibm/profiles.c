/* The figures are from IBM's VPC documentation: "Accelerated instance profiles" and "x86-64 instance
 * profiles". */
#include "emulator/ibm/profiles.h"

#include <string.h>

#include "fabric-model/base/array.h"

#define HOPPER_HGX                                                                                           \
    .family = "gpu", .vcpus = 160, .numa_nodes = 2, .memory_gib = 1792, .gpus = 8, .disks = 8,               \
    .disk_gb = 7680, .bandwidth_mbps = 200000, .vpc_interfaces_max = 15, .joins_cluster_networks = true

/* Up to 32 vCPUs, each brings 2 Gb/s. The NUMA nodes of the second generation are inferred from the third. */
#define CPU_PROFILE(series, kind, cpus, gib, disk_count, gb)                                                 \
    {                                                                                                        \
        .name = series "-" #cpus "x" #gib, .family = (kind), .vcpus = (cpus),                                \
        .numa_nodes = (cpus) < 32 ? 1 : 2, .memory_gib = (gib), .disks = (disk_count), .disk_gb = (gb),      \
        .bandwidth_mbps = (cpus)*2000, .vpc_interfaces_max = (cpus) <= 16 ? 5 : 10                           \
    }

/* The first is the default. IBM's clients read only one page of profiles, which holds 50. */
const struct ibm_instance_profile ibm_instance_profiles[] = {
    CPU_PROFILE("bx2", "balanced", 2, 8, 0, 0),
    {.name = "gx3d-160x1792x8h100", .gpu_model = "H100", .gpu_memory_gb = 80, HOPPER_HGX},
    {.name = "gx3d-160x1792x8h200", .gpu_model = "H200", .gpu_memory_gb = 141, HOPPER_HGX},
    CPU_PROFILE("bx2", "balanced", 4, 16, 0, 0),
    CPU_PROFILE("bx2", "balanced", 8, 32, 0, 0),
    CPU_PROFILE("bx2", "balanced", 16, 64, 0, 0),
    CPU_PROFILE("bx2", "balanced", 32, 128, 0, 0),
    CPU_PROFILE("bx2d", "balanced", 2, 8, 1, 75),
    CPU_PROFILE("bx2d", "balanced", 4, 16, 1, 150),
    CPU_PROFILE("bx2d", "balanced", 8, 32, 1, 300),
    CPU_PROFILE("bx2d", "balanced", 16, 64, 1, 600),
    CPU_PROFILE("bx2d", "balanced", 32, 128, 2, 600),
    CPU_PROFILE("cx2", "compute", 2, 4, 0, 0),
    CPU_PROFILE("cx2", "compute", 4, 8, 0, 0),
    CPU_PROFILE("cx2", "compute", 8, 16, 0, 0),
    CPU_PROFILE("cx2", "compute", 16, 32, 0, 0),
    CPU_PROFILE("cx2", "compute", 32, 64, 0, 0),
    CPU_PROFILE("cx2d", "compute", 2, 4, 1, 75),
    CPU_PROFILE("cx2d", "compute", 4, 8, 1, 150),
    CPU_PROFILE("cx2d", "compute", 8, 16, 1, 300),
    CPU_PROFILE("cx2d", "compute", 16, 32, 1, 600),
    CPU_PROFILE("cx2d", "compute", 32, 64, 2, 600),
    CPU_PROFILE("mx2", "memory", 2, 16, 0, 0),
    CPU_PROFILE("mx2", "memory", 4, 32, 0, 0),
    CPU_PROFILE("mx2", "memory", 8, 64, 0, 0),
    CPU_PROFILE("mx2", "memory", 16, 128, 0, 0),
    CPU_PROFILE("mx2", "memory", 32, 256, 0, 0),
    CPU_PROFILE("mx2d", "memory", 2, 16, 1, 75),
    CPU_PROFILE("mx2d", "memory", 4, 32, 1, 150),
    CPU_PROFILE("mx2d", "memory", 8, 64, 1, 300),
    CPU_PROFILE("mx2d", "memory", 16, 128, 1, 600),
    CPU_PROFILE("mx2d", "memory", 32, 256, 2, 600),
    CPU_PROFILE("bx3d", "balanced", 2, 10, 1, 65),
    CPU_PROFILE("bx3d", "balanced", 4, 20, 1, 130),
    CPU_PROFILE("bx3d", "balanced", 8, 40, 1, 260),
    CPU_PROFILE("bx3d", "balanced", 16, 80, 1, 520),
    CPU_PROFILE("bx3d", "balanced", 32, 160, 2, 520),
    CPU_PROFILE("cx3d", "compute", 2, 5, 1, 65),
    CPU_PROFILE("cx3d", "compute", 4, 10, 1, 130),
    CPU_PROFILE("cx3d", "compute", 8, 20, 1, 260),
    CPU_PROFILE("cx3d", "compute", 16, 40, 1, 520),
    CPU_PROFILE("cx3d", "compute", 32, 80, 2, 520),
    CPU_PROFILE("mx3d", "memory", 2, 20, 1, 65),
    CPU_PROFILE("mx3d", "memory", 4, 40, 1, 130),
    CPU_PROFILE("mx3d", "memory", 8, 80, 1, 260),
    CPU_PROFILE("mx3d", "memory", 16, 160, 1, 520),
    CPU_PROFILE("mx3d", "memory", 32, 320, 2, 520),
};

const size_t ibm_instance_profile_count = ARRAY_LENGTH(ibm_instance_profiles);

const struct ibm_instance_profile *ibm_instance_profile_find(const char *name)
{
    for (size_t i = 0; i < ibm_instance_profile_count; i++)
        if (strcmp(ibm_instance_profiles[i].name, name) == 0)
            return &ibm_instance_profiles[i];
    return NULL;
}

const struct ibm_instance_profile *ibm_instance_profile_default(void)
{
    return &ibm_instance_profiles[0];
}

bool ibm_instance_profile_starts_with(const struct ibm_instance_profile *profile, size_t attachments)
{
    if (attachments == 0)
        return true;
    return profile->joins_cluster_networks &&
           (attachments == 8 || attachments == 16 || attachments == IBM_CLUSTER_ATTACHMENTS_MAX);
}
