/*
 * Transitions that take time. What is still to happen to a resource is a *step*: a child of it in the store,
 * ranked by when it is due, so that it survives a restart and goes when the resource does. One timer waits
 * for the earliest.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "emulator/cloud/history.h"
#include "emulator/host/calendar.h"
#include "emulator/ibm/api.h"
#include "emulator/ibm/framework/internal.h"

#define STEP_KIND "ibm.step"

enum {
    MS_PER_S = 1000,
    RETRY_MS = 1000, /* after the store has failed a step */
};

/* A resource has at most one step of each. */
#define OWN_STEP "step"
#define LIFECYCLE_STEP "lifecycle"

struct ibm {
    uv_timer_t timer;
    int64_t last_timestamp_ms;
};

const char *ibm_timestamp(struct ibm_call *call)
{
    int64_t *last_ms = &call->cloud->ibm->last_timestamp_ms;
    int64_t present_ms = calendar_now_ms();
    char text[sizeof "2026-03-24T12:00:00"] = "";
    struct tm parts;

    *last_ms = MAX(present_ms, *last_ms + 1);
    time_t seconds = *last_ms / MS_PER_S;
    strftime(text, sizeof text, "%FT%T", gmtime_r(&seconds, &parts));
    return ibm_print(call, "%s.%03" PRId64 "Z", text, *last_ms % MS_PER_S);
}

static const char *step_id(struct ibm_call *call, const json_t *record, const char *slot)
{
    return ibm_print(call, "%s:%s", slot, ibm_id(record));
}

static bool add_step(struct ibm_call *call, json_t *record, const char *slot, const char *name,
                     uint64_t delay_ms)
{
    struct store_record step = {
        .id = step_id(call, record, slot),
        .kind = STEP_KIND,
        .parent = ibm_id(record),
        .rank = calendar_now_ms() + (int64_t)delay_ms,
        .body = ibm_json(call, "{s:s, s:s}", "slot", slot, "name", name),
    };

    store_delete(call->store, step.id);
    return step.body && store_insert(call->store, &step) != STORE_FAILED && ibm_save(call, record);
}

bool ibm_schedule(struct ibm_call *call, json_t *record, const char *step, uint64_t delay_ms)
{
    if (!record || ibm_failed(call))
        return false;
    if (delay_ms > 0)
        return add_step(call, record, OWN_STEP, step, delay_ms);
    store_delete(call->store, step_id(call, record, OWN_STEP));
    return ibm_kind_of(record)->step(call, record, step) && ibm_save(call, record);
}

static bool set_state(struct ibm_call *call, json_t *record, const char *lifecycle_state, const char *status)
{
    uint32_t flags = ibm_kind_of(record)->flags;

    return (!(flags & IBM_LIFECYCLE) || ibm_set_string(call, record, "lifecycle_state", lifecycle_state)) &&
           (!(flags & IBM_STATUS) || ibm_set_string(call, record, "status", status));
}

/* A kind that shows no state changes at once. */
static uint64_t duration_ms(struct ibm_call *call, const json_t *record, enum cloud_verb verb)
{
    const struct ibm_kind *kind = ibm_kind_of(record);

    if (!(kind->flags & (IBM_LIFECYCLE | IBM_STATUS)))
        return 0;
    return cloud_transition_ms(call->cloud->settings, kind->shown_as ? kind->shown_as : kind->type, verb);
}

bool ibm_begin_creation(struct ibm_call *call, json_t *record)
{
    uint64_t delay_ms = duration_ms(call, record, VERB_CREATE);

    if (delay_ms == 0)
        return set_state(call, record, "stable", "available");
    return set_state(call, record, "pending", "pending") &&
           add_step(call, record, LIFECYCLE_STEP, "create", delay_ms);
}

bool ibm_begin_deletion(struct ibm_call *call, json_t *record)
{
    uint64_t delay_ms = duration_ms(call, record, VERB_DELETE);

    if (!set_state(call, record, "deleting", "deleting") || !ibm_set(call, record, "_leaving", json_true()))
        return false;
    return delay_ms == 0 ? ibm_destroy(call, record)
                         : add_step(call, record, LIFECYCLE_STEP, "delete", delay_ms);
}

bool ibm_is_leaving(struct ibm_call *call, const json_t *record)
{
    for (; record; record = ibm_follow(call, record, "_parent"))
        if (ibm_flag(record, "_leaving"))
            return true;
    return false;
}

