/* Text files as people save them: reading them, and replacing them whole. */
#ifndef SCENARIOS_INPUT_FILE_H
#define SCENARIOS_INPUT_FILE_H

#include <stdbool.h>

#include "fabric-model/base/text.h"

enum {
    MAX_FILE_MIB = 128
};

/*
 * Fills an empty text with the file ("-" is standard input) as valid UTF-8, tidied by pasted_tidy(). The text
 * stays empty on failure.
 */
bool file_read(const char *path, struct text *text, struct error *error);

/* host_replace_file() on FOLDER/NAME, with Ctrl-C put off until it is done. */
bool file_write(const char *folder, const char *name, const struct text *text, struct error *error);
/* The same, and frees the text. */
bool file_write_text(const char *folder, const char *name, struct text *text, struct error *error);
/* Makes the folder and its parents, and checks that files can be written there. */
bool file_make_folder(const char *folder, struct error *error);

#endif
