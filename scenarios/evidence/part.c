#include "scenarios/evidence/part.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

const char *part_tool(enum part_kind kind)
{
    static const char *const tools[PART_KINDS] = {"ibqueryerrors", "perfquery", "iblinkinfo", "ibnetdiscover",
                                                  "nccl-tests"};

    return tools[kind];
}

void part_copy(const struct part *part, struct text *out)
{
    struct line_walk walk;
    uint32_t line = 1;

    for (line_walk_start(&walk, part); line_walk_next(&walk);) {
        for (; line < walk.number; line++)
            text_append(out, "\n", 1);
        text_append(out, walk.text, strlen(walk.text));
    }
    if (part->end[-1] == '\n')
        text_append(out, "\n", 1);
}

void line_walk_start(struct line_walk *walk, const struct part *part)
{
    walk->next = part->start;
    walk->end = part->end;
    walk->number = part->first_line - 1;
    walk->is_numbered = part->host != NULL;
}

bool line_walk_next(struct line_walk *walk)
{
    if (walk->next >= walk->end)
        return false;
    walk->number++;
    if (walk->is_numbered) {
        walk->number = (uint32_t)strtoul(walk->next, NULL, 10);
        walk->next += strcspn(walk->next, " ");
    }
    walk->start = walk->next + strspn(walk->next, " \t>");

    size_t length = strcspn(walk->start, "\n");

    walk->next = walk->start + length + (walk->start[length] == '\n');
    while (length > 0 && isspace((uint8_t)walk->start[length - 1]))
        length--;
    walk->too_long = length >= sizeof walk->text;
    length = MIN(length, sizeof walk->text - 1);
    memcpy(walk->text, walk->start, length);
    walk->text[length] = '\0';
    return true;
}
