/* ICU does all the converting. */
#include "scenarios/input/utf8.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unicode/ucnv.h>
#include <unicode/utf8.h>

void utf8_convert(struct text *out, const char *encoding, const char *bytes, size_t length)
{
    const size_t capacity = U8_MAX_LENGTH * length + 1;
    char *converted = capacity <= INT32_MAX ? malloc(capacity) : NULL;
    UErrorCode status = converted ? U_ZERO_ERROR : U_MEMORY_ALLOCATION_ERROR;
    const int32_t converted_length =
        ucnv_convert("UTF-8", encoding, converted, (int32_t)capacity, bytes, (int32_t)length, &status);

    if (U_SUCCESS(status))
        text_append(out, converted, (size_t)converted_length);
    else
        out->failed = true;
    free(converted);
}

json_t *utf8_json(const char *bytes, size_t length)
{
    struct text valid = {0};

    for (const char *nul; length && (nul = memchr(bytes, '\0', length)); bytes = nul + 1) {
        utf8_convert(&valid, "UTF-8", bytes, (size_t)(nul - bytes));
        text_print(&valid, "\ufffd");
        length -= (size_t)(nul + 1 - bytes);
    }
    utf8_convert(&valid, "UTF-8", length ? bytes : "", length);

    json_t *string = valid.failed ? NULL : json_stringn_nocheck(valid.bytes, valid.length);

    text_free(&valid);
    return string;
}

json_t *utf8_json_string(const char *string)
{
    return utf8_json(string, strlen(string));
}

json_t *utf8_json_text(const struct text *text)
{
    return text->failed ? NULL : utf8_json(text_string(text), text->length);
}

size_t utf8_length(const char *string)
{
    size_t length = 0;

    for (; *string; string++)
        length += !U8_IS_TRAIL(*string);
    return length;
}
