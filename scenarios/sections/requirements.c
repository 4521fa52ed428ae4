#include "scenarios/sections/requirements.h"

#include <stdlib.h>
#include <string.h>

#include "fabric-model/base/units.h"
#include "scenarios/sections/sections.h"

#define REQUIREMENT_PREFIX "plan."

static const char *const figures[] = {
    "nodes",
    "nics",
    "switches",
    "cables",
    "tiers",
    "planes",
    "islands",
    "oversubscription",
    "bisection_gbps",
    "worst_link.nodes_cut_off",
    "worst_link.nics_cut_off",
    "worst_link.capacity_lost",
    "worst_switch.nodes_cut_off",
    "worst_switch.nics_cut_off",
    "worst_switch.capacity_lost",
    "growth.nodes",
    "growth.nodes_added",
    "growth.switches_added",
    "growth.cables_added",
    "growth.cables_moved",
    "growth.names_changed",
    "growth.lids_changed",
    "growth.addresses_changed",
    "growth.oversubscription",
    "growth.bisection_gbps",
    "quotas_to_raise",
    "exposures",
    NULL,
};

static bool has_prefix(const char *text)
{
    return strncmp(text, REQUIREMENT_PREFIX, strlen(REQUIREMENT_PREFIX)) == 0;
}

static bool read_number(const char *text, struct requirement *requirement, struct error *error)
{
    if (strstr(requirement->figure, "capacity_lost"))
        return units_parse_fraction(text, &requirement->number, error);
    if (strstr(requirement->figure, "oversubscription"))
        return units_parse_ratio(text, &requirement->number, error);
    return expectation_read_number(text, requirement->figure, &requirement->number, error);
}

static bool parse(char *text, struct requirement *requirement, struct error *error)
{
    const char *number = expectation_split(text, &requirement->comparison);

    if (!number || !number[0] || !has_prefix(text) || requirement->comparison >= COMPARE_CONTAINS)
        return error_set(error, ERROR_INPUT,
                         "a requirement is plan.FIGURE, one of == != < <= > >=, and a number: "
                         "plan.oversubscription <= 1");

    const uint32_t figure =
        name_choose(text + strlen(REQUIREMENT_PREFIX), "figure", name_in_array, figures, error);

    if (figure == NO_INDEX)
        return false;
    requirement->figure = figures[figure];
    return read_number(number, requirement, error);
}

bool requirement_parse(const char *text, struct requirement *requirement, struct error *error)
{
    char *scratch = strdup(text);
    const bool ok = scratch ? parse(scratch, requirement, error) : error_out_of_memory(error);

    free(scratch);
    return ok;
}

bool requirement_is(const struct value *entry)
{
    return entry->kind == VALUE_TEXT && has_prefix(entry->text);
}

bool read_requirements(struct reader *reader, const struct value *root)
{
    const struct value *section = value_get(root, "expect");
    json_t *texts = reader->scenario->requirements = json_array();
    struct requirement requirement;

    if (!texts)
        return error_out_of_memory(reader->error);
    for (uint32_t i = 0; section && section->kind == VALUE_LIST && i < section->count; i++) {
        const struct value *entry = section->members[i].value;

        if (!requirement_is(entry))
            continue;
        if (!requirement_parse(entry->text, &requirement, reader->error))
            return reader_blame(reader, entry);
        if (json_array_append_new(texts, json_string(entry->text)) != 0)
            return error_out_of_memory(reader->error);
    }
    return true;
}
