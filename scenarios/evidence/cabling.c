#include "scenarios/evidence/cabling.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#include "fabric-model/analysis/tiers.h"
#include "fabric-model/formats/iblinkinfo.h"
#include "scenarios/sections/load.h"

struct scenario *listing_read_scenario(const char *name, const char *text,
                                       const struct scenario_options *options, struct error *error)
{
    struct scenario_options with_text = *options;

    with_text.text = text;

    json_t *snapshot = scenario_capture(name, &with_text, error);
    struct scenario *scenario = snapshot ? scenario_restore(snapshot, NULL, error) : NULL;

    json_decref(snapshot);
    return scenario;
}

bool listing_load(struct listing *listing, const struct part *part, const struct scenario_options *options,
                  struct error *error)
{
    const struct fabric_settings settings = fabric_settings_default(LINK_LAYER_INFINIBAND);
    struct text text = {0};

    *listing = (struct listing){.part = part};
    part_copy(part, &text);

    bool ok = !text.failed || error_out_of_memory(error);

    if (ok && part->kind == PART_IBLINKINFO) {
        listing->fabric = iblinkinfo_read_part(text.bytes, text.length, part->file_name, &settings,
                                               &listing->is_partial, error);
        ok = listing->fabric != NULL;
    }
    if (ok && !listing->is_partial) {
        fabric_destroy(listing->fabric);
        listing->scenario = listing_read_scenario(part->file_name, text.bytes, options, error);
        listing->fabric = listing->scenario ? listing->scenario->fabric : NULL;
        ok = listing->fabric != NULL;
    } else if (ok) {
        struct dump dump = {.file_name = part->file_name};

        ok = link_rows_parse(&listing->rows, &dump, text.bytes, text.length, error);
        dump_free(&dump);
    }
    text_free(&text);
    return ok;
}

void listing_free(struct listing *listing)
{
    if (listing->scenario)
        scenario_destroy(listing->scenario);
    else
        fabric_destroy(listing->fabric);
    free(listing->rows.items);
    *listing = (struct listing){0};
}

struct listing *cabling_choose(struct listing *listings, uint32_t count)
{
    assert(count > 0);

    struct listing *chosen = listings;

    for (struct listing *next = listings + 1; next < listings + count; next++)
        if (chosen->is_partial ||
            (!next->is_partial && fabric_cable_count(next->fabric) >= fabric_cable_count(chosen->fabric)))
            chosen = next;
    return chosen;
}

static void set_cable(struct fabric *fabric, uint32_t port, const struct port *state)
{
    const uint32_t ends[] = {port, fabric->ports[port].peer};

    for (size_t i = 0; i < ARRAY_LENGTH(ends); i++) {
        struct port *end = &fabric->ports[ends[i]];

        end->speed = state->speed;
        end->width = state->width;
        end->rate_bps = state->rate_bps;
        end->nominal_bps = MAX(end->nominal_bps, state->nominal_bps);
    }
    fabric_link_enable(fabric, port, state->enabled);
}

void cabling_apply(struct fabric *fabric, uint32_t port, const struct link_info *link)
{
    const struct port state = {.speed = link->speed,
                               .width = link->width,
                               .rate_bps = link_speed_lane_bps(link->speed) * link->width,
                               .nominal_bps = MAX(link_speed_lane_bps(link->best_speed) * link->best_width,
                                                  link_speed_lane_bps(link->speed) * link->width),
                               .enabled = true};

    if (link->down)
        fabric_link_enable(fabric, port, false);
    else if (link->width && (!fabric->ports[port].rate_bps || state.rate_bps <= fabric->ports[port].rate_bps))
        set_cable(fabric, port, &state);
}

/* LIDs repeat between subnets, so they count only for a cable that was listed with no GUID at all. */
static uint32_t same_port(const struct port_index *index, const struct fabric *other, uint32_t port)
{
    const struct port *near = &other->ports[port];
    const bool has_guid = !iblinkinfo_made_up(near->guid);

    if (!has_guid && !iblinkinfo_made_up(other->ports[near->peer].guid))
        return NO_INDEX;
    return port_index_find(index, has_guid ? near->guid : 0, near->lid, fabric_port_number(other, port));
}

