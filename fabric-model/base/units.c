#include "fabric-model/base/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "fabric-model/base/array.h"
#include "fabric-model/base/decimal.h"
#include "fabric-model/base/time.h"

#define KILO UINT64_C(1000)
#define MEGA (KILO * KILO)
#define GIGA (KILO * MEGA)
#define TERA (KILO * GIGA)
#define PETA (KILO * TERA)
#define EXA (KILO * PETA)
#define KIBI (UINT64_C(1) << 10)
#define MEBI (UINT64_C(1) << 20)
#define GIBI (UINT64_C(1) << 30)
#define TEBI (UINT64_C(1) << 40)
#define PEBI (UINT64_C(1) << 50)
#define EXBI (UINT64_C(1) << 60)

enum {
    UNIT_BYTES = 24,
    BITS_PER_BYTE = 8
};

struct unit {
    const char *name;
    uint64_t factor;
};

/* Each table ends in a NULL name. Those that are also printed from rise in size. */
static const struct unit decimal_sizes[] = {{"B", 1},     {"kB", KILO}, {"MB", MEGA}, {"GB", GIGA},
                                            {"TB", TERA}, {"PB", PETA}, {"EB", EXA},  {NULL, 0}};
static const struct unit binary_sizes[] = {{"B", 1},      {"KiB", KIBI}, {"MiB", MEBI}, {"GiB", GIBI},
                                           {"TiB", TEBI}, {"PiB", PEBI}, {"EiB", EXBI}, {NULL, 0}};
static const struct unit other_sizes[] = {{"", 1},      {"byte", 1}, {"bytes", 1}, {"K", KIBI},  {"M", MEBI},
                                          {"G", GIBI},  {"T", TEBI}, {"Ki", KIBI}, {"Mi", MEBI}, {"Gi", GIBI},
                                          {"Ti", TEBI}, {"P", PEBI}, {"Pi", PEBI}, {"Ei", EXBI}, {NULL, 0}};

static const struct unit rates[] = {{"b/s", 1},     {"kb/s", KILO}, {"Mb/s", MEGA},
                                    {"Gb/s", GIGA}, {"Tb/s", TERA}, {NULL, 0}};
static const struct unit rate_prefixes[] = {{"", 1},      {"k", KILO},  {"M", MEGA},  {"G", GIGA},
                                            {"T", TERA},  {"P", PETA},  {"Pi", PEBI}, {"Ki", KIBI},
                                            {"Mi", MEBI}, {"Gi", GIBI}, {"Ti", TEBI}, {NULL, 0}};
/* What may follow the "b" or "B" of a rate. */
static const struct unit rate_endings[] = {{"/s", 1},      {"ps", 1},   {"/sec", 1},  {"", 1},
                                           {"it", 1},      {"it/s", 1}, {"its/s", 1}, {"it/sec", 1},
                                           {"its/sec", 1}, {"E", 1},    {NULL, 0}};

static const struct unit times[] = {{"ps", 1},         {"ns", PS_PER_NS}, {"us", PS_PER_US},
                                    {"ms", PS_PER_MS}, {"s", PS_PER_S},   {NULL, 0}};
/* Micro is written with the micro sign or with the Greek letter. */
static const struct unit other_times[] = {{"nsec", PS_PER_NS},
                                          {"usec", PS_PER_US},
                                          {"\u00b5s", PS_PER_US},
                                          {"\u03bcs", PS_PER_US},
                                          {"msec", PS_PER_MS},
                                          {"sec", PS_PER_S},
                                          {"secs", PS_PER_S},
                                          {"second", PS_PER_S},
                                          {"seconds", PS_PER_S},
                                          {"m", 60 * PS_PER_S},
                                          {"min", 60 * PS_PER_S},
                                          {"minute", 60 * PS_PER_S},
                                          {"minutes", 60 * PS_PER_S},
                                          {"h", 3600 * PS_PER_S},
                                          {"hour", 3600 * PS_PER_S},
                                          {"hours", 3600 * PS_PER_S},
                                          {NULL, 0}};

/* What is being read, in the words of its error messages. */
struct dimension {
    const char *noun;
    const char *examples;
    const char *smallest;
};

static const struct dimension count_dimension = {"count", "8 or 1000", "number"};
static const struct dimension size_dimension = {"size", "4096, 64KiB, 2MB or 1GiB", "number of bytes"};
static const struct dimension rate_dimension = {"rate", "400Gb/s or 50Mb/s", "number of bits a second"};
static const struct dimension time_dimension = {"time", "100ns, 1us, 5ms or 2s", "number of picoseconds"};
static const struct dimension fraction_dimension = {"fraction", "1% or 0.01", NULL};
static const struct dimension ratio_dimension = {"ratio", "2:1 or 1.5", NULL};
static const struct dimension width_dimension = {"link width", "1x, 2x, 4x, 8x or 12x", NULL};

