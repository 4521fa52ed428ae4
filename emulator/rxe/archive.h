/* The packed formats in a boot image: compressed kernels and modules, and the cpio archive that Linux
 * unpacks. */
#ifndef EMULATOR_RXE_ARCHIVE_H
#define EMULATOR_RXE_ARCHIVE_H

#include <stdbool.h>

#include "fabric-model/base/error.h"
#include "fabric-model/base/text.h"

/* Reads a file into the empty `contents`, undoing any common compression. */
bool unpack_file(const char *path, struct text *contents, struct error *error);

/* Replaces a bzImage by the ELF kernel inside it, which saves a guest decompressing it. One that QEMU could
 * not boot that way stays as it is. */
void unpack_kernel(struct text *kernel);

/* Entries of an initramfs, which needs no trailer and may be joined to another. */
void initramfs_add_folder(struct text *initramfs, const char *name);
void initramfs_add_file(struct text *initramfs, const char *name, const struct text *contents);

#endif
