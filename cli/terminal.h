/*
 * The user's terminal, on standard input, while a program on a node has one of its own. It is raw only while
 * it is held. One process holds it at a time, and only from the foreground. If that process dies, even of
 * SIGKILL, a guard process puts the modes back.
 */
#ifndef CLI_TERMINAL_H
#define CLI_TERMINAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "emulator/inside/protocol/terminal.h"

/* Whether it is standard output and standard error too. */
bool terminal_is_every_stream(void);
/* Reserves it for this process. False if there is none, it is another's, or this is a background job. */
bool terminal_claim(void);
/* Claims it and makes it raw, if it can. Returns whether it is held. */
bool terminal_hold(void);
/* Restores it, and gives up the claim. */
void terminal_release(void);

/* That of the first standard stream that is a terminal, or else 24 by 80. */
struct terminal_size terminal_size(void);
/* With the modes, if it is claimed. */
struct terminal_setup terminal_describe(void);
/* SIGINT or SIGQUIT if the key would have sent that before the terminal was held, and otherwise 0. */
int32_t terminal_signal_of_key(uint8_t key);

/*
 * A held terminal goes on turning LF into CR LF, for the sake of background jobs that print to it. A node's
 * terminal has done that already. This rewrites the bytes, and if it must the modes, so that they reach the
 * screen as they are. It returns their new length; call terminal_end_output() once they are written.
 */
uint32_t terminal_begin_output(uint8_t *bytes, uint32_t length);
void terminal_end_output(void);

#endif
