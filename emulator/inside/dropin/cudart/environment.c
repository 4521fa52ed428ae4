/* What the runtime adds to a program's environment before main() starts. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "emulator/inside/dropin/cudart/cudart.h"

/* The next setenv() frees the list that this one makes. main() may keep the list that it is given, so it gets
 * a copy that is never freed. */
void environment_set(const char *name, const char *value)
{
    const char *present = getenv(name);
    size_t count = 1;
    if ((present && strcmp(present, value) == 0) || setenv(name, value, 1) != 0)
        return;
    while (environ[count - 1])
        count++;
    const size_t bytes = count * sizeof *environ;
    void *copy = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy != MAP_FAILED)
        environ = memcpy(copy, environ, bytes);
}

/*
 * Open MPI spins while it waits, since it takes each rank to have a processor of its own. Here the ranks of
 * every node share one machine, and those that spin starve those that work. MPI_Init reads the setting, and
 * may be the program's first call.
 */
__attribute__((constructor)) static void ask_mpi_to_yield(void)
{
    static const char name[] = "OMPI_MCA_mpi_yield_when_idle";
    if (!getenv(name))
        environment_set(name, "1");
}
