/* Reads and writes the files of a sweep's folder. */
#include "scenarios/sweep/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "emulator/host/files.h"
#include "scenarios/input/file.h"
#include "scenarios/report/report.h"

#define GRID_FILE "grid.json"
#define RUNS_FOLDER "runs"
#define RESULTS ".json"
#define CAUSE ".error"

struct path {
    char text[PATH_MAX];
};

static struct path path_in(const char *folder, const char *name)
{
    struct path path;

    host_path(path.text, "%s/%s", folder, name);
    return path;
}

static struct run_file run_file(const struct sweep *sweep, uint32_t run, const char *suffix)
{
    const json_t *fingerprint = json_array_get(sweep->fingerprints, run / sweep->grid.seed_count);
    struct run_file file;

    (void)snprintf(file.text, sizeof file.text, RUNS_FOLDER "/%s-%" PRIu64 "%s",
                   json_string_value(fingerprint), grid_seed(&sweep->grid, run), suffix);
    return file;
}

static struct path run_path(const struct sweep *sweep, uint32_t run, const char *suffix)
{
    return path_in(sweep->folder, run_file(sweep, run, suffix).text);
}

struct run_file folder_results_file(const struct sweep *sweep, uint32_t run)
{
    return run_file(sweep, run, RESULTS);
}

/* A record lock, because workers do not inherit it. A file system that has no locks goes without. */
int32_t folder_lock(const char *folder, struct error *error)
{
    const int32_t lock = open(path_in(folder, ".lock").text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    const struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};

    if (lock < 0) {
        error_format(error, ERROR_INPUT, "cannot lock %s: %s", folder, strerror(errno));
    } else if (fcntl(lock, F_SETLK, &whole) != 0 && (errno == EAGAIN || errno == EACCES)) {
        error_format(error, ERROR_INPUT, "another sweep is running in %s; wait, or give another --out",
                     folder);
        (void)close(lock);
        return -1;
    }
    return lock;
}

bool folder_write(const struct sweep *sweep, const char *name, struct text *text, struct error *error)
{
    return file_write_text(sweep->folder, name, text, error);
}

static bool write_json(const struct sweep *sweep, const char *name, const json_t *json, struct error *error)
{
    struct text text = {0};

    report_json(json, &text);
    return folder_write(sweep, name, &text, error);
}

bool folder_save_sweep(const struct sweep *sweep, struct error *error)
{
    static const char *const reports[] = {SWEEP_JSON, SWEEP_CSV, SWEEP_RUNS_CSV, SWEEP_SVG};
    const char *release = sweep->other_release ? json_string_value(sweep->other_release) : RAILYARD_VERSION;
    json_t *stored = json_load_file(path_in(sweep->folder, GRID_FILE).text, 0, NULL);
    json_t *json =
        json_pack("{ss sO sO sO sO sO sO}", "railyard", release, "settings", sweep->grid.settings, "seeds",
                  sweep->grid.seeds, "metrics", sweep->metrics, "known_metrics", sweep->known_metrics,
                  "fingerprints", sweep->fingerprints, "scenario", sweep->snapshot);
    bool ok =
        json ? file_make_folder(path_in(sweep->folder, RUNS_FOLDER).text, error) : error_out_of_memory(error);

    if (ok && json_dumpb(sweep->snapshot, NULL, 0, 0) == 0)
        ok = error_set(error, ERROR_INPUT,
                       "the scenario's path is not UTF-8, so " GRID_FILE " cannot hold it; rename it");
    if (ok && !json_equal(stored, json)) {
        for (size_t i = 0; stored && i < ARRAY_LENGTH(reports); i++)
            (void)unlink(path_in(sweep->folder, reports[i]).text);
        ok = write_json(sweep, GRID_FILE, json, error);
    }
    json_decref(stored);
    json_decref(json);
    return ok;
}

