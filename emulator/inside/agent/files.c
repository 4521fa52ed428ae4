/*
 * The files that programs see. The host's root is mounted writable at LIVE, outside ROOT, and ROOT is
 * assembled from read-only views of it. Each program gets its own mount namespace, with its working directory
 * alone bound writable, so programs with different working directories share one guest.
 */
#include "emulator/inside/agent/agent.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fabric-model/base/array.h"

#define ROOT GUEST_ROOT
#define LIVE "/" EXPORT_LIVE
#define CACHED "/" EXPORT_CACHED
#define HOST_TMP "/run/host-tmp"
#define NINE_P_OPTIONS "trans=virtio,version=9p2000.L,msize=512000,access=any,"

/* Installed software seldom changes, and programs start several times faster when it is cached. */
static const char *const cached_folders[] = {"bin", "etc", "lib", "lib64", "sbin", "usr"};

static void mount_new(const char *type, const char *source, const char *target, const char *options)
{
    make_folders(target);
    must(mount(source, target, type, 0, options) == 0, "mount %s on %s", type, target);
}

static bool bind_writable(const char *source, const char *target)
{
    return mount(source, target, NULL, MS_BIND | MS_REC, NULL) == 0;
}

static void make_read_only(const char *target)
{
    must(mount(NULL, target, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL) == 0, "protect %s", target);
}

/* What the host's user cannot reach stays an empty folder. */
static void bind_read_only(const char *source, const char *target)
{
    if (bind_writable(source, target))
        make_read_only(target);
}

void files_mount_kernel(void)
{
    mount_new("devtmpfs", "dev", "/dev", NULL);
    mount_new("proc", "proc", "/proc", NULL);
}

static void mount_own_folders(void)
{
    static const char *const links[][2] = {
        {"/proc/self/fd", "/dev/fd"},
        {"/proc/self/fd/0", "/dev/stdin"},
        {"/proc/self/fd/1", "/dev/stdout"},
        {"/proc/self/fd/2", "/dev/stderr"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(links); i++)
        must(symlink(links[i][0], links[i][1]) == 0, "link %s", links[i][1]);
    mount_new("tmpfs", "root", ROOT, "mode=755");
    mount_new("devtmpfs", "dev", ROOT "/dev", NULL);
    mount_new("devpts", "pts", ROOT "/dev/pts", "ptmxmode=666");
    mount_new("tmpfs", "shm", ROOT "/dev/shm", NULL);
    mount_new("proc", "proc", ROOT "/proc", NULL);
    mount_new("sysfs", "sys", ROOT "/sys", NULL);
    mount_new("tmpfs", "run", ROOT "/run", "mode=755");
    mount_new("tmpfs", "tmp", ROOT "/tmp", NULL);
}

static void visit_entries(const char *path, void (*visit)(const struct dirent *entry))
{
    DIR *folder = opendir(path);
    if (folder == NULL)
        return;
    for (const struct dirent *entry = readdir(folder); entry != NULL; entry = readdir(folder))
        visit(entry);
    closedir(folder);
}

/* Names that the guest has already, "." and ".." among them, are left as they are. */
static void show_root_entry(const struct dirent *entry)
{
    const char *view = LIVE;
    for (size_t i = 0; i < ARRAY_LENGTH(cached_folders); i++)
        if (strcmp(entry->d_name, cached_folders[i]) == 0)
            view = CACHED;
    struct path source = path_join(view, entry->d_name);
    struct path target = path_join(ROOT, entry->d_name);
    struct stat status;
    if (lstat(target.text, &status) == 0 || lstat(source.text, &status) != 0)
        return;
    if (S_ISLNK(status.st_mode)) {
        struct path link = {{0}};
        must(readlink(source.text, link.text, PATH_MAX - 1) > 0 && symlink(link.text, target.text) == 0,
             "link %s", target.text);
        return;
    }
    if (S_ISDIR(status.st_mode))
        make_folders(target.text);
    else
        file_write(target.text, "", 0);
    bind_read_only(source.text, target.text);
}

/* A file that the host lacks cannot be replaced, since its folder is read-only. */
static void replace_in_etc(const char *name, const char *text)
{
    struct path own = path_join("/" IMAGE_SHARED, name);
    file_write(own.text, text, strlen(text));
    bind_read_only(own.text, path_join(ROOT "/etc", name).text);
}

void files_build_root(const struct agent_setup *setup, const char *hosts)
{
    mount_new("9p", EXPORT_LIVE, LIVE, NINE_P_OPTIONS "cache=mmap");
    mount_new("9p", EXPORT_CACHED, CACHED, NINE_P_OPTIONS "cache=loose");
    mount_own_folders();
    visit_entries(LIVE, show_root_entry);

    char host_name[sizeof setup->host_name + 1];
    (void)snprintf(host_name, sizeof host_name, "%s\n", setup->host_name);
    replace_in_etc("hostname", host_name);
    replace_in_etc("hosts", hosts);
    /* Nothing listens there, so an unknown name fails at once instead of waiting for the host's resolver. */
    replace_in_etc("resolv.conf", "nameserver 127.0.0.1\n");
    file_write("/" IMAGE_SHARED "/" SHARED_SETUP, setup, sizeof *setup);
    make_folders(ROOT GUEST_SHARED);
    bind_read_only("/" IMAGE_SHARED, ROOT GUEST_SHARED);
    make_folders(ROOT HOST_TMP);
    bind_read_only(LIVE "/tmp", ROOT HOST_TMP);
}

/* Rewrites the file in place, since programs see it through their own mounts. It is never empty meanwhile. */
void files_set_hosts(const char *hosts)
{
    file_write("/" IMAGE_SHARED "/hosts", hosts, strlen(hosts));
}

/* The guest has a private /tmp, with a symbolic link to each entry of the host's. */
static void show_tmp_entry(const struct dirent *entry)
{
    struct path link = path_join(ROOT "/tmp", entry->d_name);
    must(symlink(path_join(HOST_TMP, entry->d_name).text, link.text) == 0 || errno == EEXIST ||
             errno == ENOSPC,
         "link %s", link.text);
}

/* A working directory must keep its name, so a symbolic link in its path is replaced by a mount. */
static void mount_tmp_entry(const char *relative_path)
{
    char name[NAME_MAX + 1];
    (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(relative_path, "/"), relative_path);
    struct path target = path_join(ROOT "/tmp", name);
    if (unlink(target.text) == 0 && mkdir(target.text, 0755) == 0)
        bind_read_only(path_join(LIVE "/tmp", name).text, target.text);
}

void files_refresh(const char *directory)
{
    static const char tmp[] = "/tmp/";
    visit_entries(LIVE "/tmp", show_tmp_entry);
    if (strncmp(directory, tmp, strlen(tmp)) == 0)
        mount_tmp_entry(directory + strlen(tmp));
}

void files_enter(const char *directory)
{
    must(unshare(CLONE_NEWNS) == 0, "make a mount namespace");
    if (strcmp(directory, "/") != 0) {
        struct path target = path_join(ROOT, directory + 1);
        if (access(target.text, F_OK) != 0)
            make_folders(target.text);
        must(bind_writable(path_join(LIVE, directory + 1).text, target.text), "work in %s", directory);
    }
    make_read_only(ROOT);
    must(umount2(LIVE, MNT_DETACH) == 0 && chdir(ROOT) == 0 && mount(".", "/", NULL, MS_MOVE, NULL) == 0 &&
             chroot(".") == 0 && chdir(directory) == 0,
         "work in %s", directory);
}
