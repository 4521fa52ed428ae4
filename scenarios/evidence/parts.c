#include "scenarios/evidence/parts.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric-model/base/array.h"
#include "fabric-model/formats/iblinkinfo.h"
#include "fabric-model/formats/ibnetdiscover.h"
#include "fabric-model/formats/ibsim.h"
#include "scenarios/evidence/counters.h"
#include "scenarios/nccl_log/nccl_log.h"

enum {
    STRAY_BYTES = 72,
};

struct splitter {
    struct parts *parts;
    struct part *open;                  /* the last part, if there is one */
    bool has_summary;                   /* of ibqueryerrors, which ends its output */
    char first[EVIDENCE_LINE_BYTES];    /* the open part's first line that names a device */
    char previous[EVIDENCE_LINE_BYTES]; /* the line before, if it was of the open part */
};

#define MATCHES(line, ...) matches(line, (const char *const[]){__VA_ARGS__, NULL})

static bool matches(const char *line, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if ((**patterns == '*' || **patterns == '\\' || **patterns == *line) &&
            fnmatch(*patterns, line, 0) == 0)
            return true;
    return false;
}

const char *part_tool(enum part_kind kind)
{
    static const char *const tools[PART_KINDS] = {"ibqueryerrors", "perfquery", "iblinkinfo", "ibnetdiscover",
                                                  "nccl-tests"};

    return tools[kind];
}

void line_walk_start(struct line_walk *walk, const struct part *part)
{
    walk->next = part->start;
    walk->end = part->end;
    walk->number = part->first_line - 1;
}

bool line_walk_next(struct line_walk *walk)
{
    if (walk->next >= walk->end)
        return false;

    const char *start = walk->next + strspn(walk->next, " \t>");
    size_t length = strcspn(start, "\n");

    walk->next = start + length + (start[length] == '\n');
    while (length > 0 && isspace((uint8_t)start[length - 1]))
        length--;
    walk->too_long = length >= sizeof walk->text;
    length = MIN(length, sizeof walk->text - 1);
    memcpy(walk->text, start, length);
    walk->text[length] = '\0';
    walk->number++;
    return true;
}

bool ibqueryerrors_claims(const char *line)
{
    return MATCHES(line, "Errors for \"*", "Errors for 0x*", "Data Counters for 0x*", "GUID 0x* port *:*",
                   "Link info:*", "## Summary:*checked*", "##*ports checked*", "##*PMA query failures",
                   "## Thresholds:*", "## Suppres*:*", "Suppressing:*");
}

bool ibqueryerrors_wraps(const char *previous, const char *line)
{
    const char *open = strrchr(previous, '[');

    if (!*previous || !*line || ibqueryerrors_claims(line))
        return false;
    if (MATCHES(previous, "Link info:*"))
        return !MATCHES(previous, "*\"*\"*)") && strpbrk(line, "\")");
    if (open && !strchr(open, ']'))
        return strchr(line, ']') != NULL;
    return strchr("]:", previous[strlen(previous) - 1]) && line[0] == '[' && isupper((uint8_t)line[1]);
}

static bool is_perfquery(const char *line)
{
    return MATCHES(line, "# *ounters: Lid *", "# *ounters: DR path *", "PortSelect:.*") ||
           (MATCHES(line, "*:.*") && counter_find(line, strcspn(line, ":")) != COUNTER_KINDS);
}

/* The kind that a line is of whatever stands around it; PART_KINDS for none. */
static enum part_kind kind_by_itself(const char *line)
{
    if (ibqueryerrors_claims(line))
        return PART_IBQUERYERRORS;
    if (is_perfquery(line))
        return PART_PERFQUERY;
    if ((strstr(line, "==(") && !strstr(line, "<==(")) || iblinkinfo_is_line(line))
        return PART_IBLINKINFO;
    if (!MATCHES(line, "ibwarn:*") && ibnetdiscover_sniff(line, strlen(line)))
        return PART_IBNETDISCOVER;
    return MATCHES(line, "# nccl-tests version *") || nccl_log_recognise(line, strlen(line)) ? PART_NCCL_TESTS
                                                                                             : PART_KINDS;
}

static bool continues(const struct splitter *splitter, const char *line)
{
    switch (splitter->open->kind) {
    case PART_IBQUERYERRORS:
        return strcmp(line, "##") == 0 || ibqueryerrors_wraps(splitter->previous, line);
    case PART_PERFQUERY:
        return MATCHES(line, "*:.*") && !memchr(line, ' ', strcspn(line, ":"));
    case PART_IBLINKINFO:
        return strstr(splitter->previous, "==(") && !MATCHES(splitter->previous, "*\"*)") &&
               strpbrk(line, "\")");
    case PART_IBNETDISCOVER:
        return MATCHES(line, "# Initiated from *", "# Max of *", "# * Nodes", "# Chassis *", "\\[[0-9]*",
                       "devid=*", "sysimgguid=*", "switchguid=*", "caguid=*", "rtguid=*", "Chassis *",
                       "Non-Chassis Nodes", "Hostname: *");
    default:
        return line[0] == '#' || strstr(line, " NCCL INFO ") || MATCHES(line, "NCCL version *");
    }
}

