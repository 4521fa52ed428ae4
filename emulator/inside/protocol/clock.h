/*
 * The memory that a program under the model clock shares with the emulator. The emulator sends its descriptor
 * as the only message on a connection to the service, and the program sends a byte whenever it falls idle.
 */
#ifndef EMULATOR_INSIDE_PROTOCOL_CLOCK_H
#define EMULATOR_INSIDE_PROTOCOL_CLOCK_H

#include <stdint.h>

#define CLOCK_SERVICE "clock"
#define CLOCK_VARIABLE "RAILYARD_CLOCK"
#define CLOCK_MODEL "model"
#define CLOCK_WALL "wall"

/* The lowest bit of `activity`. The rest counts what the program has done. */
#define CLOCK_IDLE UINT64_C(1)

struct clock_page {
    /* The emulator's. */
    _Atomic uint64_t elapsed_ps;
    _Atomic uint64_t met_wall_clock; /* 1 once a message has gone to or come from an unclocked program */
    _Atomic uint64_t overran;        /* 1 once wall time has come in while a GPU program computed */
    /* The program's. */
    _Atomic uint64_t activity;
    _Atomic uint64_t sent, handled; /* the relay's frames, and the NCCL service's requests and replies */
    _Atomic uint64_t gpu_calls;     /* above 0 in a program that uses GPUs */
    _Atomic uint64_t holds;         /* the GPU libraries have work to do */
    _Atomic uint64_t waiting;       /* 1 while it waits for a GPU */
};

#endif
