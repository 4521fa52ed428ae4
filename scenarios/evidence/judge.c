#include "scenarios/evidence/judge.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric-model/analysis/tiers.h"
#include "scenarios/evidence/loose.h"
#include "scenarios/input/utf8.h"
#include "scenarios/json/fields.h"
#include "scenarios/metrics/findings.h"

#define UNKNOWN_AGE " These counts are of unknown age: take a second snapshot to see whether they still rise."
#define STOPPED                                                                                              \
    " A counter has stopped at its limit, so the true count may be higher: clear it and look again."
#define NO_ROUTES                                                                                            \
    " The files hold no routes, so this may instead be the way to a hot spot at a NIC further on."

enum {
    WORD_BYTES = 4, /* the unit of PortXmitData and PortRcvData */
    LOSS_COUNTERS = LINK_ERROR_COUNTERS & ~(1 << COUNTER_LINK_DOWNED),
};

/* One fabric under judgment. The arrays are by its ports. */
struct hearing {
    const struct fabric *fabric;
    const struct growth *growth;
    uint32_t *read; /* the port's place in the growth, or NO_INDEX */
    struct port_counters *counters;
    struct physical_errors *physical;
    bool *reported; /* by place in the growth */
};

/* Traffic says how bad errors or waits are only if it was counted, in full, over the same time. */
static bool traffic_measures(const struct port_growth *port, uint32_t counters)
{
    const uint32_t gains = growth_gains(port, counters);
    const uint32_t all = gains | TRAFFIC_COUNTERS;

    return port->known & TRAFFIC_COUNTERS && !(port->saturated & all) &&
           (!(port->compared & all) || !(~port->compared & port->known & all));
}

static uint64_t words_to_bytes(uint64_t words)
{
    return MIN(words, UINT64_MAX / WORD_BYTES) * WORD_BYTES;
}

static void count_port(const struct hearing *hearing, uint32_t index, const struct port_growth *port)
{
    const uint64_t *gained = port->gained;
    struct port_counters *counters = &hearing->counters[index];

    counters->symbol_errors = gained[COUNTER_SYMBOL_ERRORS];
    counters->rcv_errors = gained[COUNTER_RCV_ERRORS];
    counters->link_downed = gained[COUNTER_LINK_DOWNED];
    hearing->physical[index] =
        (struct physical_errors){gained[COUNTER_RECOVERIES], gained[COUNTER_INTEGRITY_ERRORS]};
    if (!traffic_measures(port, LOSS_COUNTERS))
        return;
    counters->xmit_bytes = words_to_bytes(gained[COUNTER_XMIT_DATA]);
    counters->rcv_bytes = words_to_bytes(gained[COUNTER_RCV_DATA]);
    counters->xmit_packets = gained[COUNTER_XMIT_PACKETS];
    counters->rcv_packets = gained[COUNTER_RCV_PACKETS];
    if (traffic_measures(port, 1U << COUNTER_XMIT_DISCARDS))
        counters->xmit_discards = gained[COUNTER_XMIT_DISCARDS];
    if (traffic_measures(port, 1U << COUNTER_XMIT_WAIT) && counters->xmit_bytes)
        counters->xmit_wait = MIN(gained[COUNTER_XMIT_WAIT], UINT64_MAX / 2 / XMIT_WAIT_TICK_PS);
}

/* What one end sent, the other received. But an end with errors is measured by its own traffic or by none. */
static void share_traffic(const struct hearing *hearing, uint32_t port)
{
    struct port_counters *near = &hearing->counters[port];
    struct port_counters *far = &hearing->counters[hearing->fabric->ports[port].peer];

    if (near->xmit_bytes || near->rcv_bytes)
        return;
    if (near->symbol_errors || near->rcv_errors) {
        far->xmit_bytes = far->rcv_bytes = far->xmit_wait = 0;
        return;
    }
    near->xmit_bytes = far->rcv_bytes;
    near->rcv_bytes = far->xmit_bytes;
    near->xmit_packets = far->rcv_packets;
    near->rcv_packets = far->xmit_packets;
}

