/* host_limited, by the machine: a slow slot, no GPUDirect, or a straggler. Each cause is one finding. */
#include <math.h>

#include "fabric-model/base/time.h"
#include "fabric-model/base/units.h"
#include "fabric-model/diagnosis/commands.h"
#include "fabric-model/diagnosis/load.h"
#include "fabric-model/engine/link_rate.h"

/* A host that reaches this share of its link's rate is not reported. */
#define HEALTHY_SHARE 0.9
#define LEAST_HOST_WAIT_PS PS_PER_US

struct host_cause {
    /* The share of its link that the cause leaves to the NIC at `port`; 1 when it does not apply. */
    double (*share)(const struct inquiry *inquiry, uint32_t port);
    void (*describe)(const struct inquiry *inquiry, uint32_t port, struct text *evidence);
    bool whole_node;
    enum remedy_kind remedy;
    const char *command; /* on the host, when no counter shows it */
    const char *advice;
};

static const struct nic *nic_at(const struct fabric *fabric, uint32_t port)
{
    return &fabric->nics[fabric->ports[port].nic];
}

static double slot_bps(const struct fabric *fabric, uint32_t port)
{
    return slot_payload_bps(nic_at(fabric, port)->pcie, (double)fabric->ports[port].nominal_bps);
}

static double slot_share(const struct inquiry *inquiry, uint32_t port)
{
    return slot_bps(inquiry->fabric, port) / (double)inquiry->fabric->ports[port].nominal_bps;
}

static void describe_slot(const struct inquiry *inquiry, uint32_t port, struct text *evidence)
{
    const struct fabric *fabric = inquiry->fabric;
    const struct pcie_slot slot = nic_at(fabric, port)->pcie;

    text_print(evidence, "%s is in a PCIe ", port_label(fabric, port).text);
    if (slot.generation)
        text_print(evidence, "Gen%u ", slot.generation);
    text_print(evidence, "x%u slot, which carries %s of its link's %s.",
               slot.width ? slot.width : WIDEST_PCIE, units_rate((uint64_t)slot_bps(fabric, port)).text,
               units_rate(fabric->ports[port].nominal_bps).text);
}

/* What the host's settings leave of the link as it now runs. */
static double settings_share(const struct inquiry *inquiry, uint32_t port)
{
    return link_usable_bps(inquiry->fabric, port) / (double)inquiry->fabric->ports[port].rate_bps;
}

static double staging_share(const struct inquiry *inquiry, uint32_t port)
{
    return inquiry->fabric->nodes[nic_at(inquiry->fabric, port)->node].host.gpudirect
               ? 1
               : settings_share(inquiry, port);
}

static void describe_staging(const struct inquiry *inquiry, uint32_t port, struct text *evidence)
{
    const struct fabric *fabric = inquiry->fabric;

    text_print(
        evidence,
        "GPUDirect RDMA is off on %s, so data is staged in host memory and a NIC gets %s of its link's %s.",
        fabric->nodes[nic_at(fabric, port)->node].name,
        units_rate((uint64_t)link_usable_bps(fabric, port)).text,
        units_rate(fabric->ports[port].rate_bps).text);
}

/* Nothing but the host, or too small a buffer, can hold back the port that sends to the NIC. */
static double measured_share(const struct inquiry *inquiry, uint32_t port)
{
    const uint32_t peer = inquiry->fabric->ports[port].peer;
    const double wait_ps = load_wait_ps(inquiry, peer);

    if (wait_ps < (double)LEAST_HOST_WAIT_PS)
        return 1;
    return load_busy_ps(inquiry, peer) / (load_busy_ps(inquiry, peer) + wait_ps);
}

static double straggler_share(const struct inquiry *inquiry, uint32_t port)
{
    return measured_share(inquiry, port) /
           fmin(settings_share(inquiry, port), load_credit_share(inquiry, port));
}

static void describe_straggler(const struct inquiry *inquiry, uint32_t port, struct text *evidence)
{
    text_print(evidence, "%s takes data at about %.0f%% of the rate that its link and slot allow.",
               inquiry->fabric->nodes[nic_at(inquiry->fabric, port)->node].name,
               100 * straggler_share(inquiry, port));
}

