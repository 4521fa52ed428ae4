#include "fabric-model/base/units.h"

#include <inttypes.h>
#include <stdio.h>

#include "fabric-model/base/array.h"
#include "fabric-model/base/random.h"
#include "tests/support/check.h"

typedef bool parser(const char *text, uint64_t *value, struct error *error);

static void expect_parsed(parser *parse, const char *text, uint64_t expected)
{
    struct error error = {0};
    uint64_t value = 0;

    assert_ok(parse(text, &value, &error), &error);
    if (value != expected)
        fail_msg("\"%s\" gave %" PRIu64 ", not %" PRIu64, text, value, expected);
}

static void expect_refusal(parser *parse, const char *text, const char *cause)
{
    struct error error = {0};
    uint64_t value = 7;

    if (parse(text, &value, &error))
        fail_msg("\"%s\" was taken as %" PRIu64, text, value);
    assert_int_equal(error.kind, ERROR_INPUT);
    assert_int_equal(value, 7);
    assert_contains(error.message, cause);
}

static bool parse_any_count(const char *text, uint64_t *count, struct error *error)
{
    return units_parse_count(text, 0, UINT64_MAX, count, error);
}

static void sizes_are_decimal_or_binary_as_in_nccl_tests(void **state)
{
    (void)state;
    expect_parsed(units_parse_size, "4096", 4096);
    expect_parsed(units_parse_size, "2MB", 2000000);
    expect_parsed(units_parse_size, "2mb", 2000000);
    expect_parsed(units_parse_size, "2MiB", 2097152);
    expect_parsed(units_parse_size, "2M", 2097152);
    expect_parsed(units_parse_size, " 1 GiB \r\n", 1073741824);
    expect_parsed(units_parse_size, "1g", 1073741824);
    expect_parsed(units_parse_size, "1.5KiB", 1536);
    expect_parsed(units_parse_size, "0.001kB", 1);
    expect_parsed(units_parse_size, "16777215TiB", UINT64_MAX - (UINT64_C(1) << 40) + 1);
    expect_parsed(units_parse_size, "1PiB", UINT64_C(1) << 50);
    expect_parsed(units_parse_size, "2P", UINT64_C(1) << 51);
    expect_parsed(units_parse_size, "1.5 PB", UINT64_C(1500000000000000));
    expect_parsed(units_parse_size, "1EiB", UINT64_C(1) << 60);
    expect_parsed(units_parse_size, "1EB", UINT64_C(1000000000000000000));
    expect_refusal(units_parse_size, "1Pb", "bits");
    expect_refusal(units_parse_size, "16EiB", "too large");
    expect_refusal(units_parse_size, "16777216TiB", "too large");
    expect_refusal(units_parse_size, "0.1KiB", "whole number of bytes");
    expect_refusal(units_parse_size, "8Gb", "means bits");
    expect_refusal(units_parse_size, "8 gallons", "unit is unknown");
    expect_refusal(units_parse_size, "1,500MB", "comma");
    expect_refusal(units_parse_size, "1.2.3", "unit is unknown");
    expect_refusal(units_parse_size, "-1", "negative");
    expect_refusal(units_parse_size, "GiB", "does not start with a number");
    expect_refusal(units_parse_size, " ", "empty");
}

static void rates_tell_bits_from_bytes(void **state)
{
    static const char *const spellings[] = {"400Gb/s", "400Gbps",    "400 gbps",   "400G",
                                            "400GbE",  "400 Gbit/s", "400 Gb/sec", "0.4Tb/s",
                                            "50GB/s",  "4e11 b/s",   "400GBit"};

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(spellings); i++)
        expect_parsed(units_parse_rate, spellings[i], UINT64_C(400000000000));
    expect_parsed(units_parse_rate, "1KiB/s", 8192);
    expect_refusal(units_parse_rate, "400GBPS", "bits (b/s) or bytes");
    expect_refusal(units_parse_rate, "400", "no unit");
    expect_refusal(units_parse_rate, "400Gb/h", "unit is unknown");
    expect_refusal(units_parse_rate, "400Xb/s", "unit is unknown");
}

static void times_are_exact_picoseconds(void **state)
{
    (void)state;
    expect_parsed(units_parse_time, "1.5ms", 1500000000);
    expect_parsed(units_parse_time, "0.1 us", 100000);
    expect_parsed(units_parse_time, "1\u00b5s", 1000000);
    expect_parsed(units_parse_time, "2S", UINT64_C(2000000000000));
    expect_parsed(units_parse_time, ".5min", UINT64_C(30000000000000));
    expect_parsed(units_parse_time, "0", 0);
    expect_parsed(units_parse_time, "18446744.073709551615s", UINT64_MAX);
    expect_refusal(units_parse_time, "18446744.073709551616s", "too many digits");
    expect_refusal(units_parse_time, "6000h", "too large");
    expect_refusal(units_parse_time, "0.5ps", "whole number of picoseconds");
    expect_refusal(units_parse_time, "5", "no unit");
}