static uint32_t counters_behind(enum finding_kind kind)
{
    switch (kind) {
    case FINDING_LINK_DOWN:
        return 1U << COUNTER_LINK_DOWNED;
    case FINDING_LOSSY_LINK:
        return LOSS_COUNTERS;
    case FINDING_HOT_SPOT:
    case FINDING_HOST_LIMITED:
        return TRAFFIC_COUNTERS;
    default:
        return 0;
    }
}

/* Of the counters that led to a finding. */
struct basis {
    uint32_t counters;
    bool compared, alone, saturated;
};

static void weigh_cable(const struct hearing *hearing, uint32_t port, struct basis *basis)
{
    const uint32_t ends[] = {port, hearing->fabric->ports[port].peer};

    for (size_t i = 0; i < ARRAY_LENGTH(ends); i++) {
        if (ends[i] == NO_INDEX || hearing->read[ends[i]] == NO_INDEX)
            continue;

        const struct port_growth *read = &hearing->growth->ports[hearing->read[ends[i]]];
        const uint32_t gains = growth_gains(read, basis->counters);

        hearing->reported[hearing->read[ends[i]]] |= (gains & LINK_ERROR_COUNTERS) != 0;
        basis->compared |= (gains & read->compared) != 0;
        basis->alone |= (gains & ~read->compared) != 0;
        basis->saturated |= (gains & read->saturated) != 0;
    }
}

static struct basis basis_of(const struct hearing *hearing, const struct finding *finding)
{
    const struct fabric *fabric = hearing->fabric;
    struct basis basis = {.counters = counters_behind(finding->kind)};

    for (const struct fabric_place *at = finding->places; at < finding->places + finding->place_count; at++) {
        if (at->kind == PLACE_PORT)
            weigh_cable(hearing, at->index, &basis);
        for (uint32_t i = 0; at->kind == PLACE_SWITCH && i < fabric->devices[at->index].port_count; i++)
            weigh_cable(hearing, fabric->devices[at->index].first_port + i, &basis);
        for (uint32_t i = 0; at->kind == PLACE_NODE && i < fabric->nodes[at->index].nic_count; i++)
            weigh_cable(hearing, fabric->nics[fabric->nodes[at->index].first_nic + i].port, &basis);
    }
    return basis;
}

static const char *explain_age(const struct basis *basis, struct text *evidence)
{
    if (basis->compared)
        text_print(evidence, "%s",
                   basis->alone ? " Some of these counts rose between the snapshots."
                                : " This happened between the snapshots.");
    else if (basis->alone && !basis->saturated)
        text_print(evidence, UNKNOWN_AGE);
    else if (basis->alone)
        text_print(evidence, " These counts are of unknown age.");
    if (basis->saturated)
        text_print(evidence, STOPPED);
    return basis->compared ? "between_snapshots" : basis->alone ? "unknown" : NULL;
}

static void drop_unknown_ends(const struct fabric *fabric, struct finding *finding)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < finding->place_count; i++) {
        const struct fabric_place place = finding->places[i];

        if (fabric->devices[fabric->ports[place.index].device].kind == DEVICE_SWITCH)
            finding->places[kept++] = place;
    }
    finding->place_count = kept;
}

static bool hear(struct hearing *hearing, bool is_partial, bool is_loose, json_t *entries,
                 struct error *error)
{
    struct observation observation;
    struct findings findings = {0};
    bool ok = observation_open(&observation, hearing->fabric, error);

    observation.counters = hearing->growth->count ? hearing->counters : NULL;
    observation.physical_errors = hearing->growth->count ? hearing->physical : NULL;
    observation.is_partial = is_partial;
    ok = ok && diagnose(&observation, &findings, error);
    for (uint32_t i = 0; ok && i < findings.count; i++) {
        struct finding *finding = &findings.items[i];
        const struct basis basis = basis_of(hearing, finding);
        const char *age = explain_age(&basis, &finding->evidence);

        if (finding->kind == FINDING_UNEVEN_ROUTING && finding->place_count &&
            finding->places[0].kind == PLACE_PORT)
            text_print(&finding->evidence, NO_ROUTES);
        if (is_loose)
            drop_unknown_ends(hearing->fabric, finding);

        json_t *entry = findings_describe(&observation, finding);

        if (age)
            put(&entry, "age", json_string(age));
        ok = json_array_append_new(entries, entry) == 0 || error_out_of_memory(error);
    }
    findings_free(&findings);
    observation_close(&observation);
    return ok;
}