/* A listing that knows one end's address may have made up the other's, so one end decides unless both are
 * known. */
static uint32_t same_cable(const struct fabric *fabric, const struct port_index *index,
                           const struct fabric *other, uint32_t port)
{
    const uint32_t near = same_port(index, other, port);
    const uint32_t far = same_port(index, other, other->ports[port].peer);

    if (near != NO_INDEX && far != NO_INDEX)
        return fabric->ports[near].peer == far ? near : NO_INDEX;
    return MIN(near, far) != NO_INDEX && fabric->ports[MIN(near, far)].peer != NO_INDEX ? MIN(near, far)
                                                                                        : NO_INDEX;
}

/* A cable between two devices that have both vanished may be sound: they are only out of reach. */
static void take_down_missing(struct fabric *fabric, const bool *listed_ports, const bool *listed_devices)
{
    for (uint32_t device = 0; device < fabric->device_count; device++)
        if (listed_devices[device] && fabric->devices[device].kind == DEVICE_SWITCH)
            fabric_switch_enable(fabric, device, true);
    for (uint32_t port = 0; port < fabric->port_count; port++) {
        const struct port *near = &fabric->ports[port];

        if (near->peer == NO_INDEX || listed_ports[port] || !listed_devices[near->device])
            continue;

        const uint32_t far = fabric_peer_switch(fabric, port);

        if (far != NO_INDEX && !listed_devices[far])
            fabric_switch_enable(fabric, far, false);
        else
            fabric_link_enable(fabric, port, false);
    }
}

static void take_down_rows(struct fabric *fabric, const struct port_index *index,
                           const struct link_rows *rows)
{
    for (uint32_t i = 0; i < rows->count; i++) {
        const struct row_port *near = &rows->items[i].near;
        const uint32_t port = port_index_find(index, near->guid, near->lid, near->number);

        if (rows->items[i].is_down && port != NO_INDEX && fabric->ports[port].peer != NO_INDEX)
            fabric_link_enable(fabric, port, false);
    }
}

/* A cable with an end that `later` has cabled elsewhere was moved, or its adapter replaced, and stays up. */
static bool take_down_unplugged(struct fabric *fabric, const struct port_index *index,
                                const struct listing *later)
{
    const struct fabric *other = later->fabric;
    bool *listed_ports = calloc(fabric->port_count + (size_t)fabric->device_count + 1, sizeof *listed_ports);

    if (!listed_ports)
        return false;

    bool *listed_devices = listed_ports + fabric->port_count;

    for (uint32_t i = 0; i < other->port_count; i++) {
        const uint32_t port = other->ports[i].peer == NO_INDEX ? NO_INDEX : same_port(index, other, i);

        if (port == NO_INDEX || fabric->ports[port].peer == NO_INDEX)
            continue;
        listed_ports[port] = listed_ports[fabric->ports[port].peer] = true;
        listed_devices[fabric->ports[port].device] = true;
        fabric_link_enable(fabric, port, true);
    }
    if (!later->is_partial)
        take_down_missing(fabric, listed_ports, listed_devices);
    take_down_rows(fabric, index, &later->rows);
    free(listed_ports);
    return true;
}

/* The merged fabric cannot show that a cable which it lacks has gone down, so the listing's own does. */
static bool follow_cables(struct listing *listing, const struct listing *end)
{
    struct port_index index = {0};
    bool ok = port_index_build(&index, listing->fabric);

    for (const struct listing *later = listing + 1; ok && later < end; later++)
        ok = take_down_unplugged(listing->fabric, &index, later);
    port_index_free(&index);
    return ok;
}

struct trend {
    uint32_t shared, faster, slower;
};

