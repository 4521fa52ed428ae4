#include "emulator/boot/user_data.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "emulator/boot/script.h"
#include "emulator/cloud/machine_boot.h"
#include "emulator/host/files.h"

#define OUTPUT_FILE "user-data.log"
#define OUTCOME_FILE "user-data.json"
#define NOT_ALLOWED "the testbed was started without --run-user-data"

enum {
    SWEEP_MS = 500,
    MOST_OUTPUT_BYTES = 16 << 20,
};

struct run {
    struct user_data *user_data;
    char id[MACHINE_NAME_BYTES];
    struct program *program;
    int output;
    uint64_t output_bytes;
    LIST_ENTRY(run) link;
};

struct user_data {
    struct cloud *cloud;
    char folder[PATH_MAX];
    bool may_run;
    json_t *outcomes; /* by id, of the running instances */
    LIST_HEAD(, run) runs;
    uint64_t revision; /* of the tenancy, when the machines were last gone through */
    struct subscription subscription;
    uv_timer_t timer;
};

static json_t *outcome_with_cause(const char *state, const char *cause)
{
    return json_pack("{s:s, s:s}", "state", state, "cause", cause);
}

static bool save_outcome(const struct user_data *user_data, const char *id, const json_t *outcome,
                         struct error *error)
{
    char path[PATH_MAX];
    host_path(path, "%s/%s/" OUTCOME_FILE, user_data->folder, id);
    char *json = json_dumps(outcome, 0);
    if (!json)
        return error_out_of_memory(error);
    const bool ok =
        host_replace_file(path, &(struct text){.bytes = json, .length = (uint32_t)strlen(json)}, error);
    free(json);
    return ok;
}

static void on_output(void *context, bool is_error_stream, const uint8_t *bytes, size_t length)
{
    (void)is_error_stream;
    struct run *run = context;
    if (run->output_bytes > MOST_OUTPUT_BYTES)
        return;
    run->output_bytes += length;
    if (run->output_bytes > MOST_OUTPUT_BYTES)
        dprintf(run->output, "\nrailyard: the output beyond 16 MiB is not kept\n");
    else if (write(run->output, bytes, length) < 0)
        (void)fprintf(stderr, "railyard: cannot keep the output of %s: %s\n", run->id, strerror(errno));
}

static void run_destroy(struct run *run)
{
    LIST_REMOVE(run, link);
    close(run->output);
    free(run);
}

/* A node that did not boot has run nothing, so the next testbed tries again. */
static void on_ended(void *context, int32_t code, const struct error *failure)
{
    struct run *run = context;
    const bool has_run = !failure || failure->kind != ERROR_MACHINE;
    json_t *outcome =
        failure ? outcome_with_cause(has_run ? "interrupted" : "not_run", failure->message)
                : json_pack("{s:s, s:i}", "state", code == 0 ? "done" : "failed", "exit_status", code);
    struct error error;
    if (!save_outcome(run->user_data, run->id, outcome, &error))
        (void)fprintf(stderr, "railyard: %s\n", error.message);
    json_object_set_new(run->user_data->outcomes, run->id, outcome);
    run_destroy(run);
}

/* cloud-init runs as root, in "/", with a bare environment. An ordinary user is root in a user namespace. */
static struct program *start_shell(struct run *run, uint32_t node, struct error *error)
{
    static const struct program_listener listener = {.output = on_output, .ended = on_ended};
    static const char *const as_root[] = {"unshare", "--map-root-user", "/bin/sh", NULL};
    char home[PATH_MAX];
    host_path(home, "HOME=%s", host_setting("HOME") ? host_setting("HOME") : "/root");
    const char *const environment[] = {"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
                                       "USER=root", "LANG=C.UTF-8", home, NULL};
    const struct program_request request = {.node = node,
                                            .arguments = geteuid() == 0 ? as_root + 2 : as_root,
                                            .origin = {"/", environment},
                                            .listener = &listener,
                                            .context = run};
    return program_start(run->user_data->cloud->nodes, &request, error);
}

/* The outcome that is saved first stands if the testbed is killed, so nothing runs twice. */
static bool start_run(struct user_data *user_data, const struct machine *machine, const struct text *script,
                      struct error *error)
{
    char path[PATH_MAX];
    host_path(path, "%s/%s", user_data->folder, machine->id);
    if (!host_make_folders(path, error))
        return false;
    struct run *run = calloc(1, sizeof *run);
    if (!run)
        return error_out_of_memory(error);
    run->user_data = user_data;
    memcpy(run->id, machine->id, sizeof run->id);
    LIST_INSERT_HEAD(&user_data->runs, run, link);
    host_path(path, "%s/%s/" OUTPUT_FILE, user_data->folder, machine->id);
    run->output = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    json_t *if_killed = outcome_with_cause("interrupted", "the testbed was stopped");
    if (run->output >= 0 || error_set(error, ERROR_MACHINE, "cannot write %s: %s", path, strerror(errno)))
        run->program = start_shell(run, machine->node, error);
    const bool ok = run->program && save_outcome(user_data, machine->id, if_killed, error);
    json_decref(if_killed);
    if (!ok) {
        if (run->program)
            program_abandon(run->program);
        run_destroy(run);
        return false;
    }
    (void)program_write(run->program, script->bytes, script->length);
    program_close_input(run->program);
    return true;
}

