#include "scenarios/evidence/parts.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "fabric-model/base/array.h"
#include "fabric-model/formats/iblinkinfo.h"
#include "fabric-model/formats/ibnetdiscover.h"
#include "fabric-model/formats/ibsim.h"
#include "scenarios/evidence/counters.h"
#include "scenarios/input/foreign.h"
#include "scenarios/nccl_log/reader.h"

enum {
    STRAY_BYTES = 72,
};

struct splitter {
    struct parts *parts;
    const struct logged_runs *runs;     /* of the whole file */
    struct part *open;                  /* the last part, if lines may be added to it */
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

static bool is_of_counters(const char *line)
{
    return ibqueryerrors_claims(line) || is_perfquery(line);
}

/* The kind that a line is of whatever part is open; PART_KINDS for none. */
static enum part_kind kind_by_itself(const struct splitter *splitter, const struct line_walk *walk)
{
    const char *line = walk->text;

    if (ibqueryerrors_claims(line))
        return PART_IBQUERYERRORS;
    if (is_perfquery(line))
        return PART_PERFQUERY;
    if ((strstr(line, "==(") && !strstr(line, "<==(")) || iblinkinfo_is_line(line))
        return PART_IBLINKINFO;
    if (!MATCHES(line, "ibwarn:*") && ibnetdiscover_sniff(line, strlen(line)))
        return PART_IBNETDISCOVER;
    return logged_runs_have_line(splitter->runs, walk->number) ? PART_NCCL_TESTS : PART_KINDS;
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
        /* A comment, perhaps after the prefix of srun or mpirun. */
        return MATCHES(line, "#*", "*[]:] #*", "*[]:]#*");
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

/* Whether a line gives a count of link errors above 0, as one does that `grep -H` has put a file's name
 * before. */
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

/* `here` is the part that the line would start, of whatever kind. */
static bool place_line(struct splitter *splitter, const struct line_walk *walk, struct part here,
                       struct error *error)
{
    const char *line = walk->text;

    here.kind = line[0] ? kind_by_itself(splitter, walk) : PART_KINDS;
    here.first_line = walk->number;
    if (here.kind == PART_KINDS && !(splitter->open && line[0] && continues(splitter, line))) {
        if (line[0] != '#' && counts_errors(line))
            return error_set(error, ERROR_INPUT,
                             "%s:%u: this line counts errors, but does not start as those of ibqueryerrors "
                             "and perfquery do; take off what was put before it, or remove it",
                             here.file_name, walk->number);
        if (strspn(line, "#`") < strlen(line))
            add_stray(splitter->parts, walk);
        splitter->previous[0] = '\0';
        return true;
    }
    if (here.kind != PART_KINDS &&
        (!splitter->open || here.kind != splitter->open->kind || starts_again(splitter, line)) &&
        !open_part(splitter, here, error))
        return false;
    extend_part(splitter, walk);
    return true;
}

/* Splits one host's lines, or a whole file but for the lines that it leaves with their hosts. */
static bool split_lines(struct parts *parts, const struct logged_runs *runs, struct part lines,
                        struct error *error)
{
    struct splitter splitter = {.parts = parts, .runs = runs};
    struct line_walk walk;

    for (line_walk_start(&walk, &lines); line_walk_next(&walk); lines.start = walk.next) {
        if (!lines.host && hosts_take_line(&parts->hosts, &walk))
            splitter.open = NULL;
        else if (!place_line(&splitter, &walk, lines, error))
            return false;
    }
    return true;
}

static int by_first_line(const void *one, const void *other)
{
    const struct part *first = one;
    const struct part *second = other;

    return (first->first_line > second->first_line) - (first->first_line < second->first_line);
}

bool parts_split(struct parts *parts, const char *text, const char *file_name, struct error *error)
{
    const size_t length = strlen(text);
    struct part lines = {.file_name = file_name, .start = text, .end = text + length, .first_line = 1};
    struct logged_runs runs = {0};

    *parts = (struct parts){0};
    if (foreign_is_scenario(text) || ibsim_sniff(text, length))
        return true;

    bool ok = (logged_runs_read(&runs, text, length, error) || error_prefix(error, "%s:", file_name)) &&
              hosts_find(&parts->hosts, &lines, is_of_counters, error) &&
              split_lines(parts, &runs, lines, error);

    for (uint32_t i = 0; ok && i < parts->hosts.count; i++) {
        const struct host_output *host = &parts->hosts.items[i];

        lines.host = host->name;
        lines.start = text_string(&host->lines);
        lines.end = lines.start + host->lines.length;
        ok = host->lines.failed ? error_out_of_memory(error) : split_lines(parts, &runs, lines, error);
    }
    logged_runs_free(&runs);
    if (parts->count > 1)
        qsort(parts->items, parts->count, sizeof *parts->items, by_first_line);
    return ok && (!parts->strays.failed || error_out_of_memory(error));
}

void parts_free(struct parts *parts)
{
    free(parts->items);
    hosts_free(&parts->hosts);
    text_free(&parts->strays);
    *parts = (struct parts){0};
}
