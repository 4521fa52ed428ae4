/* The output of one command within a saved file, and its lines. */
#ifndef SCENARIOS_EVIDENCE_PART_H
#define SCENARIOS_EVIDENCE_PART_H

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
};

struct part {
    enum part_kind kind;
    const char *file_name;
    const char *host;        /* where pdsh or clush ran the command; NULL when the file does not say */
    const char *start, *end; /* in the file's text or, with a host, in that host's numbered lines */
    uint32_t first_line, last_line;
};

const char *part_tool(enum part_kind kind);
/* Appends the lines as a walk gives them, among as many empty ones as keep their numbers. */
void part_copy(const struct part *part, struct text *out);

/* Walks a part's lines. Each is cut to the buffer, and loses the blanks around it and a mail's "> ". */
struct line_walk {
    const char *start, *next, *end; /* the first is where `text` was copied from */
    uint32_t number;
    bool is_numbered, too_long;
    char text[EVIDENCE_LINE_BYTES];
};

void line_walk_start(struct line_walk *walk, const struct part *part);
bool line_walk_next(struct line_walk *walk);

#endif
