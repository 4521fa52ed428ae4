/* Starts the guest of one node, with its names, addresses and switch ports. */
#ifndef EMULATOR_NODE_BOOT_H
#define EMULATOR_NODE_BOOT_H

#include "emulator/node/guests.h"

/* Of `callbacks`, only on_ready, on_exit and context are read. */
struct guest *boot_node(struct guests *guests, uint32_t node, const struct guest_config *callbacks,
                        struct error *error);
/* The node's /etc/hosts. */
void boot_write_hosts(const struct guests *guests, uint32_t node, struct text *hosts);

#endif
