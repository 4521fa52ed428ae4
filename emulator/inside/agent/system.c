/* Small system calls that succeed or end the agent. */
#include "emulator/inside/agent/agent.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void die(const char *action_format, ...)
{
    const char *cause = strerror(errno);
    char action[512];
    va_list arguments;
    va_start(arguments, action_format);
    (void)vsnprintf(action, sizeof action, action_format, arguments);
    va_end(arguments);
    dprintf(STDERR_FILENO, FATAL_PREFIX "cannot %s: %s\n", action, cause);
    _exit(EXIT_CANNOT_RUN);
}

struct path path_join(const char *folder, const char *name)
{
    struct path path;
    int length = snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    errno = ENAMETOOLONG;
    must(length < PATH_MAX, "use %s", name);
    return path;
}

void file_write(const char *path, const void *bytes, size_t length)
{
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    must(file >= 0 && write(file, bytes, length) == (ssize_t)length && ftruncate(file, (off_t)length) == 0,
         "write %s", path);
    close(file);
}

void make_folders(const char *path)
{
    struct path partial = path_join(path, "");
    for (char *slash = strchr(partial.text + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        must(mkdir(partial.text, 0755) == 0 || errno == EEXIST, "make %s", partial.text);
        *slash = '/';
    }
}

bool setting_write(const char *path, const char *value)
{
    int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool written = write(file, value, strlen(value)) >= 0;
    close(file);
    return written;
}

void variable_join(const char *name, const char *first, const char *second)
{
    bool both = first && *first && second && *second;
    char *value = NULL;
    must(asprintf(&value, "%s%s%s", first ? first : "", both ? ":" : "", second ? second : "") >= 0 &&
             setenv(name, value, 1) == 0,
         "set %s", name);
    free(value);
}

void variable_append(const char *name, const char *item)
{
    variable_join(name, getenv(name), item);
}
