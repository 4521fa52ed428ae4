/* Finds, locks and removes the state folder. */
#include "emulator/control/state.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <uv.h>

#include "emulator/host/files.h"
#include "emulator/store/store.h"
#include "fabric-model/base/array.h"

enum {
    POLL_MS = 10,
    PATIENCE_MS = 10000, /* for each signal that stops a testbed */
};

/* The store goes before its log, without which it might be out of date. The lock is last, so that no new
 * testbed starts while the others go. */
static const char *const own_files[] = {STATE_SOCKET_FILE,
                                        STATE_LOG_FILE,
                                        STATE_AUTHORITY_FILE,
                                        STATE_STORE_FILE,
                                        STATE_STORE_FILE STORE_LOG_SUFFIX,
                                        STATE_STORE_FILE STORE_INDEX_SUFFIX,
                                        STATE_STORE_FILE STORE_DRAFT_SUFFIX,
                                        STATE_LOCK_FILE};

static bool find_path(char path[PATH_MAX], struct error *error)
{
    static const struct {
        const char *variable, *rest;
    } places[] = {
        {"RAILYARD_STATE", ""}, {"XDG_STATE_HOME", "/railyard"}, {"HOME", "/.local/state/railyard"}};
    for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
        const char *value = host_setting(places[i].variable);
        if (value)
            return snprintf(path, PATH_MAX, "%s%s", value, places[i].rest) < PATH_MAX ||
                   error_set(error, ERROR_INPUT, "$%s is too long for a path", places[i].variable);
    }
    return error_set(error, ERROR_INPUT, "set RAILYARD_STATE to a folder where the testbed can live");
}

static bool make_private_folder(const char *path, struct error *error)
{
    return access(path, F_OK) == 0 || (host_make_folders(path, error) && chmod(path, S_IRWXU) == 0);
}

bool state_open(struct state *state, bool create, struct error *error)
{
    state->folder = -1;
    state->lock = -1;
    if (!find_path(state->path, error))
        return false;
    if (!create || make_private_folder(state->path, error))
        state->folder = open(state->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (state->folder >= 0 || (!create && errno == ENOENT))
        return true;
    return error_set(error, ERROR_INPUT, "cannot use %s for the testbed: %s; set RAILYARD_STATE to a folder",
                     state->path, strerror(errno));
}

void state_close(struct state *state)
{
    if (state->lock >= 0)
        close(state->lock);
    if (state->folder >= 0)
        close(state->folder);
}

/* A record lock, unlike flock(), names its holder and is not inherited by guests. */
static struct flock whole_file(void)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET};
}

static bool find_holder(int lock, pid_t *pid)
{
    struct flock region = whole_file();
    bool held = fcntl(lock, F_GETLK, &region) == 0 && region.l_type != F_UNLCK;
    *pid = held ? region.l_pid : 0;
    return held;
}

bool state_lock(struct state *state, struct error *error)
{
    int lock = openat(state->folder, STATE_LOCK_FILE, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    struct flock region = whole_file();
    if (lock >= 0 && fcntl(lock, F_SETLK, &region) == 0) {
        state->lock = lock;
        return true;
    }
    pid_t holder;
    error_format(error, ERROR_INPUT, "cannot lock %s: %s", state->path, strerror(errno));
    if (lock < 0)
        return false;
    if (find_holder(lock, &holder))
        error_format(error, ERROR_INPUT,
                     "a testbed is already running in %s (pid %d); stop it with `railyard down`, or set "
                     "RAILYARD_STATE to another folder",
                     state->path, holder);
    close(lock);
    return false;
}

bool state_lock_exists(const struct state *state)
{
    struct stat status;
    return fstat(state->lock, &status) == 0 && status.st_nlink > 0;
}

static bool released_in_time(int lock, pid_t pid)
{
    for (uint32_t waited_ms = 0; waited_ms < PATIENCE_MS; waited_ms += POLL_MS) {
        pid_t holder;
        if (!find_holder(lock, &holder) || holder != pid)
            return true;
        uv_sleep(POLL_MS);
    }
    return false;
}

static bool stop_holder(int lock, pid_t pid, struct error *error)
{
    static const int32_t signals[] = {SIGTERM, SIGKILL};
    if (pid <= 0)
        return error_set(error, ERROR_FAILED,
                         "the testbed runs in another container or machine; stop it there");
    for (size_t i = 0; i < ARRAY_LENGTH(signals); i++) {
        if (kill(pid, signals[i]) != 0 && errno != ESRCH)
            return error_set(error, ERROR_FAILED, "cannot stop the testbed (pid %d): %s", pid,
                             strerror(errno));
        if (released_in_time(lock, pid))
            return true;
    }
    return error_set(error, ERROR_FAILED, "the testbed (pid %d) has not ended after SIGKILL", pid);
}

bool state_stop_testbed(const struct state *state, pid_t *pid, struct error *error)
{
    *pid = 0;
    if (state->folder < 0)
        return true;
    int lock = openat(state->folder, STATE_LOCK_FILE, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (lock < 0)
        return errno == ENOENT ||
               error_set(error, ERROR_INPUT, "cannot read the lock in %s: %s", state->path, strerror(errno));
    bool ok = !find_holder(lock, pid) || stop_holder(lock, *pid, error);
    close(lock);
    return ok;
}

bool state_purge(const struct state *state, struct error *error)
{
    char instances[PATH_MAX];
    host_path(instances, "%s/" STATE_INSTANCES_FOLDER, state->path);
    host_remove_tree(instances);
    (void)unlinkat(state->folder, STATE_NEBIUS_LINK, 0);
    (void)unlinkat(state->folder, STATE_PROGRAMS_FOLDER, AT_REMOVEDIR);
    for (size_t i = 0; i < ARRAY_LENGTH(own_files); i++)
        if (unlinkat(state->folder, own_files[i], 0) != 0 && errno != ENOENT)
            return error_set(error, ERROR_FAILED, "cannot remove %s/%s: %s", state->path, own_files[i],
                             strerror(errno));
    (void)rmdir(state->path);
    return true;
}

struct sockaddr_un state_socket_address(const struct state *state)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" STATE_SOCKET_FILE,
                   state->folder);
    return address;
}
