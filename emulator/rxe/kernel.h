/* Where a guest's kernel comes from, and the modules that it needs. */
#ifndef EMULATOR_RXE_KERNEL_H
#define EMULATOR_RXE_KERNEL_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

#include "fabric-model/base/error.h"
#include "fabric-model/base/text.h"

struct kernel {
    char image[PATH_MAX];
    char modules[PATH_MAX]; /* a folder */
};

/* The newest readable kernel under `root` that has rxe and 9p. */
bool kernel_find(const char *root, struct kernel *kernel);

bool kernel_can_download(struct error *error);
/* Downloads and unpacks the distribution's generic kernel into an empty folder, installing nothing. */
bool kernel_download(const char *folder, FILE *progress, struct kernel *kernel, struct error *error);

/* The modules that a guest asks for by name; ends in NULL. */
extern const char *const kernel_wanted_modules[];

/* Adds those to an initramfs, each after the ones that it depends on. */
bool kernel_pack_modules(const struct kernel *kernel, struct text *initramfs, struct error *error);

#endif
