/* The files that a node's programs see: the host's, but for those that say which machine this is. */
#include "emulator/inside/holder/holder.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "fabric-model/base/array.h"

/* Holds the files that are mounted over the host's. */
#define OWN_FILES "/dev/.railyard"
#define RANDOM "/proc/sys/kernel/random"

/* Programs check that a device's node can be opened, though the drop-ins never use it. */
static void add_device_node(const char *name)
{
    struct path node = path_join("/dev/infiniband", name);
    make_folders("/dev/infiniband");
    show_entry("/dev/null", node.text);
}

static void build_dev(const struct agent_setup *setup)
{
    open_up("/dev", "infiniband");
    /* ptmx works only beside its own pts folder. */
    umount2("/dev/ptmx", MNT_DETACH);
    unlink("/dev/ptmx");
    make_folders("/dev/pts");
    must(mount_new("devpts", "/dev/pts", "ptmxmode=666") && symlink("pts/ptmx", "/dev/ptmx") == 0,
         "mount /dev/pts");
    make_folders(NODE_SCRATCH);
    must(mount_new("tmpfs", NODE_SCRATCH, NULL), "mount " NODE_SCRATCH);
    for (uint32_t i = 0; i < setup->interface_count && setup->interfaces[i].rdma_device[0] != '\0'; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "uverbs%u", i);
        add_device_node(name);
        (void)snprintf(name, sizeof name, "umad%u", i);
        add_device_node(name);
        if (i == 0)
            add_device_node("rdma_cm");
    }
}

/* UCX and NCCL take processes with one boot id for neighbours, and would bypass the fabric. */
static void renew_boot_id(void)
{
    char id[64] = "";
    int source = open(RANDOM "/uuid", O_RDONLY | O_CLOEXEC);
    must(source >= 0 && read(source, id, sizeof id - 1) > 0, "make a boot id");
    close(source);
    file_write(OWN_FILES "/boot_id", id, strlen(id));
    bind_over(OWN_FILES "/boot_id", RANDOM "/boot_id");
}

/* The C library asks these daemons through sockets in the file system. They would answer from the host's
 * /etc/hosts, and send a node's queries out on the host's network. */
static void hide_resolvers(void)
{
    static const char *const folders[] = {"/run/nscd", "/run/systemd/resolve", "/run/avahi-daemon"};
    for (size_t i = 0; i < ARRAY_LENGTH(folders); i++)
        must(access(folders[i], F_OK) != 0 || mount_new("tmpfs", folders[i], "mode=755"), "mount over %s",
             folders[i]);
}

void mounts_build(const struct agent_setup *setup)
{
    /* A container that masks parts of these two refuses new ones; the node then shows the container's. */
    mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL);
    mount("sysfs", "/sys/class", "sysfs", MS_NOSUID | MS_NODEV | MS_NOEXEC | MS_RDONLY, NULL);
    /* The rest of /sys stays the host's, with the control groups that are mounted in it. */
    if (bind_over("/sys/class/devices/virtual/net", "/sys/devices/virtual/net"))
        must(bind_over("/sys/class/class", "/sys/class"), "mount /sys/class");
    build_dev(setup);
    /* opensm logs there, and exits if it cannot. */
    if (!folders_are_private)
        mount_new("tmpfs", "/var/log", "mode=755");

    make_folders(OWN_FILES);
    open_up_files("/etc");
    file_replace("/etc/hosts", "");
    char line[sizeof setup->host_name + 1];
    (void)snprintf(line, sizeof line, "%s\n", setup->host_name);
    file_replace("/etc/hostname", line);
    hide_resolvers();
    /* No name server can be reached, so an unknown name should fail at once. */
    file_replace("/etc/resolv.conf", "");
    renew_boot_id();
}

void mounts_set_hosts(const char *hosts)
{
    file_write("/etc/hosts", hosts, strlen(hosts));
}
