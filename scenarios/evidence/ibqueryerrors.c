/*
 * ibqueryerrors prints a heading for each device with errors, a line for each such port, with -r a line for
 * its link, and a summary:
 *
 *     Errors for 0x2c90300000010 "leaf"
 *        GUID 0x2c90300000010 port 4: [SymbolErrorCounter == 67] [PortXmitData == 1024 (4.000KB)]
 *            Link info:  9  4[  ] ==( 4X 25.78125 Gbps Active/  LinkUp)==>  0x0002c90300000021  72  1[  ]
 * "host" ( )
 *     ## Summary: 5 nodes checked, 1 bad nodes found
 */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "fabric-model/formats/scan.h"
#include "scenarios/evidence/readings.h"

#define LETTERS_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

struct reader {
    struct readings *readings;
    uint32_t first; /* of the part's readings */
    struct sweep sweep;
    bool is_traffic;
    char description[MAX_NAME_BYTES];
    struct error *error;
};

static void copy_quoted(const char *line, char description[MAX_NAME_BYTES])
{
    const char *open = strchr(line, '"');
    const char *close = strrchr(line, '"');

    description[0] = '\0';
    if (!open || open == close)
        return;

    const size_t length = (size_t)(close - open - 1);

    (void)snprintf(description, MAX_NAME_BYTES, "%.*s",
                   text_cut(open + 1, length < MAX_NAME_BYTES ? length : MAX_NAME_BYTES - 1), open + 1);
}

/* A wrapped line may be broken anywhere, so its blanks mean nothing. */
static void remove_blanks(char *text)
{
    char *to = text;

    for (; *text; text++)
        if (!isspace((uint8_t)*text))
            *to++ = *text;
    *to = '\0';
}

static bool read_counters(const struct reader *reader, const char *at)
{
    while (take_word(&at, "[")) {
        const char *name = at;
        const size_t length = strspn(name, LETTERS_AND_DIGITS);
        const enum counter counter = counter_find(name, length);
        uint64_t value = 0;

        at += length;
        if (!take_word(&at, "==") || !take_count(&at, UINT64_MAX, &value) || !strchr("(]", *at) ||
            !strchr(at, ']'))
            return error_set(
                reader->error, ERROR_INPUT,
                "expected a counter such as [SymbolErrorCounter == 67]; the line is cut off or damaged");
        /* An error counter is followed by its rounded value only if it has 64 bits. */
        readings_set(reader->readings, name, length, value, *at == '(' && counter < COUNTER_XMIT_DATA);
        at = strchr(at, ']') + 1;
    }
    return !strstr(at, "==") ||
           error_set(reader->error, ERROR_INPUT, "a counter lacks its \"[\"; the line is damaged");
}

static bool read_port(struct reader *reader, char *line)
{
    const char *at = line;
    uint64_t guid = 0;
    uint64_t number = ALL_PORTS;

    remove_blanks(line);
    if (!take_word(&at, "GUID") || !take_count(&at, UINT64_MAX, &guid) || !take_word(&at, "port") ||
        !(take_word(&at, "ALL") || take_count(&at, ALL_PORTS, &number)) || !take_word(&at, ":"))
        return error_set(reader->error, ERROR_INPUT,
                         "expected a port, as in \"GUID 0x2c90300000010 port 4:\"");

    struct reading *reading = readings_add(reader->readings, reader->error);

    if (!reading)
        return false;
    reading->port =
        (struct port_address){.guid = guid, .number = (uint32_t)number, .host = reader->sweep.host};
    memcpy(reading->port.description, reader->description, MAX_NAME_BYTES);
    reading->layout = reader->is_traffic ? LAYOUT_TRAFFIC : LAYOUT_ERRORS;
    reading->sweep = reader->readings->sweep_count;
    reader->sweep.listed_ports += number != ALL_PORTS;
    return read_counters(reader, at);
}

static void read_far_end(const char *at, struct link_info *link)
{
    uint64_t guid = 0;
    uint64_t numbers[2] = {0};

    if (!take_count(&at, UINT64_MAX, &guid) || !take_count(&at, UINT16_MAX, &numbers[0]))
        return;

    /* The oldest versions print no LID. */
    const bool has_lid = take_count(&at, UINT16_MAX, &numbers[1]);

    if (numbers[has_lid] < 1 || numbers[has_lid] > MAX_DEVICE_PORTS)
        return;
    link->far = (struct port_address){
        .guid = guid, .lid = has_lid ? (uint32_t)numbers[0] : 0, .number = (uint32_t)numbers[has_lid]};
    copy_quoted(at, link->far.description);
    for (at = strrchr(at, '"'); at && (at = strstr(at, "Could be"));) {
        (void)take_word(&at, "Could be");
        (void)(take_width(&at, &link->best_width) || take_speed(&at, &link->best_speed));
    }
}

static bool read_link(const struct reader *reader, const char *line)
{
    const char *state = strstr(line, "==(");
    const char *far = state ? strstr(state, ")==>") : NULL;
    uint64_t lid = 0;

    if (reader->readings->count == reader->first || !far || !take_word(&line, "Link info:") ||
        !take_count(&line, UINT16_MAX, &lid))
        return error_set(reader->error, ERROR_INPUT, "this \"Link info\" is cut off, or follows no port");

    struct reading *reading = &reader->readings->items[reader->readings->count - 1];
    struct link_info *link = &reading->link;
    const char *down = strstr(state, "Down/");

    state += strlen("==(");
    *link = (struct link_info){.known = true, .down = down && down < far};
    if (link->down || !take_width(&state, &link->width) || !take_speed(&state, &link->speed))
        link->width = 0;
    link->best_width = link->width;
    link->best_speed = link->speed;
    reading->port.lid = (uint32_t)lid;
    read_far_end(far + strlen(")==>"), link);
    return true;
}

