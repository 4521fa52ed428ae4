#include "fabric-model/hardware/hardware.h"

#include <math.h>

#include <string.h>
#include <strings.h>

#include "fabric-model/base/time.h"
#include "fabric-model/base/units.h"

#define LEAST_EFFICIENCY 0.01

#define BYTES(type, member) KEY_SIZE, KEY_FIELD(type, member), .least = 1, .most = UINT64_C(1) << 50
#define RATE(type, member) KEY_GBS, KEY_FIELD(type, member)
#define LATENCY(type, member) KEY_MICROSECONDS, KEY_FIELD(type, member), .most = PS_PER_S
#define NIC_TIME(member) KEY_TIME, KEY_FIELD(struct nic_model, member), .least = PS_PER_NS, .most = PS_PER_MS
#define PART(key, type, member, table) key, KEY_MAP, KEY_FIELD(type, member), .keys = (table), .noun = (key)

#define TFLOPS(member) KEY_COUNT, KEY_FIELD(struct gpu_compute, member), .most = 1000000
#define SHARE(member) KEY_FRACTION, KEY_FIELD(struct gpu_compute, member)

static const struct key_spec compute_keys[] = {
    {"bf16_tflops", TFLOPS(bf16_tflops), .least = 1},
    {"fp8_tflops", TFLOPS(fp8_tflops)},
    {"memory_rate", RATE(struct gpu_compute, memory_gbs)},
    {"multiprocessors", KEY_COUNT, KEY_FIELD(struct gpu_compute, multiprocessors), .least = 1,
     .most = UINT16_MAX},
    {"bf16_efficiency", SHARE(bf16_efficiency)},
    {"fp8_efficiency", SHARE(fp8_efficiency)},

    {"attention_efficiency", SHARE(attention_efficiency)},
    {"memory_efficiency", SHARE(memory_efficiency)},
    {"tp_overlap", SHARE(tp_overlap)},
    {"fitted_on", KEY_NAME, KEY_FIELD(struct gpu_compute, fitted_on)},
    {"kernel_time", LATENCY(struct gpu_compute, kernel_us)},
    {0},
};

static const struct key_spec gpu_keys[] = {
    {"name", KEY_NAME, KEY_FIELD(struct gpu_model, name)},
    {"memory", BYTES(struct gpu_model, memory_bytes)},
    {"per_node", KEY_COUNT, KEY_FIELD(struct gpu_model, per_node), .least = 1, .most = MAX_GPUS_PER_NODE},
    {"capability", KEY_COUNT, KEY_FIELD(struct gpu_model, capability), .least = 1, .most = UINT8_MAX},
    {"device_id", KEY_COUNT, KEY_FIELD(struct gpu_model, device_id), .least = 1, .most = UINT16_MAX - 1},
    {PART("compute", struct gpu_model, compute, compute_keys)},
    {0},
};

static const struct key_spec nvlink_keys[] = {
    {"domain_nodes", KEY_COUNT, KEY_FIELD(struct nvlink_model, domain_nodes), .least = 1,
     .most = MAX_DOMAIN_NODES},
    {"rate", RATE(struct nvlink_model, gbs)},
    {"nvls", KEY_ON_OFF, KEY_FIELD(struct nvlink_model, nvls)},
    {"nvls_rate", RATE(struct nvlink_model, nvls_gbs)},
    {"nvls_tree_rate", RATE(struct nvlink_model, nvls_tree_gbs)},
    {"links", KEY_COUNT, KEY_FIELD(struct nvlink_model, links), .least = 1, .most = UINT8_MAX},
    {0},
};

static const struct key_spec nic_keys[] = {
    {"name", KEY_NAME, KEY_FIELD(struct nic_model, name)},
    {"send_latency", NIC_TIME(send_latency_ps)},
    {"receive_latency", NIC_TIME(receive_latency_ps)},
    {"turnaround", NIC_TIME(turnaround_ps)},
    {"message_gap", NIC_TIME(message_gap_ps)},
    {"outstanding_reads", KEY_COUNT, KEY_FIELD(struct nic_model, outstanding_reads), .least = 1,
     .most = UINT8_MAX},
    {"device_id", KEY_COUNT, KEY_FIELD(struct nic_model, device_id), .least = 1, .most = UINT16_MAX - 1},
    {"board_id", KEY_NAME, KEY_FIELD(struct nic_model, board_id)},
    {"firmware", KEY_NAME, KEY_FIELD(struct nic_model, firmware)},
    {0},
};

static const struct key_spec hop_keys[] = {
    {"launch", LATENCY(struct hop_latency, launch_us), .least = PS_PER_NS},
    {"nvlink", LATENCY(struct hop_latency, nvlink_us)},
    {"network", LATENCY(struct hop_latency, network_us)},
    {0},
};

static const struct key_spec protocol_keys[] = {
    {PART("ring", struct protocol_latency, ring, hop_keys)},
    {PART("tree", struct protocol_latency, tree, hop_keys)},
    {"loaded_step", LATENCY(struct protocol_latency, loaded_step_us)},
    {0},
};

static const struct key_spec ceiling_keys[] = {
    {"ll", RATE(struct gpu_ceiling, ll_gbs)},
    {"tree_ll128", RATE(struct gpu_ceiling, tree_ll128_gbs)},
    {"tree", RATE(struct gpu_ceiling, tree_gbs)},
    {0},
};

