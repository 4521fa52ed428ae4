/*
 * What a node is made of: its GPUs, the NVLink between them, its NICs, and what NCCL achieves on them. No
 * figure is compiled in. Each comes from a data file, where it stands with its source.
 */
#ifndef FABRIC_MODEL_HARDWARE_HARDWARE_H
#define FABRIC_MODEL_HARDWARE_HARDWARE_H

#include "fabric-model/base/error.h"
#include "fabric-model/base/keys.h"
#include "fabric-model/hardware/pci.h"

enum {
    MAX_GPUS_PER_NODE = 72,
    MAX_DOMAIN_NODES = 256,
    MODEL_NAME_BYTES = 64,
    FIRMWARE_BYTES = 20, /* as libibumad holds it */
};

/* How fast a GPU computes. All zero when its file does not say. */
struct gpu_compute {
    uint32_t bf16_tflops, fp8_tflops; /* the tensor cores' peak, without sparsity */
    double memory_gbs;
    uint32_t multiprocessors;
    /* The shares of those peaks that large kernels sustain. */
    double bf16_efficiency, fp8_efficiency, attention_efficiency, memory_efficiency;
    double tp_overlap; /* the most of tp's traffic, as a share of its time, that products can hide */
    double kernel_us;  /* what a kernel costs whatever its size */
    char fitted_on[MODEL_NAME_BYTES]; /* the GPU whose measured runs the shares are from */
};

struct gpu_model {
    char name[MODEL_NAME_BYTES];
    uint64_t memory_bytes;
    uint32_t per_node;
    uint32_t device_id;
    uint32_t capability; /* the major number of its CUDA compute capability; only shown */
    struct gpu_compute compute;
};

/* The GPUs of so many consecutive nodes are an NVLink domain, joined by a switch that never blocks. */
struct nvlink_model {
    uint32_t domain_nodes;
    double gbs; /* the payload that one GPU can send */
    bool nvls;  /* the switch can reduce */
    double nvls_gbs, nvls_tree_gbs;
    uint32_t links; /* of one GPU; only shown */
};

struct nic_model {
    char name[MODEL_NAME_BYTES];
    uint64_t send_latency_ps;    /* from posting a message to its first bit */
    uint64_t receive_latency_ps; /* from its last bit to memory */
    uint64_t turnaround_ps;      /* what the NICs add to a round trip that ends in the next post */
    uint64_t message_gap_ps;     /* between the starts of one queue pair's messages */
    uint32_t outstanding_reads;
    uint32_t device_id;
    char board_id[MODEL_NAME_BYTES];
    char firmware[FIRMWARE_BYTES];
};

enum protocol {
    PROTOCOL_LL,
    PROTOCOL_LL128,
    PROTOCOL_SIMPLE,
    PROTOCOL_COUNT,
};

struct hop_latency {
    double launch_us, nvlink_us, network_us;
};

struct protocol_latency {
    struct hop_latency ring, tree;
    double loaded_step_us; /* the shortest step of a ring that crosses nodes */
};

/* What the GPUs can do whatever the links: LL in all, and a tree for each rail. */
struct gpu_ceiling {
    double ll_gbs, tree_ll128_gbs, tree_gbs;
};

/* How a send between the GPUs of one node is divided among channels. */
struct local_sends {
    uint32_t channels;
    double channel_share; /* of a GPU's NVLink rate, that one channel can fill */
    uint64_t least_part_bytes, most_part_bytes;
};

/* What differs where an NVLink domain joins several nodes. */
struct rack_model {
    uint32_t rings;    /* the most NICs that rings and plain trees leave it by */
    uint32_t heads;    /* the most GPUs that reduce a part under NVLS, each with its own NIC */
    double heads_gbs;  /* what they all pass to other racks */
    double nvls_share; /* of the NVLS rates, that remains when all its GPUs take part */
    uint64_t stage_most_bytes, stage_whole_bytes; /* of NVLS, for each head */
};

struct nccl_model {
    struct protocol_latency protocols[PROTOCOL_COUNT];
    struct gpu_ceiling one_node, two_nodes, more_nodes;
    double ring_ll128_gbs; /* for each rail */
    double nvls_latency_us;
    double nvls_estimate_gbs, nvls_efficiency; /* what `auto` expects of each GPU */
    double nvls_estimate_most_gbs;             /* the same, with only a few of a node's GPUs */
    struct local_sends local_sends;
    double p2p_channel_gbs, p2p_message_us;
    uint64_t loaded_step_bytes; /* a smaller step on a rail pays only its share of `loaded_step_us` */
    uint64_t stage_most_bytes;  /* what a stage of a tree takes in before it passes anything on */
    uint64_t stage_whole_bytes; /* the size that is a single stage */
    double stage_gbs;
    double sharp_latency_us;
    struct rack_model rack;
};

struct hardware {
    struct gpu_model gpu;
    struct nvlink_model nvlink;
    struct nic_model nic;
    struct nccl_model nccl;
    struct pci_layout pci;
};

extern const struct key_spec hardware_keys[];

/* Whether NVLink joins nodes. Each domain is then a rack, and each node a tray. */
static inline bool hardware_has_racks(const struct hardware *hardware)
{
    return hardware->nvlink.domain_nodes > 1;
}

/* The NVLink domain of a node's GPUs, numbered from 0 across the fabric. */
static inline uint32_t hardware_domain_of(const struct hardware *hardware, uint32_t node)
{
    return hardware_has_racks(hardware) ? node / hardware->nvlink.domain_nodes : node;
}

/* Whether a word of its GPU's name is this model, such as "H100". */
bool hardware_is_model(const struct hardware *hardware, const char *model);
/* Refuses figures that contradict each other. */
bool hardware_check(const struct hardware *hardware, struct error *error);

#endif
