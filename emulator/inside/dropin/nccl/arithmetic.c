/* One set of loops for each data type. */
#include "emulator/inside/dropin/nccl/arithmetic.h"

#include <string.h>

#include "emulator/inside/dropin/common/small_float.h"

/* Sets each `a` of `to`, given each `b` of `from`. */
#define EACH(name, to, from, expression)                                                                     \
    for (size_t i = 0; i < count; i++) {                                                                     \
        const name##_value a = name##_load(to, i), b = name##_load(from, i);                                 \
        (void)a;                                                                                             \
        name##_store(to, i, (name##_value)(expression));                                                     \
    }

/* `Ring` is what sums and products are worked out in. A maximum or minimum passes over a NaN. */
#define LOOPS(name, Stored, Value, Ring, decoded, encoded, a_is_nan)                                         \
    typedef Value name##_value;                                                                              \
    static inline Value name##_load(const void *elements, size_t i)                                          \
    {                                                                                                        \
        Stored x;                                                                                            \
        memcpy(&x, (const uint8_t *)elements + i * sizeof x, sizeof x);                                      \
        return decoded;                                                                                      \
    }                                                                                                        \
    static inline void name##_store(void *elements, size_t i, Value x)                                       \
    {                                                                                                        \
        const Stored stored = (Stored)(encoded);                                                             \
        memcpy((uint8_t *)elements + i * sizeof stored, &stored, sizeof stored);                             \
    }                                                                                                        \
    static void name##_combine(ncclRedOp_t op, void *restrict totals, const void *restrict terms,            \
                               size_t count)                                                                 \
    {                                                                                                        \
        if (op == ncclSum)                                                                                   \
            EACH(name, totals, terms, (Ring)a + (Ring)b)                                                     \
        else if (op == ncclProd)                                                                             \
            EACH(name, totals, terms, (Ring)a *(Ring)b)                                                      \
        else if (op == ncclMax)                                                                              \
            EACH(name, totals, terms, b > a || (a_is_nan) ? b : a)                                           \
        else                                                                                                 \
            EACH(name, totals, terms, b < a || (a_is_nan) ? b : a)                                           \
    }                                                                                                        \
    static void name##_scale(void *products, const void *terms, struct scalar factor, size_t count)          \
    {                                                                                                        \
        const Ring by = (Ring)name##_load(factor.bytes, 0);                                                  \
        EACH(name, products, terms, by *(Ring)b)                                                             \
    }

#define INTEGER(name, Type, Wide)                                                                            \
    LOOPS(name, Type, Type, uint64_t, x, x, false)                                                           \
    static void name##_divide(void *totals, uint32_t ranks, size_t count)                                    \
    {                                                                                                        \
        EACH(name, totals, totals, (Wide)b / (Wide)ranks)                                                    \
    }

#define REAL(name, Stored, Value, decoded, encoded)                                                          \
    LOOPS(name, Stored, Value, Value, decoded, encoded, isnan(a))                                            \
    static struct scalar name##_reciprocal(uint32_t ranks)                                                   \
    {                                                                                                        \
        struct scalar scalar = {0};                                                                          \
        name##_store(scalar.bytes, 0, (Value)(1.0 / ranks));                                                 \
        return scalar;                                                                                       \
    }

#define SMALL(name, Stored, format)                                                                          \
    REAL(name, Stored, float, small_float_decode(format, x), small_float_encode(format, x))

// NOLINTBEGIN(bugprone-signed-char-misuse,cert-str34-c): int8_t is a number here
INTEGER(i8, int8_t, int64_t)
// NOLINTEND(bugprone-signed-char-misuse,cert-str34-c)
INTEGER(u8, uint8_t, uint64_t)
INTEGER(i32, int32_t, int64_t)
INTEGER(u32, uint32_t, uint64_t)
INTEGER(i64, int64_t, int64_t)
INTEGER(u64, uint64_t, uint64_t)
REAL(f32, float, float, x, x)
REAL(f64, double, double, x, x)
SMALL(f16, uint16_t, FLOAT_HALF)
SMALL(bf16, uint16_t, FLOAT_BFLOAT16)
SMALL(e4m3, uint8_t, FLOAT_E4M3)
SMALL(e5m2, uint8_t, FLOAT_E5M2)

#define ROW(type, name, bytes, average)                                                                      \
    [type] = {#type, bytes, name##_combine, name##_scale, .average = name##_##average}

const struct data_type data_types[ncclNumTypes] = {
    ROW(ncclInt8, i8, 1, divide),
    ROW(ncclUint8, u8, 1, divide),
    ROW(ncclInt32, i32, 4, divide),
    ROW(ncclUint32, u32, 4, divide),
    ROW(ncclInt64, i64, 8, divide),
    ROW(ncclUint64, u64, 8, divide),
    ROW(ncclFloat16, f16, 2, reciprocal),
    ROW(ncclFloat32, f32, 4, reciprocal),
    ROW(ncclFloat64, f64, 8, reciprocal),
    ROW(ncclBfloat16, bf16, 2, reciprocal),
    ROW(ncclFloat8e4m3, e4m3, 1, reciprocal),
    ROW(ncclFloat8e5m2, e5m2, 1, reciprocal),
};
