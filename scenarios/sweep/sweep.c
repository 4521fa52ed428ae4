/* Turns a point of the grid into a scenario, to check it or to run it. */
#include "scenarios/sweep/sweep.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <string.h>

#include "scenarios/live/provision.h"
#include "scenarios/run/run.h"
#include "scenarios/sections/load.h"
#include "scenarios/sweep/metrics.h"

struct loaded_run {
    struct scenario *scenario;
    struct rehearsal rehearsal;
};

static bool add_override(json_t *snapshot, const char *option, json_t *value)
{
    return json_array_append_new(json_object_get(snapshot, "overrides"), json_pack("[so]", option, value)) ==
           0;
}

static struct scenario *read_run(const struct sweep *sweep, uint32_t run, struct error *error)
{
    const struct grid *grid = &sweep->grid;
    json_t *snapshot = json_copy(sweep->snapshot);
    bool ok = json_object_set_new(snapshot, "overrides", json_array()) == 0;

    for (const struct axis *axis = grid->axes; ok && axis < grid->axes + grid->axis_count; axis++)
        ok = add_override(snapshot, "set",
                          json_sprintf("%s=%s", axis->key, axis_value_at(axis, run / grid->seed_count)));
    if (ok && json_array_size(grid->seeds))
        ok = add_override(snapshot, "seed", json_sprintf("%" PRIu64, grid_seed(grid, run)));
    if (!ok)
        (void)error_out_of_memory(error);

    struct scenario *scenario = ok ? scenario_restore(snapshot, NULL, error) : NULL;

    json_decref(snapshot);
    return scenario;
}

/* Unload it even when this fails. */
static bool load(const struct sweep *sweep, uint32_t run, struct loaded_run *loaded, struct error *error)
{
    struct scenario *scenario = read_run(sweep, run, error);

    *loaded = (struct loaded_run){.scenario = scenario};
    if (!scenario || (scenario->steps.count > 0 && !rehearsal_open(&loaded->rehearsal, scenario, error)))
        return false;
    return !scenario_has_commands(scenario) ||
           error_set(error, ERROR_INPUT,
                     "%s has a command job, which follows the wall clock and would measure the other runs' "
                     "load; a sweep takes modelled jobs only",
                     scenario->name);
}

static void unload(struct loaded_run *loaded)
{
    rehearsal_close(&loaded->rehearsal);
    scenario_destroy(loaded->scenario);
}

json_t *sweep_run(const struct sweep *sweep, uint32_t run, struct error *error)
{
    struct loaded_run loaded;
    json_t *results =
        load(sweep, run, &loaded, error) ? run_modelled(loaded.scenario, NULL, NULL, NULL, error) : NULL;

    unload(&loaded);
    return results;
}

bool sweep_fingerprint(const char *text, char digits[FINGERPRINT_DIGITS + 1], struct error *error)
{
    uint8_t digest[EVP_MAX_MD_SIZE];

    if (!EVP_Digest(text, strlen(text), digest, NULL, EVP_sha256(), NULL))
        return error_set(error, ERROR_MACHINE, "OpenSSL cannot compute SHA-256");
    for (size_t i = 0; i < FINGERPRINT_DIGITS / 2; i++)
        (void)snprintf(digits + 2 * i, 3, "%02x", digest[i]);
    return true;
}

/* The length keeps one part from running into the next. */
static void add_part(struct text *parts, const char *part)
{
    text_print(parts, "%zu:%s", strlen(part), part);
}

/* Paths stay out of it, so that a scenario may move. */
static bool add_fingerprint(struct sweep *sweep, uint32_t point, const json_t *snapshot, struct error *error)
{
    const struct grid *grid = &sweep->grid;
    char digits[FINGERPRINT_DIGITS + 1];
    struct text parts = {0};
    const char *path = NULL;
    json_t *file = NULL;

    add_part(&parts, RAILYARD_VERSION);
    add_part(&parts, json_string_value(json_object_get(snapshot, "text")));
    for (const struct axis *axis = grid->axes; axis < grid->axes + grid->axis_count; axis++) {
        add_part(&parts, axis->key);
        add_part(&parts, axis_value_at(axis, point));
    }
    json_object_foreach (json_object_get(snapshot, "files"), path, file)
        add_part(&parts, json_string_value(file));

    const bool ok = parts.failed ? error_out_of_memory(error) : sweep_fingerprint(parts.bytes, digits, error);

    text_free(&parts);
    return ok && (json_array_append_new(sweep->fingerprints, json_string(digits)) == 0 ||
                  error_out_of_memory(error));
}

static bool keep_files(json_t *kept, const json_t *snapshot, struct error *error)
{
    const char *path = NULL;
    json_t *file = NULL;

    json_object_foreach (json_object_get(snapshot, "files"), path, file) {
        const json_t *earlier = json_object_get(kept, path);

        if (earlier && !json_equal(earlier, file))
            return error_set(error, ERROR_INPUT, "%s changed while the sweep was reading it", path);
        if (json_object_set_nocheck(kept, path, file) != 0)
            return error_out_of_memory(error);
    }
    return true;
}

static bool check_point(struct sweep *sweep, uint32_t point, json_t *files, struct error *error)
{
    struct grid *grid = &sweep->grid;
    struct loaded_run loaded;
    const bool ok = load(sweep, point * grid->seed_count, &loaded, error) &&
                    add_fingerprint(sweep, point, loaded.scenario->snapshot, error) &&
                    keep_files(files, loaded.scenario->snapshot, error) &&
                    metrics_learn(sweep->known_metrics, loaded.scenario, error) &&
                    (json_array_size(grid->seeds) || grid_add_seed(grid, loaded.scenario->seed, error));

    unload(&loaded);
    if (!ok && grid->point_count > 1)
        error_format_prefix(error, "with %s: ", grid_point_name(grid, point).text);
    return ok;
}

bool sweep_check(struct sweep *sweep, const struct sweep_watch *watch, struct error *error)
{
    json_t *files = json_object();

    sweep->fingerprints = json_array();
    sweep->known_metrics = json_object();

    bool ok = (files && sweep->fingerprints && sweep->known_metrics) || error_out_of_memory(error);

    for (uint32_t point = 0; ok && point < sweep->grid.point_count; point++) {
        watch->progress(watch->context, point, sweep->grid.point_count);
        ok = check_point(sweep, point, files, error);
    }
    ok = ok && (json_object_set(sweep->snapshot, "files", files) == 0 || error_out_of_memory(error));
    json_decref(files);
    return ok;
}

const char *sweep_name(const struct sweep *sweep)
{
    const char *name = json_string_value(json_object_get(sweep->snapshot, "name"));
    const char *slash = strrchr(name, '/');

    return slash ? slash + 1 : name;
}

void sweep_free(struct sweep *sweep)
{
    grid_free(&sweep->grid);
    json_decref(sweep->snapshot);
    json_decref(sweep->fingerprints);
    json_decref(sweep->known_metrics);
    json_decref(sweep->metrics);
    json_decref(sweep->other_release);
    *sweep = (struct sweep){0};
}
