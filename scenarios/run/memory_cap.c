/* The cap is RLIMIT_DATA: what is mapped already, and three quarters of the machine's or container's memory.
 */
#include "scenarios/run/memory_cap.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>
#include <uv.h>

enum {
    DATA_FIELD = 5 /* of /proc/self/statm, from 0 */
};

/* Under a sanitizer this is terabytes. 0 when unknown. */
static uint64_t mapped_bytes(void)
{
    FILE *stream = fopen("/proc/self/statm", "re");
    char line[256];
    uint64_t pages = 0;

    if (!stream)
        return 0;

    char *at = fgets(line, sizeof line, stream);

    for (uint32_t field = 0; at && field <= DATA_FIELD; field++)
        pages = strtoull(at, &at, 10);
    (void)fclose(stream);
    return pages * (uint64_t)sysconf(_SC_PAGESIZE);
}

bool memory_cap_set(void)
{
    const uint64_t machine_bytes = uv_get_total_memory();
    const uint64_t container_bytes = uv_get_constrained_memory();
    const uint64_t bytes =
        container_bytes && container_bytes < machine_bytes ? container_bytes : machine_bytes;
    const uint64_t mapped = mapped_bytes();
    struct rlimit limit;

    if (!bytes || !mapped || getrlimit(RLIMIT_DATA, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY)
        return false;
    limit.rlim_cur = mapped + bytes / 4 * 3;
    return setrlimit(RLIMIT_DATA, &limit) == 0;
}

void memory_cap_lift(void)
{
    (void)setrlimit(RLIMIT_DATA, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
}
