/* Makes a node's namespaces, in which the user keeps the same ids. */
#include "emulator/inside/holder/holder.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* Root maps every id, so that it can still reach other users' files. Anyone else may map only their own. */
static bool map_ids(const char *process, const char *map, uint32_t id)
{
    char own[32];
    (void)snprintf(own, sizeof own, "%u %u 1", id, id);
    return setting_write(path_join(process, map).text, "0 0 4294967295") ||
           setting_write(path_join(process, map).text, own);
}

/* Only a process that stayed outside can write a wide map. It exits with the error number. */
_Noreturn static void map_parent(int go_ahead)
{
    char byte = 0;
    if (read(go_ahead, &byte, 1) != 1)
        _exit(0);
    char process[32];
    (void)snprintf(process, sizeof process, "/proc/%d", getppid());
    if (geteuid() != 0)
        setting_write(path_join(process, "setgroups").text, "deny");
    _exit(map_ids(process, "uid_map", geteuid()) && map_ids(process, "gid_map", getegid()) ? 0 : errno);
}

void namespaces_enter(void)
{
    int ends[2];
    must(pipe2(ends, O_CLOEXEC) == 0, "make a pipe");
    pid_t mapper = fork();
    must(mapper >= 0, "start a process");
    if (mapper == 0) {
        close(ends[1]);
        map_parent(ends[0]);
    }
    must(unshare(CLONE_NEWUSER) == 0, "make a user namespace");
    int status = 0;
    must(write(ends[1], "", 1) == 1 && waitpid(mapper, &status, 0) == mapper, "wait for a process");
    close(ends[0]);
    close(ends[1]);
    errno = WEXITSTATUS(status);
    must(status == 0, "keep the user's ids in a user namespace");
    must(unshare(CLONE_NEWNET | CLONE_NEWUTS | CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWPID) == 0,
         "make a node's namespaces");
}