/* `ports` gives the fabric's port for each of the growth's, or NO_INDEX. */
static bool judge_fabric(struct hearing hearing, const uint32_t *ports, const struct listing *listed,
                         json_t *findings, struct error *error)
{
    const uint32_t count = hearing.fabric->port_count;

    hearing.read = indices_create(count + (size_t)1);
    hearing.counters = calloc(count + (size_t)1, sizeof *hearing.counters);
    hearing.physical = calloc(count + (size_t)1, sizeof *hearing.physical);

    bool ok = (hearing.read && hearing.counters && hearing.physical) || error_out_of_memory(error);

    for (uint32_t i = 0; ok && i < hearing.growth->count; i++) {
        /* Of two tools that read one port, the one that saw errors counts. */
        if (ports[i] == NO_INDEX || (hearing.read[ports[i]] != NO_INDEX &&
                                     !growth_gains(&hearing.growth->ports[i], LINK_ERROR_COUNTERS)))
            continue;
        hearing.read[ports[i]] = i;
        count_port(&hearing, ports[i], &hearing.growth->ports[i]);
    }
    for (uint32_t port = 0; ok && port < count; port++)
        if (hearing.fabric->ports[port].peer != NO_INDEX)
            share_traffic(&hearing, port);
    ok = ok && hear(&hearing, !listed || listed->is_partial, !listed, findings, error);
    free(hearing.read);
    free(hearing.counters);
    free(hearing.physical);
    return ok;
}

static json_t *describe_sum(const struct port_growth *port, enum counter counter)
{
    const uint32_t bit = 1U << counter;
    const struct basis basis = {bit, port->compared & bit, !(port->compared & bit), port->saturated & bit};
    struct text evidence = {0};
    char name[PORT_NAME_BYTES];

    text_print(&evidence, "%s is %" PRIu64 " %s.", counter_name(counter), port->gained[counter],
               port->address.number
                   ? "over all its ports, and the files do not say at which"
                   : "at port 0, which is an adapter's own port or a switch's management port");

    const char *age = explain_age(&basis, &evidence);
    json_t *entry =
        json_pack("{ss sb s[o] so so ss s[] ss}", "kind",
                  finding_kind_name(counter == COUNTER_LINK_DOWNED ? FINDING_LINK_DOWN : FINDING_LOSSY_LINK),
                  "fault", true, "where", utf8_json_string(loose_port_name(port, NULL, name)), "evidence",
                  utf8_json_text(&evidence), "command",
                  port->address.guid ? json_sprintf("perfquery -l -a -G 0x%" PRIx64, port->address.guid)
                                     : json_sprintf("perfquery -l -a %u", port->address.lid),
                  "advice", "Read each of its ports, and diagnose that beside the output of iblinkinfo.",
                  "remedies", "age", age);

    text_free(&evidence);
    return entry;
}

/* Notes the device of each single port that has link errors in `counted`, and in `gaining` if they are new.
 */
static bool locate_errors(const struct growth *growth, struct index_map *counted, struct index_map *gaining)
{
    for (uint32_t i = 0; i < growth->count; i++) {
        const struct port_growth *port = &growth->ports[i];

        for (uint32_t counter = 0; growth_is_single_port(port) && counter <= COUNTER_LINK_DOWNED; counter++) {
            const uint64_t key = address_key(&port->address, counter);

            if ((port->most[counter] && index_map_add(counted, key, 0) == NO_INDEX) ||
                (port->gained[counter] && index_map_add(gaining, key, 0) == NO_INDEX))
                return false;
        }
    }
    return true;
}