static bool is_sound(const struct sweep *sweep)
{
    bool sound = json_is_string(json_object_get(sweep->snapshot, "name")) && json_is_array(sweep->metrics) &&
                 json_array_size(sweep->fingerprints) == sweep->grid.point_count;

    for (uint32_t i = 0; sound && i < sweep->grid.point_count; i++) {
        const char *digits = json_string_value(json_array_get(sweep->fingerprints, i));

        sound =
            digits && strspn(digits, "0123456789abcdef") == FINGERPRINT_DIGITS && !digits[FINGERPRINT_DIGITS];
    }
    for (size_t i = 0; i < json_array_size(sweep->metrics); i++)
        sound &= json_is_string(json_array_get(sweep->metrics, i));
    return sound;
}

bool folder_load_sweep(struct sweep *sweep, struct error *error)
{
    const struct path path = path_in(sweep->folder, GRID_FILE);

    if (access(path.text, F_OK) != 0)
        return error_set(error, ERROR_INPUT, "%s holds no sweep to resume; name a scenario", sweep->folder);

    json_t *json = json_load_file(path.text, 0, NULL);
    const char *version = json_string_value(json_object_get(json, "railyard"));

    sweep->snapshot = json_incref(json_object_get(json, "scenario"));
    sweep->fingerprints = json_incref(json_object_get(json, "fingerprints"));
    sweep->known_metrics = json_incref(json_object_get(json, "known_metrics"));
    sweep->metrics = json_incref(json_object_get(json, "metrics"));
    if (version && strcmp(version, RAILYARD_VERSION) != 0)
        sweep->other_release = json_incref(json_object_get(json, "railyard"));

    const bool ok = version &&
                    grid_restore(&sweep->grid, json_object_get(json, "settings"),
                                 json_object_get(json, "seeds"), error) &&
                    is_sound(sweep);

    json_decref(json);
    return ok ||
           error_set(error, ERROR_INPUT, "%s is damaged; give the scenario and its grid again", path.text);
}

json_t *folder_load_results(const struct sweep *sweep, uint32_t run)
{
    json_t *results = json_load_file(run_path(sweep, run, RESULTS).text, 0, NULL);

    if (json_is_boolean(json_object_get(results, "passed")) &&
        json_is_object(json_object_get(results, "port_totals")))
        return results;
    json_decref(results);
    return NULL;
}

void folder_load_error(const struct sweep *sweep, uint32_t run, struct text *cause)
{
    struct error absent;

    if (!host_read_file(run_path(sweep, run, CAUSE).text, cause, &absent))
        text_print(cause, "it did not finish");
}

bool folder_list_missing(const struct sweep *sweep, struct shard shard, struct index_list *missing,
                         struct error *error)
{
    for (uint32_t run = shard.index; run < sweep->grid.run_count; run += shard.count) {
        /* The check comes first, so that results which another shard is writing now are not removed. */
        const bool exists = access(run_path(sweep, run, RESULTS).text, F_OK) == 0;
        json_t *results = exists ? folder_load_results(sweep, run) : NULL;

        if (results) {
            json_decref(results);
            continue;
        }
        if (exists)
            (void)unlink(run_path(sweep, run, RESULTS).text);
        (void)unlink(run_path(sweep, run, CAUSE).text);
        if (!index_list_add(missing, run))
            return error_out_of_memory(error);
    }
    return true;
}

bool folder_has_outcome(const struct sweep *sweep, uint32_t run)
{
    return access(run_path(sweep, run, RESULTS).text, F_OK) == 0 ||
           access(run_path(sweep, run, CAUSE).text, F_OK) == 0;
}

bool folder_save_results(const struct sweep *sweep, uint32_t run, json_t *results, struct error *error)
{
    return write_json(sweep, run_file(sweep, run, RESULTS).text, results, error);
}

bool folder_save_error(const struct sweep *sweep, uint32_t run, const char *cause, struct error *error)
{
    struct text text = {0};

    text_print(&text, "%s", cause);
    return folder_write(sweep, run_file(sweep, run, CAUSE).text, &text, error);
}

void folder_remove_drafts(const struct sweep *sweep, uint32_t run, pid_t worker)
{
    char draft[PATH_MAX];

    host_draft_path(draft, run_path(sweep, run, RESULTS).text, worker);
    (void)unlink(draft);
    host_draft_path(draft, run_path(sweep, run, CAUSE).text, worker);
    (void)unlink(draft);
}
