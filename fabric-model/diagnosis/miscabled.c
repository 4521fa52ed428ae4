/* miscabled: a cable that breaks the pattern which the rest of the fabric keeps. No cabling plan is needed.
 */
#include <stdlib.h>

#include "fabric-model/diagnosis/commands.h"
#include "fabric-model/diagnosis/uplinks.h"

/* Cables within a tier are taken to be deliberate if there is more than one for this many uplinks. */
enum {
    UPLINKS_FOR_EACH_STRAY = 10,
};

/* The rail that two thirds of a leaf's NICs are on, among nodes that have the same number of NICs. */
struct leaf_rail {
    uint32_t nic_count; /* 0 when it serves no one rail */
    uint32_t rail;
    uint32_t votes;
};

static struct finding *add_finding(struct inquiry *inquiry)
{
    struct finding *finding = inquiry_add(inquiry, FINDING_MISCABLED);

    finding_add_remedy(finding, REMEDY_RECABLE, 0);
    return finding;
}

static void check_loops(struct inquiry *inquiry, uint32_t index)
{
    const struct fabric *fabric = inquiry->fabric;
    const struct device *device = &fabric->devices[index];
    struct finding *finding = NULL;

    for (uint32_t port = device->first_port; port < device->first_port + device->port_count; port++) {
        if (fabric_peer_switch(fabric, port) != index || fabric_port_leads_cable(fabric, port))
            continue;
        if (!finding) {
            finding = add_finding(inquiry);
            text_print(&finding->evidence, "%s is cabled to itself:", device->name);
        }
        text_print(&finding->evidence, "%s port %u to %u", finding->place_count ? "," : "",
                   fabric_port_number(fabric, port), fabric_port_number(fabric, fabric->ports[port].peer));
        finding_add_link(inquiry, finding, port);
    }
    if (!finding)
        return;
    text_print(&finding->evidence, ".");
    command_show_switch(&finding->command, fabric, index);
    text_print(&finding->advice,
               "No route uses such a cable. Remove it, or move one end to where it was meant to go.");
}

static void check_bundles(struct inquiry *inquiry, uint32_t device)
{
    const struct fabric *fabric = inquiry->fabric;
    const struct uplinks *uplinks = &inquiry->uplinks[device];

    if (!uplinks->cables || uplinks->cables != uplinks->usual_cables ||
        uplinks->cables % uplinks->usual_parents != 0 || uplinks->thickest == uplinks->thinnest ||
        uplinks->thickest <= uplinks->cables / uplinks->usual_parents)
        return;

    struct finding *finding = add_finding(inquiry);

    finding_add_link(inquiry, finding, uplinks->thickest_port);
    text_print(&finding->evidence, "%s has %u cables to %s, where its peers have %u to each of %u switches.",
               fabric->devices[device].name, uplinks->thickest,
               port_switch_name(fabric, fabric->ports[uplinks->thickest_port].peer),
               uplinks->cables / uplinks->usual_parents, uplinks->usual_parents);
    command_show_switch(&finding->command, fabric, device);
    text_print(&finding->advice, "Move the extra cable to the switch above that is short of one.");
}

static bool runs_across(const struct inquiry *inquiry, uint32_t port)
{
    const struct fabric *fabric = inquiry->fabric;
    const uint32_t near = fabric->ports[port].device;
    const uint32_t far = fabric_peer_switch(fabric, port);

    return far != NO_INDEX && near < far && fabric->devices[near].tier == fabric->devices[far].tier &&
           inquiry->uplinks[near].cables && inquiry->uplinks[far].cables;
}

static void check_cables_across(struct inquiry *inquiry)
{
    const struct fabric *fabric = inquiry->fabric;
    uint64_t uplinks = 0;
    uint64_t strays = 0;

    for (uint32_t device = 0; device < fabric->device_count; device++)
        uplinks += inquiry->uplinks[device].cables;
    for (uint32_t port = 0; port < fabric->port_count; port++)
        strays += runs_across(inquiry, port);
    if (strays == 0 || (strays > 1 && strays * UPLINKS_FOR_EACH_STRAY > uplinks))
        return;
    for (uint32_t port = 0; port < fabric->port_count; port++) {
        if (!runs_across(inquiry, port))
            continue;

        struct finding *finding = add_finding(inquiry);

        finding_add_link(inquiry, finding, port);
        text_print(&finding->evidence, "The cable joins two switches of tier %u, though both have uplinks.",
                   port_device(fabric, port)->tier);
        command_show_switch(&finding->command, fabric, fabric->ports[port].device);
        text_print(&finding->advice,
                   "A fat tree has no cables within a tier. Move it to the tier above, or remove it.");
    }
}

