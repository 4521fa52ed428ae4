/* Picks out of a guest's console what explains its end. */
#ifndef EMULATOR_GUEST_CONSOLE_H
#define EMULATOR_GUEST_CONSOLE_H

#include <stddef.h>

enum {
    CONSOLE_TAIL_BYTES = 800
};

/* The last lines, each after a line break and an indent, in printable ASCII. It stops at a kernel panic's
 * first line, since the stack dump after that would crowd out the cause. */
void console_tail(const char *console, size_t length, char tail[CONSOLE_TAIL_BYTES]);

#endif
