/*
 * A program's terminal. A small process leads the terminal's session and runs the program as its foreground
 * job, as a shell would. Were the program itself the leader, the kernel would discard its Ctrl-Z, and would
 * hang up on what it leaves running.
 */
#ifndef EMULATOR_INSIDE_AGENT_TERMINAL_H
#define EMULATOR_INSIDE_AGENT_TERMINAL_H

#include <stdbool.h>

#include "emulator/inside/protocol/terminal.h"

/* Opens both ends, in the devpts under `root`. False sets errno. */
bool terminal_open(const char *root, const struct terminal_setup *setup, int *master, int *slave);
void terminal_resize(int master, struct terminal_size size);
/* The character that ends the input. */
char terminal_end_key(int master);
/*
 * For the leader of a new session, with every signal blocked and the terminal on its standard streams. It
 * returns only in a child, which is the foreground job. `reports` receives the child's pid, and then a byte
 * whenever it stops. The leader exits with the child's status, as a shell gives it.
 */
void terminal_start_job(int reports);

#endif
