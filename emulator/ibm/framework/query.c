/* The query of a request: the parameters that a route takes, and the filters of a list. A parameter that
 * would be passed over is refused, since a list that is too long can make a script delete too much. */
#include <string.h>

#include "emulator/ibm/framework/internal.h"

#define COMMON_PARAMETERS "version generation maturity future_version"

bool ibm_bad_parameter(struct ibm_call *call, const char *name, const char *rule)
{
    ibm_refusal(call, 400, "bad_field", name, "The query parameter %s must be %s.", name, rule);
    return ibm_blame(call, "parameter");
}

static bool refuse_parameter(struct ibm_call *call, const char *name)
{
    ibm_refusal(call, 400, "bad_field", name, "Railyard does not take the query parameter %s on %s %s.", name,
                call->request->method, call->request->path);
    return ibm_blame(call, "parameter");
}

static bool is_listed(const char *words, const char *word)
{
    return words && ibm_among(words, ' ', word);
}

bool ibm_check_parameters(struct ibm_call *call, const char *taken)
{
    const char *parameter;
    json_t *value;

    json_object_foreach ((json_t *)call->request->query, parameter, value)
        if (!is_listed(COMMON_PARAMETERS " limit start", parameter) && !is_listed(taken, parameter))
            return refuse_parameter(call, parameter);
    return true;
}

/* The IBM_FILTER row of a parameter, or NULL. For a reference, `part` is the key of it that is compared. */
static const struct ibm_field *filter_field(const struct ibm_kind *kind, const char *parameter,
                                            const char **part)
{
    for (const struct ibm_field *field = kind->fields; field && field->name; field++) {
        size_t length = strlen(field->name);

        if (!(field->flags & IBM_FILTER) || strncmp(parameter, field->name, length) != 0)
            continue;
        const char *rest = parameter + length;
        *part = *rest == '.' ? rest + 1 : rest;
        if (field->type == IBM_REFERENCE ? is_listed(".id .crn .name .resource_type", rest) : !*rest)
            return field;
    }
    return NULL;
}

static bool is_filter(const struct ibm_kind *kind, const char *parameter)
{
    const char *part;

    return strcmp(parameter, "name") == 0 || is_listed(kind->shown_filters, parameter) ||
           (kind->flags & IBM_RESOURCE_GROUP && strcmp(parameter, "resource_group.id") == 0) ||
           filter_field(kind, parameter, &part);
}

/* The parsed query holds only the last value of each parameter. */
static bool has_one_value(const struct ibm_call *call, const char *parameter, const json_t *last)
{
    bool same = true;

    for (const char *at = strchrnul(call->request->target, '?'); same && *at; at = strchrnul(at + 1, '&')) {
        json_t *field = http_parse_form(at + 1, strcspn(at + 1, "&"));
        const json_t *value = json_object_get(field, parameter);

        same = !value || json_equal(value, last);
        json_decref(field);
    }
    return same;
}

bool ibm_check_filters(struct ibm_call *call, const struct ibm_kind *kind, bool *filtered)
{
    const char *taken = kind->flags & IBM_SORTED ? "sort" : "";
    const char *parameter;
    json_t *wanted;

    *filtered = false;
    json_object_foreach ((json_t *)call->request->query, parameter, wanted) {
        const char *part;
        const struct ibm_field *field = filter_field(kind, parameter, &part);

        if (field && field->type == IBM_BOOLEAN && !is_listed("true false", json_string_value(wanted)))
            return ibm_bad_parameter(call, parameter, "true or false");
        if (is_filter(kind, parameter)) {
            if (!has_one_value(call, parameter, wanted))
                return ibm_bad_parameter(call, parameter, "given once");
            taken = ibm_print(call, "%s %s", taken, parameter);
            *filtered = true;
        }
    }
    return ibm_check_parameters(call, taken);
}

/* The value at a path with dots, such as "zone.name". */
static json_t *value_at(struct ibm_call *call, json_t *object, const char *path)
{
    const char *dot = strchr(path, '.');

    if (!dot)
        return json_object_get(object, path);
    return value_at(call, json_object_get(object, ibm_print(call, "%.*s", (int)(dot - path), path)), dot + 1);
}

/* What the filter compares, or NULL where the record has none. */
static json_t *filtered_value(struct ibm_call *call, const struct ibm_kind *kind, json_t *record,
                              const char *parameter)
{
    const char *part;
    const struct ibm_field *field = filter_field(kind, parameter, &part);

    if (field && field->type == IBM_REFERENCE)
        return json_object_get(ibm_reference(call, ibm_follow(call, record, field->name)), part);
    if (field && field->type == IBM_BOOLEAN)
        return json_boolean(ibm_flag(record, parameter));
    if (field || strcmp(parameter, "name") == 0)
        return json_object_get(record, parameter);
    if (strcmp(parameter, "resource_group.id") == 0 && !kind->catalog)
        return json_object_get(record, "_resource_group");
    if (strcmp(parameter, "tag") == 0)
        return ibm_user_tags(call, record);
    return value_at(call, ibm_render(call, ibm_find(call, kind, ibm_id(record))), parameter);
}

static bool matches(struct ibm_call *call, const json_t *value, const char *wanted, char separator)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        if (matches(call, json_array_get(value, i), wanted, separator))
            return true;
    if (json_is_boolean(value))
        return ibm_among(wanted, separator, json_is_true(value) ? "true" : "false");
    if (json_is_integer(value))
        return ibm_among(wanted, separator,
                         ibm_print(call, "%" JSON_INTEGER_FORMAT, json_integer_value(value)));
    return json_is_string(value) && ibm_among(wanted, separator, json_string_value(value));
}

/* A filter other than `name` may give several values with commas between them. IBM documents `null` and
 * `not:null` for an operating system alone; elsewhere "null" is what a script prints for a missing id. */
static bool passes_filter(struct ibm_call *call, const json_t *value, const char *parameter,
                          const char *wanted)
{
    if (is_listed("operating_system.family operating_system.architecture", parameter) &&
        is_listed("null not:null", wanted))
        return (value == NULL) == (strcmp(wanted, "null") == 0);
    return matches(call, value, wanted, strcmp(parameter, "name") == 0 ? '\0' : ',');
}

bool ibm_passes_filters(struct ibm_call *call, const struct ibm_kind *kind, json_t *record)
{
    const char *parameter;
    json_t *wanted;

    json_object_foreach ((json_t *)call->request->query, parameter, wanted)
        if (is_filter(kind, parameter) && !passes_filter(call, filtered_value(call, kind, record, parameter),
                                                         parameter, json_string_value(wanted)))
            return false;
    return true;
}
