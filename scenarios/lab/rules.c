#include "scenarios/lab/rules.h"

#include <string.h>

#include "scenarios/json/fields.h"
#include "scenarios/lab/changes.h"
#include "scenarios/lab/draw.h"
#include "scenarios/lab/handout.h"
#include "scenarios/sections/load.h"

static void judge_count(json_t **verdicts, const char *what, json_int_t count, uint32_t most)
{
    if (most != LAB_NO_LIMIT)
        push(verdicts,
             json_pack("{so sb sI sI}", "expect", json_sprintf("%s %s %u", what, most ? "<=" : "==", most),
                       "passed", count <= most, "actual", count, "against", (json_int_t)most));
}

static void judge_fabric(json_t **verdicts, const struct lab_rules *rules, const json_t *differs)
{
    json_int_t count = 0;

    for (uint32_t i = 0; changes_fabric_keys[i]; i++) {
        const bool changed = json_is_true(json_object_get(differs, changes_fabric_keys[i]));

        count += changed;
        if (rules->kept >> i & 1)
            push(verdicts, json_pack("{so sb}", "expect",
                                     json_sprintf("the fabric keeps its %s", changes_fabric_keys[i]),
                                     "passed", !changed));
    }
    judge_count(verdicts, "fabric settings changed", count, rules->fabric_changes);
}

/* Whether one of the lab's ports is an end of the link at `named`, which may be NO_INDEX. */
static bool match_culprit(const struct lab *lab, const struct fabric *fabric, uint32_t named, bool *is_right,
                          struct error *error)
{
    json_t *written = lab_fill(lab, lab->rules.culprit, error);
    json_t *names = written ? draw_options(written, error) : NULL;
    bool ok = names != NULL;

    for (size_t i = 0; ok && i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        const uint32_t port = fabric_find_port(fabric, name ? name : "", error);

        ok = port != NO_INDEX;
        *is_right |= ok && named != NO_INDEX && (port == named || fabric->ports[port].peer == named);
    }
    if (written && !ok)
        place_prefix(lab->rules.culprit->place, error);
    json_decref(names);
    json_decref(written);
    return ok;
}

static bool judge_culprit(json_t **verdicts, const struct lab *lab, struct error *error)
{
    const char *name = string_at(json_object_get(lab->variables, "settings"), HANDOUT_CULPRIT);
    json_t *snapshot = lab_scenario(lab, LAB_SET_UP, error);
    struct scenario *scenario = snapshot ? scenario_restore(snapshot, NULL, error) : NULL;
    uint32_t named = NO_INDEX;
    bool is_right = false;
    bool ok = scenario != NULL;

    if (ok && strcmp(name, HANDOUT_NO_CULPRIT) != 0) {
        named = fabric_find_port(scenario->fabric, name, error);
        ok = named != NO_INDEX ||
             error_prefix(error, "%s/" HANDOUT_SETTINGS_FILE ": " HANDOUT_CULPRIT ": ", lab->folder);
    }
    ok = ok && match_culprit(lab, scenario->fabric, named, &is_right, error);
    push(verdicts,
         json_pack("{ss sb ss}", "expect", "culprit in " HANDOUT_SETTINGS_FILE " is the link at fault",
                   "passed", is_right, "actual", name));
    scenario_destroy(scenario);
    json_decref(snapshot);
    return ok;
}

json_t *rules_judge(const struct lab *lab, const json_t *changes, struct error *error)
{
    const struct lab_rules *rules = &lab->rules;
    json_t *verdicts = json_array();

    judge_count(&verdicts, "faulty cables in service",
                json_integer_value(json_object_get(changes, "faulty_cables")), rules->faulty_cables);
    judge_count(&verdicts, "cables and hosts changed", json_integer_value(json_object_get(changes, "parts")),
                rules->spares);
    judge_fabric(&verdicts, rules, json_object_get(changes, "fabric"));
    judge_count(&verdicts, "settings changed", lab->settings_changed, rules->setting_changes);
    if (rules->culprit && !judge_culprit(&verdicts, lab, error)) {
        json_decref(verdicts);
        return NULL;
    }
    if (!verdicts)
        (void)error_out_of_memory(error);
    return verdicts;
}
