/* Writes findings. `out_of_memory` stays set, so the checks need not test each call. */
#include "fabric-model/diagnosis/inquiry.h"

#include <assert.h>
#include <stdlib.h>

void *inquiry_array(struct inquiry *inquiry, uint32_t count, size_t item_bytes)
{
    void *items = calloc(count + (size_t)1, item_bytes);

    inquiry->out_of_memory |= !items;
    return items;
}

const struct port_counters *inquiry_counters(const struct inquiry *inquiry, uint32_t port)
{
    static const struct port_counters none;

    return inquiry->seen->counters ? &inquiry->seen->counters[port] : &none;
}

void inquiry_blame_cable(struct inquiry *inquiry, uint32_t port)
{
    const struct port *near = &inquiry->fabric->ports[port];
    const struct port_counters *counters = inquiry_counters(inquiry, port);

    inquiry->blamed[port] = inquiry->blamed[near->peer] = true;
    inquiry->disturbed |=
        counters->xmit_packets || counters->rcv_packets || counters->xmit_discards ||
        ((!near->active || counters->link_downed) && port_joins_switches(inquiry->fabric, port));
}

struct finding *inquiry_add(struct inquiry *inquiry, enum finding_kind kind)
{
    struct findings *findings = inquiry->findings;
    struct finding *finding = &inquiry->spare;

    finding_free(finding);
    if (ARRAY_RESERVE(findings->items, findings->capacity, findings->count + 1))
        finding = &findings->items[findings->count++];
    else
        inquiry->out_of_memory = true;
    *finding = (struct finding){.kind = kind, .job = NO_INDEX};
    return finding;
}

void finding_add_place(struct inquiry *inquiry, struct finding *finding, enum place_kind kind, uint32_t index)
{
    if (ARRAY_RESERVE(finding->places, finding->place_capacity, finding->place_count + 1))
        finding->places[finding->place_count++] = (struct fabric_place){kind, index};
    else
        inquiry->out_of_memory = true;
}

void finding_add_link(struct inquiry *inquiry, struct finding *finding, uint32_t port)
{
    finding_add_place(inquiry, finding, PLACE_PORT, port);
    finding_add_place(inquiry, finding, PLACE_PORT, inquiry->fabric->ports[port].peer);
}

void finding_add_remedy(struct finding *finding, enum remedy_kind kind, uint64_t value)
{
    assert(finding->remedy_count < MAX_REMEDIES);
    finding->remedies[finding->remedy_count++] = (struct remedy){kind, value};
}

void finding_free(struct finding *finding)
{
    free(finding->places);
    text_free(&finding->evidence);
    text_free(&finding->command);
    text_free(&finding->advice);
    *finding = (struct finding){0};
}

struct port_label port_label(const struct fabric *fabric, uint32_t port)
{
    struct port_label label;

    fabric_port_name(fabric, port, label.text);
    return label;
}
