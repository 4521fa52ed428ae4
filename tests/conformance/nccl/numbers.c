/* The formats are those of IEEE 754 and of the Open Compute Project's 8-bit floating point specification. */
#include "tests/conformance/nccl/numbers.h"

#include <math.h>

static const struct format {
    int32_t bits;
    int32_t precision; /* significant bits; 0 for an integer */
    bool is_signed;
} formats[ncclNumTypes] = {
    [ncclInt8] = {8, 0, true},      [ncclUint8] = {8, 0, false},     [ncclInt32] = {32, 0, true},
    [ncclUint32] = {32, 0, false},  [ncclInt64] = {64, 0, true},     [ncclUint64] = {64, 0, false},
    [ncclFloat16] = {16, 11, true}, [ncclFloat32] = {32, 24, true},  [ncclFloat64] = {64, 53, true},
    [ncclBfloat16] = {16, 8, true}, [ncclFloat8e4m3] = {8, 4, true}, [ncclFloat8e5m2] = {8, 3, true},
};

size_t number_bytes(ncclDataType_t type)
{
    return (size_t)formats[type].bits / 8;
}

static uint64_t wrapped(const struct format *format, uint64_t bits)
{
    return bits & (UINT64_MAX >> (64 - format->bits));
}

static int32_t bias(const struct format *format)
{
    return (1 << (format->bits - format->precision - 1)) - 1;
}

/* A long double holds every 64-bit integer exactly. */
static long double value_of(const struct format *format, uint64_t bits)
{
    const uint64_t sign = UINT64_C(1) << (format->bits - 1);

    if (format->precision == 0)
        return (long double)bits - (format->is_signed && bits & sign ? 2.0L * (long double)sign : 0);

    const uint64_t one = UINT64_C(1) << (format->precision - 1), fraction = bits % one;
    const int32_t exponent = (int32_t)(bits % sign / one);
    const long double size = ldexpl((long double)(exponent ? one + fraction : fraction),
                                    (exponent ? exponent : 1) - bias(format) - format->precision + 1);

    return bits & sign ? -size : size;
}

/* Of zero, or of a normal number that the format holds exactly. */
static uint64_t bits_of(const struct format *format, double value)
{
    if (format->precision == 0 || value == 0)
        return wrapped(format, (uint64_t)(int64_t)value);

    int exponent;
    const uint64_t significand = (uint64_t)ldexp(frexp(fabs(value), &exponent), format->precision);

    return ((uint64_t)(value < 0) << (format->bits - 1)) +
           ((uint64_t)(exponent - 2 + bias(format)) << (format->precision - 1)) + significand;
}

static int64_t largest_term(const struct numbers *numbers)
{
    return (INT64_C(1) << formats[numbers->type].precision) / numbers->ranks;
}

uint64_t number_input(const struct numbers *numbers, int32_t rank, size_t index)
{
    const struct format *format = &formats[numbers->type];
    uint64_t chance = (numbers->seed << 32) + index * MOST_RANKS + (uint64_t)rank + 1;

    for (int32_t round = 0; round < 3; round++)
        chance = (chance ^ chance >> 29) * UINT64_C(6364136223846793005);
    chance ^= chance >> 32;
    if (format->precision == 0)
        return wrapped(format, chance | (numbers->op == ncclProd));

    const double sign = chance >> 63 && numbers->op != PREMULTIPLIED_SUM ? -1 : 1;

    if (numbers->op != ncclProd)
        return bits_of(format, sign * (double)(chance % (uint64_t)(largest_term(numbers) + 1)));
    if (index % (size_t)numbers->ranks == (size_t)rank)
        return bits_of(format, sign * 1.5);
    return bits_of(format, ldexp(sign, (int)(chance % 3) - 1));
}

uint64_t number_factor(const struct numbers *numbers, int32_t rank)
{
    return bits_of(&formats[numbers->type], rank % 2 ? -2 : 1);
}

bool number_is_reduction(const struct numbers *numbers, size_t index, uint64_t bits)
{
    const struct format *format = &formats[numbers->type];
    const long double got = value_of(format, bits);
    long double sum = 0, sizes = 0, product = 1, largest = -INFINITY, least = INFINITY;
    uint64_t wrapped_sum = 0, wrapped_product = 1;

    for (int32_t rank = 0; rank < numbers->ranks; rank++) {
        const uint64_t term = number_input(numbers, rank, index);
        const int64_t factor = numbers->op == PREMULTIPLIED_SUM && rank % 2 ? -2 : 1;
        const long double value = value_of(format, term);

        sum += value * (long double)factor;
        sizes += fabsl(value);
        product *= value;
        largest = fmaxl(largest, value);
        least = fminl(least, value);
        wrapped_sum += term * (uint64_t)factor;
        wrapped_product *= term;
    }
    if (format->precision == 0) {
        sum = value_of(format, wrapped(format, wrapped_sum));
        product = value_of(format, wrapped(format, wrapped_product));
    }
    if (numbers->op == ncclMax || numbers->op == ncclMin)
        return got == (numbers->op == ncclMax ? largest : least);
    if (numbers->op != ncclAvg)
        return got == (numbers->op == ncclProd ? product : sum);
    if (format->precision == 0)
        return got == (sum - fmodl(sum, numbers->ranks)) / numbers->ranks;

    /* Unless the count is a power of two, its reciprocal, each product and each sum is rounded. */
    const int32_t roundings = numbers->ranks & (numbers->ranks - 1) ? numbers->ranks + 1 : 0;

    return fabsl(got - sum / numbers->ranks) <=
           ldexpl(sizes / numbers->ranks * roundings, -format->precision);
}
