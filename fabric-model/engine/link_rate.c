#include "fabric-model/engine/link_rate.h"

#include <math.h>

#include "fabric-model/engine/wire.h"

/*
 * From the PCI Express base specification. A transaction carries 256 bytes, the usual Max_Payload_Size,
 * behind a 16-byte header. Up to Gen5 it also has 8 bytes of framing, sequence number and LCRC; Gen6 packs
 * transactions into 236 bytes of each 256-byte flit, which holds all the link layer's own traffic too.
 */
#define PCIE_PAYLOAD_BYTES 256.0
#define PCIE_HEADER_BYTES 16
#define PCIE_FRAMING_BYTES 8
/* What acknowledgements, credit updates and clock compensation leave; with it Gen5 x4 gives the 109 to 112
 * Gb/s measured on DGX Spark (github.com/capetron/gb10-cluster-guide). */
#define PCIE_LINK_LAYER_SHARE 0.96
#define PCIE_FRAMED_SHARE                                                                                    \
    (PCIE_LINK_LAYER_SHARE * PCIE_PAYLOAD_BYTES /                                                            \
     (PCIE_PAYLOAD_BYTES + PCIE_HEADER_BYTES + PCIE_FRAMING_BYTES))
#define PCIE_FLIT_SHARE (236.0 / 256 * PCIE_PAYLOAD_BYTES / (PCIE_PAYLOAD_BYTES + PCIE_HEADER_BYTES))

/* Without GPUDirect a byte crosses the PCIe switch's one link to the processor twice: GPU to memory to NIC.
 */
#define STAGED_CROSSINGS 2

enum {
    OLDEST_DEFAULT_GENERATION = 3
};

static const double pcie_lane_payload_bps[NEWEST_PCIE_GENERATION + 1] = {
    [1] = 2.5e9 * 8 / 10 * PCIE_FRAMED_SHARE,   [2] = 5e9 * 8 / 10 * PCIE_FRAMED_SHARE,
    [3] = 8e9 * 128 / 130 * PCIE_FRAMED_SHARE,  [4] = 16e9 * 128 / 130 * PCIE_FRAMED_SHARE,
    [5] = 32e9 * 128 / 130 * PCIE_FRAMED_SHARE, [6] = 64e9 * PCIE_FLIT_SHARE,
};

/* Adapters are built for the first generation whose 16 lanes outrun the cable: Gen5 for NDR, Gen6 for XDR. */
struct pcie_slot slot_in_full(struct pcie_slot slot, double cable_bps)
{
    uint8_t generation = slot.generation ? slot.generation : OLDEST_DEFAULT_GENERATION;

    while (!slot.generation && generation < NEWEST_PCIE_GENERATION &&
           pcie_lane_payload_bps[generation] * WIDEST_PCIE < cable_bps)
        generation++;
    return (struct pcie_slot){generation, slot.width ? slot.width : WIDEST_PCIE};
}

double slot_payload_bps(struct pcie_slot slot, double cable_bps)
{
    const struct pcie_slot full = slot_in_full(slot, cable_bps);
    const double bps = pcie_lane_payload_bps[full.generation] * full.width;

    return slot.generation || slot.width ? bps : fmax(bps, cable_bps);
}

/* The network's headers do not cross PCIe, so the host's payload rate stands for more on the cable. */
static double host_bps(const struct fabric *fabric, const struct port *port)
{
    if (port->nic == NO_INDEX)
        return INFINITY;

    const struct fabric_settings *settings = &fabric->settings;
    const struct nic *nic = &fabric->nics[port->nic];
    const struct host *host = &fabric->nodes[nic->node].host;
    const double cable_bps = fmax((double)port->nominal_bps, (double)port->rate_bps);
    const double overhead_bytes =
        wire_header_bytes(settings->link_layer) + wire_gap_bytes(settings->link_layer);
    const double payload_bps =
        slot_payload_bps(nic->pcie, cable_bps) / (host->gpudirect ? 1 : STAGED_CROSSINGS);

    return fmin(cable_bps, payload_bps * (1 + overhead_bytes / settings->mtu_bytes)) / host->slowdown;
}

double link_usable_bps(const struct fabric *fabric, uint32_t port)
{
    const struct port *near = &fabric->ports[port];

    if (near->peer == NO_INDEX)
        return 0;
    return fmin((double)near->rate_bps,
                fmin(host_bps(fabric, near), host_bps(fabric, &fabric->ports[near->peer])));
}
