#include "cli/perf/pattern.h"

#include <endian.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "fabric-model/base/random.h"

enum {
    WORD_BYTES = sizeof(uint64_t),
    CHUNK_BYTES = 4096
};

/* Little-endian, so that two machines of different byte order agree. */
static uint64_t word_at(uint64_t seed, uint64_t offset)
{
    struct random random = {random_mix(seed) + offset / WORD_BYTES};

    return htole64(random_next(&random));
}

static void fill(uint8_t *bytes, struct perf_span span, uint64_t flip)
{
    for (uint64_t done = 0; done < span.length;) {
        const uint64_t word = word_at(span.seed, span.offset + done) ^ flip;
        const uint64_t skip = (span.offset + done) % WORD_BYTES;

        if (skip == 0 && span.length - done >= WORD_BYTES) {
            memcpy(bytes + done, &word, WORD_BYTES);
            done += WORD_BYTES;
        } else {
            bytes[done++] = ((const uint8_t *)&word)[skip];
        }
    }
}

void perf_pattern_fill(uint8_t *bytes, struct perf_span span)
{
    fill(bytes, span, 0);
}

void perf_pattern_spoil(uint8_t *bytes, struct perf_span span)
{
    fill(bytes, span, UINT64_MAX);
}

bool perf_pattern_check(const uint8_t *bytes, struct perf_span span, struct error *error)
{
    uint8_t expected[CHUNK_BYTES];
    uint64_t bad_count = 0;
    uint64_t first_bad = 0;

    for (uint64_t done = 0; done < span.length; done += CHUNK_BYTES) {
        const uint64_t length = MIN(span.length - done, CHUNK_BYTES);

        perf_pattern_fill(expected, (struct perf_span){span.seed, span.offset + done, length});
        if (memcmp(expected, bytes + done, length) == 0)
            continue;
        for (uint64_t i = 0; i < length; i++)
            if (expected[i] != bytes[done + i] && bad_count++ == 0)
                first_bad = done + i;
    }
    if (bad_count == 0)
        return true;
    perf_pattern_fill(expected, (struct perf_span){span.seed, span.offset + first_bad, 1});
    return error_set(error, ERROR_FAILED,
                     "corrupt data at offset %" PRIu64 ": 0x%02x arrived in place of 0x%02x; %" PRIu64
                     " of the %" PRIu64 " bytes checked with it are wrong",
                     span.offset + first_bad, bytes[first_bad], expected[0], bad_count, span.length);
}
