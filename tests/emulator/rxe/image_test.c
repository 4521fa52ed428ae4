/* Building and caching the boot image, from made-up kernels and a made-up apt. Nothing boots. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <archive.h>
#include <archive_entry.h>

#include "emulator/host/files.h"
#include "emulator/host/process.h"
#include "emulator/rxe/image.h"
#include "fabric-model/base/array.h"
#include "tests/support/check.h"

#define RELEASE "6.8.0-9-generic"
#define MODULES "root/lib/modules/" RELEASE
#define RXE MODULES "/kernel/drivers/infiniband/sw/rxe/rdma_rxe.ko.zst"

static char scratch[PATH_MAX];
static char first_path[PATH_MAX];
static struct vm_image image;
static struct error error;

static void put_packed(const char *path, const void *bytes, size_t length, int filter)
{
    char folder[PATH_MAX];
    host_path(folder, "%.*s", (int)(strrchr(path, '/') - path), path);
    assert_ok(host_make_folders(folder, &error), &error);
    struct archive *writer = archive_write_new();
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_write_add_filter(writer, filter);
    archive_write_set_format_raw(writer);
    assert_int_equal(archive_write_open_filename(writer, path), ARCHIVE_OK);
    assert_int_equal(archive_write_header(writer, entry), ARCHIVE_OK);
    assert_int_equal(archive_write_data(writer, bytes, length), length);
    archive_entry_free(entry);
    archive_write_free(writer);
}

static void put(const char *path, const char *text)
{
    put_packed(path, text, strlen(text), ARCHIVE_FILTER_NONE);
    assert_int_equal(chmod(path, 0755), 0);
}

static void put_module(const char *path, const char *depends, int filter)
{
    char contents[128];
    int length = snprintf(contents, sizeof contents, "license=GPL%cdepends=%s", '\0', depends);
    put_packed(path, contents, (size_t)length + 1, filter);
}

static void set_folder(const char *variable, const char *name)
{
    char path[PATH_MAX];
    host_path(path, "%s/%s", scratch, name);
    setenv(variable, path, 1);
}

static int make_kernel(void **state)
{
    (void)state;
    host_path(scratch, "/tmp/railyard image,test-XXXXXX");
    assert_true(mkdtemp(scratch) != NULL && chdir(scratch) == 0);
    put("root/boot/vmlinuz-" RELEASE, "a kernel");
    put(MODULES "/modules.builtin", "kernel/virtio_pci.ko\nkernel/virtio_console.ko\nkernel/virtio_net.ko\n"
                                    "kernel/9pnet_virtio.ko\nkernel/rdma_ucm.ko\n");
    put_module(RXE, "ib_uverbs,ib_core,udp-tunnel", ARCHIVE_FILTER_ZSTD);
    put_module(MODULES "/kernel/core/ib_uverbs.ko.xz", "ib_core", ARCHIVE_FILTER_XZ);
    put_module(MODULES "/kernel/core/ib_core.ko", "", ARCHIVE_FILTER_NONE);
    put_module(MODULES "/kernel/net/udp_tunnel.ko", "", ARCHIVE_FILTER_NONE);
    put_module(MODULES "/kernel/net/unwanted.ko", "", ARCHIVE_FILTER_NONE);
    put_module(MODULES "/kernel/fs/9p/9p.ko", "", ARCHIVE_FILTER_NONE);
    put("bin/qemu-system-x86_64", "#!/bin/sh\n");
    char path[PATH_MAX];
    host_path(path, "%s/bin:%s", scratch, first_path);
    setenv("PATH", path, 1);
    setenv("RAILYARD_ACCEL", "tcg", 1);
    set_folder("SCRATCH", "");
    set_folder("XDG_CACHE_HOME", "cache");
    set_folder("RAILYARD_KERNEL_ROOT", "root");
    return 0;
}

static int remove_kernel(void **state)
{
    (void)state;
    host_remove_tree(scratch);
    return 0;
}

static bool file_holds(const char *path, const char *part)
{
    struct text contents = {0};
    assert_ok(host_read_file(path, &contents, &error), &error);
    bool found = memmem(text_string(&contents), contents.length, part, strlen(part)) != NULL;
    text_free(&contents);
    return found;
}

static void assert_refused(const char *cause)
{
    assert_false(vm_image_prepare(&image, NULL, &error));
    assert_int_equal(error.kind, ERROR_MACHINE);
    assert_contains(error.message, cause);
}

static void unpacks_modules_in_the_order_of_their_dependencies(void **state)
{
    (void)state;
    static const char *const wanted[] = {"001-ib_core.ko", "002-ib_uverbs.ko", "003-udp_tunnel.ko",
                                         "004-rdma_rxe.ko", "depends=ib_uverbs,ib_core"};
    assert_ok(vm_image_prepare(&image, NULL, &error), &error);
    for (size_t i = 0; i < ARRAY_LENGTH(wanted); i++)
        assert_true(file_holds(image.initrd, wanted[i]));
    assert_false(file_holds(image.initrd, "unwanted.ko"));
}

static void reuses_the_cache_until_the_kernel_changes(void **state)
{
    (void)state;
    assert_ok(vm_image_prepare(&image, NULL, &error), &error);
    unlink(MODULES "/kernel/core/ib_core.ko");
    assert_ok(vm_image_prepare(&image, NULL, &error), &error);
    put("root/boot/vmlinuz-" RELEASE, "an upgraded kernel");
    assert_refused("no module ib_core");
}

static void a_damaged_module_is_named(void **state)
{
    (void)state;
    assert_int_equal(truncate(MODULES "/kernel/core/ib_uverbs.ko.xz", 40), 0);
    assert_refused("ib_uverbs.ko.xz");
    unlink(RXE);
    assert_refused("RAILYARD_KERNEL_ROOT");
}

/* Ubuntu's layout, behind system lists that are stale. */
static void use_apt(void)
{
    static struct kernel installed;
    if (kernel_find("", &installed))
        skip();
    unsetenv("RAILYARD_KERNEL_ROOT");
    put("bin/apt-cache",
        "#!/bin/sh\ncase $2 in\n"
        "linux-image-generic) printf '  Depends: %s\\n' linux-image-" RELEASE
        " linux-firmware linux-modules-extra-" RELEASE ";;\n"
        "linux-image-" RELEASE ") printf '  Depends: %s\\n' kmod linux-modules-" RELEASE ";;\n"
        "*) exit 100;;\nesac\n");
    put("bin/apt-get", "#!/bin/sh\ncase $* in\n"
                       "update*Lists=*) ;;\n"
                       "download*Lists=*) echo \"$*\" >>\"$SCRATCH/downloads\"; touch kernel.deb;;\n"
                       "*) echo 'E: 404 Not Found'; exit 100;;\nesac\n");
    put("bin/dpkg-deb", "#!/bin/sh\ncp -r \"$SCRATCH/root/.\" \"$3\"\n");
}

