/*
 * The library that every process of a node loads first. It watches the two ways in which a program gets
 * round the node's /etc/ld.so.preload: entering another root, and carrying its own copy of libibverbs. It
 * also lets a web server share its port with the cloud's endpoints.
 */
#include <dirent.h>
#include <errno.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <unistd.h>

#include "emulator/inside/agent/agent.h"
#include "emulator/inside/dropin/common/hidden.h"
#include "emulator/inside/holder/folders.h"
#include "fabric-model/base/array.h"

#define HOOK __attribute__((visibility("default")))

HIDES(bind)
HIDES(chroot)
HIDES(opendir)
HIDES(socket)

static _Thread_local bool asked_kernel;

/* The kernel's RDMA devices are the host's, so a node answers as a kernel that has none. */
HOOK int socket(int domain, int type, int protocol)
{
    if (domain != AF_NETLINK || protocol != NETLINK_RDMA)
        return HIDDEN(socket)(domain, type, protocol);
    asked_kernel = true;
    errno = EPROTONOSUPPORT;
    return -1;
}

/* A server that listens on every address has the port on this one too, and the cloud's endpoints do not. */
static bool is_free_on_localhost(in_port_t port)
{
    const struct sockaddr_in localhost = {
        .sin_family = AF_INET, .sin_port = port, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int probe = HIDDEN(socket)(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(probe, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    const bool is_free =
        HIDDEN(bind)(probe, (__CONST_SOCKADDR_ARG){.__sockaddr_in__ = &localhost}, sizeof localhost) == 0;
    close(probe);
    return is_free;
}

/* On an instance, one address of loopback has these two ports already. IPv6 has its port where IPv4 does. */
static bool may_share_port(const struct sockaddr_in *address)
{
    const bool is_ipv4_wildcard =
        address->sin_family == AF_INET && address->sin_addr.s_addr == htonl(INADDR_ANY);
    return (is_ipv4_wildcard || address->sin_family == AF_INET6) &&
           (ntohs(address->sin_port) == ENDPOINT_HTTP_PORT ||
            ntohs(address->sin_port) == ENDPOINT_HTTPS_PORT) &&
           is_free_on_localhost(address->sin_port);
}

HOOK int bind(int fd, __CONST_SOCKADDR_ARG addr, socklen_t len)
{
    const int result = HIDDEN(bind)(fd, addr, len);
    if (result == 0 || errno != EADDRINUSE)
        return result;
    if (may_share_port(addr.__sockaddr_in__)) {
        setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &(int){1}, sizeof(int));
        return HIDDEN(bind)(fd, addr, len);
    }
    errno = EADDRINUSE;
    return result;
}

/* rdma-core's libibverbs turns to this folder when netlink has failed it. */
HOOK DIR *opendir(const char *name)
{
    if (!asked_kernel || strcmp(name, "/sys/class/infiniband_verbs") != 0)
        return HIDDEN(opendir)(name);
    asked_kernel = false;
    dprintf(
        STDERR_FILENO,
        "railyard: %s uses its own copy of libibverbs, which finds no device on a soft node; link or load "
        "libibverbs.so.1 by name, or use --datapath rxe\n",
        program_invocation_short_name);
    errno = ENOENT;
    return NULL;
}

static bool has(const char *root, const char *path)
{
    return access(path_join(root, path).text, F_OK) == 0;
}

static void furnish(const char *root)
{
    /* Each with what shows that the user has mounted it already. */
    static const char *const kernels_folders[][2] = {
        {"/dev", "/dev/infiniband"}, {"/proc", "/proc/self"}, {"/sys", "/sys/class/infiniband"}};
    static const char *const nodes_files[] = {NODE_SOFTWARE, PRELOAD_LIST, "/etc/hosts", "/etc/hostname",
                                              "/etc/resolv.conf"};
    for (size_t i = 0; i < ARRAY_LENGTH(kernels_folders); i++)
        if (!has(root, kernels_folders[i][1]))
            bind_over(kernels_folders[i][0], path_join(root, kernels_folders[i][0]).text);
    struct path etc = path_join(root, "etc");
    open_up_files(etc.text);
    for (size_t i = 0; i < ARRAY_LENGTH(nodes_files); i++) {
        struct path target = path_join(root, nodes_files[i]);
        remove_entry(target.text);
        show_entry(nodes_files[i], target.text);
    }
    /* A new file there would be lost with the process, so none can be made. */
    must(mount(NULL, etc.text, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID, NULL) == 0, "protect %s",
         etc.text);
}

/* A root with a loader's cache is a system's, where a daemon's jail has none. Its mounts are made in a
 * namespace of the caller's own. */
HOOK int chroot(const char *path)
{
    char root[PATH_MAX];
    if (realpath(path, root) == NULL || !has(root, "etc/ld.so.cache") || has(root, NODE_SOFTWARE))
        return HIDDEN(chroot)(path);
    if (unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0) {
        furnish(root);
        return HIDDEN(chroot)(path);
    }
    int cause = errno;
    if (HIDDEN(chroot)(path) != 0)
        return -1;
    dprintf(STDERR_FILENO, "railyard: programs in %s will find no RDMA device: cannot mount there: %s\n",
            root, strerror(cause));
    return 0;
}
