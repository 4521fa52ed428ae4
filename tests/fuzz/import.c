/* The target for what `import` reads. A fabric that it accepts is routed, printed and read back. */
#include <string.h>

#include "fabric-model/analysis/tiers.h"
#include "fabric-model/formats/format.h"
#include "fabric-model/formats/iblinkinfo.h"
#include "fabric-model/routing/path.h"
#include "scenarios/import/import.h"
#include "scenarios/input/foreign.h"
#include "scenarios/input/utf8.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/fabrics.h"

enum {
    MAX_ROUTED_NICS = 8,
    MAX_PRINTED_NODES = 500,
};

static struct fabric *import(const char *text, struct error *error)
{
    const struct fabric_settings settings = fabric_settings_default(LINK_LAYER_INFINIBAND);
    const struct fabric_design design = {.link_bps = UINT64_C(400000000000)};

    return import_read(text, "site", &design, &settings, error);
}

static void check_cables(const struct fabric *fabric)
{
    char name[PORT_NAME_BYTES];

    for (uint32_t port = 0; port < fabric->port_count; port++) {
        const struct port *near = &fabric->ports[port];

        if (near->peer == NO_INDEX)
            continue;
        assert_int_equal(fabric->ports[near->peer].peer, port);
        assert_int_equal(fabric->ports[near->peer].rate_bps, near->rate_bps);
        assert_true(near->rate_bps > 0);
        assert_int_equal(fabrics_port(fabric, fabric_port_name(fabric, port, name)), port);
    }
}

static void check_routes(const struct fabric *fabric)
{
    struct error error = {0};
    struct routes *routes = routes_compute(fabric, &error);
    struct path path;

    assert_ok(routes != NULL, &error);
    for (uint32_t from = 0; from < fabric->nic_count && from < MAX_ROUTED_NICS; from++)
        for (uint32_t to = 0; to < fabric->nic_count; to++)
            if (from != to && path_find(&path, fabric, routes, from, to, 0))
                assert_int_equal(fabric->ports[path.ports[path.length - 1]].peer, fabric->nics[to].port);
    routes_destroy(routes);
}

static void check_read_back(const struct fabric *fabric, const struct fabric_format *format, const char *text)
{
    struct error error = {0};
    struct fabric *copy = import(text, &error);

    assert_ok(copy != NULL, &error);
    assert_int_equal(copy->node_count, fabric->node_count);
    if (format == &fabric_format_ibnetdiscover) {
        assert_int_equal(copy->nic_count, fabric->nic_count);
        assert_int_equal(fabric_cable_count(copy), fabric_cable_count(fabric));
    }
    fabric_destroy(copy);
}

/* What is down is left out of a dump. */
static bool is_all_up(const struct fabric *fabric)
{
    for (uint32_t port = 0; port < fabric->port_count; port++)
        if (fabric->ports[port].peer != NO_INDEX && !fabric->ports[port].active)
            return false;
    return true;
}

static void check_part(const char *text)
{
    const struct fabric_settings settings = fabric_settings_default(LINK_LAYER_INFINIBAND);
    struct error error = {0};
    bool is_partial = false;
    struct fabric *fabric = iblinkinfo_read_part(text, strlen(text), "site", &settings, &is_partial, &error);

    if (!fabric)
        fuzz_check_refusal(&error);
    else if (fabric->node_count <= MAX_PRINTED_NODES)
        check_cables(fabric);
    fabric_destroy(fabric);
}

static void check_format(const struct fabric *fabric, const struct fabric_format *format)
{
    struct error error = {0};
    struct text out = {0};
    struct text notes = {0};

    if (!fabric_format_write(format, fabric, &out, &notes, &error)) {
        fuzz_check_refusal(&error);
    } else if (format == &fabric_format_json) {
        json_t *json = json_loads(text_string(&out), 0, NULL);

        assert_non_null(json);
        json_decref(json);
    } else if ((format == &fabric_format_ibnetdiscover && is_all_up(fabric)) ||
               format == &fabric_format_slurm) {
        check_read_back(fabric, format, text_string(&out));
    }
    text_free(&notes);
    text_free(&out);
}

void fuzz_import(const char *text)
{
    /* Files reach the readers as valid UTF-8. */
    json_t *valid = utf8_json(text, strlen(text));
    struct error error = {0};
    struct fabric *fabric = NULL;

    assert_non_null(valid);
    if (import_sniff(json_string_value(valid)) && !(fabric = import(json_string_value(valid), &error)))
        fuzz_check_refusal(&error);
    if (fabric && fabric->node_count <= MAX_PRINTED_NODES) {
        check_cables(fabric);
        check_routes(fabric);
        for (size_t i = 0; fabric_formats[i]; i++)
            check_format(fabric, fabric_formats[i]);
    }
    check_part(json_string_value(valid));
    if (!foreign_is_yaml(json_string_value(valid)) &&
        !foreign_refuse(json_string_value(valid), "site", &error))
        fuzz_check_refusal(&error);
    fabric_destroy(fabric);
    json_decref(valid);
}
