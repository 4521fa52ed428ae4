#include "emulator/soft/sysfs_tree.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include <sys/stat.h>

#define SHARED_PREFIX "constant="

enum {
    LINE_BYTES = 2048,
};

struct line {
    char text[LINE_BYTES];
    size_t length;
};

static void check(struct sysfs_tree *tree, bool succeeded)
{
    if (!succeeded && !tree->failure)
        tree->failure = errno;
}

static struct sysfs_folder entry_of(const struct sysfs_folder *folder, const char *name)
{
    struct sysfs_folder entry = *folder;
    const size_t length = strlen(entry.path);
    assert(length + strlen(name) < sizeof entry.path);
    memcpy(entry.path + length, name, strlen(name) + 1);
    return entry;
}

/* The text is followed by `end`. */
#define FORMAT_LINE(line, format, end)                                                                       \
    do {                                                                                                     \
        va_list arguments;                                                                                   \
        va_start(arguments, format);                                                                         \
        (void)vsnprintf((line).text, sizeof(line).text - 1, format, arguments);                              \
        va_end(arguments);                                                                                   \
        (line).length = strlen((line).text);                                                                 \
        memcpy((line).text + (line).length++, (const char[]){end, '\0'}, 2);                                 \
    } while (false)

struct sysfs_folder sysfs_folder(const struct sysfs_folder *parent, const char *format, ...)
{
    struct line name;
    FORMAT_LINE(name, format, '/');
    return entry_of(parent, name.text);
}

struct sysfs_folder sysfs_make_folder(const struct sysfs_folder *parent, const char *format, ...)
{
    struct line name;
    FORMAT_LINE(name, format, '/');
    const struct sysfs_folder folder = entry_of(parent, name.text);
    check(folder.tree, mkdirat(folder.tree->root, folder.path, 0755) == 0 || errno == EEXIST);
    return folder;
}

void sysfs_link(const struct sysfs_folder *folder, const char *name, const struct sysfs_folder *target)
{
    /* The target's own name is always spelled out, since programs take the link's last part for it. */
    size_t shared = 0;
    for (size_t i = 0; folder->path[i] == target->path[i] && target->path[i] && target->path[i + 1]; i++)
        if (target->path[i] == '/')
            shared = i + 1;
    struct sysfs_folder way = {0};
    for (const char *slash = folder->path + shared; (slash = strchr(slash, '/')); slash++)
        way = entry_of(&way, "../");
    way = entry_of(&way, target->path + shared);
    way.path[strlen(way.path) - 1] = '\0';
    check(folder->tree, symlinkat(way.path, folder->tree->root, entry_of(folder, name).path) == 0);
}

void sysfs_binary(const struct sysfs_folder *folder, const char *name, const void *bytes, size_t length)
{
    int file = openat(folder->tree->root, entry_of(folder, name).path,
                      O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444);
    check(folder->tree, file >= 0 && write(file, bytes, length) == (ssize_t)length);
    if (file >= 0)
        close(file);
}

void sysfs_constant(const struct sysfs_folder *folder, const char *name, const char *format, ...)
{
    struct line line;
    FORMAT_LINE(line, format, '\n');
    if (strchr(line.text, '/') || line.length + sizeof SHARED_PREFIX > NAME_MAX) {
        sysfs_binary(folder, name, line.text, line.length);
        return;
    }
    const struct sysfs_folder shared = {folder->tree, SHARED_PREFIX};
    const struct sysfs_folder original = entry_of(&shared, line.text);
    const struct sysfs_folder entry = entry_of(folder, name);
    const int root = folder->tree->root;
    if (linkat(root, original.path, root, entry.path, 0) == 0)
        return;
    sysfs_binary(&shared, line.text, line.text, line.length);
    check(folder->tree, linkat(root, original.path, root, entry.path, 0) == 0);
}

/* A write and a change of size are two steps. Between them the file ends in empty lines, so that a reader
 * never finds part of a value. */
static bool rewrite(int file, struct line *line)
{
    struct line old;
    const ssize_t got = read(file, old.text, sizeof old.text);
    if (got < 0)
        return false;
    old.length = (size_t)got;
    if (old.length == line->length && memcmp(old.text, line->text, old.length) == 0)
        return true;
    const size_t longer = MAX(old.length, line->length);
    memset(old.text + old.length, '\n', longer - old.length);
    memset(line->text + line->length, '\n', longer - line->length);
    return (old.length == 0 || old.length == longer || pwrite(file, old.text, longer, 0) >= 0) &&
           pwrite(file, line->text, longer, 0) >= 0 &&
           (line->length == longer || ftruncate(file, (off_t)line->length) == 0);
}

void sysfs_variable(const struct sysfs_folder *folder, const char *name, const char *format, ...)
{
    struct line line;
    FORMAT_LINE(line, format, '\n');
    int file = openat(folder->tree->root, entry_of(folder, name).path,
                      O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0644);
    check(folder->tree, file >= 0 && rewrite(file, &line));
    if (file >= 0)
        close(file);
}
