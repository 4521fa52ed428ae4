/* As NCCL does, it puts the files' variables into the environment, where they are not there already. */
#include "emulator/inside/dropin/nccl/environment.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t\r\n"

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    for (size_t length = strlen(text); length > 0 && strchr(BLANKS, text[length - 1]);)
        text[--length] = '\0';
    return text;
}

static void read_file(const char *path)
{
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t capacity = 0;

    if (!file)
        return;
    while (getline(&line, &capacity, file) > 0) {
        const size_t mark_bytes = strlen(BYTE_ORDER_MARK);
        char *value = strncmp(line, BYTE_ORDER_MARK, mark_bytes) == 0 ? line + mark_bytes : line;
        const char *name = trim(strsep(&value, "="));

        if (value && name[0] != '#')
            setenv(name, trim(value), 0);
    }
    free(line);
    (void)fclose(file);
}

static void read_files(void)
{
    const char *named = getenv("NCCL_CONF_FILE"), *home = getenv("HOME");
    char path[PATH_MAX];

    if (named && *named)
        read_file(named);
    else if (home && snprintf(path, sizeof path, "%s/.nccl.conf", home) < (int)sizeof path)
        read_file(path);
    read_file("/etc/nccl.conf");
}

const char *environment_get(const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, read_files);

    const char *value = getenv(name);

    return value && *value ? value : NULL;
}
