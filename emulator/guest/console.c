/* Picks the last lines of a guest's console for an error message. */
#include "emulator/guest/console.h"

#include <stdbool.h>
#include <string.h>

static size_t length_to_panic(const char *console, size_t length)
{
    static const char panic[] = "Kernel panic";
    const char *start = memmem(console, length, panic, strlen(panic));
    const char *end = start != NULL ? memchr(start, '\n', length - (size_t)(start - console)) : NULL;
    return end != NULL ? (size_t)(end - console) : length;
}

static bool is_printable(char character)
{
    return character >= ' ' && character <= '~';
}

/* Fills the tail from its end, then moves it to the front. */
void console_tail(const char *console, size_t length, char tail[CONSOLE_TAIL_BYTES])
{
    static const char line_start[] = {'\n', ' ', ' '};
    size_t start = CONSOLE_TAIL_BYTES - 1;
    tail[start] = '\0';
    bool in_line = false;
    for (size_t i = length_to_panic(console, length); i > 0 || in_line;) {
        bool line_begins = i == 0 || console[i - 1] == '\n' || start == sizeof line_start;
        if (line_begins && in_line) {
            start -= sizeof line_start;
            memcpy(tail + start, line_start, sizeof line_start);
            in_line = false;
        } else if (start <= sizeof line_start) {
            break;
        } else if (is_printable(console[--i])) {
            tail[--start] = console[i];
            in_line = true;
        }
    }
    memmove(tail, tail + start, CONSOLE_TAIL_BYTES - start);
}
