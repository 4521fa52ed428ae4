/* Starts a guest that is a small QEMU machine with the kernel's Soft-RoCE devices. */
#ifndef EMULATOR_RXE_QEMU_H
#define EMULATOR_RXE_QEMU_H

#include <limits.h>
#include <stdio.h>

#include "emulator/guest/guest.h"

/* What every guest boots from. It owns no memory. */
struct vm_image {
    char qemu[PATH_MAX];
    char kernel[PATH_MAX];
    char initrd[PATH_MAX];
    bool kvm;
};

/* Finds the boot image in the cache or builds it. Blocks, the first time for as long as a kernel takes to
 * download, and says so on `progress` unless that is NULL. May be called on any thread. */
bool vm_image_prepare(struct vm_image *image, FILE *progress, struct error *error);

/* As guest_launch(). */
struct guest *qemu_start(uv_loop_t *loop, const struct vm_image *image, const struct guest_config *config,
                         struct error *error);

#endif