static void counts_are_whole_and_in_range(void **state)
{
    struct error error = {0};
    uint64_t count;

    (void)state;
    expect_parsed(parse_any_count, "1_000_000", 1000000);
    expect_parsed(parse_any_count, "1e6", 1000000);
    expect_parsed(parse_any_count, "010", 10);
    expect_parsed(parse_any_count, "64.0", 64);
    expect_parsed(parse_any_count, "0e99999999999", 0);
    expect_refusal(parse_any_count, "1e99999999999", "too large");
    expect_refusal(parse_any_count, "1.5", "whole number");
    expect_refusal(parse_any_count, "8k", "no unit");
    assert_false(units_parse_count("17", 1, 16, &count, &error));
    assert_contains(error.message, "from 1 to 16");
}

static void fractions_ratios_and_widths(void **state)
{
    struct error error = {0};
    double value;
    uint8_t width;

    (void)state;
    assert_true(units_parse_fraction("1%", &value, &error) && value == 0.01);
    assert_true(units_parse_fraction("1e-6", &value, &error) && value == 1e-6);
    assert_true(units_parse_fraction("100 %", &value, &error) && value == 1);
    assert_false(units_parse_fraction("5", &value, &error));
    assert_contains(error.message, "no \"%\"");
    assert_false(units_parse_fraction("101%", &value, &error));
    assert_false(units_parse_fraction("nan", &value, &error));
    assert_true(units_parse_ratio("3 : 2", &value, &error) && value == 1.5);
    assert_true(units_parse_ratio("2", &value, &error) && value == 2);
    assert_true(units_parse_ratio("1:7", &value, &error) && value == 7);
    assert_true(units_parse_ratio("2:3", &value, &error) && value == 1.5);
    assert_true(units_parse_ratio("0.5", &value, &error) && value == 0.5);
    assert_false(units_parse_ratio("0:1", &value, &error));
    assert_false(units_parse_ratio("1:0", &value, &error));
    assert_false(units_parse_ratio("0", &value, &error));
    assert_false(units_parse_ratio("1e999", &value, &error));
    assert_false(units_parse_ratio("2:1:1", &value, &error));
    assert_true(units_parse_width("12X", &width, &error) && width == 12);
    assert_true(units_parse_width("x4", &width, &error) && width == 4);
    assert_true(units_parse_width("1", &width, &error) && width == 1);
    assert_false(units_parse_width("3x", &width, &error));
    assert_false(units_parse_width("260x", &width, &error));
}

static void quantities_print_in_the_nearest_unit(void **state)
{
    (void)state;
    assert_string_equal(units_size(0).text, "0 B");
    assert_string_equal(units_size(1023).text, "1023 B");
    assert_string_equal(units_size(UINT64_C(8) << 30).text, "8 GiB");
    assert_string_equal(units_size(2000000).text, "2 MB");
    assert_string_equal(units_size(UINT64_MAX).text, "16 EiB");
    assert_string_equal(units_rate(UINT64_C(394240000000)).text, "394.2 Gb/s");
    assert_string_equal(units_rate(999999999).text, "1 Gb/s");
    assert_string_equal(units_time(1500000000).text, "1.5 ms");
    assert_string_equal(units_count(999).text, "999");
    assert_string_equal(units_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

static void any_time_written_in_full_reads_back(void **state)
{
    struct random random = {1};

    (void)state;
    for (uint32_t i = 0; i < 20000; i++) {
        const uint64_t time_ps = random_next(&random) >> (i % 64);
        char text[64];

        (void)snprintf(text, sizeof text, "%" PRIu64 ".%09" PRIu64 "ms", time_ps / 1000000000,
                       time_ps % 1000000000);
        expect_parsed(units_parse_time, text, time_ps);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_decimal_or_binary_as_in_nccl_tests),
        cmocka_unit_test(rates_tell_bits_from_bytes),
        cmocka_unit_test(times_are_exact_picoseconds),
        cmocka_unit_test(counts_are_whole_and_in_range),
        cmocka_unit_test(fractions_ratios_and_widths),
        cmocka_unit_test(quantities_print_in_the_nearest_unit),
        cmocka_unit_test(any_time_written_in_full_reads_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
