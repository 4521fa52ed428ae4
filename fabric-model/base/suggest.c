#include "fabric-model/base/suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
    LONGEST_NAME = 96
};

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Edits that turn one name into the other, where swapping two neighbours is one edit. */
static uint32_t edit_distance(const char *a, uint32_t a_length, const char *b, uint32_t b_length)
{
    uint32_t rows[3][LONGEST_NAME + 1] = {{0}};

    for (uint32_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (uint32_t i = 1; i <= a_length; i++) {
        uint32_t *row = rows[i % 3];
        const uint32_t *above = rows[(i + 2) % 3];

        row[0] = i;
        for (uint32_t j = 1; j <= b_length; j++) {
            row[j] = MIN(MIN(row[j - 1], above[j]) + 1, above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], rows[(i + 1) % 3][j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void suggestion_consider(struct suggestion *suggestion, const char *candidate)
{
    const size_t typed_length = strlen(suggestion->typed);
    const size_t length = strlen(candidate);
    const size_t most_edits = 1 + length / 3;

    if (typed_length > LONGEST_NAME || length > LONGEST_NAME || typed_length > length + most_edits)
        return;

    const uint32_t distance =
        edit_distance(suggestion->typed, (uint32_t)typed_length, candidate, (uint32_t)length);

    if (distance > most_edits || (suggestion->hint[0] && distance >= suggestion->distance))
        return;
    suggestion->distance = distance;
    (void)snprintf(suggestion->hint, sizeof suggestion->hint, "; did you mean \"%s\"?", candidate);
}

const char *suggestion_hint(const struct suggestion *suggestion)
{
    return suggestion->hint;
}
