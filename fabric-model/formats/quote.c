#include "fabric-model/formats/quote.h"

#include <string.h>

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

/* JSON gives a character by its number as \u0009, and Graphviz as the entity &#9;. */
static void quote(struct text *out, const char *string, bool with_entities)
{
    text_append(out, "\"", 1);
    for (const uint8_t *at = (const uint8_t *)string; *at; at++) {
        if (*at == '"' || *at == '\\')
            text_print(out, "\\%c", *at);
        else if (*at < ' ' || *at == '\x7f' || (*at == '&' && with_entities))
            text_print(out, with_entities ? "&#%u;" : "\\u%04x", *at);
        else
            text_append(out, at, 1);
    }
    text_append(out, "\"", 1);
}

void quote_json(struct text *out, const char *string)
{
    quote(out, string, false);
}

void quote_dot(struct text *out, const char *string)
{
    quote(out, string, true);
}

/* Of the control character, U+FFFE or U+FFFF that starts here (XML 1.0, section 2.2); otherwise 0. */
static size_t forbidden_length(const uint8_t *at)
{
    if (at[0] == 0xef && at[1] == 0xbf && (at[2] == 0xbe || at[2] == 0xbf))
        return 3;
    return *at < ' ' && !strchr("\t\n\r", *at);
}

static const char *entity(uint8_t byte)
{
    static const char *const entities[] = {
        ['\r'] = "&#13;", ['"'] = "&quot;", ['&'] = "&amp;", ['\''] = "&#39;", ['<'] = "&lt;", ['>'] = "&gt;",
    };

    return byte < sizeof entities / sizeof *entities ? entities[byte] : NULL;
}

void quote_xml(struct text *out, const char *string)
{
    for (const uint8_t *at = (const uint8_t *)string; *at;) {
        const size_t forbidden = forbidden_length(at);
        const char *substitute = forbidden ? REPLACEMENT_CHARACTER : entity(*at);

        if (substitute) {
            text_append(out, substitute, strlen(substitute));
            at += forbidden ? forbidden : 1;
        } else {
            text_append(out, at++, 1);
        }
    }
}

void quote_csv(struct text *out, const char *string)
{
    const bool is_formula = string[0] && strchr("=+-@\t\r", string[0]);
    const bool needs_quotes = is_formula || strpbrk(string, ",;\"\r\n");

    if (needs_quotes)
        text_print(out, "\"%s", is_formula ? "'" : "");
    for (const char *at = string; *at; at++)
        text_append(out, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
    if (needs_quotes)
        text_append(out, "\"", 1);
}

void quote_shell(struct text *out, const char *string)
{
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-./:=+";
    const char *quote = !string[0] || string[strspn(string, plain)] ? "'" : "";

    text_print(out, "%s", quote);
    for (; *string; string++)
        text_print(out, *string == '\'' ? "'\\'%c" : "%c", *string);
    text_print(out, "%s", quote);
}
