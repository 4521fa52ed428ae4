/*
 * A string that grows. Zero is a valid empty text. Running out of memory is sticky: write freely, then
 * check `failed` once.
 */
#ifndef FABRIC_MODEL_BASE_TEXT_H
#define FABRIC_MODEL_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "fabric-model/base/error.h"

struct text {
    char *bytes; /* ends in NUL; NULL until something is written */
    uint32_t length;
    uint32_t capacity;
    bool failed;
};

void text_append(struct text *text, const void *bytes, size_t length);
void text_print(struct text *text, const char *format, ...) PRINTF_LIKE(2);
/* Never NULL. */
const char *text_string(const struct text *text);
void text_free(struct text *text);

/* For "%.*s": the length of the longest start of a UTF-8 string that has whole characters and at most so many
 * bytes. */
int32_t text_cut(const char *string, size_t most_bytes);

/* The ending of a regular noun that follows this count. */
static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

#endif
