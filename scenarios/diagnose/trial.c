/* A trial is the scenario with a few more --set overrides, so the flags that it prints are the ones it ran.
 */
#include "scenarios/diagnose/trial.h"

#include <stdlib.h>
#include <string.h>

#include "fabric-model/formats/quote.h"
#include "scenarios/diagnose/proposal.h"
#include "scenarios/input/utf8.h"
#include "scenarios/input/value_json.h"
#include "scenarios/json/fields.h"
#include "scenarios/live/provision.h"
#include "scenarios/metrics/gain.h"
#include "scenarios/sections/load.h"
#include "scenarios/spec/snapshot.h"

struct trials {
    const json_t *snapshot;
    const json_t *baseline; /* the results without a remedy */
    run_watcher *watch;
    void *context;
    struct error *error;
};

bool trials_admit(const struct scenario *scenario, struct error *error)
{
    if (scenario_has_commands(scenario))
        return error_set(
            error, ERROR_INPUT,
            "--try compares repeatable runs, and %s has command jobs, which follow the wall clock",
            scenario->name);
    return scenario->job_count > 0 ||
           error_set(error, ERROR_INPUT, "--try measures what jobs gain, and %s has none", scenario->name);
}

/* Close the rehearsal and destroy the scenario even when this fails. */
static bool prepare(const json_t *snapshot, struct scenario **scenario, struct rehearsal *rehearsal,
                    struct error *error)
{
    *scenario = scenario_restore(snapshot, NULL, error);
    return *scenario && ((*scenario)->steps.count == 0 || rehearsal_open(rehearsal, *scenario, error));
}

static json_t *list_proposals(const struct trials *trials)
{
    struct scenario *scenario = NULL;
    struct rehearsal rehearsal = {0};
    struct document document = {0};
    const struct value *root = prepare(trials->snapshot, &scenario, &rehearsal, trials->error)
                                   ? snapshot_parse(trials->snapshot, &document, trials->error)
                                   : NULL;
    json_t *keys = root ? value_to_json(root) : NULL;
    const struct remedy_subject subject = {scenario, keys, json_object_get(trials->baseline, "findings")};
    json_t *proposals = keys ? proposals_list(&subject) : NULL;

    if (root && !proposals)
        (void)error_out_of_memory(trials->error);
    json_decref(keys);
    document_free(&document);
    rehearsal_close(&rehearsal);
    scenario_destroy(scenario);
    return proposals;
}

static json_int_t highest_below(const json_t *numbers, json_int_t limit)
{
    json_int_t highest = -1;

    for (size_t i = 0; i < json_array_size(numbers); i++) {
        const json_int_t number = json_integer_value(json_array_get(numbers, i));

        highest = number < limit && number > highest ? number : highest;
    }
    return highest;
}

/* Events go from the last to the first, since removing one moves those after it. */
static json_t *list_settings(const json_t *proposal)
{
    const json_t *dropped = json_object_get(proposal, "drop");
    const json_t *set = json_object_get(proposal, "set");
    json_t *settings = json_array();

    for (json_int_t event = highest_below(dropped, UINT32_MAX); event >= 0;
         event = highest_below(dropped, event))
        push(&settings, json_sprintf("events.%" JSON_INTEGER_FORMAT "=", event));
    for (size_t i = 0; i < json_array_size(set); i++)
        push(&settings, json_incref(json_array_get(set, i)));
    return settings;
}

static json_t *spell_flags(const json_t *settings)
{
    struct text flags = {0};

    for (size_t i = 0; i < json_array_size(settings); i++) {
        text_print(&flags, "%s--set ", i ? " " : "");
        quote_shell(&flags, json_string_value(json_array_get(settings, i)));
    }

    json_t *string = flags.failed ? NULL : json_string(text_string(&flags));

    text_free(&flags);
    return string;
}

static json_t *rerun(const struct trials *trials, const json_t *settings, struct error *error)
{
    json_t *snapshot = json_deep_copy(trials->snapshot);
    json_t *overrides = json_object_get(snapshot, "overrides");
    struct scenario *scenario = NULL;
    struct rehearsal rehearsal = {0};
    json_t *results = NULL;
    bool ok = true;

    for (size_t i = 0; ok && i < json_array_size(settings); i++)
        ok = json_array_append_new(overrides, json_pack("[sO]", "set", json_array_get(settings, i))) == 0 ||
             error_out_of_memory(error);
    if (ok && prepare(snapshot, &scenario, &rehearsal, error)) {
        scenario->skips_cross_check = true;
        results = run_modelled(scenario, NULL, trials->watch, trials->context, error);
    }
    rehearsal_close(&rehearsal);
    scenario_destroy(scenario);
    json_decref(snapshot);
    return results;
}

/* A remedy that the scenario refuses, perhaps for naming a port that is gone, is reported and is no failure.
 */
