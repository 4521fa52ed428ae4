/* How a measured number stands in the results. */
#ifndef SCENARIOS_JSON_NUMBER_H
#define SCENARIOS_JSON_NUMBER_H

#include <jansson.h>
#include <math.h>

/* A whole number is an integer, any other has six decimals, and what is not a number is null. */
static inline json_t *number_json(double value)
{
    if (!isfinite(value))
        return json_null();
    if (value == floor(value))
        return fabs(value) < 0x1p63 ? json_integer((json_int_t)value) : json_real(value);
    return json_real(round(value * 1e6) / 1e6);
}

#endif
