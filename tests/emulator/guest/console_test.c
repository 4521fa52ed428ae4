/* What a failed guest's error quotes from its console. */
#include <string.h>

#include "emulator/guest/console.h"
#include "tests/support/check.h"

static void keeps_the_cause_and_drops_the_stack_dump(void **state)
{
    (void)state;
    static const char console[] =
        "railyard: cannot load x\r\n\r\n[ 1.0] Kernel panic - no init\r\nCall Trace:\r\n";
    char tail[CONSOLE_TAIL_BYTES];
    console_tail(console, strlen(console), tail);
    assert_string_equal(tail, "\n  railyard: cannot load x\n  [ 1.0] Kernel panic - no init");
    console_tail("\r\n\x80", 3, tail);
    assert_string_equal(tail, "");
}

static void keeps_the_end_whatever_the_line_length(void **state)
{
    (void)state;
    char console[4 * CONSOLE_TAIL_BYTES];
    for (size_t line_bytes = 2; line_bytes < sizeof console; line_bytes++) {
        for (size_t i = 0; i < sizeof console; i++)
            console[i] = i % line_bytes == 0 ? '\n' : 'x';
        console[sizeof console - 1] = '!';
        char tail[CONSOLE_TAIL_BYTES];
        console_tail(console, sizeof console, tail);
        assert_in_range(strlen(tail), CONSOLE_TAIL_BYTES - 4, CONSOLE_TAIL_BYTES - 1);
        assert_int_equal(tail[0], '\n');
        assert_int_equal(tail[strlen(tail) - 1], '!');
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_the_cause_and_drops_the_stack_dump),
        cmocka_unit_test(keeps_the_end_whatever_the_line_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
