#include "fabric-model/formats/scan.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "fabric-model/base/curly_quote.h"

enum {
    WORD_BYTES = 16,
    MAX_GUID_DIGITS = 16,
    MAX_NUMBER_DIGITS = 9,
    SNIFFED_BYTES = 1 << 20,
};

static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

/* A lane's signalling rate in whole Gb/s, of 2.5, 5.0, 10.0, 14.0625, 25.78125, 53.125, 106.25 and 212.5. */
static const uint32_t lane_gbps[LINK_SPEED_COUNT] = {
    [LINK_SDR] = 2,  [LINK_DDR] = 5,  [LINK_QDR] = 10,  [LINK_FDR10] = 10, [LINK_FDR] = 14,
    [LINK_EDR] = 25, [LINK_HDR] = 53, [LINK_NDR] = 106, [LINK_XDR] = 212,
};

struct lines lines_of(const char *bytes, size_t length)
{
    const size_t mark = strlen(BYTE_ORDER_MARK);
    const bool marked = length >= mark && memcmp(bytes, BYTE_ORDER_MARK, mark) == 0;

    return (struct lines){.next = marked ? bytes + mark : bytes, .end = length ? bytes + length : bytes};
}

/* Quotes that an editor made curly: U+2018 to U+201B are single, and the next four double. */
static void straighten_quotes(char *at)
{
    while ((at = strchr(at, '\xe2'))) {
        if (curly_quote_at(at)) {
            *at = (uint8_t)at[2] < 0x9c ? '\'' : '"';
            memmove(at + 1, at + 3, strlen(at + 3) + 1);
        }
        at++;
    }
}

bool lines_next(struct lines *lines)
{
    size_t length = 0;

    if (lines->next == lines->end)
        return false;
    for (; lines->next < lines->end && *lines->next != '\n' && *lines->next != '\r'; lines->next++) {
        if (length == SCAN_LINE_BYTES - 1)
            continue;
        lines->text[length] = *lines->next;
        if ((uint8_t)*lines->next < ' ')
            lines->text[length] = ' ';
        length++;
    }
    lines->text[length] = '\0';
    straighten_quotes(lines->text);
    if (lines->next < lines->end && *lines->next == '\r')
        lines->next++;
    if (lines->next < lines->end && *lines->next == '\n')
        lines->next++;
    lines->number++;
    return true;
}

bool take(const char **at, const char *expected)
{
    while (**at == ' ')
        ++*at;
    if ((**at | 0x20) != (*expected | 0x20) || strncasecmp(*at, expected, strlen(expected)) != 0)
        return false;
    *at += strlen(expected);
    return true;
}

bool take_number(const char **at, uint32_t *number)
{
    *at += strspn(*at, " ");

    const size_t digits = strspn(*at, "0123456789");

    if (digits == 0 || digits > MAX_NUMBER_DIGITS)
        return false;
    *number = (uint32_t)strtoul(*at, NULL, 10);
    *at += digits;
    return true;
}

bool take_hex(const char **at, uint64_t *number)
{
    (void)take(at, "0x");

    const size_t digits = strspn(*at, "0123456789abcdefABCDEF");

    if (digits == 0 || digits > MAX_GUID_DIGITS)
        return false;
    *number = strtoull(*at, NULL, 16);
    *at += digits;
    return true;
}

bool take_port(const char **at, uint32_t *number)
{
    return take(at, "[") && take_number(at, number) && take(at, "]");
}

bool take_width(const char **at, uint8_t *width)
{
    const char *after = *at;
    uint32_t lanes = 0;

    if (!take_number(&after, &lanes) || !take(&after, "x") ||
        !(lanes == 1 || lanes == 2 || lanes == 4 || lanes == 8 || lanes == 12))
        return false;
    *at = after;
    *width = (uint8_t)lanes;
    return true;
}

bool take_speed(const char **at, enum link_speed *speed)
{
    uint32_t gbps = 0;

    if (take(at, "FDR10")) {
        *speed = LINK_FDR10;
        return true;
    }
    if (!take_number(at, &gbps))
        return false;
    *at += strspn(*at, ".0123456789");
    if (!take(at, "Gbps"))
        return false;
    for (enum link_speed known = LINK_SDR; known < LINK_SPEED_COUNT; known++) {
        if (lane_gbps[known] == gbps) {
            *speed = take(at, "(FDR10)") ? LINK_FDR10 : known;
            return true;
        }
    }
    return false;
}

bool take_link(const char **at, uint8_t *width, enum link_speed *speed)
{
    char word[WORD_BYTES] = {0};
    uint8_t lanes = 0;

    if (!take_width(at, &lanes))
        return false;
    *at += strspn(*at, " ");
    for (size_t i = 0; i < sizeof word - 1 && isalnum((uint8_t) * *at); i++)
        word[i] = *(*at)++;
    if (!link_speed_find(word, speed))
        return false;
    *width = lanes;
    return true;
}

bool lines_sniff(const char *bytes, size_t length, bool (*matches)(const char *line))
{
    struct lines lines = lines_of(bytes, MIN(length, SNIFFED_BYTES));

    while (lines_next(&lines)) {
        const char *at = lines.text;

        if (take(&at, "fabric:") || take(&at, "jobs:"))
            return false;
        if (matches(lines.text))
            return true;
    }
    return false;
}
