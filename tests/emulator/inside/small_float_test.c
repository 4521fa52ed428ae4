/* The figures are from IEEE 754 and the Open Compute Project's 8-bit floating point specification. */
#include "emulator/inside/dropin/common/small_float.h"

#include "tests/support/check.h"

static void check_format(struct small_float format, float smallest, float largest, uint32_t one)
{
    const uint32_t sign = 1U << (format.exponent_bits + format.fraction_bits);

    assert_true(small_float_decode(format, 1) == smallest);
    assert_true(small_float_decode(format, one) == 1);
    assert_true(small_float_decode(format, sign | format.largest) == -largest);
    assert_true(isnan(small_float_decode(format, small_float_encode(format, NAN))));
    for (uint32_t code = 0; code < format.largest; code++) {
        const float low = small_float_decode(format, code), high = small_float_decode(format, code + 1);
        const float tie = low + (high - low) / 2;

        assert_true(low < tie && tie < high);
        assert_int_equal(small_float_encode(format, -low), sign | code);
        assert_int_equal(small_float_encode(format, nextafterf(tie, low)), code);
        assert_int_equal(small_float_encode(format, tie), code + code % 2);
        assert_int_equal(small_float_encode(format, nextafterf(tie, high)), code + 1);
    }
}

static void every_number_rounds_to_the_nearest_and_ties_to_even(void **state)
{
    (void)state;
    check_format(FLOAT_HALF, 0x1p-24F, 65504, 0x3c00);
    check_format(FLOAT_BFLOAT16, 0x1p-133F, 0x1.fep127F, 0x3f80);
    check_format(FLOAT_E4M3, 0x1p-9F, 448, 0x38);
    check_format(FLOAT_E5M2, 0x1p-16F, 57344, 0x3c);
}

static void sixteen_bits_overflow_and_eight_saturate(void **state)
{
    (void)state;
    assert_int_equal(small_float_encode(FLOAT_HALF, 65519), 0x7bff);
    assert_int_equal(small_float_encode(FLOAT_HALF, 65520), 0x7c00);
    assert_int_equal(small_float_encode(FLOAT_BFLOAT16, -INFINITY), 0xff80);
    assert_int_equal(small_float_encode(FLOAT_E4M3, 1000), 0x7e);
    assert_int_equal(small_float_encode(FLOAT_E5M2, INFINITY), 0x7b);
    assert_true(isinf(small_float_decode(FLOAT_E5M2, 0x7c)));
    assert_true(isnan(small_float_decode(FLOAT_E4M3, 0x7f)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_number_rounds_to_the_nearest_and_ties_to_even),
        cmocka_unit_test(sixteen_bits_overflow_and_eight_saturate),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
