/*
 * The software that a node is given. Its /etc/ld.so.preload names each library, so the loader has them before
 * it searches for anything, whatever a program's environment, RPATH or parent may be.
 */
#include "emulator/inside/holder/holder.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fabric-model/base/array.h"
#include "fabric-model/base/text.h"

/* On the PATH of every shell, with or without an environment. */
#define NODE_PROGRAMS "/usr/local/bin"
/* AddressSanitizer exits unless the path of the first library holds "libasan.so". That guards its malloc(),
 * which none of these libraries hides. */
#define FIRST_LIBRARY NODE_SOFTWARE "/ahead-of-libasan.so"

/* Folders within that of the drop-ins. A node gets each lib*.so.N in them, and each program in their bin. */
static const struct package {
    const char *folder;
    uint32_t options; /* that the node must have */
} packages[] = {
    {".", 0},
    {"gpus", HOLDER_GPUS},
};

static void add_file(const char *folder, const char *name, const char *target)
{
    file_write(target, "", 0);
    must(bind_over(path_join(folder, name).text, target), "show %s/%s", folder, name);
}

static void add_library(const char *folder, const char *name, struct text *preloads)
{
    struct path library = path_join(NODE_LIBRARIES, name);
    add_file(folder, name, library.text);
    text_print(preloads, "%s\n", library.text);
    *strrchr(library.text, '.') = '\0';
    (void)unlink(library.text); /* of two versions, the later gets the link */
    must(symlink(name, library.text) == 0, "link %s", library.text);
}

static int is_library(const struct dirent *entry)
{
    return fnmatch("lib*.so.+([0-9])", entry->d_name, FNM_EXTMATCH) == 0;
}

static void add_libraries(const char *folder, struct text *preloads)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_library, alphasort);
    must(count >= 0, "read %s", folder);
    for (int i = 0; i < count; i++) {
        add_library(folder, entries[i]->d_name, preloads);
        free(entries[i]);
    }
    free(entries);
}

static void add_programs(const char *folder)
{
    static bool has_room;
    DIR *entries = opendir(folder);
    must(entries != NULL || errno == ENOENT, "read %s", folder);
    if (entries == NULL)
        return;
    if (!has_room)
        open_up_files(NODE_PROGRAMS);
    has_room = true;
    for (const struct dirent *entry; (entry = readdir(entries)) != NULL;) {
        if (entry->d_name[0] == '.')
            continue;
        struct path program = path_join(NODE_PROGRAMS, entry->d_name);
        remove_entry(program.text);
        show_entry(path_join(folder, entry->d_name).text, program.text);
    }
    closedir(entries);
}

static void add_hosts_preloads(struct text *preloads)
{
    FILE *list = fopen(PRELOAD_LIST, "re");
    if (list == NULL)
        return;
    for (char line[PATH_MAX]; fgets(line, sizeof line, list) != NULL;)
        text_print(preloads, "%s", line);
    (void)fclose(list);
}

void software_install(const char *folder, uint32_t options)
{
    struct text preloads = {0};
    make_folders(NODE_LIBRARIES);
    add_file(folder, HOLDER_HOOKS, FIRST_LIBRARY);
    if (options & HOLDER_GPUS)
        add_file(folder, "gpus/python.zip", NODE_PYTHON);
    text_print(&preloads, FIRST_LIBRARY "\n");
    for (size_t i = 0; i < ARRAY_LENGTH(packages); i++) {
        if ((packages[i].options & options) != packages[i].options)
            continue;
        struct path package = path_join(folder, packages[i].folder);
        add_libraries(package.text, &preloads);
        add_programs(path_join(package.text, "bin").text);
    }
    add_hosts_preloads(&preloads);
    must(!preloads.failed, "list the libraries");
    file_replace(PRELOAD_LIST, text_string(&preloads));
    text_free(&preloads);
}
