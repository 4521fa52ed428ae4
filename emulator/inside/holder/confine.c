/*
 * The kernel's folders in a private view. To the kernel, root in a node is still the host's root, who could
 * format a disk through /dev or change the machine's settings through /proc and /sys.
 */
#include "emulator/inside/holder/holder.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <linux/capability.h>

#include "fabric-model/base/array.h"

void mount_protect(const char *target, bool with_those_beneath)
{
    struct mount_attr read_only = {.attr_set = MOUNT_ATTR_RDONLY};
    must(mount_setattr(AT_FDCWD, target, with_those_beneath ? AT_RECURSIVE : 0, &read_only,
                       sizeof read_only) == 0,
         "make %s read-only", target);
}

static void mount_devices(const char *dev)
{
    static const char *const harmless[] = {"null", "zero", "full", "random", "urandom", "tty"};
    static const char *const links[][2] = {{"fd", "/proc/self/fd"},
                                           {"stdin", "/proc/self/fd/0"},
                                           {"stdout", "/proc/self/fd/1"},
                                           {"stderr", "/proc/self/fd/2"}};
    must(mount_new("tmpfs", dev, "mode=755"), "mount /dev");
    for (size_t i = 0; i < ARRAY_LENGTH(harmless); i++) {
        const struct path device = path_join(dev, harmless[i]);
        file_write(device.text, "", 0);
        must(bind_over(path_join("/dev", harmless[i]).text, device.text), "show /dev/%s", harmless[i]);
        /* A device can still be written to, but keeps its mode and owner. */
        mount_protect(device.text, false);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(links); i++)
        must(symlink(links[i][1], path_join(dev, links[i][0]).text) == 0, "link /dev/%s", links[i][0]);
}

void confine_mount_kernel(const char *root)
{
    const struct path dev = path_join(root, "dev");
    const struct path proc = path_join(root, "proc");
    const struct path sys = path_join(root, "sys");
    make_folders(dev.text);
    make_folders(proc.text);
    make_folders(sys.text);
    mount_devices(dev.text);
    /* The host's would lead to its root, through any of its processes. */
    must(mount("proc", proc.text, "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0,
         "mount a /proc of the instance's own");
    must(bind_over("/sys", sys.text), "show /sys");
    mount_protect(sys.text, true);
}

void confine_programs(void)
{
    /* These settings belong to the node's network namespace. */
    must(bind_over("/proc/sys/net", "/proc/sys/net"), "keep /proc/sys/net writable");
    DIR *entries = opendir("/proc");
    must(entries != NULL, "read /proc");
    for (const struct dirent *entry; (entry = readdir(entries)) != NULL;) {
        if (is_dot(entry->d_name) || isdigit((uint8_t)entry->d_name[0]) || entry->d_type == DT_LNK)
            continue;
        const struct path path = path_join("/proc", entry->d_name);
        must(bind_over(path.text, path.text), "mount over %s", path.text);
        mount_protect(path.text, false);
    }
    closedir(entries);
    /* With the first a program could undo these mounts, and with the second have this process do it. */
    must(prctl(PR_CAPBSET_DROP, CAP_SYS_ADMIN) == 0 && prctl(PR_CAPBSET_DROP, CAP_SYS_PTRACE) == 0,
         "keep programs from mounting");
}
