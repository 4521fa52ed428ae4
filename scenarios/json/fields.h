/* Filling and reading JSON without a check at every step. */
#ifndef SCENARIOS_JSON_FIELDS_H
#define SCENARIOS_JSON_FIELDS_H

#include <jansson.h>
#include <math.h>

/* Each takes over the value and, on any failure, releases the container and leaves NULL in its place. So a
 * container is filled without checks, and a failure anywhere reaches the top. */
static inline void put(json_t **object, const char *key, json_t *value)
{
    if (json_object_set_new(*object, key, value) != 0) {
        json_decref(*object);
        *object = NULL;
    }
}

static inline void push(json_t **array, json_t *value)
{
    if (json_array_append_new(*array, value) != 0) {
        json_decref(*array);
        *array = NULL;
    }
}

/* What is missing reads as "" or 0. */
static inline const char *string_at(const json_t *object, const char *key)
{
    const char *string = json_string_value(json_object_get(object, key));

    return string ? string : "";
}

static inline double number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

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