static const struct key_spec local_send_keys[] = {
    {"channels", KEY_COUNT, KEY_FIELD(struct local_sends, channels), .least = 1, .most = UINT16_MAX},
    {"channel_share", KEY_FRACTION, KEY_FIELD(struct local_sends, channel_share)},
    {"least_part", BYTES(struct local_sends, least_part_bytes)},
    {"most_part", BYTES(struct local_sends, most_part_bytes)},
    {0},
};

static const struct key_spec rack_keys[] = {
    {"rings", KEY_COUNT, KEY_FIELD(struct rack_model, rings), .least = 1, .most = UINT8_MAX},
    {"heads", KEY_COUNT, KEY_FIELD(struct rack_model, heads), .least = 1, .most = UINT8_MAX},
    {"heads_rate", RATE(struct rack_model, heads_gbs)},
    {"nvls_share", KEY_FRACTION, KEY_FIELD(struct rack_model, nvls_share)},
    {"stage_most", BYTES(struct rack_model, stage_most_bytes)},
    {"stage_whole", BYTES(struct rack_model, stage_whole_bytes)},
    {0},
};

static const struct key_spec nccl_keys[] = {
    {PART("ll", struct nccl_model, protocols[PROTOCOL_LL], protocol_keys)},
    {PART("ll128", struct nccl_model, protocols[PROTOCOL_LL128], protocol_keys)},
    {PART("simple", struct nccl_model, protocols[PROTOCOL_SIMPLE], protocol_keys)},
    {PART("one_node", struct nccl_model, one_node, ceiling_keys)},
    {PART("two_nodes", struct nccl_model, two_nodes, ceiling_keys)},
    {PART("more_nodes", struct nccl_model, more_nodes, ceiling_keys)},
    {"ring_ll128_rate", RATE(struct nccl_model, ring_ll128_gbs)},
    {"nvls_latency", LATENCY(struct nccl_model, nvls_latency_us)},
    {"nvls_estimate", RATE(struct nccl_model, nvls_estimate_gbs)},
    {"nvls_estimate_most", RATE(struct nccl_model, nvls_estimate_most_gbs)},
    {PART("local_sends", struct nccl_model, local_sends, local_send_keys)},
    {"nvls_efficiency", KEY_FRACTION, KEY_FIELD(struct nccl_model, nvls_efficiency)},
    {"p2p_channel_rate", RATE(struct nccl_model, p2p_channel_gbs)},
    {"p2p_message", LATENCY(struct nccl_model, p2p_message_us)},
    {"loaded_step_size", BYTES(struct nccl_model, loaded_step_bytes)},
    {"stage_most", BYTES(struct nccl_model, stage_most_bytes)},
    {"stage_whole", BYTES(struct nccl_model, stage_whole_bytes)},
    {"stage_rate", RATE(struct nccl_model, stage_gbs)},
    {"sharp_latency", LATENCY(struct nccl_model, sharp_latency_us)},
    {PART("rack", struct nccl_model, rack, rack_keys)},
    {0},
};

const struct key_spec hardware_keys[] = {
    {PART("gpu", struct hardware, gpu, gpu_keys)}, {PART("nvlink", struct hardware, nvlink, nvlink_keys)},
    {PART("nic", struct hardware, nic, nic_keys)}, {PART("nccl", struct hardware, nccl, nccl_keys)},
    {PART("pci", struct hardware, pci, pci_keys)}, {0},
};

/* A file whose base says nothing of compute may have given only some of the keys. */
static bool check_compute(const struct gpu_compute *compute, struct error *error)
{
    const double least = fmin(fmin(compute->bf16_efficiency, compute->fp8_efficiency),
                              fmin(compute->attention_efficiency, compute->memory_efficiency));

    if (!compute->bf16_tflops)
        return true;
    if (compute->memory_gbs <= 0 || !compute->multiprocessors)
        return error_set(error, ERROR_INPUT, "a GPU's compute needs memory_rate and multiprocessors too");
    return least >= LEAST_EFFICIENCY ||
           error_set(error, ERROR_INPUT, "each of a GPU's four efficiencies must be at least 1%%");
}

bool hardware_is_model(const struct hardware *hardware, const char *model)
{
    for (const char *word = hardware->gpu.name; *word; word += strspn(word, " -")) {
        const size_t length = strcspn(word, " -");

        if (length == strlen(model) && strncasecmp(word, model, length) == 0)
            return true;
        word += length;
    }
    return false;
}

bool hardware_check(const struct hardware *hardware, struct error *error)
{
    const struct nic_model *nic = &hardware->nic;

    if (nic->turnaround_ps < nic->send_latency_ps + nic->receive_latency_ps)
        return error_set(error, ERROR_INPUT,
                         "a NIC's turnaround includes its two latencies, so it must be at least %s",
                         units_time(nic->send_latency_ps + nic->receive_latency_ps).text);
    if (!pci_check(&hardware->pci, error) || !check_compute(&hardware->gpu.compute, error))
        return false;
    const struct rack_model *rack = &hardware->nccl.rack;

    if (hardware_has_racks(hardware) &&
        !(rack->rings && rack->heads && rack->heads_gbs > 0 && rack->nvls_share > 0 &&
          rack->stage_most_bytes && rack->stage_whole_bytes))
        return error_set(error, ERROR_INPUT,
                         "NVLink between nodes needs every key of nccl.rack, each above 0; or take them from "
                         "`base: gb200`");
    if (hardware->nccl.local_sends.channel_share <= 0)
        return error_set(error, ERROR_INPUT, "channel_share must be above 0");
    return hardware->nccl.nvls_efficiency > 0 ||
           error_set(error, ERROR_INPUT, "nvls_efficiency must be above 0; without NVLS, set `nvls: off`");
}