/* All zero unless a NIC of a node with several is at the far end. */
static struct leaf_rail rail_behind(const struct fabric *fabric, uint32_t port)
{
    const uint32_t peer = fabric->ports[port].peer;
    const uint32_t nic = peer == NO_INDEX ? NO_INDEX : fabric->ports[peer].nic;

    if (nic == NO_INDEX || fabric->nodes[fabric->nics[nic].node].nic_count < 2)
        return (struct leaf_rail){0};

    const struct node *node = &fabric->nodes[fabric->nics[nic].node];

    return (struct leaf_rail){node->nic_count, nic - node->first_nic, 1};
}

/* Boyer and Moore's majority vote, then a count of the winner. */
static struct leaf_rail elect_rail(const struct fabric *fabric, const struct device *leaf)
{
    const uint32_t end = leaf->first_port + leaf->port_count;
    struct leaf_rail winner = {0};
    uint32_t voters = 0;

    for (uint32_t port = leaf->first_port; port < end; port++) {
        const struct leaf_rail vote = rail_behind(fabric, port);

        if (winner.votes == 0)
            winner = vote;
        else if (vote.nic_count == winner.nic_count && vote.rail == winner.rail)
            winner.votes++;
        else
            winner.votes -= vote.votes;
    }
    winner.votes = 0;
    for (uint32_t port = leaf->first_port; port < end; port++) {
        const struct leaf_rail vote = rail_behind(fabric, port);

        voters += vote.nic_count == winner.nic_count;
        winner.votes += vote.nic_count == winner.nic_count && vote.rail == winner.rail;
    }
    return winner.votes >= 2 && 3 * winner.votes >= 2 * voters ? winner : (struct leaf_rail){0};
}

static void check_rails(struct inquiry *inquiry, const struct leaf_rail *rails, const struct node *node)
{
    const struct fabric *fabric = inquiry->fabric;
    struct finding *finding = NULL;

    for (uint32_t rail = 0; rail < node->nic_count; rail++) {
        const uint32_t port = fabric->nics[node->first_nic + rail].port;
        const uint32_t leaf = fabric_peer_switch(fabric, port);

        if (leaf == NO_INDEX || rails[leaf].nic_count != node->nic_count || rails[leaf].rail == rail)
            continue;
        if (!finding) {
            finding = add_finding(inquiry);
            command_show_switch(&finding->command, fabric, leaf);
            text_print(&finding->advice,
                       "Its traffic crosses the spines to reach its own rail. Move each cable to its "
                       "rail's leaf, unless the host just numbers its adapters differently.");
        }
        text_print(&finding->evidence, "%s%s is on %s, where %u nodes have rail %u.",
                   finding->place_count ? " " : "", port_label(fabric, port).text, fabric->devices[leaf].name,
                   rails[leaf].votes, rails[leaf].rail);
        finding_add_link(inquiry, finding, port);
    }
}

void check_cabling(struct inquiry *inquiry)
{
    const struct fabric *fabric = inquiry->fabric;
    struct leaf_rail *rails = inquiry_array(inquiry, fabric->device_count, sizeof *rails);

    if (!rails)
        return;
    for (uint32_t device = 0; device < fabric->device_count; device++) {
        if (fabric->devices[device].kind != DEVICE_SWITCH)
            continue;
        check_loops(inquiry, device);
        check_bundles(inquiry, device);
        rails[device] = elect_rail(fabric, &fabric->devices[device]);
    }
    check_cables_across(inquiry);
    for (uint32_t node = 0; node < fabric->node_count; node++)
        check_rails(inquiry, rails, &fabric->nodes[node]);
    free(rails);
}
