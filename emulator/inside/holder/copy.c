/*
 * Copies of the host's entries on an instance's disk.
 *
 * An ordinary user's namespace has no id for root, so overlayfs cannot copy up what root owns. The folders
 * that a boot script writes to, and the files of /etc, are therefore copied beforehand, as the user's own.
 */
#include "emulator/inside/holder/holder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fabric-model/base/array.h"

static const struct system_folder {
    const char *path;
    uint32_t depth; /* of the folders beneath it that are copied too */
} system_folders[] = {
    {"/etc", 8}, {"/home", 0}, {"/media", 1}, {"/mnt", 1},       {"/opt", 1}, {"/root", 0},
    {"/run", 1}, {"/srv", 1},  {"/usr", 1},   {"/usr/local", 2}, {"/var", 2}, {"/usr/lib/systemd", 1},
};

bool is_dot(const char *name)
{
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

/* Only root's namespace has other owners to give it to. */
static void copy_owner(const struct stat *status, const char *target)
{
    must(geteuid() != 0 || lchown(target, status->st_uid, status->st_gid) == 0 || errno == EINVAL,
         "keep the owner of %s", target);
}

bool copy_bytes(int source, const char *target, mode_t mode)
{
    const int copy = open(target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    must(copy >= 0 || errno == EEXIST, "make %s", target);
    if (copy < 0)
        return false;
    /* The kernel's own files, such as a namespace's, cannot be read so, and stay empty. */
    must(sendfile(copy, source, NULL, MOST_COPIED_BYTES) >= 0 || errno == EINVAL, "write %s", target);
    must(fchmod(copy, mode) == 0, "set the mode of %s", target);
    close(copy);
    return true;
}

void copy_file(const char *file, const struct stat *status, const char *target)
{
    const int source = open(file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (source < 0)
        return;
    if (copy_bytes(source, target, status->st_mode & ACCESSPERMS)) {
        copy_owner(status, target);
        utimensat(AT_FDCWD, target, (const struct timespec[]){status->st_atim, status->st_mtim}, 0);
    }
    close(source);
}

bool copy_folder(const char *folder, const struct stat *status, const char *target)
{
    if (mkdir(target, S_IRWXU) != 0) {
        must(errno == EEXIST, "copy %s to the instance's disk", folder);
        return false;
    }
    copy_owner(status, target);
    must(chmod(target, (status->st_mode & ALLPERMS) | S_IRWXU) == 0, "copy the mode of %s", folder);
    return true;
}

/* The rest of `path` after `folder`, or NULL unless it is that folder or lies in it. */
static const char *within(const char *path, const char *folder)
{
    const size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0') ? path + length
                                                                                               : NULL;
}

static bool is_wanted(const char *folder)
{
    const char *home = getenv("HOME");
    if (home != NULL && within(home, folder) != NULL)
        return true;
    for (size_t i = 0; i < ARRAY_LENGTH(system_folders); i++) {
        const char *rest = within(folder, system_folders[i].path);
        uint32_t depth = 0;
        for (const char *next = rest; next != NULL && *next != '\0'; next++)
            depth += *next == '/';
        if (rest != NULL && depth <= system_folders[i].depth)
            return true;
    }
    return false;
}

void copy_system_folders(const char *folder,
                         const char *upper) /* NOLINT(misc-no-recursion): see the depths */
{
    DIR *entries = geteuid() != 0 && is_wanted(folder) ? opendir(folder) : NULL;
    if (entries == NULL)
        return;
    const bool with_files = within(folder, "/etc") != NULL;
    for (const struct dirent *entry; (entry = readdir(entries)) != NULL;) {
        const struct path source = path_join(folder, entry->d_name);
        const struct path target = path_join(upper, entry->d_name);
        struct stat status;
        char link[PATH_MAX] = "";
        if (is_dot(entry->d_name) || !(with_files || is_wanted(source.text)) ||
            lstat(source.text, &status) != 0)
            continue;
        if (S_ISDIR(status.st_mode) && access(source.text, R_OK | X_OK) == 0 &&
            copy_folder(source.text, &status, target.text))
            copy_system_folders(source.text, target.text);
        else if (with_files && S_ISREG(status.st_mode) && status.st_size <= MOST_COPIED_BYTES)
            copy_file(source.text, &status, target.text);
        else if (with_files && S_ISLNK(status.st_mode) && readlink(source.text, link, sizeof link - 1) > 0)
            must(symlink(link, target.text) == 0, "link %s", source.text);
    }
    closedir(entries);
}