/* A text split into its number and its unit. */
struct reading {
    const char *text;
    const struct dimension *dimension;
    struct decimal number;
    char unit[UNIT_BYTES];
};

static bool refuse(const struct reading *reading, const char *cause, struct error *error)
{
    return error_set(error, ERROR_INPUT, "\"%.64s\" is not a %s: %s; write it like %s", reading->text,
                     reading->dimension->noun, cause, reading->dimension->examples);
}

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

/* Reads from `start`, which lies in the reading's text. */
static bool split(struct reading *reading, const char *start, struct error *error)
{
    const char *at = skip_spaces(start);
    const char *cause = decimal_read(&at, &reading->number);

    if (cause)
        return refuse(reading, cause, error);
    at = skip_spaces(at);

    size_t length = strlen(at);

    while (length > 0 && *skip_spaces(at + length - 1) == '\0')
        length--;
    if (length >= sizeof reading->unit)
        return refuse(reading, "its unit is unknown", error);
    memcpy(reading->unit, at, length);
    reading->unit[length] = '\0';
    return true;
}

/* In any letter case; 0 when the table lacks the name. */
static uint64_t factor_of(const struct unit *units, const char *name)
{
    for (; units->name; units++)
        if (strcasecmp(units->name, name) == 0)
            return units->factor;
    return 0;
}

static bool scale(const struct reading *reading, uint64_t factor, uint64_t *value, struct error *error)
{
    if (factor == 0)
        return refuse(reading, "its unit is unknown", error);
    switch (decimal_scale(reading->number, factor, value)) {
    case DECIMAL_TOO_LARGE:
        return error_set(error, ERROR_INPUT, "\"%.64s\" is too large a %s", reading->text,
                         reading->dimension->noun);
    case DECIMAL_NOT_WHOLE:
        return error_set(error, ERROR_INPUT, "\"%.64s\" is not a whole %s", reading->text,
                         reading->dimension->smallest);
    default:
        return true;
    }
}

bool units_parse_count(const char *text, uint64_t min, uint64_t max, uint64_t *count, struct error *error)
{
    struct reading reading = {.text = text, .dimension = &count_dimension};
    uint64_t value;

    if (!split(&reading, text, error))
        return false;
    if (reading.unit[0])
        return refuse(&reading, "it takes no unit", error);
    if (!scale(&reading, 1, &value, error))
        return false;
    if (value < min || value > max)
        return error_set(error, ERROR_INPUT,
                         "%" PRIu64 " is out of range: it must be from %" PRIu64 " to %" PRIu64, value, min,
                         max);
    *count = value;
    return true;
}

bool units_parse_size(const char *text, uint64_t *bytes, struct error *error)
{
    struct reading reading = {.text = text, .dimension = &size_dimension};

    if (!split(&reading, text, error))
        return false;
    /* "gb" is read as gigabytes, but "Gb" is refused because it means gigabits. */
    if (reading.unit[0] && strchr("KMGTPE", reading.unit[0]) && strcmp(reading.unit + 1, "b") == 0)
        return refuse(&reading, "a small \"b\" means bits, and sizes are in bytes", error);

    uint64_t factor = factor_of(binary_sizes, reading.unit);

    if (factor == 0)
        factor = factor_of(decimal_sizes, reading.unit);
    if (factor == 0)
        factor = factor_of(other_sizes, reading.unit);
    return scale(&reading, factor, bytes, error);
}

/* A rate's unit is a prefix, "b" for bits or "B" for bytes, and an ending; a prefix alone means bits. */
bool units_parse_rate(const char *text, uint64_t *rate_bps, struct error *error)
{
    struct reading reading = {.text = text, .dimension = &rate_dimension};

    if (!split(&reading, text, error))
        return false;
    if (!reading.unit[0])
        return refuse(&reading, "it has no unit", error);

    char *letter = strpbrk(reading.unit, "bB");
    uint64_t factor = 1;

    if (letter) {
        const char *ending = letter + 1;

        factor = factor_of(rate_endings, ending);
        if (*letter == 'B' && strncasecmp(ending, "it", 2) != 0 && strcasecmp(ending, "E") != 0) {
            if (factor != 0 && strcmp(ending, "/s") != 0 && strcmp(ending, "/sec") != 0)
                return refuse(&reading, "it could mean bits (b/s) or bytes (B/s)", error);
            factor *= BITS_PER_BYTE;
        }
        *letter = '\0';
    }
    return scale(&reading, factor * factor_of(rate_prefixes, reading.unit), rate_bps, error);
}