static json_t *try_proposal(const struct trials *trials, const json_t *proposal)
{
    json_t *settings = list_settings(proposal);
    json_t *trial =
        json_pack("{ss ss so so}", "kind", string_at(proposal, "kind"), "description",
                  string_at(proposal, "description"), "set", settings, "flags", spell_flags(settings));
    struct error refusal = {0};
    json_t *results = trial ? rerun(trials, settings, &refusal) : NULL;

    if (trial && !results && refusal.kind != ERROR_INPUT) {
        *trials->error = refusal;
        json_decref(trial);
        return NULL;
    }
    if (results) {
        gain_measure(&trial, trials->baseline, results);
    } else {
        put(&trial, "gain", json_null());
        put(&trial, "error", utf8_json_string(refusal.message));
    }
    json_decref(results);
    if (!trial)
        (void)error_out_of_memory(trials->error);
    return trial;
}

/* Keeps both lists in the order of rank; equals stay in the order in which they came. */
static bool try_and_rank(const struct trials *trials, json_t *proposal, json_t *ranked,
                         json_t *ranked_proposals)
{
    json_t *trial = try_proposal(trials, proposal);
    size_t rank = 0;

    if (!trial)
        return false;
    while (rank < json_array_size(ranked) && !gain_exceeds(trial, json_array_get(ranked, rank)))
        rank++;
    return (json_array_insert_new(ranked, rank, trial) == 0 &&
            json_array_insert(ranked_proposals, rank, proposal) == 0) ||
           error_out_of_memory(trials->error);
}

/* Two settings of one key, or two changes of one event. Added events are told apart by their links. */
static bool members_clash(const json_t *one, const json_t *other)
{
    const char *text = json_string_value(one);

    if (!text)
        return json_equal(one, other);

    const bool appends = strncmp(text, APPEND_EVENT, strlen(APPEND_EVENT)) == 0;

    return strncmp(text, json_string_value(other), strcspn(text, appends ? "," : "=") + 1) == 0;
}

static bool lists_clash(const json_t *one, const json_t *other, const char *key)
{
    const json_t *first = json_object_get(one, key);
    const json_t *second = json_object_get(other, key);

    for (size_t i = 0; i < json_array_size(first); i++)
        for (size_t j = 0; j < json_array_size(second); j++)
            if (members_clash(json_array_get(first, i), json_array_get(second, j)))
                return true;
    return false;
}

static bool extend(json_t *proposal, const json_t *other, const char *key)
{
    return json_array_extend(json_object_get(proposal, key), json_object_get(other, key)) == 0;
}

/* A job goes at the pace of its worst link, so a repair may gain nothing until the others are made too. */
static bool is_worth_combining(const json_t *trial)
{
    const char *kind = string_at(trial, "kind");
    const bool mends = strcmp(kind, "repair") == 0 || strcmp(kind, "replace_host") == 0 ||
                       strcmp(kind, "full_pcie") == 0 || strcmp(kind, "gpudirect") == 0;

    return gain_helps(trial) || (mends && !json_object_get(trial, "error"));
}

static bool try_together(const struct trials *trials, json_t *ranked, json_t *ranked_proposals)
{
    json_t *together = json_pack("{ss ss s[] s[]}", "kind", "combined", "description",
                                 "Combine the repairs and the remedies that gain", "set", "drop");
    uint32_t count = 0;
    bool ok = together != NULL;

    for (size_t i = 0; ok && i < json_array_size(ranked); i++) {
        const json_t *proposal = json_array_get(ranked_proposals, i);

        if (!is_worth_combining(json_array_get(ranked, i)) || lists_clash(together, proposal, "set") ||
            lists_clash(together, proposal, "drop"))
            continue;
        ok = extend(together, proposal, "set") && extend(together, proposal, "drop");
        count++;
    }
    ok = (ok || error_out_of_memory(trials->error)) &&
         (count < 2 || try_and_rank(trials, together, ranked, ranked_proposals));
    json_decref(together);
    return ok;
}

json_t *trials_run(const json_t *snapshot, const json_t *results, run_watcher *watch, void *context,
                   struct error *error)
{
    const struct trials trials = {snapshot, results, watch, context, error};
    json_t *proposals = list_proposals(&trials);
    json_t *ranked = json_array();
    json_t *ranked_proposals = json_array();
    bool ok = proposals && ((ranked && ranked_proposals) || error_out_of_memory(error));

    for (size_t i = 0; ok && i < json_array_size(proposals); i++)
        ok = try_and_rank(&trials, json_array_get(proposals, i), ranked, ranked_proposals);
    ok = ok && try_together(&trials, ranked, ranked_proposals);
    json_decref(proposals);
    json_decref(ranked_proposals);
    if (ok)
        return ranked;
    json_decref(ranked);
    return NULL;
}
