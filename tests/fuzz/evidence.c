/* The target for what `diagnose` reads of a real cluster. Logs of nccl-tests have a target of their own. */
#include <string.h>

#include "scenarios/evidence/evidence.h"
#include "scenarios/input/utf8.h"
#include "tests/fuzz/fuzz.h"

static bool has_only_fabric_tools(const struct parts *parts)
{
    for (uint32_t i = 0; i < parts->count; i++) {
        assert_true(parts->items[i].first_line <= parts->items[i].last_line);
        assert_true(i == 0 || parts->items[i - 1].first_line < parts->items[i].first_line);
        if (parts->items[i].kind == PART_NCCL_TESTS)
            return false;
    }
    return parts->count > 0;
}

static void check_diagnosis(const json_t *diagnosis, const struct parts *parts)
{
    const json_t *findings = json_object_get(diagnosis, "findings");
    struct text out = {0};

    assert_int_equal(json_array_size(json_object_get(diagnosis, "examined")), parts->count);
    for (size_t i = 0; i < json_array_size(findings); i++)
        assert_true(json_array_size(json_object_get(json_array_get(findings, i), "where")) > 0);
    evidence_write_scope(diagnosis, &out);
    assert_non_null(strstr(text_string(&out), "Not examined"));
    text_free(&out);
}

void fuzz_evidence(const char *text)
{
    /* Files reach the readers as valid UTF-8. */
    json_t *valid = utf8_json(text, strlen(text));
    const struct scenario_options options = {0};
    struct evidence evidence = {0};
    struct error error = {0};

    assert_non_null(valid);
    if (!evidence_add_text(&evidence, "saved", json_string_value(valid), &error)) {
        fuzz_check_refusal(&error);
    } else if (has_only_fabric_tools(&evidence.files[0].parts)) {
        json_t *diagnosis = evidence_diagnose(&evidence, NULL, &options, &error);

        if (diagnosis)
            check_diagnosis(diagnosis, &evidence.files[0].parts);
        else
            fuzz_check_refusal(&error);
        json_decref(diagnosis);
    }
    evidence_free(&evidence);
    json_decref(valid);
}
