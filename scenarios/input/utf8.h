/* Turns bytes of unknown origin into valid UTF-8, which JSON and YAML insist on. */
#ifndef SCENARIOS_INPUT_UTF8_H
#define SCENARIOS_INPUT_UTF8_H

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>

#include "fabric-model/base/text.h"

/* Appends the bytes as UTF-8. What is no character in `encoding`, an ICU name, becomes U+FFFD. */
void utf8_convert(struct text *out, const char *encoding, const char *bytes, size_t length);
/* A JSON string of UTF-8 bytes, in which NUL becomes U+FFFD too. NULL when memory runs out. */
json_t *utf8_json(const char *bytes, size_t length);
json_t *utf8_json_string(const char *string);
/* Also NULL when writing the text ran out of memory. */
json_t *utf8_json_text(const struct text *text);
/* How many characters a valid string has. */
size_t utf8_length(const char *string);

#endif
