/* Starts a guest that is a set of namespaces: railyard-keeper, from emulator/inside/holder/. */
#ifndef EMULATOR_SOFT_HOLDER_H
#define EMULATOR_SOFT_HOLDER_H

#include "emulator/guest/guest.h"
#include "fabric-model/base/text.h"

struct keeper {
    char program[PATH_MAX];
    char libraries[PATH_MAX]; /* the folder of the drop-ins */
};

bool keeper_find(struct keeper *keeper, struct error *error);
/* Makes a node and throws it away. The error says what this machine forbids, and what to do about it. */
bool keeper_try(const struct keeper *keeper, struct error *error);
/* As vm_start(). The keeper gets a copy of `door`. */
struct vm *keeper_start(uv_loop_t *loop, const struct keeper *keeper, int door,
                        const struct vm_config *config, struct error *error);
/* `files` is as in MESSAGE_FILES. Programs that are started afterwards see them. */
void keeper_write_files(struct vm *vm, const struct text *files);

#endif
