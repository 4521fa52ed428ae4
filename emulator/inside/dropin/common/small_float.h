/* The floating-point formats of GPUs that are narrower than a float, to and from one. */
#ifndef EMULATOR_INSIDE_DROPIN_COMMON_SMALL_FLOAT_H
#define EMULATOR_INSIDE_DROPIN_COMMON_SMALL_FLOAT_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

struct small_float {
    uint32_t exponent_bits, fraction_bits;
    uint32_t largest; /* the code of the largest finite number; the next is infinity, unless it is the last */
    bool saturates;   /* what is too large becomes that number, as in NCCL's arithmetic on 8 bits */
};

#define FLOAT_HALF ((struct small_float){5, 10, 0x7bff, false})
#define FLOAT_BFLOAT16 ((struct small_float){8, 7, 0x7f7f, false})
#define FLOAT_E4M3 ((struct small_float){4, 3, 0x7e, true})
#define FLOAT_E5M2 ((struct small_float){5, 2, 0x7b, true})

enum {
    FLOAT_FRACTION_BITS = 23,
    FLOAT_BIAS = 127
};

union float_bits {
    float value;
    uint32_t bits;
};

/* What a float's exponent field has over the format's, for the same number. */
static inline uint32_t small_float_rebias(struct small_float format)
{
    return FLOAT_BIAS + 1 - (1U << (format.exponent_bits - 1));
}

/* The float whose last place is worth the format's smallest number. */
static inline union float_bits small_float_anchor(struct small_float format)
{
    const uint32_t exponent = small_float_rebias(format) + 1 + FLOAT_FRACTION_BITS - format.fraction_bits;
    return (union float_bits){.bits = exponent << FLOAT_FRACTION_BITS};
}

static inline float small_float_decode(struct small_float format, uint32_t code)
{
    const uint32_t sign = 1U << (format.exponent_bits + format.fraction_bits);
    const uint32_t magnitude = code & (sign - 1);
    const union float_bits anchor = small_float_anchor(format);
    union float_bits number;

    if (magnitude > format.largest)
        number.value = magnitude == format.largest + 1 && magnitude != sign - 1 ? INFINITY : NAN;
    else if (magnitude >> format.fraction_bits == 0)
        number.value = (union float_bits){.bits = anchor.bits + magnitude}.value - anchor.value;
    else
        number.bits = (magnitude << (FLOAT_FRACTION_BITS - format.fraction_bits)) +
                      (small_float_rebias(format) << FLOAT_FRACTION_BITS);
    return code & sign ? -number.value : number.value;
}

/* Rounds to the nearest, and a tie to the even one. */
static inline uint32_t small_float_encode(struct small_float format, float value)
{
    const uint32_t sign = 1U << (format.exponent_bits + format.fraction_bits);
    const uint32_t dropped = FLOAT_FRACTION_BITS - format.fraction_bits;
    const uint32_t offset = small_float_rebias(format) << FLOAT_FRACTION_BITS;
    const union float_bits anchor = small_float_anchor(format), number = {.value = fabsf(value)};
    uint32_t code;

    if (isnan(value))
        return sign - 1;
    if (number.bits < offset + (1U << FLOAT_FRACTION_BITS))
        code = (union float_bits){.value = number.value + anchor.value}.bits - anchor.bits;
    else
        code = (number.bits - offset + (1U << (dropped - 1)) - 1 + (number.bits >> dropped & 1)) >> dropped;
    if (code > format.largest)
        code = format.saturates ? format.largest : format.largest + 1;
    return signbit(value) ? code | sign : code;
}

#endif
