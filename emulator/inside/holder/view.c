/*
 * An instance's private view: a root in which every folder of the host is the lower layer of an overlay, and
 * all that is written goes to the instance's disk, a folder that outlives the node.
 *
 * In a user namespace, overlayfs refuses a lower layer that has a mount beneath it. Such a folder, "/" among
 * them, is a real one on the disk, and its entries are shown one by one. A socket, pipe or device of the host
 * cannot be used through an overlay, and is never shown otherwise, so no daemon of the host can be reached.
 *
 * The disk holds what programs wrote on earlier boots. Nothing here follows a link in it.
 */
#include "emulator/inside/holder/holder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <linux/magic.h>

#include "fabric-model/base/array.h"
#include "fabric-model/base/text.h"

/* In the disk, which is the working folder while the view is built. */
#define ROOT "root"
#define LAYERS "layers"

/* Each follows a newline. */
static struct text mount_points;

static void read_mount_points(void)
{
    FILE *table = setmntent("/proc/self/mounts", "re");
    must(table != NULL, "list the mounts");
    for (const struct mntent *entry; (entry = getmntent(table)) != NULL;)
        text_print(&mount_points, "\n%s", entry->mnt_dir);
    endmntent(table);
    must(!mount_points.failed, "list the mounts");
}

static bool has_mounts_beneath(const char *folder)
{
    char start[PATH_MAX + 2];
    (void)snprintf(start, sizeof start, "\n%s/", folder);
    return strstr(text_string(&mount_points), start) != NULL;
}

/* A folder's layer is named by the FNV-1a hash of its path, which may be longer than a name. */
static struct path layer_of(const char *folder)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (const char *next = folder; *next != '\0'; next++)
        hash = (hash ^ (uint8_t)*next) * UINT64_C(0x100000001b3);
    struct path layer;
    (void)snprintf(layer.text, sizeof layer.text, LAYERS "/%016jx", (uintmax_t)hash);
    return layer;
}

/* Overlayfs takes none of these as a layer, or only some of their kind. */
static bool may_stay_empty(const char *folder)
{
    static const uint32_t types[] = {AUTOFS_SUPER_MAGIC, EXFAT_SUPER_MAGIC, FUSE_SUPER_MAGIC,
                                     MSDOS_SUPER_MAGIC, PROC_SUPER_MAGIC};
    struct statfs system;
    if (statfs(folder, &system) != 0)
        return true;
    for (size_t i = 0; i < ARRAY_LENGTH(types); i++)
        if ((uint32_t)system.f_type == types[i])
            return true;
    return false;
}

/* It takes its name only once it is whole, since a node may be stopped at any moment. */
static void make_upper(const char *folder, const struct stat *status, const char *layer)
{
    const struct path upper = path_join(layer, "upper");
    if (access(upper.text, F_OK) == 0)
        return;
    struct path scratch = path_join(layer, "draft-XXXXXX");
    must(mkdtemp(scratch.text) != NULL, "copy %s to the instance's disk", folder);
    const struct path draft = path_join(scratch.text, "upper");
    copy_folder(folder, status, draft.text);
    copy_system_folders(folder, draft.text);
    must(rename(draft.text, upper.text) == 0 && rmdir(scratch.text) == 0, "keep the copy of %s", folder);
}

static void overlay(const char *folder, const struct stat *status, const char *target)
{
    const int lower = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (lower < 0)
        return;
    const struct path layer = layer_of(folder);
    make_folders(path_join(layer.text, "work").text);
    make_upper(folder, status, layer.text);
    char options[256];
    (void)snprintf(options, sizeof options,
                   "lowerdir=/proc/self/fd/%d,upperdir=%.32s/upper,workdir=%.32s/work,userxattr", lower,
                   layer.text, layer.text);
    const bool mounted = mount("overlay", target, "overlay", MS_NOSUID | MS_NODEV, options) == 0;
    const int cause = errno;
    const bool is_shown = mounted || may_stay_empty(folder);
    errno = cause;
    must(is_shown, "make a copy-on-write view of %s with overlayfs", folder);
    close(lower);
}

/* One that is too large to copy is read-only. */
static void show_file(const char *file, const struct stat *status, const char *target)
{
    struct stat shown;
    if (status->st_size <= MOST_COPIED_BYTES) {
        copy_file(file, status, target);
        return;
    }
    (void)mknod(target, S_IFREG | 0644, 0);
    if (lstat(target, &shown) == 0 && S_ISREG(shown.st_mode) && shown.st_size == 0 && bind_over(file, target))
        mount_protect(target, true);
}

static bool is_kernels(const char *path)
{
    return strcmp(path, "/dev") == 0 || strcmp(path, "/proc") == 0 || strcmp(path, "/sys") == 0;
}

/* `folder` is "" for the host's root. */
static void show_entries(const char *folder) /* NOLINT(misc-no-recursion): as deep as the mounts lie */
{
    DIR *entries = opendir(path_join(folder, "").text);
    if (entries == NULL)
        return;
    for (const struct dirent *entry; (entry = readdir(entries)) != NULL;) {
        const struct path source = path_join(folder, entry->d_name);
        const struct path target = path_join(ROOT, source.text + 1);
        struct stat status;
        char link[PATH_MAX] = "";
        if (is_dot(entry->d_name) || is_kernels(source.text) || lstat(source.text, &status) != 0)
            continue;
        if (S_ISREG(status.st_mode))
            show_file(source.text, &status, target.text);
        if (S_ISLNK(status.st_mode) && readlink(source.text, link, sizeof link - 1) > 0)
            must(symlink(link, target.text) == 0 || errno == EEXIST, "link %s", source.text);
        if (!S_ISDIR(status.st_mode))
            continue;
        struct stat shown;
        copy_folder(source.text, &status, target.text);
        if (lstat(target.text, &shown) != 0 || !S_ISDIR(shown.st_mode))
            continue;
        if (has_mounts_beneath(source.text))
            show_entries(source.text);
        else if (access(source.text, X_OK) == 0)
            overlay(source.text, &status, target.text);
    }
    closedir(entries);
}

void view_enter(const char *disk)
{
    const mode_t mask = umask(S_IWGRP | S_IWOTH);
    /* The node's own list stays on the disk, and must not be taken for the host's on the next boot. */
    const int preloads = open(PRELOAD_LIST, O_RDONLY | O_CLOEXEC);
    must(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0, "part from the host's mounts");
    read_mount_points();
    make_folders(disk);
    must(chdir(disk) == 0, "work in %s", disk);
    make_folders(ROOT);
    must(mount(ROOT, ROOT, NULL, MS_BIND, NULL) == 0, "make a root in %s", disk);
    show_entries("");
    text_free(&mount_points);
    confine_mount_kernel(ROOT);
    must(chdir(ROOT) == 0 && syscall(SYS_pivot_root, ".", ".") == 0 && umount2(".", MNT_DETACH) == 0 &&
             chdir("/") == 0,
         "leave the host's root");

    folders_are_private = true;
    make_folders(NODE_SOFTWARE);
    must(mount_new("tmpfs", NODE_SOFTWARE, "mode=755"), "mount " NODE_SOFTWARE);
    remove_entry(PRELOAD_LIST);
    if (preloads >= 0) {
        copy_bytes(preloads, PRELOAD_LIST, 0644);
        close(preloads);
    }
    umask(mask);
}
