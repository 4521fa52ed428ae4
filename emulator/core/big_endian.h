/* Reads integers in network byte order, from bytes that need not be aligned. */
#ifndef EMULATOR_CORE_BIG_ENDIAN_H
#define EMULATOR_CORE_BIG_ENDIAN_H

#include <stdint.h>

static inline uint16_t big_endian_16(const uint8_t *bytes)
{
    return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

static inline uint32_t big_endian_32(const uint8_t *bytes)
{
    return (uint32_t)big_endian_16(bytes) << 16 | big_endian_16(bytes + 2);
}

#endif
