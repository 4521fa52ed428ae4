/* Any bytes become valid UTF-8; Jansson's own validator is the reference. */
#include "scenarios/input/utf8.h"

#include "fabric-model/base/random.h"
#include "tests/support/check.h"

static void valid_text_is_kept_and_the_rest_mended(void **state)
{
    struct random random = {1};

    (void)state;
    for (uint32_t round = 0; round < 200000; round++) {
        char bytes[4];
        const size_t length = 1 + random_below(&random, sizeof bytes);
        struct text text = {0};

        for (size_t i = 0; i < length; i++)
            bytes[i] = (char)(0x70 + random_below(&random, i ? 0x58 : 0x90));
        utf8_convert(&text, "UTF-8", bytes, length);

        json_t *before = json_stringn(bytes, length);
        json_t *after = json_stringn(text.bytes, text.length);

        assert_non_null(after);
        assert_int_equal(before != NULL, json_equal(before, after));
        json_decref(before);
        json_decref(after);
        text_free(&text);
    }
}

static void a_nul_and_a_stray_byte_are_replaced(void **state)
{
    json_t *string = utf8_json("\0a\xe9z\0", 5);

    (void)state;
    assert_string_equal(json_string_value(string), "\ufffda\ufffdz\ufffd");
    json_decref(string);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(valid_text_is_kept_and_the_rest_mended),
        cmocka_unit_test(a_nul_and_a_stray_byte_are_replaced),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
