/* Chooses the remedies to try, and has each written out by its recipe. */
#include "scenarios/diagnose/proposal.h"

#include <stdlib.h>
#include <string.h>

#include "scenarios/diagnose/recipes.h"
#include "scenarios/json/fields.h"
#include "scenarios/metrics/findings.h"

enum {
    MOST_PROPOSALS = 24, /* each costs a run, so once there are this many, later findings are passed over */
};

/* A node's bare name would also find its first NIC, so nodes and switches come first. */
static struct fault find_place(const struct fabric *fabric, const char *name)
{
    struct fault target = {.port = NO_INDEX, .device = NO_INDEX};
    struct error ignored;

    target.node = name_map_get(&fabric->node_names, name);
    if (target.node == NO_INDEX)
        target.device = name_map_get(&fabric->switch_names, name);
    if (target.node == NO_INDEX && target.device == NO_INDEX)
        target.port = fabric_find_port(fabric, name, &ignored);
    return target;
}

static bool is_new(const json_t *proposals, const struct draft *draft)
{
    for (size_t i = 0; i < json_array_size(proposals); i++) {
        const json_t *other = json_array_get(proposals, i);

        if (json_equal(json_object_get(other, "set"), draft->set) &&
            json_equal(json_object_get(other, "drop"), draft->drop))
            return false;
    }
    return json_array_size(draft->set) + json_array_size(draft->drop) > 0;
}

static struct fault *find_targets(const struct fabric *fabric, const json_t *places)
{
    struct fault *targets = calloc(json_array_size(places) + 1, sizeof *targets);

    for (size_t i = 0; targets && i < json_array_size(places); i++)
        targets[i] = find_place(fabric, json_string_value(json_array_get(places, i)));
    return targets;
}

static uint32_t find_job(const struct scenario *scenario, const char *name)
{
    for (uint32_t i = 0; i < scenario->job_count; i++)
        if (strcmp(scenario->jobs[i].name, name) == 0)
            return i;
    return NO_INDEX;
}

/* `remedy` is NULL for one that is tried anyway, and `finding` then names at most a job. */
static void propose(json_t **proposals, const struct remedy_subject *subject, const struct recipe *recipe,
                    const json_t *finding, const json_t *remedy)
{
    const struct fabric *fabric = scenario_last_fabric(subject->scenario);
    struct draft draft = {
        .subject = subject,
        .fabric = fabric,
        .places = json_object_get(finding, "where"),
        .targets = find_targets(fabric, json_object_get(finding, "where")),
        .job = find_job(subject->scenario, string_at(finding, "job")),
        .value = (uint64_t)number_at(remedy, "value"),
        .set = json_array(),
        .drop = json_array(),
    };

    if (!draft.targets)
        push(proposals, NULL);
    else if (recipe->scope != FOR_JOB || draft.job != NO_INDEX)
        recipe->write(&draft);
    if (!draft.set || !draft.drop || is_new(*proposals, &draft))
        push(proposals, json_pack("{ss ss sO sO}", "kind", findings_remedy_name(recipe->kind), "description",
                                  draft.description.failed ? NULL : draft.description.bytes, "set", draft.set,
                                  "drop", draft.drop));
    free(draft.targets);
    json_decref(draft.set);
    json_decref(draft.drop);
    text_free(&draft.description);
}

static void propose_for(json_t **proposals, const struct remedy_subject *subject, const json_t *finding)
{
    const json_t *remedies = json_object_get(finding, "remedies");

    for (size_t i = 0; i < json_array_size(remedies); i++) {
        const json_t *remedy = json_array_get(remedies, i);

        for (const struct recipe *recipe = recipes; recipe->write; recipe++)
            if (strcmp(findings_remedy_name(recipe->kind), string_at(remedy, "kind")) == 0)
                propose(proposals, subject, recipe, finding, remedy);
    }
}

static bool is_scattered(const struct index_list *nodes)
{
    for (uint32_t i = 1; i < nodes->count; i++)
        if (nodes->items[i] != nodes->items[i - 1] + 1)
            return true;
    return false;
}

/* A pipeline's bursts are short beside its step, so it can lose time to its placement without a finding. */
static void propose_for_pipelines(json_t **proposals, const struct remedy_subject *subject,
                                  const struct recipe *recipe)
{
    const struct scenario *scenario = subject->scenario;

    for (const struct job_spec *job = scenario->jobs;
         job < scenario->jobs + scenario->job_count && json_array_size(*proposals) < MOST_PROPOSALS; job++) {
        if (!is_scattered(&job->nodes) || !job_spec_traffic(job, scenario_last_fabric(scenario)).stage_nodes)
            continue;

        json_t *about = json_pack("{ss}", "job", job->name);

        if (about)
            propose(proposals, subject, recipe, about, NULL);
        else
            push(proposals, NULL);
        json_decref(about);
    }
}

json_t *proposals_list(const struct remedy_subject *subject)
{
    json_t *proposals = json_array();

    for (size_t i = 0; i < json_array_size(subject->findings) && json_array_size(proposals) < MOST_PROPOSALS;
         i++)
        propose_for(&proposals, subject, json_array_get(subject->findings, i));
    for (const struct recipe *recipe = recipes; recipe->write; recipe++) {
        if (recipe->scope == FOR_FABRIC)
            propose(&proposals, subject, recipe, NULL, NULL);
        else if (recipe->kind == REMEDY_PACK)
            propose_for_pipelines(&proposals, subject, recipe);
    }
    return proposals;
}
