/* In UTF-8 the curly quotes are three bytes long, and differ only in the last. */
#include "fabric-model/base/curly_quote.h"

#include <stdint.h>

bool curly_quote_at(const char *string)
{
    const uint8_t *bytes = (const uint8_t *)string;

    return bytes[0] == 0xe2 && bytes[1] == 0x80 && bytes[2] >= 0x98 && bytes[2] <= 0x9f;
}

bool curly_quote_in_line(const char *string)
{
    for (; *string && *string != '\n'; string++)
        if (curly_quote_at(string))
            return true;
    return false;
}