bool units_parse_time(const char *text, uint64_t *time_ps, struct error *error)
{
    struct reading reading = {.text = text, .dimension = &time_dimension};

    if (!split(&reading, text, error))
        return false;
    if (!reading.unit[0])
        return reading.number.digits == 0 ? scale(&reading, 1, time_ps, error)
                                          : refuse(&reading, "it has no unit", error);

    const uint64_t factor = factor_of(times, reading.unit);

    return scale(&reading, factor ? factor : factor_of(other_times, reading.unit), time_ps, error);
}

bool units_parse_fraction(const char *text, double *fraction, struct error *error)
{
    struct reading reading = {.text = text, .dimension = &fraction_dimension};

    if (!split(&reading, text, error))
        return false;
    if (strcmp(reading.unit, "%") == 0)
        reading.number.exponent -= 2;
    else if (reading.unit[0])
        return refuse(&reading, "its unit is unknown", error);

    const double value = decimal_to_double(reading.number);

    if (value > 1)
        return refuse(&reading, reading.unit[0] ? "it is above 100%" : "it is above 1 and has no \"%\"",
                      error);
    *fraction = value;
    return true;
}

bool units_parse_ratio(const char *text, double *ratio, struct error *error)
{
    struct reading reading = {.text = text, .dimension = &ratio_dimension};

    if (!split(&reading, text, error))
        return false;

    const double first = decimal_to_double(reading.number);
    double value = first;

    if (reading.unit[0] == ':') {
        if (!split(&reading, strchr(text, ':') + 1, error))
            return false;
        value = reading.number.digits ? value / decimal_to_double(reading.number) : 0;
        if (isnormal(value) && value < 1)
            value = decimal_to_double(reading.number) / first;
    }
    if (reading.unit[0])
        return refuse(&reading, "it takes no unit", error);
    if (!isnormal(value))
        return refuse(&reading, "it must be finite and above 0", error);
    *ratio = value;
    return true;
}

bool units_parse_width(const char *text, uint8_t *width, struct error *error)
{
    static const uint8_t widths[] = {1, 2, 4, 8, 12};
    struct reading reading = {.text = text, .dimension = &width_dimension};
    const char *start = skip_spaces(text);
    const bool x_first = *start == 'x' || *start == 'X';
    uint64_t lanes = 0;

    if (!split(&reading, x_first ? start + 1 : start, error))
        return false;
    if (reading.unit[0] && (x_first || strcasecmp(reading.unit, "x") != 0))
        return refuse(&reading, "its unit is unknown", error);
    if (decimal_scale(reading.number, 1, &lanes) == DECIMAL_EXACT)
        for (size_t i = 0; i < ARRAY_LENGTH(widths); i++)
            if (widths[i] == lanes) {
                *width = widths[i];
                return true;
            }
    return refuse(&reading, "no link has that many lanes", error);
}

static struct quantity quantity_in(const struct unit *unit, uint64_t value)
{
    struct quantity quantity;

    /* What would round up to the next unit is shown in it. */
    while (unit[1].name && (double)value >= (double)unit[1].factor * 0.99995)
        unit++;

    const double number = (double)value / (double)unit->factor;

    (void)snprintf(quantity.text, sizeof quantity.text, number < 9999 ? "%.4g %s" : "%.0f %s", number,
                   unit->name);
    return quantity;
}

/* Whether it was likely meant in a decimal unit: three digits at most, then zeros. */
static bool is_round_decimal(uint64_t value)
{
    if (value == 0 || value % KILO != 0)
        return false;
    while (value % 10 == 0)
        value /= 10;
    return value < KILO;
}

struct quantity units_size(uint64_t bytes)
{
    return quantity_in(is_round_decimal(bytes) ? decimal_sizes : binary_sizes, bytes);
}

struct quantity units_rate(uint64_t rate_bps)
{
    return quantity_in(rates, rate_bps);
}

struct quantity units_time(uint64_t time_ps)
{
    return time_ps ? quantity_in(times, time_ps) : (struct quantity){"0 s"};
}

struct quantity units_count(uint64_t count)
{
    struct quantity quantity = {{0}};
    char digits[sizeof "18446744073709551615"];
    const int32_t length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    char *at = quantity.text;

    for (int32_t i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *at++ = ',';
        *at++ = digits[i];
    }
    return quantity;
}
