/* Each rule counts its occasions in the store, so a restart neither repeats a failure nor changes the draws.
 */
#include "emulator/cloud/injection.h"

#include <fnmatch.h>
#include <stdio.h>

#include "emulator/cloud/cloud.h"
#include "emulator/cloud/settings.h"
#include "fabric-model/base/random.h"

enum {
    CALL_BYTES = 512,
};

static bool strikes(struct cloud *cloud, uint32_t index)
{
    const struct injection *rule = &cloud->settings->injections[index];
    char counter[32];
    (void)snprintf(counter, sizeof counter, "injection/%u", index);
    const uint64_t occasion = (uint64_t)store_counter_add(cloud->store, counter, 1);
    struct random draw = {random_mix(random_mix(cloud->settings->seed) + index) ^ random_mix(occasion)};
    return occasion > rule->skip && occasion - rule->skip <= rule->count && random_unit(&draw) < rule->chance;
}

/* Every matching rule counts the occasion, and the first that fires chooses the failure. */
static enum injected decide(struct cloud *cloud, bool is_start, const char *subject)
{
    enum injected injected = INJECTED_NOTHING;
    for (uint32_t i = 0; i < cloud->settings->injection_count; i++) {
        const struct injection *rule = &cloud->settings->injections[i];
        if ((rule->failure == INJECTED_FAILED_START) == is_start &&
            fnmatch(rule->pattern, subject, FNM_CASEFOLD) == 0 && strikes(cloud, i) && !injected)
            injected = rule->failure;
    }
    return injected;
}

bool injection_for_call(struct cloud *cloud, const char *method, const char *route, enum injected *injected,
                        struct error *error)
{
    char call[CALL_BYTES];
    *injected = INJECTED_NOTHING;
    if (cloud->settings->injection_count == 0)
        return true;
    (void)snprintf(call, sizeof call, "%s %s", method, route);
    store_begin(cloud->store);
    *injected = decide(cloud, false, call);
    return store_commit(cloud->store, error);
}

bool injection_for_start(struct cloud *cloud, const char *instance_name, bool *fails, struct error *error)
{
    *fails = decide(cloud, true, instance_name) == INJECTED_FAILED_START;
    return store_ok(cloud->store, error);
}
