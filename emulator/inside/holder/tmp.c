/* A /tmp of the node's own, in memory. Programs that are started from a folder in the host's keep that one.
 */
#include "emulator/inside/holder/holder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#define TMP "/tmp/"

static int hosts_tmp = -1;

void tmp_make_private(void)
{
    hosts_tmp = open(TMP, O_PATH | O_CLOEXEC);
    must(hosts_tmp >= 0 && mount_new("tmpfs", TMP, "mode=1777"), "mount over " TMP);
}

void tmp_share(const char *path)
{
    if (strncmp(path, TMP, strlen(TMP)) != 0)
        return;
    const char *rest = path + strlen(TMP);
    char name[NAME_MAX + 1];
    (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(rest, "/"), rest);
    struct path target = path_join(TMP, name);
    struct stat hosts;
    struct stat shown;
    if (fstatat(hosts_tmp, name, &hosts, 0) != 0 ||
        (stat(target.text, &shown) == 0 && shown.st_dev == hosts.st_dev && shown.st_ino == hosts.st_ino))
        return;
    char covered[32];
    (void)snprintf(covered, sizeof covered, "/proc/self/fd/%d", hosts_tmp);
    /* The host may have made the folder anew since it was shown. If it cannot be shown, the program is told
     * that it cannot work there, and the node lives on. */
    umount2(target.text, MNT_DETACH);
    if (mkdir(target.text, 0755) == 0 || errno == EEXIST)
        if (!bind_over(path_join(covered, name).text, target.text))
            rmdir(target.text);
}
