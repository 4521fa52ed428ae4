/* Seeded chance: the SplitMix64 generator (Steele, Lea and Flood, OOPSLA 2014). The state is the seed. */
#ifndef FABRIC_MODEL_BASE_RANDOM_H
#define FABRIC_MODEL_BASE_RANDOM_H

#include <stdint.h>

struct random {
    uint64_t state;
};

/* Scrambles a value; also serves as a hash of integers. */
static inline uint64_t random_mix(uint64_t value)
{
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9U;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebU;
    return value ^ (value >> 31);
}

#define RANDOM_STEP UINT64_C(0x9e3779b97f4a7c15)

static inline uint64_t random_next(struct random *random)
{
    random->state += RANDOM_STEP;
    return random_mix(random->state);
}

/* One of a seed's independent generators: the one that starts from the seed's draw of this number. */
static inline struct random random_stream(uint64_t seed, uint64_t number)
{
    return (struct random){random_mix(seed + number * RANDOM_STEP)};
}

/* From 0 to bound - 1. */
static inline uint32_t random_below(struct random *random, uint32_t bound)
{
    return (uint32_t)(((random_next(random) >> 32) * bound) >> 32);
}

/* From 0 up to, but not including, 1. */
static inline double random_unit(struct random *random)
{
    return (double)(random_next(random) >> 11) * 0x1p-53;
}

#endif
