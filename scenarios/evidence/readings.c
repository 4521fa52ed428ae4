#include "scenarios/evidence/readings.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_UNJUDGED_BYTES = 1024,
    NAME_BYTES = 64,
};

bool readings_number_host(struct readings *readings, const struct part *part, uint32_t *host)
{
    *host = part->host ? name_map_get(&readings->hosts, part->host) : 0;
    if (*host != NO_INDEX)
        return true;
    *host = readings->hosts.count + 1;
    return name_map_put(&readings->hosts, part->host, *host);
}

struct reading *readings_add(struct readings *readings, struct error *error)
{
    if (readings->count == MAX_READINGS) {
        error_format(error, ERROR_INPUT, "the files pass the limit of %d readings of a port", MAX_READINGS);
        return NULL;
    }
    if (!ARRAY_RESERVE(readings->items, readings->capacity, readings->count + 1)) {
        (void)error_out_of_memory(error);
        return NULL;
    }
    return &readings->items[readings->count++];
}

static void add_unjudged(struct text *unjudged, const char *name, size_t length)
{
    char entry[NAME_BYTES];

    (void)snprintf(entry, sizeof entry, "%.*s, ",
                   (int32_t)(length < NAME_BYTES - 3 ? length : NAME_BYTES - 3), name);
    /* These repeat the request, or divide the packets that another counter has counted. */
    if (strstr(entry, "Select") || strstr(entry, "cast"))
        return;
    if (unjudged->length < MOST_UNJUDGED_BYTES && !strstr(text_string(unjudged), entry))
        text_print(unjudged, "%s", entry);
}

void readings_set(struct readings *readings, const char *name, size_t length, uint64_t value, bool wide)
{
    assert(readings->count > 0);

    struct reading *reading = &readings->items[readings->count - 1];
    const enum counter counter = counter_find(name, length);

    if (counter == COUNTER_KINDS) {
        if (value)
            add_unjudged(&readings->unjudged, name, length);
        return;
    }
    reading->values[counter] = value;
    reading->known |= 1U << counter;
    if (value == UINT64_MAX || (!wide && value == counter_limit(counter)))
        reading->saturated |= 1U << counter;
}

void readings_free(struct readings *readings)
{
    free(readings->items);
    name_map_free(&readings->hosts);
    text_free(&readings->unjudged);
    *readings = (struct readings){0};
}

bool take_word(const char **at, const char *word)
{
    *at += strspn(*at, " \t");
    if (strncmp(*at, word, strlen(word)) != 0)
        return false;
    *at += strlen(word);
    return true;
}

bool take_count(const char **at, uint64_t most, uint64_t *count)
{
    char *end = NULL;

    *at += strspn(*at, " \t");
    if (!isdigit((uint8_t) * *at))
        return false;
    errno = 0;
    *count = strtoull(*at, &end, (*at)[1] == 'x' ? 16 : 10);
    *at = end;
    return errno == 0 && *count <= most;
}
