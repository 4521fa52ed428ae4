/* Starts a guest that is a set of namespaces: it runs the namespace holder of emulator/inside/holder/, which
 * is installed as railyard-keeper. */
#ifndef EMULATOR_SOFT_HOLDER_H
#define EMULATOR_SOFT_HOLDER_H

#include "emulator/guest/guest.h"
#include "emulator/node/service.h"
#include "fabric-model/base/text.h"

struct holder {
    char program[PATH_MAX];
    char libraries[PATH_MAX]; /* the folder of the drop-ins */
    uint32_t options;         /* a sum of enum holder_option */
};

bool holder_find(struct holder *holder, struct error *error);
/* Makes a node and throws it away. The error says what this machine forbids, and what to do about it. */
bool holder_try(const struct holder *holder, struct error *error);
/* The same for a node with a private view. `disk` is a folder that is made and removed. */
bool holder_try_view(const char *disk, struct error *error);
/* As guest_launch(). The holder listens for each of `services`, which ends in NULL, and gets a copy of
 * `acceptor`. */
struct guest *holder_start(uv_loop_t *loop, const struct holder *holder,
                           const struct service *const *services, int acceptor,
                           const struct guest_config *config, struct error *error);

#endif
