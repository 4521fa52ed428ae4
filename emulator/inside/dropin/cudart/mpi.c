/*
 * Open MPI spins while it waits, since it takes each rank to have a processor of its own. Here the ranks of
 * every node share one machine, and those that spin starve those that work. MPI_Init reads the setting, and
 * may be the program's first call.
 */
#include <stdlib.h>

__attribute__((constructor)) static void ask_mpi_to_yield(void)
{
    (void)setenv("OMPI_MCA_mpi_yield_when_idle", "1", 0);
}
