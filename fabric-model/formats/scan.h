/* Lines of a tool's output, and the words, numbers and links on them. */
#ifndef FABRIC_MODEL_FORMATS_SCAN_H
#define FABRIC_MODEL_FORMATS_SCAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "fabric-model/topology/link_speed.h"

enum {
    SCAN_LINE_BYTES = 1024, /* the rest of a longer line is dropped */
};

struct lines {
    const char *next, *end;
    uint32_t number;
    char text[SCAN_LINE_BYTES];
};

struct lines lines_of(const char *bytes, size_t length);
/* Takes LF, CRLF or CR. Control characters become spaces, and curly quotes straight ones. */
bool lines_next(struct lines *lines);
/* Whether a line in the first MiB matches, before any that starts a section of a scenario. */
bool lines_sniff(const char *bytes, size_t length, bool (*matches)(const char *line));

/* Each of these skips spaces, and moves `at` past what it reads. Letter case does not count. */
bool take(const char **at, const char *expected);
bool take_number(const char **at, uint32_t *number);
bool take_hex(const char **at, uint64_t *number);
/* "[4]" */
bool take_port(const char **at, uint32_t *number);
/* "4x"; false for a width that no link has. */
bool take_width(const char **at, uint8_t *width);
/* A lane's signalling rate, as in "25.78125 Gbps" or "10.0 Gbps (FDR10)". */
bool take_speed(const char **at, enum link_speed *speed);
/* "4xNDR" or "4x NDR". Nothing is set unless both parts are known. */
bool take_link(const char **at, uint8_t *width, enum link_speed *speed);

#endif
