/* The rxe data path: a node that runs a program is a QEMU guest with a kernel Soft-RoCE device on each rail.
 */
#ifndef EMULATOR_RXE_RXE_H
#define EMULATOR_RXE_RXE_H

#include "emulator/core/datapath.h"

extern const struct datapath rxe_datapath;

#endif