static const struct host_cause causes[] = {
    {slot_share, describe_slot, false, REMEDY_FULL_PCIE, "lspci -vv -d 15b3:",
     "Compare LnkSta with LnkCap in lspci -vv. Reseat the adapter, or move it to an x16 slot of its own "
     "generation."},
    {staging_share, describe_staging, true, REMEDY_GPUDIRECT, "grep nvidia_peermem /proc/modules",
     "Load nvidia-peermem or use DMA-BUF, and check that NCCL_NET_GDR_LEVEL and PCIe ACS do not forbid it."},
    {straggler_share, describe_straggler, true, REMEDY_REPLACE_HOST, "nvidia-smi -q -d PERFORMANCE",
     "A collective waits for its slowest node. Look for throttling, another workload or ACS on it, or drain "
     "it."},
};

/* Names the node where all its NICs suffer, and otherwise the NICs. */
static void add_places(struct inquiry *inquiry, const struct host_cause *cause, uint32_t node,
                       const struct index_list *ports, struct finding *finding)
{
    const bool whole = cause->whole_node || ports->count == inquiry->fabric->nodes[node].nic_count;

    if (whole)
        finding_add_place(inquiry, finding, PLACE_NODE, node);
    for (uint32_t i = 0; i < ports->count; i++) {
        if (!whole)
            finding_add_place(inquiry, finding, PLACE_PORT, ports->items[i]);
        inquiry_blame_cable(inquiry, ports->items[i]);
    }
}

static void describe(const struct inquiry *inquiry, const struct host_cause *cause, uint32_t port,
                     uint32_t node_count, struct finding *finding)
{
    const struct fabric *fabric = inquiry->fabric;

    if (node_count > 1)
        text_print(&finding->evidence, "%u nodes cannot keep up with their links. ", node_count);
    cause->describe(inquiry, port, &finding->evidence);
    if (measured_share(inquiry, port) < 1) {
        text_print(&finding->evidence, " ");
        load_describe_wait(inquiry, fabric->ports[port].peer, &finding->evidence);
        text_print(&finding->evidence, ".");
        command_show_traffic(&finding->command, fabric, fabric->ports[port].peer);
    } else {
        text_print(&finding->command, "%s", cause->command);
        command_run_on(&finding->command, fabric->nodes[nic_at(fabric, port)->node].name);
    }
    text_print(&finding->advice, "%s", cause->advice);
    finding_add_remedy(finding, cause->remedy, 0);
}

/* `ports` is scratch space. The finding describes the NIC that held its switch port back the longest. */
static void check_cause(struct inquiry *inquiry, const struct host_cause *cause, struct index_list *ports)
{
    const struct fabric *fabric = inquiry->fabric;
    const bool was_disturbed = inquiry->disturbed;
    struct finding *finding = NULL;
    uint32_t example = NO_INDEX;
    uint32_t node_count = 0;

    for (uint32_t node = 0; node < fabric->node_count; node++) {
        ports->count = 0;
        for (uint32_t rail = 0; rail < fabric->nodes[node].nic_count; rail++) {
            const uint32_t port = fabric->nics[fabric->nodes[node].first_nic + rail].port;

            if (!fabric->ports[port].active || cause->share(inquiry, port) >= HEALTHY_SHARE)
                continue;
            inquiry->out_of_memory |= !index_list_add(ports, port);
            if (example == NO_INDEX || load_wait_ps(inquiry, fabric->ports[port].peer) >
                                           load_wait_ps(inquiry, fabric->ports[example].peer))
                example = port;
        }
        if (ports->count == 0)
            continue;
        finding = finding ? finding : inquiry_add(inquiry, FINDING_HOST_LIMITED);
        add_places(inquiry, cause, node, ports, finding);
        node_count++;
    }
    /* A limit on every node delays all alike, so it explains no collision. */
    if (node_count == fabric->node_count)
        inquiry->disturbed = was_disturbed;
    if (finding)
        describe(inquiry, cause, example, node_count, finding);
}

void check_hosts(struct inquiry *inquiry)
{
    struct index_list ports = {0};

    for (size_t i = 0; i < ARRAY_LENGTH(causes); i++)
        check_cause(inquiry, &causes[i], &ports);
    index_list_free(&ports);
}
