/* Answers from the testbed's snapshot, and counts hints in its store, so that both outlast `down`. */
#include "scenarios/lab/request.h"

#include "scenarios/lab/changes.h"
#include "scenarios/lab/lab.h"

#define HINTS_PROPERTY "lab.hints"
#define REVEALED_PROPERTY "lab.revealed"

bool lab_conceals(const json_t *snapshot, struct store *store)
{
    return json_is_true(json_object_get(json_object_get(snapshot, LAB_KEY), LAB_CONCEAL_KEY)) &&
           !json_is_true(store_property(store, REVEALED_PROPERTY));
}

bool lab_allows(const json_t *snapshot, struct store *store, const char *what, struct error *error)
{
    return !lab_conceals(snapshot, store) || error_set(error, ERROR_INPUT, "%s" LAB_CONCEALED, what);
}

static bool remember(struct store *store, const char *property, json_t *value, struct error *error)
{
    store_begin(store);
    store_set_property(store, property, value);
    return store_commit(store, error);
}

json_t *lab_answer(const json_t *snapshot, struct store *store, struct fabric *fabric,
                   const json_t *arguments, struct error *error)
{
    const json_t *record = json_object_get(snapshot, LAB_KEY);
    json_int_t asked = json_integer_value(store_property(store, HINTS_PROPERTY));

    if (!record) {
        error_format(error, ERROR_INPUT, "the running testbed is not a lab; `railyard lab list` names them");
        return NULL;
    }
    if (json_is_true(json_object_get(arguments, "changes")))
        return changes_describe(snapshot, store, fabric, error);
    if (json_is_true(json_object_get(arguments, "hint")) &&
        !remember(store, HINTS_PROPERTY, json_integer(++asked), error))
        return NULL;
    if (json_is_true(json_object_get(arguments, "reveal")) && lab_conceals(snapshot, store) &&
        !remember(store, REVEALED_PROPERTY, json_true(), error))
        return NULL;

    json_t *result = json_deep_copy(record);

    if (json_object_set_new(result, "hints_asked", json_integer(asked)) == 0)
        return result;
    json_decref(result);
    (void)error_out_of_memory(error);
    return NULL;
}
