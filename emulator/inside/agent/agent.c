/* A guest's first process: loads the drivers, sets the node up as the host asks, then runs its programs. */
#include "emulator/inside/agent/agent.h"

#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    OPEN_FILES_LIMIT = 65536
};

static void load_modules(void)
{
    glob_t modules;
    must(glob("/" IMAGE_MODULES "/*", 0, NULL, &modules) == 0, "list the kernel modules");
    for (size_t i = 0; i < modules.gl_pathc; i++) {
        const char *path = modules.gl_pathv[i];
        int module = open(path, O_RDONLY | O_CLOEXEC);
        must(module >= 0 && syscall(SYS_finit_module, module, "", 0) == 0, "load %s", path);
        close(module);
        unlink(path);
    }
    globfree(&modules);
}

/* Registered memory counts as locked memory. */
static void raise_limits(void)
{
    const struct rlimit memory = {RLIM_INFINITY, RLIM_INFINITY};
    const struct rlimit files = {OPEN_FILES_LIMIT, OPEN_FILES_LIMIT};
    must(setrlimit(RLIMIT_MEMLOCK, &memory) == 0 && setrlimit(RLIMIT_NOFILE, &files) == 0, "raise limits");
}

static void become_user(const struct agent_setup *setup)
{
    /* Reopening /dev/stdout takes the pipe's owner. */
    for (int stream = 0; stream < 3; stream++)
        must(fchown(stream, setup->user, setup->group) == 0, "hand over a pipe");
    must(setgroups(setup->group_count, setup->groups) == 0 && setgid(setup->group) == 0 &&
             setuid(setup->user) == 0,
         "become user %u", setup->user);
}

static void enter(const struct agent *agent, const char *directory)
{
    /* It would name a read-only folder. */
    unsetenv("TMPDIR");
    if (getenv("RAILYARD_PLAIN_RXE") == NULL) {
        variable_append("LD_PRELOAD", "/run/" IMAGE_VERBS_LIBRARY);
        /* AddressSanitizer refuses to start behind a preloaded library, in case that replaces malloc. */
        variable_append("ASAN_OPTIONS", "verify_asan_link_order=0");
    }
    files_enter(directory);
    become_user(&agent->setup);
}

static void on_message(const struct agent *agent, const struct message *message, const char *payload)
{
    (void)agent;
    if (message->kind == MESSAGE_HOSTS)
        files_set_hosts(payload);
}

int main(void)
{
    if (getpid() != 1) {
        dprintf(STDERR_FILENO, "railyard-agent runs only as the first process of a Railyard guest\n");
        return ERROR_INPUT;
    }
    files_mount_kernel();
    load_modules();
    raise_limits();

    struct agent agent = {.channel = channel_open(),
                          .root = GUEST_ROOT,
                          .on_message = on_message,
                          .prepare = files_refresh,
                          .enter = enter};
    char *hosts = channel_receive_setup(agent.channel, &agent.setup);
    network_configure(&agent.setup);
    network_add_rdma_devices(&agent.setup);
    files_build_root(&agent.setup, hosts);
    free(hosts);
    programs_serve(&agent);
}
