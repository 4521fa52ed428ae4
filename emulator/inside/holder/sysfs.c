/* Mounts the folders that the emulator fills (emulator/inside/protocol/sysfs.h) in a node's /sys. */
#include "emulator/inside/holder/holder.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "emulator/inside/dropin/common/sysfs.h"
#include "emulator/inside/protocol/sysfs.h"
#include "fabric-model/base/array.h"

/* A parent comes before its children. A host without PCI lacks some. */
static const char *const folders[] = {"devices", "class", "class/pci_bus", "bus/pci/devices",
                                      "bus/pci/drivers"};

static void prepare_stage(void)
{
    static const struct verbs_counters zeros;
    make_folders(SYSFS_STAGE);
    must(mount_new("tmpfs", SYSFS_STAGE, "mode=755"), "mount " SYSFS_STAGE);
    for (size_t i = 0; i < ARRAY_LENGTH(folders); i++)
        make_folders(path_join(SYSFS_STAGE, folders[i]).text);
    file_write(SYSFS_STAGE "/" VERBS_COUNTERS_FILE, &zeros, sizeof zeros);
    must(chmod(SYSFS_STAGE "/" VERBS_COUNTERS_FILE, 0666) == 0, "share the counters");
}

/* The host's entries stay, unless the node has one of the same name. Its own RDMA devices are hidden. */
static void merge(const char *folder, DIR *entries)
{
    const struct path target = path_join("/sys", folder);
    must(mount(path_join(SYSFS_STAGE, folder).text, target.text, NULL, MS_BIND, NULL) == 0, "mount over %s",
         target.text);
    char covered[32];
    (void)snprintf(covered, sizeof covered, "/proc/self/fd/%d", dirfd(entries));
    for (const struct dirent *entry; (entry = readdir(entries)) != NULL;) {
        const struct path shown = path_join(target.text, entry->d_name);
        if (lstat(shown.text, &(struct stat){0}) != 0 && strstr(entry->d_name, "infiniband") != entry->d_name)
            show_entry(path_join(covered, entry->d_name).text, shown.text);
    }
    must(mount(NULL, target.text, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID, NULL) == 0,
         "protect %s", target.text);
    closedir(entries);
}

void sysfs_mount(void)
{
    const mode_t mask = umask(S_IWGRP | S_IWOTH);
    prepare_stage();
    must(dropin_refresh_sysfs(), "fill /sys/class/infiniband");
    DIR *entries[ARRAY_LENGTH(folders)];
    for (size_t i = 0; i < ARRAY_LENGTH(folders); i++)
        entries[i] = opendir(path_join("/sys", folders[i]).text);
    for (size_t i = 0; i < ARRAY_LENGTH(folders); i++)
        if (entries[i])
            merge(folders[i], entries[i]);
    umask(mask);
}
