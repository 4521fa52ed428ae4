/* The terminal that a program asks for. It travels unchanged from `railyard exec` to the node's agent. */
#ifndef EMULATOR_INSIDE_PROTOCOL_TERMINAL_H
#define EMULATOR_INSIDE_PROTOCOL_TERMINAL_H

#include <stdint.h>

enum {
    TERMINAL_KEYS = 32
};

struct terminal_size {
    uint16_t rows, columns;
};

struct terminal_setup {
    struct terminal_size size;
    /* Unless it is 0, the rest are c_iflag, c_lflag and c_cc of the user's own terminal. */
    uint32_t has_modes;
    uint32_t input_modes, local_modes;
    uint8_t keys[TERMINAL_KEYS];
};

#endif
