/*
 * Quantities as people type and read them. Parsing is exact decimal arithmetic: "1.5ms" is 1,500,000,000 ps,
 * and what does not fit 64 bits or does not come to a whole byte, bit/s or picosecond is refused. Spaces may
 * stand around the number and its unit. An error quotes the text and says how to mend it; the caller adds
 * the place.
 */
#ifndef FABRIC_MODEL_BASE_UNITS_H
#define FABRIC_MODEL_BASE_UNITS_H

#include <stdbool.h>
#include <stdint.h>

#include "fabric-model/base/error.h"

/* "4096", "1_000_000", "1e6". */
bool units_parse_count(const char *text, uint64_t min, uint64_t max, uint64_t *count, struct error *error);
/* "2MB" is decimal; "2MiB" and "2M" are binary, as in nccl-tests; a bare number is bytes. */
bool units_parse_size(const char *text, uint64_t *bytes, struct error *error);
/* "400Gb/s", "400Gbps", "400G", "50GB/s". Names such as NDR belong to link_speed.h. */
bool units_parse_rate(const char *text, uint64_t *rate_bps, struct error *error);
/* "1.5ms", from ps to h. Only zero may go without a unit. */
bool units_parse_time(const char *text, uint64_t *time_ps, struct error *error);
/* "1%", "0.01" or "1e-6": from 0 to 1. */
bool units_parse_fraction(const char *text, double *fraction, struct error *error);
/* "2", "2:1" or "1:2", which are the same: designs are published with either side first. Above 0. */
bool units_parse_ratio(const char *text, double *ratio, struct error *error);
/* "4x", "x4" or "4": 1, 2, 4, 8 or 12 lanes. */
bool units_parse_width(const char *text, uint8_t *width, struct error *error);

/* Returned by value, so that a call can stand in an argument list: printf("%s", units_size(n).text). */
struct quantity {
    char text[32];
};

/* For reading, rounded to four significant digits: "8 GiB", "2 MB", "394.2 Gb/s", "1.5 ms". */
struct quantity units_size(uint64_t bytes);
struct quantity units_rate(uint64_t rate_bps);
struct quantity units_time(uint64_t time_ps);
/* "1,048,576". */
struct quantity units_count(uint64_t count);

#endif
