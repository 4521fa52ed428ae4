/* Members of a JSON object by a key that is part of a longer string. Jansson has these only from 2.14. */
#ifndef EMULATOR_CORE_JSON_MEMBER_H
#define EMULATOR_CORE_JSON_MEMBER_H

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

/* As json_object_get(). */
static inline json_t *member_get(const json_t *object, const char *key, size_t key_length)
{
    char *whole = strndup(key, key_length);
    json_t *value = json_object_get(object, whole);
    free(whole);
    return value;
}

/* As json_object_set_new(). */
static inline int member_set_new(json_t *object, const char *key, size_t key_length, json_t *value)
{
    char *whole = strndup(key, key_length);
    const int status = json_object_set_new(object, whole, value);
    free(whole);
    return status;
}

#endif
