#include "scenarios/steps/step.h"

#include <stdlib.h>

#include "emulator/cloud/settings.h"
#include "emulator/host/interrupt.h"
#include "scenarios/input/utf8.h"
#include "scenarios/steps/call.h"
#include "scenarios/steps/reference.h"

static bool meets(const struct steps *steps, const struct step *step, const struct step_reply *reply)
{
    if (reply->succeeded && (!step->status || steps->any_success_passes))
        return true;
    return reply->status == step->status;
}

/* Answers hold times of day, which would make two runs' results differ; only the id is shown. */
static json_t *describe(const struct step *step, const struct step_reply *reply, uint32_t calls, bool passed)
{
    json_t *id = json_object_get(reply->answer, "id");
    json_t *outcome = json_pack("{so sI sI sb sO*}", "call", utf8_json(reply->call.bytes, reply->call.length),
                                "calls", (json_int_t)calls, "status", (json_int_t)reply->status, "passed",
                                passed, "id", id ? id : reference_follow(reply->answer, "metadata.id"));
    const struct text *refusal = &reply->refusal;

    if ((step->status && json_object_set_new(outcome, "expected", json_integer(step->status)) != 0) ||
        (refusal->length &&
         json_object_set_new(outcome, "reason", utf8_json(refusal->bytes, refusal->length)) != 0)) {
        json_decref(outcome);
        return NULL;
    }
    return outcome;
}

static bool keep_answer(struct steps *steps, const struct step *step, json_t *answer)
{
    if (!step->named)
        return true;
    if (!step->count)
        return json_object_set(steps->answers, step->name, answer) == 0;
    return (json_object_get(steps->answers, step->name) ||
            json_object_set_new(steps->answers, step->name, json_array()) == 0) &&
           json_array_append(json_object_get(steps->answers, step->name), answer) == 0;
}

static bool run_once(struct steps *steps, const struct step *step, uint32_t index, struct cloud *cloud,
                     struct error *error)
{
    if (json_object_set_new(steps->answers, REFERENCE_INDEX, json_integer(index)) != 0)
        return error_out_of_memory(error);

    struct step_reply reply = {0};
    json_t *call = references_fill(step->call, steps->answers, NULL, error);
    bool ok = call && step_call(cloud, call, &reply, error);
    const bool passed = meets(steps, step, &reply);

    if (ok &&
        (!keep_answer(steps, step, reply.answer) ||
         json_object_set_new(steps->outcomes, step->name, describe(step, &reply, index + 1, passed)) != 0))
        ok = error_out_of_memory(error);
    if (ok && !passed)
        steps->failed = step;
    step_reply_free(&reply);
    json_decref(call);
    return ok || error_prefix(error, "%s", step->place);
}

/* `settings` are the cloud's for as long as the steps run. */
static bool run_all(struct steps *steps, struct cloud *cloud, struct cloud_settings *settings,
                    struct error *error)
{
    const uint32_t transition_count = settings->transition_count;

    for (const struct step *step = steps->items; step < steps->items + steps->count; step++) {
        const bool takes_time =
            json_is_false(json_object_get(step->call, "wait")) || json_object_get(step->call, "finish");

        settings->transition_count = takes_time ? transition_count : 0;
        for (uint32_t index = 0; index == 0 || index < step->count; index++) {
            if (!interrupt_check(error) || !run_once(steps, step, index, cloud, error))
                return false;
            if (steps->failed)
                return true;
        }
    }
    return true;
}

bool steps_run(struct steps *steps, struct cloud *cloud, bool is_replay, struct error *error)
{
    if (steps->count == 0)
        return true;

    const struct cloud_settings *settings = cloud->settings;
    struct cloud_settings hurried = *settings;

    steps->answers = json_object();
    steps->outcomes = json_object();
    if (!steps->answers || !steps->outcomes)
        return error_out_of_memory(error);
    for (uint32_t i = 0; i < hurried.injection_count; i++) {
        if (hurried.injections[i].failure != INJECTED_FAILED_START)
            hurried.injections[i].pattern[0] = '\0';
    }
    hurried.is_replay = is_replay;
    cloud->settings = &hurried;

    const bool ok = run_all(steps, cloud, &hurried, error);

    cloud->settings = settings;
    return ok;
}

bool steps_passed(const struct steps *steps, struct error *error)
{
    const struct step *step = steps->failed;

    if (!step)
        return true;

    const json_t *outcome = json_object_get(steps->outcomes, step->name);
    const char *reason = json_string_value(json_object_get(outcome, "reason"));

    return error_set(error, ERROR_FAILED, "%sstep %s failed: %s gave status %" JSON_INTEGER_FORMAT "%s%s",
                     step->place, step->name, json_string_value(json_object_get(outcome, "call")),
                     json_integer_value(json_object_get(outcome, "status")), reason ? ": " : "",
                     reason ? reason : ", which it does not expect");
}

void steps_free(struct steps *steps)
{
    for (uint32_t i = 0; i < steps->count; i++) {
        free(steps->items[i].name);
        free(steps->items[i].place);
        json_decref(steps->items[i].call);
    }
    free(steps->items);
    json_decref(steps->answers);
    json_decref(steps->outcomes);
    *steps = (struct steps){0};
}
