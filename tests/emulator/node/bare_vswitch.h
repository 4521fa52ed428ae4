/* A data path that is a virtual switch with no guests. Only the first two nodes may be connected. */
#ifndef TESTS_EMULATOR_NODE_BARE_VSWITCH_H
#define TESTS_EMULATOR_NODE_BARE_VSWITCH_H

#include "emulator/node/vswitch.h"

extern const struct datapath bare_vswitch;

#endif