static void two_builders_share_one_download(void **state)
{
    (void)state;
    use_apt();
    pid_t other = fork();
    bool ok = vm_image_prepare(&image, NULL, &error) && file_holds(image.initrd, "rdma_rxe.ko");
    if (other == 0)
        _exit(!ok);
    assert_ok(ok, &error);
    assert_int_equal(host_wait(other), 0);
    assert_true(file_holds("downloads", "-qq linux-image-" RELEASE " linux-modules-extra-" RELEASE
                                        " linux-modules-" RELEASE " -o"));
    assert_false(file_holds("downloads", "\ndownload"));
    assert_int_not_equal(access("cache/railyard/guests/download", F_OK), 0);
}

static void a_failed_download_quotes_apt(void **state)
{
    (void)state;
    use_apt();
    put("bin/apt-get", "#!/bin/sh\necho 'E: no route to the mirror'; exit 100\n");
    assert_refused("no route to the mirror");
}

int main(void)
{
    host_path(first_path, "%s", getenv("PATH"));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(unpacks_modules_in_the_order_of_their_dependencies, make_kernel,
                                        remove_kernel),
        cmocka_unit_test_setup_teardown(reuses_the_cache_until_the_kernel_changes, make_kernel,
                                        remove_kernel),
        cmocka_unit_test_setup_teardown(a_damaged_module_is_named, make_kernel, remove_kernel),
        cmocka_unit_test_setup_teardown(two_builders_share_one_download, make_kernel, remove_kernel),
        cmocka_unit_test_setup_teardown(a_failed_download_quotes_apt, make_kernel, remove_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