/* NULL unless the user data has run before. */
static json_t *load_outcome(const struct user_data *user_data, const char *id)
{
    char path[PATH_MAX];
    host_path(path, "%s/%s/" OUTCOME_FILE, user_data->folder, id);
    if (access(path, F_OK) != 0)
        return NULL;
    json_t *outcome = json_load_file(path, 0, NULL);
    const char *state = json_string_value(json_object_get(outcome, "state"));
    if (state && strcmp(state, "not_run") != 0)
        return outcome;
    const bool is_damaged = !state;
    json_decref(outcome);
    return is_damaged ? outcome_with_cause("interrupted", "its " OUTCOME_FILE " is damaged") : NULL;
}

static json_t *boot(struct user_data *user_data, const struct machine *machine)
{
    json_t *outcome = load_outcome(user_data, machine->id);
    if (outcome)
        return outcome;
    struct machine_boot given = {0};
    struct text script = {0};
    struct error error;
    const bool is_read = machine_read_boot(user_data->cloud->machines, machine, &given, &error);
    if (is_read && given.user_data.length == 0) {
        outcome = json_pack("{s:s}", "state", "none");
    } else if (is_read && (user_data->may_run || error_set(&error, ERROR_INPUT, NOT_ALLOWED)) &&
               boot_script_write(&given, &script, &error) && start_run(user_data, machine, &script, &error)) {
        outcome = json_pack("{s:s}", "state", "running");
    } else {
        outcome = outcome_with_cause("not_run", error.message);
        (void)fprintf(stderr, "railyard: the user data of %s did not run: %s\n", machine->name,
                      error.message);
    }
    text_free(&script);
    machine_boot_free(&given);
    return outcome;
}

static json_t *outcome_of(struct user_data *user_data, const struct machine *machine)
{
    if (!json_object_get(user_data->outcomes, machine->id))
        json_object_set_new(user_data->outcomes, machine->id, boot(user_data, machine));
    return json_object_get(user_data->outcomes, machine->id);
}

json_t *user_data_describe(const struct cloud *cloud, const struct machine *machine, struct error *error)
{
    char path[PATH_MAX];
    host_path(path, "%s/%s/" OUTPUT_FILE, cloud->user_data->folder, machine->id);
    json_t *description = json_copy(outcome_of(cloud->user_data, machine));
    if (!description)
        (void)error_out_of_memory(error);
    else if (access(path, F_OK) == 0)
        json_object_set_new(description, "output_file", json_string(path));
    return description;
}

/* Removes the folders of deleted instances. */
static void sweep(const struct user_data *user_data)
{
    struct store *store = user_data->cloud->store;
    DIR *entries = opendir(user_data->folder);
    if (!entries)
        return;
    store_begin(store);
    struct error error;
    for (const struct dirent *entry; (entry = readdir(entries)) != NULL;) {
        if (entry->d_name[0] == '.' || store_get(store, NULL, entry->d_name) || !store_ok(store, &error))
            continue;
        char path[PATH_MAX];
        host_path(path, "%s/%s", user_data->folder, entry->d_name);
        host_remove_tree(path);
    }
    store_rollback(store);
    closedir(entries);
}

static void on_timer(uv_timer_t *timer)
{
    struct user_data *user_data = timer->data;
    const struct cloud *cloud = user_data->cloud;
    if (user_data->revision == cloud->nodes->tenancy.revision) {
        sweep(user_data);
        return;
    }
    user_data->revision = cloud->nodes->tenancy.revision;
    /* A stopped instance is forgotten, so user data that has not run is read again at its next start. */
    json_t *running = json_object();
    for (uint32_t node = 0; node < cloud->simulation->fabric->node_count; node++) {
        const struct machine *machine = machines_on_node(cloud->machines, node);
        if (machine)
            json_object_set(running, machine->id, outcome_of(user_data, machine));
    }
    json_object_clear(user_data->outcomes);
    json_object_update_new(user_data->outcomes, running);
}

static void on_changed(void *context)
{
    struct user_data *user_data = context;
    if (user_data->revision != user_data->cloud->nodes->tenancy.revision)
        uv_timer_start(&user_data->timer, on_timer, 0, SWEEP_MS);
}

bool user_data_open(struct cloud *cloud, const char *folder, bool may_run, struct error *error)
{
    struct user_data *user_data = malloc(sizeof *user_data);
    json_t *outcomes = json_object();
    if (!user_data || !outcomes) {
        free(user_data);
        json_decref(outcomes);
        return error_out_of_memory(error);
    }
    *user_data = (struct user_data){.cloud = cloud,
                                    .may_run = may_run,
                                    .outcomes = outcomes,
                                    .revision = UINT64_MAX,
                                    .subscription = {.changed = on_changed, .context = user_data}};
    host_path(user_data->folder, "%s", folder);
    /* A store that has no resources left gives out the same ids again. */
    sweep(user_data);
    cloud->user_data = user_data;
    cloud->nodes->tenancy.folder = may_run ? user_data->folder : NULL;
    changes_subscribe(&cloud->pacer->changes, &user_data->subscription);
    uv_timer_init(cloud->pacer->loop, &user_data->timer);
    user_data->timer.data = user_data;
    uv_timer_start(&user_data->timer, on_timer, 0, SWEEP_MS);
    return true;
}

static void on_closed(uv_handle_t *timer)
{
    free(timer->data);
}

void user_data_close(struct cloud *cloud)
{
    struct user_data *user_data = cloud->user_data;
    if (!user_data)
        return;
    for (struct run *run = LIST_FIRST(&user_data->runs), *next; run; run = next) {
        next = LIST_NEXT(run, link);
        program_abandon(run->program);
        run_destroy(run);
    }
    changes_unsubscribe(&user_data->subscription);
    json_decref(user_data->outcomes);
    cloud->nodes->tenancy.folder = NULL;
    cloud->user_data = NULL;
    uv_close((uv_handle_t *)&user_data->timer, on_closed);
}
