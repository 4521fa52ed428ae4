/*
 * Builds and caches the boot image. A kernel's entry in the cache holds the kernel, its packed modules, and
 * one initrd for each build of the guest programs, so a new build costs no download. A lock makes builders
 * take turns, and each file appears whole or not at all.
 */
#include "emulator/rxe/image.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "emulator/host/files.h"
#include "emulator/host/interrupt.h"
#include "emulator/inside/protocol/agent.h"
#include "emulator/rxe/archive.h"
#include "emulator/rxe/kvm.h"
#include "fabric-model/base/array.h"

#define KERNEL_FILE "kernel"
/* Written last, so it marks an entry as complete. */
#define MODULES_FILE "modules.cpio"

/* FNV-1a. */
#define HASH_START UINT64_C(0xcbf29ce484222325)
#define HASH_PRIME UINT64_C(0x100000001b3)

static uint64_t hash_more(uint64_t hash, const void *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * HASH_PRIME;
    return hash;
}

bool image_find_qemu(char path[PATH_MAX], struct error *error)
{
    struct utsname host;
    if (uname(&host) == 0 && strcmp(host.machine, "x86_64") != 0)
        return error_set(error, ERROR_MACHINE, "guests need an x86-64 machine, and this one is %s",
                         host.machine);
    return host_find_program("qemu-system-x86_64", path) ||
           error_set(error, ERROR_MACHINE,
                     "qemu-system-x86_64 is not on the PATH; run `sudo apt-get install qemu-system-x86`");
}

bool image_find_programs(struct guest_programs *programs, struct error *error)
{
    return host_find_part("railyard-agent", programs->agent, error) &&
           host_find_part("railyard-guest-verbs.so", programs->verbs_library, error);
}

bool image_find_cache(char folder[PATH_MAX], struct error *error)
{
    const char *cache = host_setting("XDG_CACHE_HOME");
    const char *home = host_setting("HOME");
    char passwd_home[PATH_MAX];
    if (home == NULL && uv_os_homedir(passwd_home, &(size_t){sizeof passwd_home}) == 0 &&
        passwd_home[0] != '\0')
        home = passwd_home;
    /* The XDG specification has a relative path ignored. */
    if (cache != NULL && cache[0] == '/')
        host_path(folder, "%s/railyard/guests", cache);
    else if (home != NULL)
        host_path(folder, "%s/.cache/railyard/guests", home);
    else
        return error_set(error, ERROR_MACHINE, "there is no home folder to cache in; set XDG_CACHE_HOME");
    bool usable = host_make_folders(folder, error) &&
                  (access(folder, W_OK | X_OK) == 0 ||
                   error_set(error, ERROR_MACHINE, "cannot write in %s: %s", folder, strerror(errno)));
    return usable || error_prefix(error, "set XDG_CACHE_HOME to a folder that can hold the boot image: ");
}

static uint64_t kernel_key(const struct kernel_choice *choice)
{
    uint64_t key = HASH_START;
    for (const char *const *name = kernel_wanted_modules; *name != NULL; name++)
        key = hash_more(key, *name, strlen(*name) + 1);
    struct stat status;
    if (choice->on_disk && stat(choice->kernel.image, &status) == 0) {
        key = hash_more(key, choice->kernel.image, strlen(choice->kernel.image));
        key = hash_more(key, &status.st_size, sizeof status.st_size);
        key = hash_more(key, &status.st_mtime, sizeof status.st_mtime);
    }
    return key;
}

bool image_choose_kernel(const char *cache, struct kernel_choice *choice, struct error *error)
{
    const char *root = host_setting("RAILYARD_KERNEL_ROOT");
    choice->on_disk = kernel_find(root != NULL ? root : "", &choice->kernel);
    if (root != NULL && !choice->on_disk)
        return error_set(
            error, ERROR_MACHINE,
            "RAILYARD_KERNEL_ROOT is %s, which has no readable boot/vmlinuz-RELEASE with rdma_rxe "
            "and 9p in lib/modules/RELEASE",
            root);
    host_path(choice->entry, "%s/%s-%016" PRIx64, cache, choice->on_disk ? "local" : "package",
              kernel_key(choice));
    char kernel[PATH_MAX];
    char modules[PATH_MAX];
    host_path(kernel, "%s/" KERNEL_FILE, choice->entry);
    host_path(modules, "%s/" MODULES_FILE, choice->entry);
    choice->cached = access(kernel, R_OK) == 0 && access(modules, R_OK) == 0;
    return true;
}