/* The counters that a line names, but for those with a threshold of 0. */
static uint32_t hidden_by(const char *at)
{
    uint32_t hidden = 0;

    while (*at) {
        const size_t length = strspn(at, LETTERS_AND_DIGITS);
        const enum counter counter = counter_find(at, length);

        at += length ? length : 1;
        if (counter != COUNTER_KINDS && strncmp(at, " = 0]", strlen(" = 0]")) != 0)
            hidden |= 1U << counter;
    }
    return hidden & ERROR_COUNTERS;
}

static void read_summary(struct sweep *sweep, const char *at)
{
    uint64_t count = 0;

    if (take_word(&at, "Summary:")) {
        sweep->nodes_checked = take_count(&at, UINT32_MAX, &count) ? (uint32_t)count : 0;
    } else if (!take_count(&at, UINT32_MAX, &count)) {
        sweep->hidden |= hidden_by(at);
    } else if (take_word(&at, "PMA")) {
        sweep->failures = (uint32_t)count;
    } else if (take_word(&at, "ports checked,")) {
        sweep->ports_checked = (uint32_t)count;
        sweep->bad_ports = take_count(&at, UINT32_MAX, &count) ? (uint32_t)count : 0;
    }
}

static bool read_line(struct reader *reader, char *line)
{
    const char *at = line;

    if (take_word(&at, "GUID"))
        return read_port(reader, line);
    if (take_word(&at, "Link info:"))
        return read_link(reader, line);
    if (take_word(&at, "##") || take_word(&at, "Suppressing:")) {
        read_summary(&reader->sweep, at);
    } else {
        reader->is_traffic = take_word(&at, "Data");
        copy_quoted(line, reader->description);
    }
    return true;
}

static void note_gaps(const struct sweep *sweep, const struct part *part, struct text *notes)
{
    if (!sweep->ports_checked)
        text_print(notes, "%s:%u: ibqueryerrors' summary is missing, so ports may be missing too.\n",
                   part->file_name, part->last_line);
    if (sweep->bad_ports > sweep->listed_ports)
        text_print(notes, "%s:%u: the summary counts %u ports with errors, but %u are listed.\n",
                   part->file_name, part->last_line, sweep->bad_ports, sweep->listed_ports);
    if (sweep->failures)
        text_print(notes, "%s:%u: %u queries failed, so some ports were not read.\n", part->file_name,
                   part->last_line, sweep->failures);
    if (!sweep->hidden)
        return;
    text_print(notes, "%s:%u: ibqueryerrors suppressed, or showed only above a threshold:", part->file_name,
               part->last_line);
    for (uint32_t i = 0; i < COUNTER_KINDS; i++)
        if (sweep->hidden >> i & 1)
            text_print(notes, " %s%s", counter_name((enum counter)i), sweep->hidden >> i > 1 ? "," : ".\n");
}

/* Joins a line with those that it was wrapped onto, and says whether another line follows. */
static bool unwrap(struct line_walk *walk, struct text *line)
{
    bool more = true;

    line->length = 0;
    for (uint32_t last = 0;
         more && (!line->length || ibqueryerrors_wraps(text_string(line) + last, walk->text));) {
        last = line->length;
        text_print(line, "%s%s", last ? " " : "", walk->text);
        last += last > 0;
        more = line_walk_next(walk) && !line->failed;
    }
    return more;
}

bool ibqueryerrors_read(struct readings *readings, const struct part *part, struct text *notes,
                        struct error *error)
{
    struct reader reader = {.readings = readings, .first = readings->count, .error = error};
    struct line_walk walk;
    struct text line = {0};
    bool ok = true;

    if (readings->sweep_count == MAX_SWEEPS)
        return error_set(error, ERROR_INPUT, "%s:%u: at most %d runs of ibqueryerrors can be compared",
                         part->file_name, part->first_line, MAX_SWEEPS);
    if (!readings_number_host(readings, part, &reader.sweep.host))
        return error_out_of_memory(error);
    line_walk_start(&walk, part);
    for (bool more = line_walk_next(&walk); ok && more;) {
        const uint32_t number = walk.number;

        if (!ibqueryerrors_claims(walk.text)) {
            more = line_walk_next(&walk);
            continue;
        }
        if (walk.too_long) {
            ok = error_set(error, ERROR_INPUT, "a line has at most %d bytes", EVIDENCE_LINE_BYTES - 1);
        } else {
            more = unwrap(&walk, &line);
            ok = line.failed ? error_out_of_memory(error) : read_line(&reader, line.bytes);
        }
        if (!ok)
            error_format_prefix(error, "%s:%u: ", part->file_name, number);
    }
    text_free(&line);
    if (ok && reader.sweep.bad_ports && readings->count == reader.first)
        return error_set(error, ERROR_INPUT,
                         "%s:%u: the summary counts ports with errors, but none is listed as ibqueryerrors "
                         "lists them; save the whole output of `ibqueryerrors`",
                         part->file_name, part->last_line);
    if (ok && !reader.is_traffic)
        note_gaps(&reader.sweep, part, notes);
    /* A run with --counters says nothing of errors. */
    readings->sweeps[readings->sweep_count++] = reader.is_traffic ? (struct sweep){0} : reader.sweep;
    return ok;
}