static const struct store_record *earliest_step(struct store *store)
{
    struct store_page page =
        store_list(store, &(struct store_query){.kind = STEP_KIND, .order = STORE_BY_RANK, .limit = 1});

    return page.count ? page.records[0] : NULL;
}

static void take_step(struct ibm_call *call, json_t *record, const json_t *step)
{
    if (ibm_is(step, "slot", OWN_STEP))
        ibm_kind_of(record)->step(call, record, ibm_string(step, "name"));
    else if (ibm_is(step, "name", "delete"))
        ibm_destroy(call, record);
    else
        set_state(call, record, "stable", "available");
}

/* A step that a rule refuses is undone, and leaves its resource failed with the reason. */
static void take_step_or_fail(struct ibm_call *call, const struct store_record *step)
{
    struct error error;
    json_t *record = ibm_find(call, NULL, step->parent);

    store_delete(call->store, step->id);
    history_add(call->cloud, "steps", json_pack("{ss}", "finish", step->id));
    if (!record)
        return;
    store_begin(call->store);
    take_step(call, record, step->body);
    if (ibm_save(call, record)) {
        if (!store_commit(call->store, &error))
            ibm_fail(call, &error);
        return;
    }
    store_rollback(call->store);
    struct ibm_problem problem = call->problem;
    if (problem.status == 0 || problem.status >= 500)
        return;
    call->problem.status = 0;
    call->records = ibm_json(call, "{}");
    record = ibm_find(call, NULL, step->parent);
    if (record && set_state(call, record, "failed", "failed") && ibm_set(call, record, "_leaving", NULL) &&
        ibm_set(call, record, "lifecycle_reasons",
                ibm_json(call, "[{s:s, s:s}]", "code", "internal_error", "message", problem.message)))
        ibm_save(call, record);
}

struct round {
    int64_t until_ms;
    int64_t earliest_ms; /* INT64_MAX when there is no step */
    bool due;
};

static bool take_earliest_step(struct ibm_call *call, void *context)
{
    struct round *round = context;
    const struct store_record *step = earliest_step(call->store);

    round->earliest_ms = step ? step->rank : INT64_MAX;
    round->due = step && step->rank <= round->until_ms;
    if (round->due)
        take_step_or_fail(call, step);
    return !ibm_failed(call);
}

/* Takes each step that is due by `until_ms`, and gives the time of the next. */
static bool take_steps(struct cloud *cloud, int64_t until_ms, int64_t *next_ms, struct error *error)
{
    struct round round = {.until_ms = until_ms, .due = true};

    while (round.due)
        if (!ibm_run(cloud, take_earliest_step, &round, error))
            return false;
    *next_ms = round.earliest_ms;
    return true;
}

static void on_timer(uv_timer_t *timer)
{
    int64_t present_ms = calendar_now_ms();
    int64_t next_ms;
    struct error error;

    if (!take_steps(timer->data, present_ms, &next_ms, &error))
        next_ms = present_ms + RETRY_MS;
    if (next_ms != INT64_MAX)
        uv_timer_start(timer, on_timer, (uint64_t)(next_ms - present_ms), 0);
}

void ibm_watch_steps(struct cloud *cloud)
{
    uv_timer_start(&cloud->ibm->timer, on_timer, 0, 0);
}

static bool take_named_step(struct ibm_call *call, void *context)
{
    const struct store_record *step = store_get(call->store, STEP_KIND, *(const char **)context);

    if (step)
        take_step_or_fail(call, step);
    return !ibm_failed(call);
}

bool ibm_finish_transition(struct cloud *cloud, const char *id, struct error *error)
{
    return ibm_run(cloud, take_named_step, &id, error);
}

static bool start(struct cloud *cloud, struct error *error)
{
    cloud->ibm = calloc(1, sizeof *cloud->ibm);
    if (!cloud->ibm)
        return error_out_of_memory(error);
    uv_timer_init(cloud->pacer->loop, &cloud->ibm->timer);
    cloud->ibm->timer.data = cloud;
    ibm_watch_steps(cloud);
    return true;
}

static void on_closed(uv_handle_t *timer)
{
    free(timer->data);
}

static void stop(struct cloud *cloud)
{
    cloud->ibm->timer.data = cloud->ibm;
    uv_close((uv_handle_t *)&cloud->ibm->timer, on_closed);
    cloud->ibm = NULL;
}

const struct cloud_part ibm_part = {start, stop};
