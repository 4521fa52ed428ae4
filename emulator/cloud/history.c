/* An entry in the store is the pair [SECTION, ITEM]. */
#include "emulator/cloud/history.h"

#include <assert.h>
#include <inttypes.h>

#include "emulator/cloud/cloud.h"
#include "emulator/cloud/settings.h"

#define CLOCK_COUNTER "history/clock_ps"

void history_add(struct cloud *cloud, const char *section, json_t *item)
{
    store_append_history(cloud->store, json_pack("[so]", section, item));
}

bool history_add_ibm_call(struct cloud *cloud, const char *method, const char *target, const json_t *body,
                          uint32_t status, struct error *error)
{
    history_add(cloud, "steps",
                json_pack("{ss ss sO* sI so*}", "method", method, "path", target, "body", body, "status",
                          (json_int_t)status, "wait",
                          cloud->settings->transition_count ? json_false() : NULL));
    return store_ok(cloud->store, error);
}

bool history_add_nebius_command(struct cloud *cloud, const json_t *words, const json_t *file,
                                struct error *error)
{
    history_add(cloud, "steps", json_pack("{sO sO*}", "nebius", words, "body", file));
    return store_ok(cloud->store, error);
}

/* When all that has been recorded is over. The counter is signed, and holds the bits of an unsigned time. */
static uint64_t settled_ps(struct cloud *cloud)
{
    return (uint64_t)store_counter(cloud->store, CLOCK_COUNTER);
}

uint64_t history_clock_ps(struct cloud *cloud)
{
    const uint64_t now_ps = cloud->simulation->timeline.now_ps;
    /* The clocks differ by whole ticks, so that a replay rounds each time as the testbed did. */
    const uint64_t tick_ps = simulation_tick_ps(cloud->simulation);

    if (simulation_settled(cloud->simulation) || cloud->history_offset_ps == 0)
        cloud->history_offset_ps = (settled_ps(cloud) - now_ps + tick_ps - 1) / tick_ps * tick_ps;
    return now_ps + cloud->history_offset_ps;
}

void history_settle(struct cloud *cloud, uint64_t end_ps)
{
    const uint64_t rerouted_ps = end_ps + cloud->simulation->fabric->settings.reroute_delay_ps;
    const uint64_t after_ps = (rerouted_ps / PS_PER_MS + 1) * PS_PER_MS;
    const uint64_t before_ps = settled_ps(cloud);

    if (after_ps <= before_ps)
        return;
    /* By way of zero, since one sum could overflow. */
    store_counter_add(cloud->store, CLOCK_COUNTER, -(int64_t)before_ps);
    store_counter_add(cloud->store, CLOCK_COUNTER, (int64_t)after_ps);
}

json_t *history_time(uint64_t time_ps)
{
    static const char *const units[] = {"ps", "ns", "us", "ms", "s"};
    uint32_t unit = 0;

    for (; unit + 1 < ARRAY_LENGTH(units) && time_ps % 1000 == 0; unit++)
        time_ps /= 1000;
    return json_sprintf("%" PRIu64 "%s", time_ps, units[unit]);
}

static void add_link_event(struct cloud *cloud, const struct fault *fault, const char *link, uint64_t at_ps)
{
    const char *state = fault->up ? "up" : "down";
    json_t *width = fault->changes & FAULT_WIDTH ? json_sprintf("%ux", fault->width) : NULL;
    json_t *rate =
        fault->changes & FAULT_RATE ? json_sprintf("%.9gGb/s", (double)fault->rate_bps / 1e9) : NULL;

    history_add(cloud, "events",
                json_pack("{so ss ss* so* so*}", "at", history_time(at_ps), "link", link, "state",
                          fault->changes & FAULT_STATE ? state : NULL, "width", width, "rate", rate));
}

bool history_add_link_faults(void *context, const struct fault *faults, uint32_t count, struct error *error)
{
    struct cloud *cloud = context;
    char link[PORT_NAME_BYTES];

    assert(count > 0);
    store_begin(cloud->store);
    const uint64_t began_ps = history_clock_ps(cloud);
    for (uint32_t i = 0; i < count; i++)
        add_link_event(cloud, &faults[i], fabric_port_name(cloud->simulation->fabric, faults[i].port, link),
                       began_ps + faults[i].at_ps);
    history_settle(cloud, began_ps + faults[count - 1].at_ps);
    return store_commit(cloud->store, error);
}

static bool file_entry(json_t *sections, const json_t *entry)
{
    const char *section = json_string_value(json_array_get(entry, 0));
    return (json_object_get(sections, section) ||
            json_object_set_new(sections, section, json_array()) == 0) &&
           json_array_append(json_object_get(sections, section), json_array_get(entry, 1)) == 0;
}

json_t *history_read(struct store *store, struct error *error)
{
    json_t *sections = json_object();
    bool filed = sections != NULL;
    store_begin(store);
    const json_t *entries = store_history(store);
    for (size_t i = 0; filed && i < json_array_size(entries); i++)
        filed = file_entry(sections, json_array_get(entries, i));
    if (store_commit(store, error) && (filed || error_out_of_memory(error)))
        return sections;
    json_decref(sections);
    return NULL;
}
