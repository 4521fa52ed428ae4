/*
 * perfquery prints a block for each port:
 *
 *     # Port counters: Lid 9 port 4 (CapMask: 0x1300)
 *     SymbolErrorCounter:..............67
 */
#include <stdio.h>
#include <string.h>

#include "scenarios/evidence/readings.h"

static bool read_header(struct readings *readings, const struct part *part, const char *line,
                        struct error *error)
{
    const char *at = strstr(line, "Lid ");
    const char *port = strstr(line, " port ");
    uint64_t lid = 0;
    uint64_t number = ALL_PORTS;

    if (!at || !take_word(&at, "Lid") || !take_count(&at, UINT16_MAX, &lid) ||
        (!strstr(line, "all ports") &&
         !(port && take_word(&port, "port") && take_count(&port, ALL_PORTS, &number))))
        return error_set(error, ERROR_INPUT,
                         "expected a LID and a port, as in \"# Port counters: Lid 9 port 4\"");

    struct reading *reading = readings_add(readings, error);

    if (!reading)
        return false;
    reading->port = (struct port_address){.lid = (uint32_t)lid, .number = (uint32_t)number};
    reading->layout = strstr(line, "extended") ? LAYOUT_EXTENDED : LAYOUT_BASIC;
    if (part->host)
        (void)snprintf(reading->port.description, MAX_NAME_BYTES, "%s: lid %u", part->host,
                       reading->port.lid);
    return readings_number_host(readings, part, &reading->port.host) || error_out_of_memory(error);
}

static bool read_field(struct readings *readings, const char *line, struct error *error)
{
    struct reading *reading = &readings->items[readings->count - 1];
    const size_t length = strcspn(line, ":");
    const enum counter counter = counter_find(line, length);
    const char *at = line + length + strspn(line + length, ":.");
    uint64_t value = 0;

    if (!take_count(&at, UINT64_MAX, &value) || (*at && *at != ' ' && *at != '\t')) {
        if (counter != COUNTER_KINDS)
            return error_set(error, ERROR_INPUT, "expected a whole number after %s", counter_name(counter));
        value = 1;
    }
    if (counter != COUNTER_KINDS && reading->known >> counter & 1)
        return error_set(error, ERROR_INPUT,
                         "%s comes twice for one port; keep each \"# Port counters:\" line",
                         counter_name(counter));
    /* Old versions give -x the ordinary heading. */
    if (strncmp(line, "PortUnicast", strlen("PortUnicast")) == 0)
        reading->layout = LAYOUT_EXTENDED;
    readings_set(readings, line, length, value, reading->layout == LAYOUT_EXTENDED);
    return true;
}

bool perfquery_read(struct readings *readings, const struct part *part, struct error *error)
{
    const uint32_t first = readings->count;
    struct line_walk walk;

    for (line_walk_start(&walk, part); line_walk_next(&walk);) {
        const char *line = walk.text;
        bool ok = true;

        if (line[0] == '#' && (strstr(line, "ounters: Lid ") || strstr(line, "ounters: DR path ")))
            ok = read_header(readings, part, line, error);
        else if (strstr(line, ":.") && !memchr(line, ' ', strcspn(line, ":")))
            ok = readings->count > first
                     ? read_field(readings, line, error)
                     : error_set(
                           error, ERROR_INPUT,
                           "these counters are of no known port; keep perfquery's \"# Port counters:\" line");
        if (!ok)
            return error_prefix(error, "%s:%u: ", part->file_name, walk.number);
    }
    return true;
}
