#include "fabric-model/flow/filling.h"

#include "fabric-model/base/array.h"
#include "tests/support/check.h"

/* A group with two flows on the first pipe shares it with one that also crosses the second, beside a third.
 */
static void rates_are_max_min(void **state)
{
    struct filling filling = {0};
    const uint32_t first = filling_add_pipe(&filling, 9, 70);
    const uint32_t second = filling_add_pipe(&filling, 10, 71);

    (void)state;
    filling_add_group(&filling, 100);
    filling_add_hop(&filling, first, 1);
    filling_add_hop(&filling, first, 1);
    filling_add_group(&filling, 100);
    filling_add_hop(&filling, first, 1);
    filling_add_hop(&filling, second, 1);
    filling_add_group(&filling, 100);
    filling_add_hop(&filling, second, 1);
    filling_add_group(&filling, 2);
    filling_add_hop(&filling, second, 0.5F);
    filling_run(&filling);

    const double rates[] = {3, 3, 6, 2};
    const uint32_t bottlenecks[] = {70, 70, 71, NO_INDEX};

    for (uint32_t i = 0; i < ARRAY_LENGTH(rates); i++) {
        assert_true(filling.groups[i].rate == rates[i]);
        assert_int_equal(filling.groups[i].bottleneck, bottlenecks[i]);
    }
    filling_free(&filling);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(rates_are_max_min)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
