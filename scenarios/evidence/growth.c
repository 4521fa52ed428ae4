#include "scenarios/evidence/growth.h"

#include <stdlib.h>
#include <sys/param.h>

/* A sweep that checked this share of another's ports is taken to have covered the same fabric. */
#define SAME_FABRIC_SHARE 0.75

struct entry {
    uint32_t owner, order; /* the port's place in the growth, and the reading's in time */
    const struct reading *reading;
};

/* The readings of one port in one layout, by one host. */
struct series {
    struct port_growth sum;
    uint64_t last[COUNTER_KINDS];
    uint32_t last_saturated;
};

static bool may_have_wrapped(uint32_t counter, uint64_t earlier, uint64_t later)
{
    return counter >= COUNTER_XMIT_WAIT && earlier < UINT32_MAX && earlier > UINT32_MAX / 2 &&
           later < earlier;
}

static void advance(struct series *series, const uint64_t *values, uint32_t known, uint32_t saturated)
{
    struct port_growth *sum = &series->sum;
    bool was_cleared = false;

    for (uint32_t i = 0; i < COUNTER_KINDS; i++)
        if ((known & sum->known) >> i & 1 && values[i] < series->last[i])
            was_cleared |= !may_have_wrapped(i, series->last[i], values[i]);
    for (uint32_t i = 0; i < COUNTER_KINDS; i++) {
        const uint32_t bit = 1U << i;
        uint64_t gain = values[i];

        if (!(known & bit))
            continue;
        if (!(sum->known & bit) || series->last_saturated & saturated & bit) {
            /* The whole value is of unknown age, unless the counter was seen to rise to its limit. */
            if (!(sum->compared & bit) || !sum->gained[i]) {
                sum->gained[i] = gain;
                sum->compared &= ~bit;
            }
        } else {
            if (values[i] >= series->last[i]) {
                gain -= series->last[i];
                sum->risen |= gain ? bit : 0;
            } else if (was_cleared) {
                sum->cleared |= bit;
            } else {
                gain += UINT32_MAX - series->last[i] + 1;
                sum->wrapped |= bit;
            }
            if (__builtin_add_overflow(sum->compared & bit ? sum->gained[i] : 0, gain, &sum->gained[i]))
                sum->gained[i] = UINT64_MAX;
            sum->compared |= bit;
        }
        sum->most[i] = MAX(sum->most[i], values[i]);
        series->last[i] = values[i];
    }
    sum->known |= known;
    sum->saturated |= saturated;
    series->last_saturated = (series->last_saturated & ~known) | saturated;
}

/*
 * Whether a sweep that does not list a port, as `listing` does, shows that the port had no errors. It does
 * not if it may be of another node or another plane.
 */
static bool shows_clean(const struct sweep *sweep, const struct sweep *listing, bool share_a_port)
{
    return sweep->host == listing->host && sweep->nodes_checked > 1 &&
           (share_a_port || !sweep->listed_ports) && sweep->ports_checked && !sweep->failures &&
           sweep->bad_ports <= sweep->listed_ports &&
           sweep->ports_checked >= SAME_FABRIC_SHARE * listing->ports_checked &&
           listing->ports_checked >= SAME_FABRIC_SHARE * sweep->ports_checked;
}

static void follow_sweeps(struct series *series, const struct readings *readings, const struct entry *first,
                          const struct entry *end, const uint64_t *overlaps, bool reversed)
{
    static const uint64_t zeros[COUNTER_KINDS];
    const struct sweep *listing = &readings->sweeps[first->reading->sweep];
    const uint64_t overlapping = overlaps[first->reading->sweep];

    for (uint32_t i = 0; i < readings->sweep_count; i++) {
        const uint32_t number = reversed ? readings->sweep_count - 1 - i : i;
        const struct sweep *sweep = &readings->sweeps[number];
        const uint32_t shown = ERROR_COUNTERS & ~sweep->hidden;

        if ((first == end || first->reading->sweep != number) &&
            shows_clean(sweep, listing, overlapping >> number & 1))
            advance(series, zeros, shown, 0);
        for (; first < end && first->reading->sweep == number; first++)
            advance(series, first->reading->values, first->reading->known | shown, first->reading->saturated);
    }
}

static bool is_better(const struct port_growth *offer, const struct port_growth *held, uint32_t counter)
{
    const uint32_t bit = 1U << counter;

    if (!(offer->known & bit) || !(held->known & bit))
        return offer->known & bit;
    if ((offer->saturated ^ held->saturated) & bit)
        return offer->most[counter] > held->most[counter];
    if (!((offer->compared ^ held->compared) & bit))
        return offer->gained[counter] > held->gained[counter];

    /* A lone reading counts only if it shows link errors that the compared ones never saw. */
    const struct port_growth *lone = offer->compared & bit ? held : offer;
    const struct port_growth *pair = offer->compared & bit ? offer : held;
    const bool lone_wins =
        bit & LINK_ERROR_COUNTERS && !pair->gained[counter] && lone->most[counter] > pair->most[counter];

    return lone_wins == (lone == offer);
}

