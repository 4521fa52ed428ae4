/* Fabrics for tests. Each function fails the test with the model's own message. */
#ifndef TESTS_SUPPORT_FABRICS_H
#define TESTS_SUPPORT_FABRICS_H

#include "fabric-model/base/text.h"
#include "fabric-model/topology/design.h"

struct real_dump {
    const char *name;
    uint32_t switches, adapters, cables; /* as counted apart from Railyard */
};

enum {
    REAL_DUMP_COUNT = 4,
};

extern const struct real_dump real_dumps[REAL_DUMP_COUNT];

struct fabric *fabrics_build(struct fabric_design design);
struct fabric *fabrics_import(const char *dump);
/* Skips the test when the real dumps are not on this machine. */
struct fabric *fabrics_import_real(const char *name);
struct text fabrics_print(const struct fabric *fabric, const char *format);

uint32_t fabrics_port(const struct fabric *fabric, const char *name);
/* Adapters are tier 0. */
uint32_t fabrics_count_tier(const struct fabric *fabric, uint32_t tier);

/* Gives the fabric the shipped H100's figures, which it needs to be simulated, and returns it. */
struct fabric *fabrics_equip(struct fabric *fabric);

#endif