static bool store_kernel(const struct kernel_choice *choice, struct error *error)
{
    char path[PATH_MAX];
    struct text modules = {0};
    struct text kernel = {0};
    bool ok = kernel_pack_modules(&choice->kernel, &modules, error) &&
              host_read_file(choice->kernel.image, &kernel, error) && host_make_folders(choice->entry, error);
    if (ok)
        unpack_kernel(&kernel);
    host_path(path, "%s/" KERNEL_FILE, choice->entry);
    ok = ok && host_replace_file(path, &kernel, error);
    host_path(path, "%s/" MODULES_FILE, choice->entry);
    ok = ok && host_replace_file(path, &modules, error);
    text_free(&kernel);
    text_free(&modules);
    return ok;
}

static bool build_entry(const char *cache, struct kernel_choice *choice, FILE *progress, struct error *error)
{
    /* A build that was killed leaves its download behind, and perhaps initrds for another kernel. */
    char download[PATH_MAX];
    host_path(download, "%s/download", cache);
    host_remove_tree(download);
    host_remove_tree(choice->entry);
    bool ok = choice->on_disk || (host_make_folders(download, error) &&
                                  kernel_download(download, progress, &choice->kernel, error));
    if (ok)
        host_announce(progress, "Building the guests' boot image in %s", cache);
    ok = ok && store_kernel(choice, error);
    host_remove_tree(download);
    return ok;
}

static bool pack_program(struct text *initramfs, const char *name, const char *path, struct error *error)
{
    struct text contents = {0};
    bool ok = host_read_file(path, &contents, error);
    initramfs_add_file(initramfs, name, &contents);
    text_free(&contents);
    return ok;
}

static bool prepare_initrd(const char *entry, const struct guest_programs *programs, char path[PATH_MAX],
                           struct error *error)
{
    struct text initrd = {0};
    initramfs_add_folder(&initrd, IMAGE_SHARED);
    bool ok = pack_program(&initrd, "init", programs->agent, error) &&
              pack_program(&initrd, IMAGE_VERBS_LIBRARY, programs->verbs_library, error) &&
              (!initrd.failed || error_out_of_memory(error));
    host_path(path, "%s/initrd-%016" PRIx64, entry, hash_more(HASH_START, initrd.bytes, initrd.length));
    if (ok && access(path, R_OK) != 0) {
        char modules[PATH_MAX];
        host_path(modules, "%s/" MODULES_FILE, entry);
        ok = host_read_file(modules, &initrd, error) && host_replace_file(path, &initrd, error);
    }
    text_free(&initrd);
    return ok;
}

/* Returns the descriptor that holds the lock, or -1. */
static int lock_cache(const char *cache, struct error *error)
{
    char path[PATH_MAX];
    host_path(path, "%s/lock", cache);
    int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    while (lock >= 0 && flock(lock, LOCK_EX) != 0) {
        if (errno != EINTR) {
            close(lock);
            lock = -1;
        }
    }
    if (lock < 0)
        error_format(error, ERROR_MACHINE, "cannot lock %s: %s", path, strerror(errno));
    return lock;
}

bool vm_image_prepare(struct vm_image *image, FILE *progress, struct error *error)
{
    char cache[PATH_MAX];
    struct guest_programs programs;
    if (!image_find_qemu(image->qemu, error) || !image_find_programs(&programs, error) ||
        !image_find_cache(cache, error))
        return false;
    int lock = lock_cache(cache, error);
    if (lock < 0)
        return false;
    struct kernel_choice choice;
    const sigset_t before = interrupt_hold();
    bool ok = image_choose_kernel(cache, &choice, error) &&
              (choice.cached || build_entry(cache, &choice, progress, error)) &&
              prepare_initrd(choice.entry, &programs, image->initrd, error);
    if (ok)
        host_path(image->kernel, "%s/" KERNEL_FILE, choice.entry);
    interrupt_release(&before);
    ok = ok && kvm_decide(image, cache, error);
    close(lock);
    return ok;
}
