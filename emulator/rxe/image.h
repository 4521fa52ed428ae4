/* The things that a boot image is made from, one by one, for vm_image_prepare() and `railyard doctor`. */
#ifndef EMULATOR_RXE_IMAGE_H
#define EMULATOR_RXE_IMAGE_H

#include "emulator/rxe/kernel.h"
#include "emulator/rxe/qemu.h"

struct guest_programs {
    char agent[PATH_MAX];
    char verbs_library[PATH_MAX];
};

struct kernel_choice {
    bool on_disk; /* otherwise it is the distribution's package */
    struct kernel kernel;
    char entry[PATH_MAX]; /* its folder in the cache */
    bool cached;
};

bool image_find_qemu(char path[PATH_MAX], struct error *error);
bool image_find_programs(struct guest_programs *programs, struct error *error);
/* Makes the folder if need be. */
bool image_find_cache(char folder[PATH_MAX], struct error *error);
bool image_choose_kernel(const char *cache, struct kernel_choice *choice, struct error *error);

#endif
