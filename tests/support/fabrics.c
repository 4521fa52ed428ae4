#include "tests/support/fabrics.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fabric-model/formats/format.h"
#include "fabric-model/formats/ibnetdiscover.h"
#include "scenarios/sections/load.h"
#include "tests/support/check.h"

const struct real_dump real_dumps[REAL_DUMP_COUNT] = {
    {"topograph-ndr-dgx", 40, 582, 1114},
    {"psmn-x5", 11, 89, 159},
    {"ibtopotool-3", 2, 6, 10},
    {"netloc-plafrim", 9, 125, 201},
};

struct fabric *fabrics_equip(struct fabric *fabric)
{
    static struct hardware h100;

    if (h100.gpu.per_node == 0) {
        struct error error = {0};
        struct scenario *scenario =
            scenario_parse("fabric: {nodes: 2, hardware: h100}", "test", ".", NULL, &error);

        assert_ok(scenario != NULL, &error);
        h100 = scenario->fabric->hardware;
        scenario_destroy(scenario);
    }
    fabric->hardware = h100;
    return fabric;
}

struct fabric *fabrics_build(struct fabric_design design)
{
    const struct fabric_settings settings = fabric_settings_default(LINK_LAYER_INFINIBAND);
    struct error error = {0};
    struct fabric *fabric = fabric_build("test", &design, &settings, &error);

    assert_ok(fabric != NULL, &error);
    return fabrics_equip(fabric);
}

struct fabric *fabrics_import(const char *dump)
{
    const struct fabric_settings settings = fabric_settings_default(LINK_LAYER_INFINIBAND);
    struct error error = {0};
    struct fabric *fabric = ibnetdiscover_read(dump, strlen(dump), "site/test.topo", &settings, &error);

    assert_true(ibnetdiscover_sniff(dump, strlen(dump)));
    assert_ok(fabric != NULL, &error);
    return fabrics_equip(fabric);
}

struct fabric *fabrics_import_real(const char *name)
{
    const char *shared = getenv("RAILYARD_SHARED");
    struct text dump = {0};
    char buffer[PATH_MAX];
    size_t length = sizeof buffer;

    (void)snprintf(buffer, sizeof buffer, "%s/fabrics/%s.ibnetdiscover", shared ? shared : "../shared", name);

    FILE *file = fopen(buffer, "rb");

    if (!file) {
        skip();
        return NULL;
    }
    while (length == sizeof buffer) {
        length = fread(buffer, 1, sizeof buffer, file);
        text_append(&dump, buffer, length);
    }
    (void)fclose(file);

    struct fabric *fabric = fabrics_import(text_string(&dump));

    text_free(&dump);
    return fabric;
}

struct text fabrics_print(const struct fabric *fabric, const char *format)
{
    struct error error = {0};
    struct text out = {0};
    struct text notes = {0};
    const struct fabric_format *found = fabric_format_find(format, &error);

    assert_ok(found && fabric_format_write(found, fabric, &out, &notes, &error), &error);
    text_free(&notes);
    return out;
}

uint32_t fabrics_port(const struct fabric *fabric, const char *name)
{
    struct error error = {0};
    const uint32_t port = fabric_find_port(fabric, name, &error);

    assert_ok(port != NO_INDEX, &error);
    return port;
}

uint32_t fabrics_count_tier(const struct fabric *fabric, uint32_t tier)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < fabric->device_count; i++)
        count += fabric->devices[i].tier == tier;
    return count;
}
