/* The railyard program. */
#include <malloc.h>

#include "cli/command.h"

int main(int argument_count, char **arguments)
{
    /* Merging the fast bins after a large fabric's results are freed costs a seventh of the run. */
    (void)mallopt(M_MXFAST, 0);
    return command_main(argument_count, arguments);
}
