#include "scenarios/picture/counters.h"

#include <inttypes.h>

#include "scenarios/json/fields.h"
#include "scenarios/metrics/ports.h"

/* Zeros at the end are left out. */
static void spell_row(const struct port_counters *counters, struct text *row)
{
    uint32_t length = 0;

    for (uint32_t i = 0; port_counter_name(i); i++)
        length = port_counter(counters, i) ? i + 1 : length;
    for (uint32_t i = 0; i < length; i++)
        text_print(row, "%s%" PRIu64, i ? "," : "", port_counter(counters, i));
}

/* `rows` maps the text of each row to its number, in the order in which they came. */
static json_int_t find_row(json_t **rows, const struct port_counters *counters, struct text *out)
{
    struct text row = {0};

    spell_row(counters, &row);
    if (!json_object_get(*rows, text_string(&row)))
        put(rows, text_string(&row), json_integer((json_int_t)json_object_size(*rows)));

    const json_int_t number = json_integer_value(json_object_get(*rows, text_string(&row)));

    out->failed |= row.failed || !*rows;
    text_free(&row);
    return number;
}

void picture_write_counters(const struct fabric *fabric, const struct port_counters *counters,
                            const struct index_list *links, struct text *out)
{
    json_t *rows = json_object();
    const char *row = NULL;
    const json_t *number = NULL;

    text_print(out, "\"counters\":{\"names\":[");
    for (uint32_t i = 0; port_counter_name(i); i++)
        text_print(out, "%s\"%s\"", i ? "," : "", port_counter_name(i));
    text_print(out, "],\"ends\":[");
    for (uint32_t i = 0; i < 2 * links->count; i++) {
        const uint32_t first = links->items[i < links->count ? i : i - links->count];
        const uint32_t port = i < links->count ? first : fabric->ports[first].peer;

        text_print(out, "%s%" JSON_INTEGER_FORMAT, i ? "," : "", find_row(&rows, &counters[port], out));
    }
    text_print(out, "],\"rows\":[");
    json_object_foreach (rows, row, number)
        text_print(out, "%s\"%s\"", json_integer_value(number) ? "," : "", row);
    text_print(out, "]},\n");
    json_decref(rows);
}
