/* Paths, whole files and folders, and where programs are. */
#include "emulator/host/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fabric-model/base/array.h"

enum {
    OPEN_FOLDERS = 16
};

void host_path(char path[PATH_MAX], const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(path, PATH_MAX, format, arguments) >= PATH_MAX)
        path[0] = '\0';
    va_end(arguments);
}

void host_announce(FILE *progress, const char *format, ...)
{
    if (progress == NULL)
        return;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(progress, format, arguments);
    va_end(arguments);
    fputc('\n', progress);
    fflush(progress);
}

const char *host_setting(const char *name)
{
    const char *value = getenv(name);
    return value != NULL && value[0] != '\0' ? value : NULL;
}

bool host_read_to_end(int file, struct text *contents)
{
    char chunk[64 * 1024];
    for (ssize_t got; (got = read(file, chunk, sizeof chunk)) != 0;) {
        if (got > 0)
            text_append(contents, chunk, (size_t)got);
        else if (errno != EINTR)
            return false;
    }
    errno = ENOMEM;
    return !contents->failed;
}

bool host_read_file(const char *path, struct text *contents, struct error *error)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = (file >= 0 && host_read_to_end(file, contents)) ||
              error_set(error, ERROR_MACHINE, "cannot read %s: %s", path, strerror(errno));
    if (file >= 0)
        close(file);
    return ok;
}

void host_draft_path(char draft[PATH_MAX], const char *path, pid_t writer)
{
    const char *name = basename(path);
    host_path(draft, "%.*s.%s.%d", (int)(name - path), path, name, writer);
}

bool host_replace_file(const char *path, const struct text *contents, struct error *error)
{
    if (contents->failed)
        return error_out_of_memory(error);
    char draft[PATH_MAX];
    host_draft_path(draft, path, getpid());
    FILE *file = fopen(draft, "we");
    bool ok = file != NULL && fwrite(text_string(contents), 1, contents->length, file) == contents->length &&
              fflush(file) == 0 && fsync(fileno(file)) == 0 && rename(draft, path) == 0;
    if (!ok) {
        error_format(error, ERROR_MACHINE, "cannot write %s: %s", path, strerror(errno));
        unlink(draft);
    }
    if (file != NULL)
        fclose(file);
    return ok;
}

bool host_make_folders(const char *path, struct error *error)
{
    char partial[PATH_MAX] = {0};
    host_path(partial, "%s/", path);
    for (char *slash = strchr(partial + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(partial, 0755) != 0 && errno != EEXIST)
            return error_set(error, ERROR_MACHINE, "cannot make %s: %s", partial, strerror(errno));
        *slash = '/';
    }
    return true;
}

/* A folder that is closed to its own user, as overlayfs leaves one, is opened and gone through again. */
static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)place;
    const bool is_folder = type == FTW_DP || type == FTW_DNR;
    if (is_folder && (status->st_mode & S_IRWXU) != S_IRWXU && chmod(path, S_IRWXU) == 0 &&
        access(path, R_OK | W_OK | X_OK) == 0 && rmdir(path) != 0 && errno == ENOTEMPTY)
        host_remove_tree(path);
    remove(path);
    return 0;
}

void host_remove_tree(const char *path)
{
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

bool host_own_folder(char folder[PATH_MAX], struct error *error)
{
    ssize_t length = readlink("/proc/self/exe", folder, PATH_MAX);
    char *slash = length > 0 ? memrchr(folder, '/', (size_t)length) : NULL;
    if (slash == NULL)
        return error_set(error, ERROR_MACHINE, "cannot read /proc/self/exe: %s", strerror(errno));
    *slash = '\0';
    return true;
}

bool host_find_part(const char *name, char path[PATH_MAX], struct error *error)
{
    static const char *const places[] = {"", "/../lib/railyard"};
    char folder[PATH_MAX];
    if (!host_own_folder(folder, error))
        return false;
    for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
        host_path(path, "%s%s/%s", folder, places[i], name);
        if (access(path, R_OK) == 0)
            return true;
    }
    return error_set(error, ERROR_MACHINE, "%s is not in %s or its ../lib/railyard; install Railyard again",
                     name, folder);
}

bool host_find_program(const char *name, char path[PATH_MAX])
{
    const char *folders = host_setting("PATH");
    for (folders = folders != NULL ? folders : "/usr/bin:/bin"; *folders != '\0';) {
        size_t length = strcspn(folders, ":");
        host_path(path, "%.*s/%s", (int)length, folders, name);
        if (length > 0 && access(path, X_OK) == 0)
            return true;
        folders += length + (folders[length] == ':');
    }
    return false;
}
