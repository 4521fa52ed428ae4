/*
 * A node of the soft data path. The holder makes the node's namespaces and then splits in two: the parent is
 * the forwarder, and the child is the node's first process, which runs the agent's loop. The kernel kills the
 * forwarder with the emulator, the first process with the forwarder, and every program with the first
 * process.
 */
#include "emulator/inside/holder/holder.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "emulator/inside/holder/login.h"

struct node_agent {
    struct agent agent;
    struct forwarder forwarder;
    uint32_t options;
};

static void on_message(const struct agent *agent, const struct message *message, const char *payload)
{
    const struct forwarder *forwarder = &((const struct node_agent *)agent)->forwarder;
    if (message->kind == MESSAGE_HOSTS)
        mounts_set_hosts(payload);
    else if (message->kind == MESSAGE_CARRIER && message->program < forwarder->interface_count)
        forwarder_set_carrier(forwarder->taps[message->program], message->value != 0);
}

static void enter(const struct agent *agent, const char *directory)
{
    /* The loader takes LD_PRELOAD before the node's list, and would find the system's library for a bare
     * name. */
    variable_join("LD_LIBRARY_PATH", NODE_LIBRARIES, getenv("LD_LIBRARY_PATH"));
    variable_append("PATH", "/usr/sbin:/sbin:/usr/local/bin");
    if (((const struct node_agent *)agent)->options & HOLDER_GPUS)
        variable_append("PYTHONPATH", NODE_PYTHON);
    must(setenv("OSM_CACHE_DIR", NODE_SCRATCH, 0) == 0 && setenv("OSM_TMP_DIR", NODE_SCRATCH, 0) == 0,
         "set opensm's folders");
    must(chdir(directory) == 0, "work in %s", directory);
    /* What the emulator ignores would be ignored after exec too. */
    for (int number = 1; number < SIGRTMIN; number++)
        (void)signal(number, SIG_DFL);
}

static int take_socket(char **numbers)
{
    int socket = (int)strtol(*numbers, numbers, 10);
    must(socket > STDERR_FILENO && fcntl(socket, F_SETFD, FD_CLOEXEC) == 0, "take over a socket");
    return socket;
}

/* Returns 0 in the child. Either side's `peer_socket` is hung up when the other ends. */
static pid_t fork_init(int *peer_socket)
{
    int ends[2];
    must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0, "make a socket");
    pid_t child = fork();
    must(child >= 0, "start a node's first process");
    *peer_socket = ends[child == 0];
    close(ends[child != 0]);
    if (child == 0 &&
        (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || poll(&(struct pollfd){*peer_socket, POLLIN, 0}, 1, 0) != 0))
        _exit(EXIT_CANNOT_RUN);
    return child;
}

static int exit_status_of(pid_t child)
{
    int status = 0;
    return waitpid(child, &status, 0) == child && status == 0 ? EXIT_SUCCESS : EXIT_CANNOT_RUN;
}

static int try_node(const char *disk)
{
    const struct agent_setup setup = {
        .host_name = "trial",
        .group = getegid(),
        .interface_count = 1,
        .interfaces = {
            {.name = "mgmt0", .mac = {2}, .mtu = 1500, .address = 1 << 24 | 1, .prefix_length = 8}}};
    namespaces_enter();
    forwarder_open_tap(0, &setup.interfaces[0]);
    int peer_socket = -1;
    pid_t child = fork_init(&peer_socket);
    if (child != 0)
        return exit_status_of(child);
    if (disk != NULL)
        view_enter(disk);
    mounts_build(&setup);
    network_configure(&setup);
    if (disk != NULL)
        confine_programs();
    return EXIT_SUCCESS;
}

static int hold_node(char **arguments)
{
    const uint32_t options = (uint32_t)strtoul(arguments[HOLDER_OPTIONS], NULL, 10);
    struct node_agent node = {.agent = {.on_message = on_message, .enter = enter}, .options = options};
    const struct agent_setup *setup = &node.agent.setup;
    struct forwarder *forwarder = &node.forwarder;
    char *numbers = arguments[HOLDER_SOCKETS];
    node.agent.channel = take_socket(&numbers);
    forwarder->acceptor = take_socket(&numbers);
    char *hosts = channel_receive_setup(node.agent.channel, &node.agent.setup);
    char *logins = setup->has_logins ? channel_receive(node.agent.channel, &(struct message){0}) : NULL;

    namespaces_enter();
    forwarder->interface_count = setup->interface_count;
    for (uint32_t i = 0; i < setup->interface_count; i++) {
        forwarder->ports[i] = take_socket(&numbers);
        forwarder->taps[i] = forwarder_open_tap(i, &setup->interfaces[i]);
    }
    for (char **service = arguments + HOLDER_FIRST_SERVICE; *service != NULL; service++)
        forwarder->listeners[forwarder->service_count++] = forwarder_listen(*service);

    int peer_socket = -1;
    pid_t child = fork_init(&peer_socket);
    if (child != 0) {
        free(hosts);
        free(logins);
        forwarder_serve(forwarder, peer_socket);
        return exit_status_of(child);
    }
    const bool has_view = setup->disk[0] != '\0';
    if (has_view)
        view_enter(setup->disk);
    mounts_build(setup);
    software_install(arguments[HOLDER_LIBRARIES], options);
    if (options & HOLDER_PRIVATE_TMP) {
        tmp_make_private();
        tmp_share(setup->own_folder);
        node.agent.prepare = tmp_share;
    }
    mounts_set_hosts(hosts);
    free(hosts);
    network_configure(setup);
    sysfs_mount();
    endpoints_open(setup, forwarder->acceptor);
    if (has_view) {
        confine_programs();
        file_write(HOLDER_VIEW_MARK, "", 0);
    }
    if (logins != NULL) {
        accounts_create(logins, has_view);
        sshd_start(&node.agent);
    }
    free(logins);
    programs_serve(&node.agent);
}

int main(int count, char **arguments)
{
    if ((count == 2 || count == 3) && strcmp(arguments[1], HOLDER_TRY) == 0)
        return try_node(arguments[2]);
    if (count == 4 && strcmp(arguments[1], HOLDER_CONNECT) == 0)
        return connection_relay(arguments[2], (uint16_t)strtoul(arguments[3], NULL, 10));
    if (count >= HOLDER_FIRST_SERVICE && count <= HOLDER_FIRST_SERVICE + HOLDER_MAX_SERVICES)
        return hold_node(arguments);
    dprintf(STDERR_FILENO, "railyard-keeper is started only by a Railyard testbed\n");
    return ERROR_INPUT;
}
