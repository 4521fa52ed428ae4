/*
 * Chooses and orders a guest's kernel modules. An unpacked package has no modules.dep, which is what libkmod
 * reads, so the dependencies come from each module's own `depends=` field.
 */
#include "emulator/rxe/kernel.h"

#include <fts.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/host/files.h"
#include "emulator/inside/protocol/agent.h"
#include "emulator/rxe/archive.h"
#include "fabric-model/base/array.h"

/* A name that starts with '?' may be absent: rxe needed crc32_generic until Linux 6.14, without saying so. */
const char *const kernel_wanted_modules[] = {
    "virtio_pci",     "virtio_console", "virtio_net", "9pnet_virtio", "9p",
    "?crc32_generic", "rdma_rxe",       "rdma_ucm",   NULL,
};

enum {
    MODULE_NAME_BYTES = 64
};

struct module {
    char name[MODULE_NAME_BYTES];
    char *path; /* NULL when it is built into the kernel */
    bool chosen;
};

struct catalogue {
    struct module *modules;
    uint32_t count;
    uint32_t capacity;
    uint32_t packed_count;
};

/* The kernel treats '-' and '_' in a module's name alike. */
static void copy_name(char name[MODULE_NAME_BYTES], const char *source, size_t length)
{
    snprintf(name, MODULE_NAME_BYTES, "%.*s", (int)length, source);
    for (char *dash = strchr(name, '-'); dash != NULL; dash = strchr(dash, '-'))
        *dash = '_';
}

static bool catalogue_add(struct catalogue *catalogue, const char *path, bool built_in)
{
    const char *file = basename(path);
    const char *suffix = strstr(file, ".ko");
    if (suffix == NULL)
        return true;
    if (!ARRAY_RESERVE(catalogue->modules, catalogue->capacity, catalogue->count + 1))
        return false;
    struct module *module = &catalogue->modules[catalogue->count++];
    copy_name(module->name, file, (size_t)(suffix - file));
    module->path = built_in ? NULL : strdup(path);
    return built_in || module->path != NULL;
}

static bool add_files(struct catalogue *catalogue, const struct kernel *kernel, struct error *error)
{
    char folder[PATH_MAX];
    host_path(folder, "%s/kernel", kernel->modules);
    FTS *walk = fts_open((char *[]){folder, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    if (walk == NULL)
        return error_out_of_memory(error);
    bool ok = true;
    for (const FTSENT *entry; ok && (entry = fts_read(walk)) != NULL;)
        ok = entry->fts_info != FTS_F || catalogue_add(catalogue, entry->fts_path, false);
    fts_close(walk);
    return ok || error_out_of_memory(error);
}

static bool add_built_in(struct catalogue *catalogue, const struct kernel *kernel, struct error *error)
{
    char path[PATH_MAX];
    host_path(path, "%s/modules.builtin", kernel->modules);
    struct text list = {0};
    bool ok = host_read_file(path, &list, error);
    for (char *rest = list.bytes; ok && rest != NULL;)
        ok = catalogue_add(catalogue, strsep(&rest, "\n"), true) || error_out_of_memory(error);
    text_free(&list);
    return ok;
}

static struct module *catalogue_find(const struct catalogue *catalogue, const char *name)
{
    for (uint32_t i = 0; i < catalogue->count; i++)
        if (strcmp(catalogue->modules[i].name, name) == 0)
            return &catalogue->modules[i];
    return NULL;
}

/* Names with commas between them. */
static const char *dependencies(const struct text *module)
{
    static const char field[] = "\0depends=";
    const char *found = memmem(text_string(module), module->length, field, sizeof field - 1);
    return found != NULL ? found + sizeof field - 1 : "";
}

static bool pack(struct catalogue *catalogue, const char *name, struct text *initramfs, struct error *error)
{
    bool optional = name[0] == '?';
    struct module *module = catalogue_find(catalogue, name + optional);
    if (module == NULL)
        return optional || error_set(error, ERROR_MACHINE, "it has no module %s", name);
    if (module->chosen || module->path == NULL)
        return true;
    module->chosen = true;

    struct text contents = {0};
    bool ok = unpack_file(module->path, &contents, error);
    for (const char *rest = dependencies(&contents); ok && *rest != '\0';) {
        char needed[MODULE_NAME_BYTES];
        size_t length = strcspn(rest, ",");
        copy_name(needed, rest, length);
        ok = pack(catalogue, needed, initramfs, error);
        rest += length + (rest[length] == ',');
    }
    char entry[PATH_MAX];
    host_path(entry, IMAGE_MODULES "/%03u-%s.ko", catalogue->packed_count++, module->name);
    initramfs_add_file(initramfs, entry, &contents);
    text_free(&contents);
    return ok;
}

bool kernel_pack_modules(const struct kernel *kernel, struct text *initramfs, struct error *error)
{
    struct catalogue catalogue = {0};
    initramfs_add_folder(initramfs, IMAGE_MODULES);
    bool ok = add_files(&catalogue, kernel, error) && add_built_in(&catalogue, kernel, error);
    for (const char *const *name = kernel_wanted_modules; ok && *name != NULL; name++)
        ok = pack(&catalogue, *name, initramfs, error);
    for (uint32_t i = 0; i < catalogue.count; i++)
        free(catalogue.modules[i].path);
    free(catalogue.modules);
    return ok || error_prefix(error, "the kernel %s cannot run a guest: ", kernel->image);
}
