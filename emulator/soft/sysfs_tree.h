/*
 * Writes a node's part of /sys, which is a tmpfs that the emulator holds open. A file that changes is
 * rewritten in place, since some collectors keep it open. Files that never change share one inode for each
 * value, which saves a page each.
 */
#ifndef EMULATOR_SOFT_SYSFS_TREE_H
#define EMULATOR_SOFT_SYSFS_TREE_H

#include <stddef.h>

#include "fabric-model/base/error.h"

enum {
    SYSFS_PATH_BYTES = 256,
};

struct sysfs_tree {
    int root;
    int failure; /* the first errno, or 0; write freely, then check it once */
};

struct sysfs_folder {
    struct sysfs_tree *tree;
    char path[SYSFS_PATH_BYTES]; /* below the root; ends in a slash unless it is empty */
};

/* The first only names a folder. The second also makes it, in a parent that exists. */
struct sysfs_folder sysfs_folder(const struct sysfs_folder *parent, const char *format, ...) PRINTF_LIKE(2);
struct sysfs_folder sysfs_make_folder(const struct sysfs_folder *parent, const char *format, ...)
    PRINTF_LIKE(2);
/* A relative symbolic link. */
void sysfs_link(const struct sysfs_folder *folder, const char *name, const struct sysfs_folder *target);
/* Each of these two writes one line, and adds its end. */
void sysfs_constant(const struct sysfs_folder *folder, const char *name, const char *format, ...)
    PRINTF_LIKE(3);
void sysfs_variable(const struct sysfs_folder *folder, const char *name, const char *format, ...)
    PRINTF_LIKE(3);
void sysfs_binary(const struct sysfs_folder *folder, const char *name, const void *bytes, size_t length);

#endif
