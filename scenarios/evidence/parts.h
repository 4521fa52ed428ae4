/*
 * Splits what an operator saved into the output of one tool each, by what the lines hold. Prompts, warnings
 * and prose may stand anywhere; they are counted, so that no line is passed over in silence.
 */
#ifndef SCENARIOS_EVIDENCE_PARTS_H
#define SCENARIOS_EVIDENCE_PARTS_H

#include "fabric-model/base/text.h"

enum part_kind {
    PART_IBQUERYERRORS,
    PART_PERFQUERY,
    PART_IBLINKINFO,
    PART_IBNETDISCOVER,
    PART_NCCL_TESTS,
    PART_KINDS,
};

enum {
    MAX_PARTS = 4096, /* of one file */
    EVIDENCE_LINE_BYTES = 4096,
    MOST_STRAYS_SHOWN = 5,
};

struct part {
    enum part_kind kind;
    const char *file_name;
    const char *start, *end; /* in the file's text */
    uint32_t first_line, last_line;
};

struct parts {
    struct part *items;
    uint32_t count, capacity;
    uint32_t stray_count; /* lines that are neither blank nor of any part */
    struct text strays;   /* the first few, as `line 3 "..."` */
};

/* The parts borrow the text and the name. A scenario or a net file of ibsim has none. Free them after a
 * failure too. */
bool parts_split(struct parts *parts, const char *text, const char *file_name, struct error *error);
void parts_free(struct parts *parts);

const char *part_tool(enum part_kind kind);
/* Appends the part behind as many empty lines as keep its lines' numbers. */
void part_copy(const struct part *part, struct text *out);

/* Walks a part's lines. Each is cut to the buffer, and loses the blanks around it and a mail's "> ". */
struct line_walk {
    const char *next, *end;
    uint32_t number;
    bool too_long;
    char text[EVIDENCE_LINE_BYTES];
};

void line_walk_start(struct line_walk *walk, const struct part *part);
bool line_walk_next(struct line_walk *walk);

/* Whether a line is ibqueryerrors' own, and whether it is the rest of `previous`, which was wrapped. */
bool ibqueryerrors_claims(const char *line);
bool ibqueryerrors_wraps(const char *previous, const char *line);

#endif