/* A sum over a switch's ports is a finding of its own only when no single port accounts for it. */
static bool judge_sums(const struct growth *growth, json_t *findings, bool *reported)
{
    struct index_map counted = {0};
    struct index_map gaining = {0};
    bool ok = locate_errors(growth, &counted, &gaining);

    for (uint32_t i = 0; ok && i < growth->count; i++) {
        const struct port_growth *port = &growth->ports[i];

        for (uint32_t counter = 0;
             !growth_is_single_port(port) && !reported[i] && counter <= COUNTER_LINK_DOWNED; counter++) {
            const struct index_map *located = port->risen >> counter & 1 ? &gaining : &counted;

            reported[i] = port->gained[counter] && port->port == NO_INDEX &&
                          (!port->address.number ||
                           index_map_find(located, address_key(&port->address, counter)) == NO_INDEX);
            if (reported[i])
                ok = json_array_append_new(findings, describe_sum(port, (enum counter)counter)) == 0;
        }
    }
    index_map_free(&counted);
    index_map_free(&gaining);
    return ok;
}

bool judge_evidence(const struct growth *growth, struct listing *listed, json_t *findings, bool *reported,
                    struct error *error)
{
    struct hearing hearing = {.growth = growth, .reported = reported};
    uint32_t *ports = indices_create(2 * (size_t)growth->count + 1);

    if (!ports)
        return error_out_of_memory(error);

    uint32_t *loose_ports = ports + growth->count;
    struct fabric *loose = loose_fabric(growth, listed, loose_ports, error);
    bool ok = loose != NULL;

    for (uint32_t i = 0; listed && i < growth->count; i++) {
        const struct port_growth *port = &growth->ports[i];

        if (port->port == NO_INDEX || listed->fabric->ports[port->port].peer == NO_INDEX)
            continue;
        ports[i] = port->port;
        cabling_apply(listed->fabric, port->port, &port->link);
    }
    hearing.fabric = listed ? listed->fabric : NULL;
    ok = ok && (!listed || judge_fabric(hearing, ports, listed, findings, error));
    hearing.fabric = loose;
    ok = ok && judge_fabric(hearing, loose_ports, NULL, findings, error) &&
         (judge_sums(growth, findings, reported) || error_out_of_memory(error));
    fabric_destroy(loose);
    free(ports);
    return ok;
}

/* Whether `other` has the same kind, and no place that `finding` lacks. */
static bool covers(const json_t *finding, const json_t *other)
{
    const json_t *places = json_object_get(finding, "where");
    const json_t *others = json_object_get(other, "where");
    size_t shared = 0;

    if (!json_equal(json_object_get(finding, "kind"), json_object_get(other, "kind")))
        return false;
    for (size_t i = 0; i < json_array_size(others); i++)
        for (size_t at = 0; at < json_array_size(places); at++)
            shared += json_equal(json_array_get(others, i), json_array_get(places, at)) != 0;
    return shared == json_array_size(others);
}

bool judge_listing(struct listing *listing, json_t *findings, struct error *error)
{
    static const struct growth no_counters;
    const bool is_apart = listing->new_cables == fabric_cable_count(listing->fabric);
    const size_t known = is_apart ? 0 : json_array_size(findings);
    json_t *own = json_array();
    bool unused = false;
    bool ok =
        (own || error_out_of_memory(error)) && judge_evidence(&no_counters, listing, own, &unused, error);

    for (size_t i = 0; ok && i < json_array_size(own); i++) {
        json_t *finding = json_array_get(own, i);
        bool is_new = listing->stands_alone ||
                      strcmp(string_at(finding, "kind"), finding_kind_name(FINDING_LINK_DOWN)) == 0;

        for (size_t at = 0; is_new && at < known; at++)
            is_new = !covers(finding, json_array_get(findings, at));
        ok = !is_new || json_array_append(findings, finding) == 0 || error_out_of_memory(error);
    }
    json_decref(own);
    return ok;
}
