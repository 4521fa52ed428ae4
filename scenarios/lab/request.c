/* Answers from the testbed's snapshot, and counts hints in its store, so that both outlast `down`. */
#include "scenarios/lab/request.h"

#include "scenarios/lab/lab.h"

#define HINTS_PROPERTY "lab.hints"

json_t *lab_answer(const json_t *snapshot, struct store *store, const json_t *arguments, struct error *error)
{
    const json_t *record = json_object_get(snapshot, LAB_KEY);
    json_int_t asked = json_integer_value(store_property(store, HINTS_PROPERTY));

    if (!record) {
        error_format(error, ERROR_INPUT, "the running testbed is not a lab; `railyard lab list` names them");
        return NULL;
    }
    if (json_is_true(json_object_get(arguments, "hint"))) {
        store_begin(store);
        store_set_property(store, HINTS_PROPERTY, json_integer(++asked));
        if (!store_commit(store, error))
            return NULL;
    }

    json_t *result = json_deep_copy(record);

    if (json_object_set_new(result, "hints_asked", json_integer(asked)) == 0)
        return result;
    json_decref(result);
    (void)error_out_of_memory(error);
    return NULL;
}