/* Of the cables of `other`, against the same ones in `fabric`. */
static struct trend compare_cables(const struct fabric *fabric, const struct port_index *index,
                                   const struct fabric *other)
{
    struct trend trend = {0};

    for (uint32_t i = 0; i < other->port_count; i++) {
        const uint32_t port =
            fabric_port_leads_cable(other, i) ? same_cable(fabric, index, other, i) : NO_INDEX;

        if (port == NO_INDEX)
            continue;

        const uint64_t own_bps = fabric->ports[port].enabled ? fabric->ports[port].rate_bps : 0;
        const uint64_t other_bps = other->ports[i].enabled ? other->ports[i].rate_bps : 0;

        trend.shared++;
        trend.faster += other_bps > own_bps;
        trend.slower += other_bps < own_bps;
    }
    return trend;
}

bool cabling_only_improved(const struct listing *earlier, const struct listing *later)
{
    struct port_index index = {0};
    struct trend trend = {0};

    if (port_index_build(&index, earlier->fabric))
        trend = compare_cables(earlier->fabric, &index, later->fabric);
    port_index_free(&index);
    return trend.shared == fabric_cable_count(earlier->fabric) && !trend.slower &&
           (trend.faster || (!earlier->is_partial && trend.shared < fabric_cable_count(later->fabric)));
}

static bool merge_listing(struct fabric *fabric, const struct port_index *index, struct listing *listing,
                          bool is_later, struct text *notes)
{
    const struct fabric *other = listing->fabric;
    bool *listed_ports = calloc(fabric->port_count + (size_t)fabric->device_count + 1, sizeof *listed_ports);
    const struct trend trend = compare_cables(fabric, index, other);
    const uint32_t mended = is_later ? trend.faster : trend.slower;

    if (!listed_ports)
        return false;

    bool *listed_devices = listed_ports + fabric->port_count;

    for (uint32_t i = 0; i < other->port_count; i++) {
        if (!fabric_port_leads_cable(other, i))
            continue;

        const uint32_t port = same_cable(fabric, index, other, i);

        if (port == NO_INDEX) {
            listing->new_cables++;
            continue;
        }

        const uint32_t peer = fabric->ports[port].peer;
        struct port state = is_later ? other->ports[i] : fabric->ports[port];

        state.nominal_bps = other->ports[i].nominal_bps;
        set_cable(fabric, port, &state);
        listed_ports[port] = listed_ports[peer] = true;
        listed_devices[fabric->ports[port].device] = listed_devices[fabric->ports[peer].device] = true;
    }
    if (is_later && !listing->is_partial)
        take_down_missing(fabric, listed_ports, listed_devices);
    if (is_later)
        take_down_rows(fabric, index, &listing->rows);
    if (!is_later && !listing->is_partial && trend.shared > 0 && trend.shared < fabric_cable_count(fabric))
        text_print(notes,
                   "%s lacks %u of the cables in a later listing, which are taken to have come up since.\n",
                   listing->part->file_name, fabric_cable_count(fabric) - trend.shared);
    if (mended)
        text_print(notes,
                   "%u cable%s faster in %s than in %s, which is taken for a repair. If there was none, give "
                   "the earlier snapshot first.\n",
                   mended, mended == 1 ? " is" : "s are",
                   is_later ? listing->part->file_name : "a later listing",
                   is_later ? "an earlier listing" : listing->part->file_name);
    free(listed_ports);
    return true;
}

bool cabling_merge(struct listing *listings, uint32_t count, struct listing *chosen,
                   const struct port_index *index, struct text *notes)
{
    for (struct listing *listing = listings; listing < listings + count; listing++) {
        if (listing != chosen && !merge_listing(chosen->fabric, index, listing, listing > chosen, notes))
            return false;
        listing->stands_alone =
            listing->new_cables && (listing > chosen || listing->is_partial ||
                                    listing->new_cables == fabric_cable_count(listing->fabric));
        if (!listing->new_cables)
            continue;
        text_print(notes, "%s has %u cable%s that %s has not%s.\n", listing->part->file_name,
                   listing->new_cables, plural(listing->new_cables), chosen->part->file_name,
                   listing->stands_alone ? ", so it was also judged by itself"
                                         : "; any with an end that is now cabled elsewhere was moved");
        if (!follow_cables(listing, listings + count))
            return false;
    }
    return true;
}
