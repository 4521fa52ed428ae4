/* Each step only shortens the text or overwrites it, so all work in place. */
#include "scenarios/input/pasted.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fabric-model/base/array.h"

#define ESCAPE "\033"
#define BLANKS " \t\n"
/* A code fence, "$ ", PowerShell's prompt, or "user@host:~$ " and its kin, perhaps after a "(venv) ". */
#define WRAPPING                                                                                             \
    "^(```|(\\([^ )]+\\) )?(\\$|PS [^>]*>|\\[?[[:alnum:]._-]+@[[:alnum:]._-]+(:[^ ]*| [^:]*)?[$#%])( |$))"

enum {
    PROMPT_BYTES = 256,
    MAX_WRAPPING_LINES = 16, /* at each end */
    HIGH_SURROGATES = 0xd800,
    LOW_SURROGATES = 0xdc00,
    SURROGATES = 0x400, /* of each half */
    UNIT_BYTES = 6,     /* of JSON's escape */
};

static const struct substitution {
    const char *found, *meant;
} substitutions[] = {
    {"\r\r\n", "\n"}, /* CRLF that was converted twice, or passed through two terminals */
    {"\r\n", "\n"},   {"\r", "\n"}, {"\u00a0", " "}, {"\u202f", " "}, {"\u200b", ""}, {"\ufeff", ""},
};

/* Of a control sequence or a window title (ECMA-48, 5.4 and 8.3.89); 0 when there is none. */
static size_t escape_length(const char *at)
{
    if (strncmp(at, ESCAPE "[", 2) == 0) {
        const size_t length = 2 + strspn(at + 2, "0123456789:;?");

        return at[length] >= '@' && at[length] <= '~' ? length + 1 : 0;
    }
    if (strncmp(at, ESCAPE "]", 2) == 0) {
        const size_t length = 2 + strcspn(at + 2, "\a\n" ESCAPE);

        return at[length] == '\a' ? length + 1 : 0;
    }
    return strncmp(at, ESCAPE "(B", 3) == 0 ? 3 : 0;
}

static const struct substitution *substitution_at(const char *at)
{
    for (size_t i = 0; i < ARRAY_LENGTH(substitutions); i++) {
        if (*at == substitutions[i].found[0] &&
            strncmp(at, substitutions[i].found, strlen(substitutions[i].found)) == 0)
            return &substitutions[i];
    }
    return NULL;
}

static void substitute_characters(struct text *text)
{
    static const char first_bytes[] = ESCAPE "\r\xc2\xe2\xef";
    char *to = text->bytes + strcspn(text->bytes, first_bytes);

    for (const char *from = to; *from;) {
        const struct substitution *substitution = substitution_at(from);
        const size_t escape = escape_length(from);

        if (substitution) {
            from += strlen(substitution->found);
            to = mempcpy(to, substitution->meant, strlen(substitution->meant));
        } else if (escape) {
            from += escape;
        } else {
            const size_t plain = 1 + strcspn(from + 1, first_bytes);

            memmove(to, from, plain);
            from += plain;
            to += plain;
        }
    }
    *to = '\0';
    text->length = (uint32_t)(to - text->bytes);
}

/* A command that sets NCCL_ALGO is part of the log under it. */
static bool is_wrapping(const regex_t *wrapping, const char *line)
{
    char start[PROMPT_BYTES];

    (void)snprintf(start, sizeof start, "%.*s", PROMPT_BYTES - 1, line);
    start[strcspn(start, "\n")] = '\0';
    return regexec(wrapping, start, 0, NULL, 0) == 0 &&
           !memmem(line, strcspn(line, "\n"), "NCCL_ALGO=", strlen("NCCL_ALGO="));
}

static void blank_head(char *at, const regex_t *wrapping)
{
    for (uint32_t i = 0; i < MAX_WRAPPING_LINES && is_wrapping(wrapping, at += strspn(at, BLANKS)); i++)
        memset(at, ' ', strcspn(at, "\n"));
}

/* An indented line may be part of a YAML text, and stays. */
static void cut_tail(struct text *text, const regex_t *wrapping)
{
    for (uint32_t i = 0; i < MAX_WRAPPING_LINES; i++) {
        uint32_t end = text->length;

        while (end > 0 && (uint8_t)text->bytes[end - 1] <= ' ')
            end--;

        const char *newline = memrchr(text->bytes, '\n', end);

        if (!newline || !is_wrapping(wrapping, newline + 1))
            return;
        text->length = (uint32_t)(newline + 1 - text->bytes);
        text->bytes[text->length] = '\0';
    }
}

/* Of "\ud83d"; 0 when it is no escape of that half of a surrogate pair. */
static uint32_t surrogate_at(const char *at, uint32_t half)
{
    char digits[5] = {0};

    if (strncmp(at, "\\u", 2) != 0 || strnlen(at, UNIT_BYTES) < UNIT_BYTES)
        return 0;
    memcpy(digits, at + 2, 4);

    const uint32_t unit = (uint32_t)strtoul(digits, NULL, 16);

    return unit - half < SURROGATES ? unit : 0;
}

/* JSON escapes an emoji as two halves (RFC 8259, section 7), and YAML only as a whole. */
static void join_surrogates(struct text *text)
{
    char *to = text->bytes + strcspn(text->bytes, "\\");

    for (const char *from = to; *from;) {
        const uint32_t high = surrogate_at(from, HIGH_SURROGATES);
        const uint32_t low = high ? surrogate_at(from + UNIT_BYTES, LOW_SURROGATES) : 0;

        if (low) {
            from += UNIT_BYTES + UNIT_BYTES;
            to += snprintf(to, UNIT_BYTES + UNIT_BYTES, "\\U%08x",
                           0x10000 + (high - HIGH_SURROGATES) * SURROGATES + (low - LOW_SURROGATES));
            continue;
        }
        if (from[0] == '\\' && from[1])
            *to++ = *from++;
        *to++ = *from++;
    }
    *to = '\0';
    text->length = (uint32_t)(to - text->bytes);
}

bool pasted_tidy(struct text *text)
{
    regex_t wrapping;

    if (regcomp(&wrapping, WRAPPING, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    substitute_characters(text);
    blank_head(text->bytes, &wrapping);
    cut_tail(text, &wrapping);
    if (text->bytes[strspn(text->bytes, BLANKS)] == '{')
        join_surrogates(text);
    regfree(&wrapping);
    return true;
}
