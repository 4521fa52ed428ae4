/* Has apt fetch the distribution's generic kernel, as an ordinary user and without installing it. */
#include "emulator/rxe/kernel.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/host/files.h"
#include "emulator/host/interrupt.h"
#include "emulator/host/process.h"
#include "fabric-model/base/array.h"

#define ELSEWHERE "unpack a kernel that has rdma_rxe and 9p, and name its folder in RAILYARD_KERNEL_ROOT"

enum {
    MAX_PACKAGES = 4,
    PACKAGE_NAME_BYTES = 96,
    MAX_APT_ARGUMENTS = 12
};

struct download {
    const char *folder;
    FILE *progress;
    char lists_option[PATH_MAX]; /* empty while apt reads the system's package lists */
    char packages[MAX_PACKAGES][PACKAGE_NAME_BYTES];
    uint32_t package_count;
};

static bool run_apt(const struct download *download, const char *const *command, struct text *output,
                    struct error *error)
{
    const char *arguments[MAX_APT_ARGUMENTS] = {NULL};
    uint32_t count = 0;
    for (; command[count] != NULL; count++)
        arguments[count] = command[count];
    if (download->lists_option[0] != '\0') {
        arguments[count++] = download->lists_option;
        arguments[count++] = "-oDir::Cache::pkgcache=";
        arguments[count] = "-oDir::Cache::srcpkgcache=";
    }
    return host_run_interruptibly(arguments, download->folder, output, error);
}

/* A package of one release has its number right after the prefix; a metapackage has a word there. */
static bool holds_kernel_files(const char *name)
{
    static const char *const prefixes[] = {"linux-image-", "linux-binary-", "linux-modules-",
                                           "linux-modules-extra-"};
    for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++) {
        size_t length = strlen(prefixes[i]);
        if (strncmp(name, prefixes[i], length) == 0 && name[length] >= '0' && name[length] <= '9')
            return true;
    }
    return false;
}

static void add_package(struct download *download, const char *line)
{
    char name[PACKAGE_NAME_BYTES];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(line, "\n"), line);
    for (uint32_t i = 0; i < download->package_count; i++)
        if (strcmp(download->packages[i], name) == 0)
            return;
    if (holds_kernel_files(name) && download->package_count < MAX_PACKAGES)
        memcpy(download->packages[download->package_count++], name, sizeof name);
}

static void add_dependencies(struct download *download, const char *package)
{
    static const char label[] = "Depends: ";
    struct text answer = {0};
    struct error unknown_package;
    if (run_apt(download, (const char *[]){"apt-cache", "depends", package, NULL}, &answer, &unknown_package))
        for (const char *at = strstr(text_string(&answer), label); at != NULL; at = strstr(at + 1, label))
            add_package(download, at + strlen(label));
    text_free(&answer);
}

static bool name_packages(struct download *download, struct error *error)
{
    /* Debian's, then Ubuntu's. Their cloud kernels lack rxe. */
    static const char *const metapackages[] = {"linux-image-amd64", "linux-image-generic"};
    download->package_count = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(metapackages) && download->package_count == 0; i++)
        add_dependencies(download, metapackages[i]);
    if (download->package_count == 0)
        return error_set(error, ERROR_MACHINE, "apt knows neither %s nor %s", metapackages[0],
                         metapackages[1]);
    /* Ubuntu's image leaves some of its modules to a package that only it names. */
    add_dependencies(download, download->packages[0]);
    return true;
}

static bool fetch_packages(struct download *download, struct error *error)
{
    if (!name_packages(download, error))
        return false;
    host_announce(download->progress, "Downloading %s for the guests; nothing is installed",
                  download->packages[0]);
    const char *command[MAX_APT_ARGUMENTS] = {"apt-get", "download", "-qq"};
    for (uint32_t i = 0; i < download->package_count; i++)
        command[3 + i] = download->packages[i];
    struct text output = {0};
    bool ok = run_apt(download, command, &output, error);
    text_free(&output);
    return ok;
}

/* Mirrors drop old kernels, so the system's lists go stale, and only root could refresh those. */
static bool fetch_own_lists(struct download *download, struct error *error)
{
    char partial[PATH_MAX];
    host_path(partial, "%s/lists/partial", download->folder);
    host_path(download->lists_option, "-oDir::State::Lists=%s/lists", download->folder);
    host_announce(download->progress, "Fetching current package lists to find a kernel");
    struct text output = {0};
    bool ok = host_make_folders(partial, error) &&
              run_apt(download, (const char *[]){"apt-get", "update", "-qq", NULL}, &output, error);
    text_free(&output);
    return ok;
}

static int is_package_file(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return suffix != NULL && strcmp(suffix, ".deb") == 0;
}

static bool unpack_packages(const char *folder, struct error *error)
{
    struct dirent **files = NULL;
    struct text output = {0};
    bool ok = true;
    for (int i = scandir(folder, &files, is_package_file, NULL); i-- > 0;) {
        const char *command[] = {"dpkg-deb", "-x", files[i]->d_name, ".", NULL};
        ok = ok && host_run_interruptibly(command, folder, &output, error);
        free(files[i]);
    }
    free(files);
    text_free(&output);
    return ok;
}

bool kernel_can_download(struct error *error)
{
    char apt[PATH_MAX];
    return host_find_program("apt-get", apt) ||
           error_set(error, ERROR_MACHINE,
                     "no readable kernel in /boot has rdma_rxe and 9p, and there is no apt to fetch one; "
                     "install your distribution's generic kernel, or " ELSEWHERE);
}

bool kernel_download(const char *folder, FILE *progress, struct kernel *kernel, struct error *error)
{
    struct download download = {.folder = folder, .progress = progress};
    if (!kernel_can_download(error))
        return false;
    if (!fetch_packages(&download, error) &&
        !(interrupt_check(error) && fetch_own_lists(&download, error) && fetch_packages(&download, error)))
        return interrupt_check(error) &&
               error_prefix(error, "cannot download a kernel; check the network, or " ELSEWHERE ": ");
    if (!unpack_packages(folder, error))
        return false;
    return kernel_find(folder, kernel) ||
           error_set(error, ERROR_MACHINE, "%s lacks rdma_rxe or 9p; " ELSEWHERE, download.packages[0]);
}
