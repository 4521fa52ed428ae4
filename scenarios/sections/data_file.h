/* A file of figures that a scenario names: a shipped one by its name, or the user's own by its path. */
#ifndef SCENARIOS_SECTIONS_DATA_FILE_H
#define SCENARIOS_SECTIONS_DATA_FILE_H

#include "scenarios/sections/reader.h"

struct data_kind {
    const char *folder;
    const char *noun;
    const char *path_marks;   /* a name with one of these in it is a path */
    const char *default_name; /* for when there is no name */
};

/* `name` is a text, or NULL. */
bool data_file_is_own(const struct data_kind *kind, const struct value *name);
/* The file's root, which the reader's document owns, or NULL. */
const struct value *data_file_read(struct reader *reader, const struct data_kind *kind,
                                   const struct value *name);

#endif
