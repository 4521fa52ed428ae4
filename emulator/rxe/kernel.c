/* Finds a kernel on disk. */
#include "emulator/rxe/kernel.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

#include "emulator/host/files.h"
#include "fabric-model/base/array.h"

static bool has_module(const struct kernel *kernel, const char *stem)
{
    static const char *const suffixes[] = {"", ".xz", ".zst", ".gz"};
    for (size_t i = 0; i < ARRAY_LENGTH(suffixes); i++) {
        char path[PATH_MAX];
        host_path(path, "%s/kernel/%s.ko%s", kernel->modules, stem, suffixes[i]);
        if (access(path, R_OK) == 0)
            return true;
    }
    return false;
}

static bool try_release(const char *root, const char *folder, const char *release, struct kernel *kernel)
{
    host_path(kernel->modules, "%s/%s", folder, release);
    host_path(kernel->image, "%s/boot/vmlinuz-%s", root, release);
    if (access(kernel->image, R_OK) != 0)
        host_path(kernel->image, "%s/vmlinuz", kernel->modules);
    return access(kernel->image, R_OK) == 0 && has_module(kernel, "drivers/infiniband/sw/rxe/rdma_rxe") &&
           has_module(kernel, "fs/9p/9p");
}

bool kernel_find(const char *root, struct kernel *kernel)
{
    static const char *const places[] = {"usr/lib/modules", "lib/modules"};
    bool found = false;
    for (size_t place = 0; place < ARRAY_LENGTH(places) && !found; place++) {
        char folder[PATH_MAX];
        host_path(folder, "%s/%s", root, places[place]);
        struct dirent **releases = NULL;
        for (int i = scandir(folder, &releases, NULL, versionsort); i-- > 0;) {
            found = found || try_release(root, folder, releases[i]->d_name, kernel);
            free(releases[i]);
        }
        free(releases);
    }
    return found;
}
