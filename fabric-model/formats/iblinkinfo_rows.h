/* The rows of iblinkinfo's output, each checked by itself. */
#ifndef FABRIC_MODEL_FORMATS_IBLINKINFO_ROWS_H
#define FABRIC_MODEL_FORMATS_IBLINKINFO_ROWS_H

#include "fabric-model/formats/dump.h"

struct row_port {
    uint64_t guid; /* 0 where the layout has none */
    uint32_t lid;
    uint32_t number;
    char description[MAX_NAME_BYTES];
};

struct link_row {
    struct row_port near, far;  /* the far number is 0 without a cable */
    bool is_switch, is_adapter; /* of the near device; -l says neither */
    bool is_down;
    bool is_implied;     /* by the row of its far end, and not listed itself */
    struct dump_end end; /* the line, and the link's rate and state */
};

struct link_rows {
    struct link_row *items;
    uint32_t count, capacity;
};

/* Adds notes to the dump. The caller frees the items either way. */
bool link_rows_parse(struct link_rows *rows, struct dump *dump, const char *bytes, size_t length,
                     struct error *error);
bool link_rows_add(struct link_rows *rows, const struct link_row *row, const struct dump *dump,
                   struct error *error);

#endif
