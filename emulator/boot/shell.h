/* Pieces of a boot script. */
#ifndef EMULATOR_BOOT_SHELL_H
#define EMULATOR_BOOT_SHELL_H

#include "fabric-model/base/text.h"

/* Where cloud-init keeps an instance's files. */
#define CLOUD_INIT_FOLDER "/var/lib/cloud/instance"
/* Ends a step. */
#define SHELL_KEEP_STATUS " || status=$?\n"

/* One word, whatever it holds. */
void shell_quote(struct text *script, const char *word);
/* A step that prints a line of Railyard's own. */
void shell_say(struct text *script, const char *format, ...) PRINTF_LIKE(2);
/* A step that saves a program under this name among cloud-init's scripts, and runs it. */
void shell_run(struct text *script, const char *name, const char *program);

#endif