static void merge(struct port_growth *held, const struct port_growth *offer)
{
    for (uint32_t i = 0; i < COUNTER_KINDS; i++) {
        const uint32_t bit = 1U << i;

        if (!is_better(offer, held, i))
            continue;
        held->gained[i] = offer->gained[i];
        held->most[i] = offer->most[i];
        held->known |= bit;
        held->compared = (held->compared & ~bit) | (offer->compared & bit);
        held->saturated = (held->saturated & ~bit) | (offer->saturated & bit);
        held->wrapped = (held->wrapped & ~bit) | (offer->wrapped & bit);
    }
    held->cleared |= offer->cleared;
    held->risen |= offer->risen;
}

static int by_series(const void *one, const void *other)
{
    const struct entry *first = one;
    const struct entry *second = other;

    if (first->owner != second->owner)
        return first->owner < second->owner ? -1 : 1;
    if (first->reading->layout != second->reading->layout)
        return first->reading->layout < second->reading->layout ? -1 : 1;
    if (first->reading->port.host != second->reading->port.host)
        return first->reading->port.host < second->reading->port.host ? -1 : 1;
    return (first->order > second->order) - (first->order < second->order);
}

static uint32_t series_end(const struct entry *entries, uint32_t first, uint32_t count)
{
    uint32_t end = first;

    while (end < count && entries[end].owner == entries[first].owner &&
           entries[end].reading->layout == entries[first].reading->layout &&
           entries[end].reading->port.host == entries[first].reading->port.host)
        end++;
    return end;
}

/* For each sweep, a bit for each that lists one of the same ports. */
static void find_overlaps(const struct entry *entries, uint32_t count, uint64_t overlaps[MAX_SWEEPS])
{
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        uint64_t listing = 0;

        end = series_end(entries, first, count);
        if (entries[first].reading->layout != LAYOUT_ERRORS)
            continue;
        for (uint32_t i = first; i < end; i++)
            listing |= UINT64_C(1) << entries[i].reading->sweep;
        for (uint32_t i = first; i < end; i++)
            overlaps[entries[i].reading->sweep] |= listing;
    }
}

/* The port's place in the growth; NO_INDEX when memory runs out. */
static uint32_t owner_of(struct growth *growth, struct index_map *owners, const struct port_index *index,
                         const struct reading *reading)
{
    const struct port_address *address = &reading->port;
    const uint32_t port = port_index_find(index, address->guid, address->lid, address->number);
    const uint64_t key = port == NO_INDEX ? address_key(address, address->number) : port;
    const uint32_t owner = index_map_add(owners, key, growth->count);

    if (owner == NO_INDEX || !ARRAY_RESERVE(growth->ports, growth->capacity, growth->count + 1))
        return NO_INDEX;
    if (owner == growth->count)
        growth->ports[growth->count++] = (struct port_growth){.address = *address, .port = port};
    if (reading->link.known) {
        growth->ports[owner].link = reading->link;
        growth->ports[owner].address = *address;
    }
    return owner;
}

bool growth_measure(struct growth *growth, const struct readings *readings, const struct port_index *index,
                    bool reversed, struct error *error)
{
    struct entry *entries = calloc(readings->count + (size_t)1, sizeof *entries);
    struct index_map owners = {0};
    uint64_t overlaps[MAX_SWEEPS] = {0};
    bool ok = entries != NULL;

    *growth = (struct growth){0};
    for (uint32_t i = 0; ok && i < readings->count; i++) {
        const struct reading *reading = &readings->items[reversed ? readings->count - 1 - i : i];

        entries[i] = (struct entry){owner_of(growth, &owners, index, reading), i, reading};
        ok = entries[i].owner != NO_INDEX;
    }
    if (ok) {
        qsort(entries, readings->count, sizeof *entries, by_series);
        find_overlaps(entries, readings->count, overlaps);
    }
    for (uint32_t first = 0, end = 0; ok && first < readings->count; first = end) {
        const enum layout layout = entries[first].reading->layout;
        struct series series = {0};

        end = series_end(entries, first, readings->count);
        if (layout == LAYOUT_ERRORS)
            follow_sweeps(&series, readings, entries + first, entries + end, overlaps, reversed);
        for (const struct entry *at = entries + first; layout != LAYOUT_ERRORS && at < entries + end; at++)
            advance(&series, at->reading->values, at->reading->known, at->reading->saturated);
        merge(&growth->ports[entries[first].owner], &series.sum);
    }
    index_map_free(&owners);
    free(entries);
    return ok || error_out_of_memory(error);
}

void growth_free(struct growth *growth)
{
    free(growth->ports);
    *growth = (struct growth){0};
}

bool growth_is_single_port(const struct port_growth *port)
{
    return port->address.number >= 1 && port->address.number <= MAX_DEVICE_PORTS;
}

uint32_t growth_gains(const struct port_growth *port, uint32_t counters)
{
    uint32_t gains = 0;

    for (uint32_t i = 0; i < COUNTER_KINDS; i++)
        gains |= port->gained[i] ? 1U << i : 0;
    return gains & counters;
}
