#include "emulator/inside/dropin/common/sysfs.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "emulator/inside/dropin/common/connect.h"
#include "emulator/inside/protocol/sysfs.h"

bool dropin_refresh_sysfs(void)
{
    int connection = dropin_connect(SYSFS_SERVICE);
    if (connection < 0)
        return false;
    int32_t failure = 0;
    if (!dropin_receive(connection, &failure, sizeof failure))
        failure = ECONNRESET;
    close(connection);
    errno = failure;
    return failure == 0;
}

void dropin_read_firmware(const char *device_name, char *version, size_t size)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "/sys/class/infiniband/%s/fw_ver", device_name);
    FILE *file = fopen(path, "re");
    if (!file || !fgets(version, (int)size, file))
        version[0] = '\0';
    version[strcspn(version, "\n")] = '\0';
    if (file)
        (void)fclose(file);
}
