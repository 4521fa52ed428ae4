/* Model time is a count of picoseconds, which lasts 213 days. */
#ifndef FABRIC_MODEL_BASE_TIME_H
#define FABRIC_MODEL_BASE_TIME_H

#include <stdint.h>

#define PS_PER_NS UINT64_C(1000)
#define PS_PER_US UINT64_C(1000000)
#define PS_PER_MS UINT64_C(1000000000)
#define PS_PER_S UINT64_C(1000000000000)
#define NS_PER_S UINT64_C(1000000000)
#define TIME_NEVER UINT64_MAX

/* A sum that stops at TIME_NEVER instead of wrapping. */
static inline uint64_t time_after(uint64_t from_ps, uint64_t delay_ps)
{
    return delay_ps > TIME_NEVER - from_ps ? TIME_NEVER : from_ps + delay_ps;
}

/* A computed time on the model's clock, kept within what that can count. */
static inline uint64_t time_of_ps(double time_ps)
{
    const double longest_ps = 1.8e19;

    return time_ps > 0 ? (uint64_t)(time_ps < longest_ps ? time_ps : longest_ps) : 0;
}

static inline uint64_t time_of_us(double time_us)
{
    return time_of_ps(time_us * (double)PS_PER_US);
}

static inline double transfer_us(double bytes, double gbs)
{
    return bytes / gbs / 1e3;
}

#endif
