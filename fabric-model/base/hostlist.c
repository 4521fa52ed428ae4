#include "fabric-model/base/hostlist.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define DIGITS "0123456789"
#define SPACES " \t\r\n"
#define SEPARATORS "," SPACES

enum {
    MAX_DIGITS = 18
}; /* so that no number, nor the count of a range, overflows */

struct range {
    uint64_t first, last;
    int32_t width;      /* digits to pad to */
    int32_t last_width; /* digits in the last number as typed */
};

static uint64_t number_at(const char *digits, size_t length)
{
    uint64_t number = 0;

    for (size_t i = 0; i < length; i++)
        number = 10 * number + (uint64_t)(digits[i] - '0');
    return number;
}

static bool read_number(const char **at, uint64_t *number, int32_t *width, struct error *error)
{
    const char *digits = *at + strspn(*at, SPACES);
    const size_t length = strspn(digits, DIGITS);

    if (!*digits)
        return error_set(error, ERROR_INPUT, "a \"[\" is never closed");
    if (length == 0)
        return error_set(error, ERROR_INPUT, "expected a number at \"%.16s\"", digits);
    if (length > MAX_DIGITS)
        return error_set(error, ERROR_INPUT, "a number has more than %d digits", MAX_DIGITS);
    *number = number_at(digits, length);
    *width = (int32_t)length;
    *at = digits + length + strspn(digits + length, SPACES);
    return true;
}

/* Moves from the "[" or "," before a range to the "," or "]" after it. */
static bool read_range(const char **at, struct range *range, struct error *error)
{
    ++*at;
    if (!read_number(at, &range->first, &range->width, error))
        return false;
    range->last = range->first;
    range->last_width = range->width;
    if (**at == '-') {
        ++*at;
        if (!read_number(at, &range->last, &range->last_width, error))
            return false;
    }
    if (range->last < range->first)
        return error_set(error, ERROR_INPUT, "the range %" PRIu64 "-%" PRIu64 " runs backwards", range->first,
                         range->last);
    if (!**at)
        return error_set(error, ERROR_INPUT, "a \"[\" is never closed");
    if (**at != ',' && **at != ']')
        return error_set(error, ERROR_INPUT, "expected \",\", \"-\" or \"]\" at \"%.16s\"", *at);
    return true;
}

/* How many names a part of a list stands for, and how long the longest is. */
struct extent {
    uint64_t names; /* stops at UINT32_MAX + 1, which is past any limit */
    size_t length;
};

static uint64_t capped(uint64_t names)
{
    return MIN(names, (uint64_t)UINT32_MAX + 1);
}

/* Moves from a "[" to its "]". */
static bool measure_group(const char **at, struct extent *group, struct error *error)
{
    *group = (struct extent){0};
    while (**at != ']') {
        struct range range;

        if (!read_range(at, &range, error))
            return false;

        const size_t width = (size_t)MAX(range.width, range.last_width);

        group->names = capped(group->names + range.last - range.first + 1);
        group->length = MAX(width, group->length);
    }
    return true;
}

/* Moves to the separator or the NUL after the entry. */
static bool measure_entry(const char **at, struct extent *entry, struct error *error)
{
    *entry = (struct extent){.names = 1};
    for (; **at && !strchr(SEPARATORS, **at); ++*at) {
        struct extent part = {.names = 1, .length = 1};

        if (**at == ']')
            return error_set(error, ERROR_INPUT, "a \"]\" has no \"[\" before it");
        if (**at == '[' && !measure_group(at, &part, error))
            return false;
        entry->names = capped(part.names > UINT32_MAX ? part.names : entry->names * part.names);
        entry->length += part.length;
    }
    if (entry->length >= HOSTLIST_NAME_BYTES)
        return error_set(error, ERROR_INPUT, "a name is longer than %d bytes", HOSTLIST_NAME_BYTES - 1);
    return true;
}

static bool check_list(const char *list, uint32_t max_names, struct error *error)
{
    uint64_t names = 0;

    for (const char *at = list; *(at += strspn(at, SEPARATORS));) {
        struct extent entry;

        if (!measure_entry(&at, &entry, error))
            return false;
        names += entry.names;
        if (names > max_names)
            return error_set(error, ERROR_INPUT, "it has more than %" PRIu32 " names, the limit", max_names);
    }
    return names > 0 || error_set(error, ERROR_INPUT, "it has no names");
}

struct expansion {
    hostlist_visitor *visit;
    void *context;
    struct error *error;
    const char *entry_end;
    char name[HOSTLIST_NAME_BYTES];
};

