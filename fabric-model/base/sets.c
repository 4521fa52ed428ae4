#include "fabric-model/base/sets.h"

#include <stdlib.h>
#include <sys/param.h>

uint32_t *sets_create(uint32_t count)
{
    uint32_t *sets = calloc((size_t)count + 1, sizeof *sets);

    for (uint32_t i = 0; sets && i < count; i++)
        sets[i] = i;
    return sets;
}

uint32_t sets_find(uint32_t *sets, uint32_t member)
{
    while (sets[member] != member) {
        sets[member] = sets[sets[member]];
        member = sets[member];
    }
    return member;
}

void sets_join(uint32_t *sets, uint32_t one, uint32_t other)
{
    const uint32_t a = sets_find(sets, one);
    const uint32_t b = sets_find(sets, other);

    sets[MAX(a, b)] = MIN(a, b);
}
