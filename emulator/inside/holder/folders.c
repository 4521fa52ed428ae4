/* A folder is covered with one in memory, in which each of its entries is shown again. */
#include "emulator/inside/holder/folders.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "emulator/inside/agent/agent.h"

/* In an opened folder of files: the folder as it was. */
#define COVERED ".covered"

bool folders_are_private;

bool mount_new(const char *type, const char *target, const char *options)
{
    return mount(type, target, type, MS_NOSUID, options) == 0;
}

bool bind_over(const char *source, const char *target)
{
    return mount(source, target, NULL, MS_BIND | MS_REC, NULL) == 0;
}

void show_entry(const char *source, const char *target)
{
    struct stat status;
    char link[PATH_MAX] = "";
    if (lstat(source, &status) != 0)
        return;
    if (S_ISLNK(status.st_mode)) {
        must(readlink(source, link, sizeof link - 1) > 0 && symlink(link, target) == 0, "link %s", target);
        return;
    }
    if (S_ISDIR(status.st_mode))
        make_folders(target);
    else
        file_write(target, "", 0);
    bind_over(source, target);
}

/* Returns the entries of what is now covered, which `covered` names until they are closed. */
static DIR *cover_folder(const char *folder, struct path *covered)
{
    DIR *entries = opendir(folder);
    must(entries != NULL && mount_new("tmpfs", folder, "mode=755"), "mount over %s in a user namespace",
         folder);
    (void)snprintf(covered->text, sizeof covered->text, "/proc/self/fd/%d", dirfd(entries));
    return entries;
}

void open_up(const char *folder, const char *hidden)
{
    struct path covered;
    DIR *entries = cover_folder(folder, &covered);
    for (const struct dirent *entry; (entry = readdir(entries)) != NULL;)
        if (entry->d_name[0] != '.' && strncmp(entry->d_name, hidden, strlen(hidden)) != 0)
            show_entry(path_join(covered.text, entry->d_name).text, path_join(folder, entry->d_name).text);
    closedir(entries);
}

/* A mount of a file would keep the old one when the host renames another over it, so files are linked. */
static void link_or_show(const char *folder, const char *covered, const char *name)
{
    struct path source = path_join(covered, name);
    struct path target = path_join(folder, name);
    struct stat status;
    if (lstat(source.text, &status) == 0 && S_ISREG(status.st_mode))
        must(symlink(path_join(COVERED, name).text, target.text) == 0, "link %s", target.text);
    else
        show_entry(source.text, target.text);
}

void open_up_files(const char *folder)
{
    if (folders_are_private)
        return;
    struct path covered;
    struct path kept = path_join(folder, COVERED);
    DIR *entries = cover_folder(folder, &covered);
    make_folders(kept.text);
    /* A recursive bind of the covered folder would bring its cover along. */
    must(mount(NULL, folder, NULL, MS_UNBINDABLE, NULL) == 0 && bind_over(covered.text, kept.text) &&
             mount(NULL, folder, NULL, MS_PRIVATE, NULL) == 0,
         "keep the files of %s", folder);
    for (const struct dirent *entry; (entry = readdir(entries)) != NULL;)
        if (entry->d_name[0] != '.')
            link_or_show(folder, covered.text, entry->d_name);
    closedir(entries);
}

void remove_entry(const char *path)
{
    umount2(path, MNT_DETACH | UMOUNT_NOFOLLOW);
    must(remove(path) == 0 || errno == ENOENT, "replace %s", path);
}

void file_replace(const char *path, const char *contents)
{
    remove_entry(path);
    file_write(path, contents, strlen(contents));
}