/* Completes the name from the rest of a checked entry. It recurses once a group, so the name bounds it. */
static bool expand_rest(struct expansion *expansion, const char *at, size_t length)
{
    const size_t plain = strcspn(at, "[" SEPARATORS);

    memcpy(expansion->name + length, at, plain);
    length += plain;
    at += plain;
    if (*at != '[') {
        expansion->name[length] = '\0';
        expansion->entry_end = at;
        return expansion->visit(expansion->context, expansion->name, expansion->error);
    }

    const char *rest = at + strcspn(at, "]") + 1;

    while (*at != ']') {
        struct range range;

        if (!read_range(&at, &range, expansion->error))
            return false;
        for (uint64_t number = range.first; number <= range.last; number++) {
            const int32_t digits = snprintf(expansion->name + length, sizeof expansion->name - length,
                                            "%0*" PRIu64, range.width, number);

            if (!expand_rest(expansion, rest, length + (size_t)digits))
                return false;
        }
    }
    return true;
}

bool hostlist_expand(const char *list, uint32_t max_names, hostlist_visitor *visit, void *context,
                     struct error *error)
{
    struct expansion expansion = {.visit = visit, .context = context, .error = error, .entry_end = list};

    if (!check_list(list, max_names, error))
        return error_prefix(error, "bad node list \"%.80s\": ", list);
    for (;;) {
        const char *entry = expansion.entry_end + strspn(expansion.entry_end, SEPARATORS);

        if (!*entry)
            return true;
        if (!expand_rest(&expansion, entry, 0))
            return false;
    }
}

/* A name split around its last number before any "/". */
struct numbered {
    const char *name;
    size_t stem_length;
    int32_t width; /* 0 when the name has no number that a range could hold */
    uint64_t number;
    const char *tail;
};

static struct numbered split_name(const char *name)
{
    size_t end = strcspn(name, "/");

    while (end > 0 && !isdigit((uint8_t)name[end - 1]))
        end--;

    size_t start = end;

    while (start > 0 && end - start < MAX_DIGITS && isdigit((uint8_t)name[start - 1]))
        start--;
    return (struct numbered){name, start, (int32_t)(end - start), number_at(name + start, end - start),
                             name + end};
}

static bool share_brackets(const struct numbered *a, const struct numbered *b)
{
    return a->width > 0 && b->width > 0 && a->stem_length == b->stem_length &&
           memcmp(a->name, b->name, a->stem_length) == 0 && strcmp(a->tail, b->tail) == 0;
}

static bool continues(const struct range *range, const struct numbered *name)
{
    const bool outgrew_padding = name->width > range->width && name->name[name->stem_length] != '0';

    return name->number == range->last + 1 && (name->width == range->width || outgrew_padding);
}

/* Appends the range that the names start with, and returns how many of them it holds. */
static uint32_t append_range(struct text *list, const char *const *names, uint32_t name_count)
{
    const struct numbered first = split_name(names[0]);
    struct range range = {.first = first.number, .last = first.number, .width = first.width};
    uint32_t taken = 1;

    for (; taken < name_count; taken++, range.last++) {
        const struct numbered next = split_name(names[taken]);

        if (!continues(&range, &next))
            break;
    }
    text_print(list, "%0*" PRIu64, range.width, range.first);
    if (taken > 1)
        text_print(list, "-%0*" PRIu64, range.width, range.last);
    return taken;
}

/* Appends the entry that the names start with, and returns how many of them it holds. */
static uint32_t append_entry(struct text *list, const char *const *names, uint32_t name_count)
{
    const struct numbered first = split_name(names[0]);
    uint32_t alike = 1;

    for (; alike < name_count; alike++) {
        const struct numbered next = split_name(names[alike]);

        if (!share_brackets(&first, &next))
            break;
    }
    if (alike == 1) {
        text_print(list, "%s", names[0]);
        return 1;
    }
    text_append(list, first.name, first.stem_length);
    for (uint32_t done = 0; done < alike;) {
        text_print(list, "%c", done ? ',' : '[');
        done += append_range(list, names + done, alike - done);
    }
    text_print(list, "]%s", first.tail);
    return alike;
}

void hostlist_compress(struct text *list, const char *const *names, uint32_t name_count)
{
    for (uint32_t done = 0; done < name_count;) {
        if (done > 0)
            text_print(list, ",");
        done += append_entry(list, names + done, name_count - done);
    }
}
