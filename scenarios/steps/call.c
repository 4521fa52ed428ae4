#include "scenarios/steps/call.h"

#include <string.h>

#include "emulator/cloud/history.h"
#include "emulator/cloud/settings.h"
#include "emulator/ibm/api.h"
#include "emulator/nebius/service.h"
#include "fabric-model/simulation/simulation.h"
#include "scenarios/steps/reference.h"

/* The default of IBM's Node SDK, 0.30.1. */
#define DEFAULT_VERSION "version=2026-03-24"
#define GENERATION "generation=2"

enum {
    FIRST_HTTP_REFUSAL = 300,
    NEBIUS_REFUSED = 1,
};

static void add_parameter(struct text *target, const char *parameter)
{
    const size_t name_length = strcspn(parameter, "=") + 1;
    const char *query = strchr(text_string(target), '?');

    for (const char *at = query; at; at = strchr(at + 1, '&')) {
        if (strncmp(at + 1, parameter, name_length) == 0)
            return;
    }
    text_print(target, "%c%s", query ? '&' : '?', parameter);
}

static bool read_response(const struct http_response *response, struct step_reply *reply)
{
    json_t *answer = json_loads(text_string(&response->body), 0, NULL);
    const json_t *message = reference_follow(answer, "errors.0.message");

    reply->status = response->status;
    reply->succeeded = response->status < FIRST_HTTP_REFUSAL;
    reply->answer = answer ? answer : json_null();
    if (message)
        reference_print(message, &reply->refusal);
    return !response->body.failed;
}

/* A step changes whichever version of a resource there is, so it matches any ETag. */
static bool call_ibm(struct cloud *cloud, const json_t *call, struct step_reply *reply)
{
    const char *method = json_string_value(json_object_get(call, "method"));
    const char *type = strcmp(method, "PATCH") == 0 ? "application/merge-patch+json" : "application/json";
    json_t *headers = json_pack("{ss ss}", "content-type", type, "if-match", "*");
    struct http_response response = {0};
    struct text target = {0};
    struct text body = {0};

    reference_print(json_object_get(call, "path"), &target);
    text_print(&reply->call, "%s %s", method, text_string(&target));
    add_parameter(&target, DEFAULT_VERSION);
    add_parameter(&target, GENERATION);
    if (json_object_get(call, "body"))
        reference_print(json_object_get(call, "body"), &body);

    bool ok = headers && !target.failed && !body.failed;

    if (ok) {
        const struct http_message message = {.method = method,
                                             .target = text_string(&target),
                                             .headers = headers,
                                             .body = text_string(&body),
                                             .body_length = body.length,
                                             .origin = cloud->url,
                                             .trusted_role = cloud_role_names[ROLE_ADMINISTRATOR]};

        http_call(&cloud->site, &message, &response);
        ok = read_response(&response, reply);
    }
    http_response_free(&response);
    text_free(&body);
    text_free(&target);
    json_decref(headers);
    return ok;
}

/* A word that is a number, a list or a map is passed as JSON. The command is named by those before a flag. */
static bool spell_words(const json_t *given, json_t *words, struct text *command)
{
    bool in_flags = false;
    bool ok = true;

    text_print(command, "nebius");
    for (size_t i = 0; ok && i < json_array_size(given); i++) {
        struct text word = {0};

        reference_print(json_array_get(given, i), &word);
        in_flags |= text_string(&word)[0] == '-';
        if (!in_flags)
            text_print(command, " %s", text_string(&word));
        ok = !word.failed && json_array_append_new(words, json_string(text_string(&word))) == 0;
        text_free(&word);
    }
    return ok;
}

static bool call_nebius(struct cloud *cloud, const json_t *call, struct step_reply *reply)
{
    json_t *words = json_array();
    struct error refusal = {0};
    const bool ok = words && spell_words(json_object_get(call, "nebius"), words, &reply->call);

    reply->answer = ok ? nebius_run_step(cloud, words, json_object_get(call, "body"), &refusal) : NULL;
    reply->succeeded = reply->answer != NULL;
    if (!reply->succeeded) {
        reply->status = NEBIUS_REFUSED;
        reply->answer = json_null();
        text_print(&reply->refusal, "%s", refusal.message);
    }
    json_decref(words);
    return ok;
}

static bool finish_transition(struct cloud *cloud, const json_t *id, struct step_reply *reply,
                              struct error *error)
{
    struct text name = {0};

    reference_print(id, &name);
    text_print(&reply->call, "finish %s", text_string(&name));
    reply->answer = json_null();
    reply->succeeded = name.failed || reply->call.failed ? error_out_of_memory(error)
                                                         : ibm_finish_transition(cloud, name.bytes, error);
    text_free(&name);
    return reply->succeeded;
}

uint32_t step_growth(const json_t *call)
{
    return (uint32_t)json_integer_value(json_object_get(call, "grow"));
}

bool step_grow(struct simulation *simulation, const json_t *call, struct error *error)
{
    const struct fault growth = {.port = NO_INDEX,
                                 .device = NO_INDEX,
                                 .node = NO_INDEX,
                                 .changes = FAULT_GROW,
                                 .node_count = step_growth(call)};

    return growth.node_count <= simulation->fabric->node_count ||
           simulation_add_fault(simulation, &growth, error);
}

static bool grow_and_record(struct cloud *cloud, const json_t *call, struct step_reply *reply,
                            struct error *error)
{
    text_print(&reply->call, "grow %u", step_growth(call));
    reply->answer = json_null();
    if (reply->call.failed)
        return error_out_of_memory(error);
    store_begin(cloud->store);
    history_add(cloud, "steps", json_pack("{sO}", "grow", json_object_get(call, "grow")));
    reply->succeeded = store_commit(cloud->store, error) && step_grow(cloud->simulation, call, error);
    return reply->succeeded;
}

bool step_call(struct cloud *cloud, const json_t *call, struct step_reply *reply, struct error *error)
{
    if (step_growth(call))
        return grow_and_record(cloud, call, reply, error);
    if (json_object_get(call, "finish"))
        return finish_transition(cloud, json_object_get(call, "finish"), reply, error);

    const bool ok = (json_object_get(call, "nebius") ? call_nebius : call_ibm)(cloud, call, reply);

    return (ok && !reply->call.failed && !reply->refusal.failed) || error_out_of_memory(error);
}

void step_reply_free(struct step_reply *reply)
{
    text_free(&reply->call);
    text_free(&reply->refusal);
    json_decref(reply->answer);
}
