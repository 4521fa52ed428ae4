/* Hands the diagnosis what an operator could see, and turns what it finds into JSON. */
#include "scenarios/metrics/findings.h"

#include <string.h>

#include "fabric-model/diagnosis/diagnosis.h"
#include "scenarios/input/utf8.h"
#include "scenarios/json/fields.h"

const char *findings_remedy_name(uint32_t kind)
{
    static const char *const names[] = {
        [REMEDY_REPAIR] = "repair",
        [REMEDY_DISABLE_LINK] = "disable_link",
        [REMEDY_RECABLE] = "recable",
        [REMEDY_FULL_PCIE] = "full_pcie",
        [REMEDY_GPUDIRECT] = "gpudirect",
        [REMEDY_REPLACE_HOST] = "replace_host",
        [REMEDY_ADAPTIVE_ROUTING] = "adaptive_routing",
        [REMEDY_CONGESTION_CONTROL] = "congestion_control",
        [REMEDY_LOSSLESS] = "lossless",
        [REMEDY_NON_BLOCKING] = "non_blocking",
        [REMEDY_OWN_LANE] = "own_lane",
        [REMEDY_PACK] = "pack",
        [REMEDY_DEPTH] = "depth",
        [REMEDY_QPS] = "qps",
        [REMEDY_MESSAGE_SIZE] = "message_size",
        [REMEDY_MTU] = "mtu",
    };

    return kind < ARRAY_LENGTH(names) ? names[kind] : NULL;
}

static json_t *describe_places(const struct fabric *fabric, const struct finding *finding)
{
    json_t *names = json_array();
    char buffer[PORT_NAME_BYTES];

    for (uint32_t i = 0; i < finding->place_count; i++) {
        const char *name = fabric_place_name(fabric, finding->places[i], buffer);

        push(&names, utf8_json_string(name));
    }
    return names;
}

static json_t *describe_remedies(const struct finding *finding)
{
    json_t *entries = json_array();

    for (uint32_t i = 0; i < finding->remedy_count; i++) {
        const struct remedy *remedy = &finding->remedies[i];
        json_t *entry = json_pack("{ss}", "kind", findings_remedy_name(remedy->kind));

        if (remedy->value || remedy->kind == REMEDY_OWN_LANE)
            put(&entry, "value", json_integer((json_int_t)remedy->value));
        push(&entries, entry);
    }
    return entries;
}

json_t *findings_describe(const struct observation *observation, const struct finding *finding)
{
    json_t *entry = json_pack("{ss sb}", "kind", finding_kind_name(finding->kind), "fault",
                              finding_is_fault(finding->kind));

    put(&entry, "where", describe_places(&observation->fabric, finding));
    if (finding->job != NO_INDEX)
        put(&entry, "job", json_string(observation->jobs[finding->job].spec->name));
    put(&entry, "evidence", utf8_json_text(&finding->evidence));
    put(&entry, "command", utf8_json_text(&finding->command));
    put(&entry, "advice", utf8_json_text(&finding->advice));
    put(&entry, "remedies", describe_remedies(finding));
    return entry;
}

json_t *findings_observe(struct simulation *simulation, const struct job_batch *batch,
                         const struct port_counters *counters, uint64_t interval_ps)
{
    struct observation observation;
    struct findings findings = {0};
    struct error error;
    const bool observed = observation_of_simulation(&observation, simulation, batch, &error);

    observation.counters = counters;
    observation.interval_ps = interval_ps;

    json_t *entries = observed && diagnose(&observation, &findings, &error) ? json_array() : NULL;

    for (uint32_t i = 0; entries && i < findings.count; i++)
        push(&entries, findings_describe(&observation, &findings.items[i]));
    findings_free(&findings);
    observation_close(&observation);
    return entries;
}

const char *findings_tally_name(const void *unused, uint32_t tally)
{
    (void)unused;
    if (tally < TALLY_FIRST_KIND)
        return tally == TALLY_ALL ? "count" : "faults";
    tally -= TALLY_FIRST_KIND;
    return tally < FINDING_KINDS ? finding_kind_name((enum finding_kind)tally) : NULL;
}

const char *findings_gate_name(const void *unused, uint32_t tally)
{
    return tally == TALLY_ALL ? "any" : findings_tally_name(unused, tally);
}

static bool is_counted(const json_t *finding, uint32_t tally)
{
    if (tally < TALLY_FIRST_KIND)
        return tally == TALLY_ALL || json_is_true(json_object_get(finding, "fault"));
    return strcmp(string_at(finding, "kind"), findings_tally_name(NULL, tally)) == 0;
}

uint32_t findings_tally(const json_t *findings, uint32_t tally)
{
    uint32_t count = 0;

    for (size_t i = 0; i < json_array_size(findings); i++)
        count += is_counted(json_array_get(findings, i), tally);
    return count;
}
