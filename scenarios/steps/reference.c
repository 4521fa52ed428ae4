#include "scenarios/steps/reference.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/core/json_member.h"
#include "fabric-model/base/suggest.h"

#define OPENING "${"
#define SEPARATORS ".[]"

enum {
    PATH_BYTES = 256,
    MAX_FILLED_MIB = 4,
};

struct filling {
    json_t *answers;
    bool names_only; /* the answers are not in yet */
    struct error *error;
    size_t bytes; /* that references have stood for so far */
    bool unresolved;
};

static json_t *member_at(json_t *parent, const char *key, size_t length)
{
    if (!json_is_array(parent))
        return member_get(parent, key, length);
    return strspn(key, "0123456789") == length ? json_array_get(parent, strtoull(key, NULL, 10)) : NULL;
}

json_t *reference_follow(json_t *root, const char *path)
{
    while (root && *path) {
        const size_t length = strcspn(path, SEPARATORS);

        root = member_at(root, path, length);
        path += length + strspn(path + length, SEPARATORS);
    }
    return root;
}

void reference_print(const json_t *value, struct text *out)
{
    char *dumped = json_is_string(value) ? NULL : json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
    const char *text = dumped ? dumped : json_string_value(value);

    if (text)
        text_append(out, text, strlen(text));
    else
        out->failed = true;
    free(dumped);
}

void references_escape(const char *text, struct text *out)
{
    for (const char *opening = NULL; (opening = strstr(text, OPENING)); text = opening + 1) {
        text_append(out, text, (size_t)(opening - text));
        text_print(out, "$$");
    }
    text_append(out, text, strlen(text));
}

static void refuse_name(const struct filling *filling, const char *name)
{
    struct suggestion suggestion = {.typed = name};
    const char *known = NULL;
    json_t *unused = NULL;

    json_object_foreach (filling->answers, known, unused)
        suggestion_consider(&suggestion, known);

    const char *hint = suggestion_hint(&suggestion);

    error_format(filling->error, ERROR_INPUT, "no earlier step is named \"%s\"%s", name,
                 hint[0] ? hint : "; for a plain ${ write $${");
}

/* `*text` is at the opening, and moves past the closing brace. */
static json_t *look_up(struct filling *filling, const char **text)
{
    const char *start = *text + strlen(OPENING);
    const size_t length = strcspn(start, "}");
    char path[PATH_BYTES];

    if (!start[length] || length >= sizeof path) {
        filling->unresolved = true;
        error_format(filling->error, ERROR_INPUT, "\"%.40s\" does not end in }; for a plain ${ write $${",
                     *text);
        return NULL;
    }
    *text = start + length + 1;
    (void)snprintf(path, sizeof path, "%.*s", (int32_t)length, start);

    const size_t name_length = strcspn(path, SEPARATORS);
    json_t *answer = member_get(filling->answers, path, name_length);
    json_t *found = answer && !filling->names_only ? reference_follow(filling->answers, path) : answer;

    filling->unresolved = !found;
    if (!answer) {
        path[name_length] = '\0';
        refuse_name(filling, path);
    } else if (!found) {
        error_format(filling->error, ERROR_INPUT, "${%s}: that step's answer has no such field", path);
    } else if ((filling->bytes += json_dumpb(found, NULL, 0, JSON_ENCODE_ANY)) >> 20 >= MAX_FILLED_MIB) {
        error_format(filling->error, ERROR_INPUT, "with ${%s} filled in, this passes the limit of %d MiB",
                     path, MAX_FILLED_MIB);
        return NULL;
    }
    return found;
}

static json_t *checked(const struct filling *filling, json_t *made)
{
    if (!made)
        (void)error_out_of_memory(filling->error);
    return made;
}

static json_t *fill_string(struct filling *filling, const char *whole)
{
    const char *rest = whole;
    struct text filled = {0};

    for (const char *opening = NULL; (opening = strstr(rest, OPENING));) {
        text_append(&filled, rest, (size_t)(opening - rest));
        if (opening > rest && opening[-1] == '$') {
            text_print(&filled, "{");
            rest = opening + strlen(OPENING);
            continue;
        }
        rest = opening;

        json_t *found = look_up(filling, &rest);

        if (!found || (opening == whole && !*rest)) {
            text_free(&filled);
            return json_incref(found);
        }
        reference_print(found, &filled);
    }
    text_append(&filled, rest, strlen(rest));

    json_t *string = filled.failed ? NULL : json_string(text_string(&filled));

    text_free(&filled);
    return checked(filling, string);
}

/* Recursion is as deep as the document, which has a limit. */
static json_t *fill(struct filling *filling, json_t *pattern)
{
    if (json_is_string(pattern))
        return fill_string(filling, json_string_value(pattern));

    json_t *copy = checked(filling, json_copy(pattern));
    bool ok = copy != NULL;
    const char *key = NULL;
    size_t index = 0;
    json_t *item = NULL;

    json_array_foreach (pattern, index, item)
        ok = ok && json_array_set_new(copy, index, fill(filling, item)) == 0;
    json_object_foreach (pattern, key, item)
        ok = ok && json_object_set_new(copy, key, fill(filling, item)) == 0;
    if (ok)
        return copy;
    json_decref(copy);
    return NULL;
}

bool references_check(json_t *pattern, json_t *known, struct error *error)
{
    json_t *filled = fill(&(struct filling){.answers = known, .names_only = true, .error = error}, pattern);
    const bool ok = filled != NULL;

    json_decref(filled);
    return ok;
}

json_t *references_fill(json_t *pattern, json_t *answers, bool *unresolved, struct error *error)
{
    struct filling filling = {.answers = answers, .error = error};
    json_t *filled = fill(&filling, pattern);

    if (unresolved)
        *unresolved = filling.unresolved;
    return filled;
}