/* Whether the same tool has been run again. A listing of the fabric then starts over. */
static bool starts_again(const struct splitter *splitter, const char *line)
{
    const char *link = strstr(line, "==(");

    switch (splitter->open->kind) {
    case PART_IBQUERYERRORS:
        return splitter->has_summary && (line[0] != '#' || MATCHES(line, "## Summary:*"));
    case PART_IBLINKINFO:
        return strncmp(line, splitter->first, link ? (size_t)(link - line) + 1 : sizeof splitter->first) == 0;
    case PART_IBNETDISCOVER:
        return splitter->first[0] &&
               (MATCHES(line, "# Topology file:*") || strcmp(line, splitter->first) == 0);
    default:
        return false;
    }
}

/* Whether a line gives a count of link errors above 0, as one does that pdsh has put a host's name before. */
static bool counts_errors(const char *line)
{
    for (uint32_t i = 0; i <= COUNTER_LINK_DOWNED; i++) {
        const char *name = counter_name((enum counter)i);
        const char *at = strstr(line, name);

        if (!at)
            continue;
        at += strlen(name);
        if (MATCHES(at, " == [1-9]*") || (MATCHES(at, ":.*") && strchr("123456789", at[strspn(at, ":.")])))
            return true;
    }
    return false;
}

static void add_stray(struct parts *parts, const struct line_walk *walk)
{
    char shown[STRAY_BYTES + 1] = {0};

    if (++parts->stray_count > MOST_STRAYS_SHOWN)
        return;
    memcpy(shown, walk->text, (size_t)text_cut(walk->text, STRAY_BYTES));
    for (char *at = shown; *at; at++)
        if (iscntrl((uint8_t)*at))
            *at = ' ';
    text_print(&parts->strays, "%sline %u \"%s%s\"", parts->stray_count > 1 ? ", " : "", walk->number, shown,
               strlen(walk->text) > STRAY_BYTES ? "..." : "");
}

static bool open_part(struct splitter *splitter, struct part part, struct error *error)
{
    struct parts *parts = splitter->parts;

    if (parts->count == MAX_PARTS)
        return error_set(error, ERROR_INPUT, "%s:%u: a file holds the output of at most %d commands",
                         part.file_name, part.first_line, MAX_PARTS);
    if (!ARRAY_RESERVE(parts->items, parts->capacity, parts->count + 1))
        return error_out_of_memory(error);
    splitter->open = &parts->items[parts->count++];
    *splitter->open = part;
    splitter->has_summary = false;
    splitter->first[0] = '\0';
    return true;
}

static void extend_part(struct splitter *splitter, const struct line_walk *walk)
{
    const size_t bytes = strlen(walk->text) + 1;

    splitter->open->end = walk->next;
    splitter->open->last_line = walk->number;
    splitter->has_summary |= MATCHES(walk->text, "## Summary:*");
    if (!splitter->first[0] && (splitter->open->kind != PART_IBNETDISCOVER ||
                                MATCHES(walk->text, "Switch*", "Ca*", "Hca*", "SW *", "CA *")))
        memcpy(splitter->first, walk->text, bytes);
    memcpy(splitter->previous, walk->text, bytes);
}

bool parts_split(struct parts *parts, const char *text, const char *file_name, struct error *error)
{
    struct part here = {.file_name = file_name, .start = text, .end = text + strlen(text), .first_line = 1};
    struct splitter splitter = {.parts = parts};
    struct line_walk walk;

    *parts = (struct parts){0};
    if (ibsim_sniff(text, strlen(text)))
        return true;
    for (line_walk_start(&walk, &here); line_walk_next(&walk); here.start = walk.next) {
        if (parts->count == 0 && (MATCHES(walk.text, "fabric:*", "jobs:*", "{*\"fabric\"*", "{*fabric:*")))
            break;
        here.kind = walk.text[0] ? kind_by_itself(walk.text) : PART_KINDS;
        here.first_line = walk.number;
        if (here.kind == PART_KINDS && !(splitter.open && walk.text[0] && continues(&splitter, walk.text))) {
            if (walk.text[0] != '#' && counts_errors(walk.text))
                return error_set(
                    error, ERROR_INPUT,
                    "%s:%u: this line counts errors, but does not start as those of ibqueryerrors and "
                    "perfquery do; take off what was put before it, or remove it",
                    file_name, walk.number);
            if (strspn(walk.text, "#`") < strlen(walk.text))
                add_stray(parts, &walk);
            splitter.previous[0] = '\0';
            continue;
        }
        if (here.kind != PART_KINDS &&
            (!splitter.open || here.kind != splitter.open->kind || starts_again(&splitter, walk.text)) &&
            !open_part(&splitter, here, error))
            return false;
        extend_part(&splitter, &walk);
    }
    return !parts->strays.failed || error_out_of_memory(error);
}

void parts_free(struct parts *parts)
{
    free(parts->items);
    text_free(&parts->strays);
    *parts = (struct parts){0};
}

void part_copy(const struct part *part, struct text *out)
{
    for (uint32_t line = 1; line < part->first_line; line++)
        text_append(out, "\n", 1);
    text_append(out, part->start, (size_t)(part->end - part->start));
}
