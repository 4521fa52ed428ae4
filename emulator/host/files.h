/* The host's files and environment. Every call blocks. */
#ifndef EMULATOR_HOST_FILES_H
#define EMULATOR_HOST_FILES_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

#include "fabric-model/base/error.h"
#include "fabric-model/base/text.h"

/* A path that does not fit comes out empty, and so names no file. */
void host_path(char path[PATH_MAX], const char *format, ...) PRINTF_LIKE(2);
/* Prints a line at once, unless `progress` is NULL. */
void host_announce(FILE *progress, const char *format, ...) PRINTF_LIKE(2);
/* NULL when the variable is unset or empty. */
const char *host_setting(const char *name);

/* Both append to `contents`. The first sets errno when it fails. */
bool host_read_to_end(int file, struct text *contents);
bool host_read_file(const char *path, struct text *contents, struct error *error);
/* Readers see the old file or the whole new one. Of several writers, the last wins. */
bool host_replace_file(const char *path, const struct text *contents, struct error *error);
/* The file that a process leaves if it is killed in host_replace_file(). */
void host_draft_path(char draft[PATH_MAX], const char *path, pid_t writer);
bool host_make_folders(const char *path, struct error *error);
void host_remove_tree(const char *path);

/* The folder that holds the running program. */
bool host_own_folder(char folder[PATH_MAX], struct error *error);
/* One of the files that are built or installed with it. */
bool host_find_part(const char *name, char path[PATH_MAX], struct error *error);
/* Looks along $PATH. */
bool host_find_program(const char *name, char path[PATH_MAX]);

#endif
