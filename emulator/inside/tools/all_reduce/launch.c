/* Starts the copies through `railyard exec`, and tells each its part in a variable. */
#include "emulator/inside/tools/all_reduce/all_reduce.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fabric-model/base/array.h"
#include "fabric-model/base/text.h"

/* The host's place in the list, and then each byte of the id, as numbers. */
#define PART_VARIABLE "RAILYARD_ALLREDUCE_PART"

bool is_launched(uint32_t *host, ncclUniqueId *id)
{
    char *part = getenv(PART_VARIABLE);
    if (!part)
        return false;
    *host = (uint32_t)strtoul(part, &part, 10);
    for (size_t i = 0; i < sizeof id->internal; i++)
        id->internal[i] = (char)strtoul(part, &part, 10);
    return true;
}

static _Noreturn void become_copy(char *host_name, uint32_t host, const ncclUniqueId *id, char **arguments)
{
    struct text part = {0};
    text_print(&part, "%" PRIu32, host);
    for (size_t i = 0; i < sizeof id->internal; i++)
        text_print(&part, " %u", (uint8_t)id->internal[i]);
    char *const launcher[] = {"railyard", "exec", "--no-tty", host_name, "--"};
    size_t count = 0;
    while (arguments[count])
        count++;
    char **words = calloc(ARRAY_LENGTH(launcher) + count + 1, sizeof *words);
    if (words && !part.failed && setenv(PART_VARIABLE, text_string(&part), 1) == 0 &&
        freopen("/dev/null", "r", stdin) && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0) {
        memcpy(words, launcher, sizeof launcher);
        memcpy(words + ARRAY_LENGTH(launcher), arguments, count * sizeof *words);
        execvp(words[0], words);
    }
    fail(ERROR_MACHINE, "cannot run `railyard exec %s`: %s", host_name, strerror(errno));
}

/* At the first failure it returns, and the kernel then ends the other copies, which might wait for ever. */
int launch(const struct settings *settings, ncclUniqueId id, char **arguments)
{
    for (uint32_t host = 0; host < settings->host_count; host++) {
        const pid_t child = fork();
        if (child < 0)
            fail(ERROR_MACHINE, "cannot start a process: %s", strerror(errno));
        if (child == 0)
            become_copy(settings->hosts[host], host, &id, arguments);
    }
    for (int status; wait(&status) > 0;)
        if (status != 0)
            return WIFEXITED(status) ? WEXITSTATUS(status) : ERROR_FAILED;
    return EXIT_SUCCESS;
}
