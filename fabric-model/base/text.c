#include "fabric-model/base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fabric-model/base/array.h"

static bool make_room(struct text *text, size_t extra)
{
    if (!text->failed && !ARRAY_RESERVE(text->bytes, text->capacity, (uint64_t)text->length + extra + 1))
        text->failed = true;
    return !text->failed;
}

void text_append(struct text *text, const void *bytes, size_t length)
{
    if (!make_room(text, length))
        return;

    char *end = text->bytes + text->length;

    text->length += (uint32_t)length;
    end[length] = '\0';
    if (length > 0)
        memcpy(end, bytes, length);
}

void text_print(struct text *text, const char *format, ...)
{
    size_t length = 0;

    while (make_room(text, length)) {
        const size_t room = text->capacity - text->length;
        va_list arguments;

        va_start(arguments, format);
        const int32_t written = vsnprintf(text->bytes + text->length, room, format, arguments);
        va_end(arguments);
        text->failed = written < 0;
        length = (size_t)written;
        if (length < room) {
            text->length += (uint32_t)length;
            return;
        }
    }
}

const char *text_string(const struct text *text)
{
    return text->bytes ? text->bytes : "";
}

void text_free(struct text *text)
{
    free(text->bytes);
    *text = (struct text){0};
}

int32_t text_cut(const char *string, size_t most_bytes)
{
    size_t length = strnlen(string, most_bytes);

    while (length > 0 && (string[length] & 0xc0) == 0x80)
        length--;
    return (int32_t)length;
}
