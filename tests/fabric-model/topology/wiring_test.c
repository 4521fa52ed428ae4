/* Oversubscription by tier, wirings and planes: their parts, capacity, reach, growth and dumps. */
#include "fabric-model/analysis/capacity.h"
#include "fabric-model/analysis/tiers.h"
#include "fabric-model/base/random.h"
#include "fabric-model/routing/path.h"
#include "fabric-model/topology/growth.h"
#include "fabric-model/topology/planes.h"
#include "tests/support/check.h"
#include "tests/support/fabrics.h"

#define CABLE_BPS UINT64_C(400000000000)

static uint64_t bisection_cables(const struct fabric *fabric)
{
    struct capacity capacity;
    struct error error;

    assert_true(capacity_build(&capacity, fabric, &error));

    const uint64_t cables = capacity_bisection_bps(&capacity) / CABLE_BPS;

    capacity_free(&capacity);
    return cables;
}

/* With 8 rails of 64-port switches, so a leaf has 32 NICs and a POD under a core 32 leaves. */
static void each_design_has_the_parts_that_its_ports_need(void **state)
{
    static const struct {
        struct fabric_design design;
        uint32_t leaves, spines, cores, cables, bisection;
    } cases[] = {
        /* One switch holds a rail of 64 nodes, and two tiers one of 2,048. */
        {{.nodes = 32, .wiring = WIRING_RAIL_ONLY}, 8, 0, 0, 256, 128},
        {{.nodes = 64, .wiring = WIRING_RAIL_ONLY}, 8, 0, 0, 512, 256},
        {{.nodes = 2048, .wiring = WIRING_RAIL_ONLY}, 512, 256, 0, 2 * 16384, 8192},
        /* Two planes double what two tiers hold. */
        {{.nodes = 512, .planes = 2}, 128, 64, 0, 2 * 4096, 2048},
        /* The SuperPOD's parts, cabled otherwise. */
        {{.nodes = 512, .wiring = WIRING_TOP_OF_RACK}, 128, 128, 64, 3 * 4096, 2048},
        /* 512 spines of 8 uplinks fill 64 cores. */
        {{.nodes = 2048, .spine_oversubscription = 4}, 512, 512, 64, 2 * 16384 + 4096, 2048},
        /* 56 ports down and 8 up. */
        {{.nodes = 1792, .sus_per_pod = 7, .spine_oversubscription = 7},
         448,
         256,
         32,
         2 * 14336 + 2048,
         1024},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct fabric_design design = cases[i].design;

        design.rails = 8;

        struct fabric *fabric = fabrics_build(design);

        assert_int_equal(fabrics_count_tier(fabric, 1), cases[i].leaves);
        assert_int_equal(fabrics_count_tier(fabric, 2), cases[i].spines);
        assert_int_equal(fabrics_count_tier(fabric, 3), cases[i].cores);
        assert_int_equal(fabric_cable_count(fabric), cases[i].cables);
        assert_int_equal(bisection_cables(fabric), cases[i].bisection);
        fabric_destroy(fabric);
    }
}

static void an_impossible_design_says_what_to_change(void **state)
{
    static const struct {
        struct fabric_design design;
        const char *advice;
    } cases[] = {
        {{.nodes = 8, .rails = 8, .planes = 3}, "set planes to 2"},
        {{.nodes = 8, .rails = 8, .planes = 2, .wiring = WIRING_RAIL_ONLY}, "remove planes or wiring"},
        {{.nodes = 8, .rails = 8, .radix = 8, .wiring = WIRING_TOP_OF_RACK}, "no room for a node's 8 NICs"},
        {{.nodes = 64, .spine_oversubscription = 7}, "with sus_per_pod"},
        {{.spine_oversubscription = 0.001}, "leaves no port for a leaf"},
    };
    const struct fabric_settings settings = fabric_settings_default(LINK_LAYER_INFINIBAND);

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct error error = {0};

        assert_null(fabric_build("test", &cases[i].design, &settings, &error));
        assert_contains(error.message, cases[i].advice);
    }
}

static void expect_reach(const struct fabric *fabric, const struct fabric_design *design)
{
    const uint32_t run = design->wiring == WIRING_RAIL_ONLY ? 1 : design->rails / design->planes;
    struct error error;
    struct routes *routes = routes_compute(fabric, &error);
    struct path path;

    assert_int_equal(fabric->plane_count, design->rails / run);
    for (uint32_t from = 0; from < fabric->nic_count; from += 7) {
        const uint32_t rail = from % design->rails;
        const uint32_t leaf = fabric_peer_switch(fabric, fabric->nics[from].port);

        assert_int_equal(fabric->devices[leaf].plane, rail / run);
        if (design->wiring == WIRING_TOP_OF_RACK)
            assert_int_equal(leaf, fabric_peer_switch(fabric, fabric->nics[from - rail % run].port));
        for (uint32_t to = 0; to < fabric->nic_count; to++) {
            if (fabric->nics[to].node == fabric->nics[from].node)
                continue;
            assert_int_equal(path_find(&path, fabric, routes, from, to, 0),
                             rail / run == to % design->rails / run);
            assert_true(path_find(&path, fabric, routes, fabric_nic_toward(fabric, from, to), to, 0));
        }
    }
    routes_destroy(routes);
}

static void expect_same_from_its_dump(const struct fabric *fabric, const struct fabric_design *design)
{
    struct text dump = fabrics_print(fabric, "ibnetdiscover");
    struct fabric *imported = fabrics_import(text_string(&dump));

    assert_int_equal(fabric_cable_count(imported), fabric_cable_count(fabric));
    assert_int_equal(bisection_cables(imported), bisection_cables(fabric));
    for (uint32_t tier = 0; tier <= 3; tier++)
        assert_int_equal(fabrics_count_tier(imported, tier), fabrics_count_tier(fabric, tier));
    for (uint32_t node = 0; node < fabric->node_count; node++) {
        assert_int_equal(imported->nodes[node].su, fabric->nodes[node].su);
        assert_int_equal(imported->nodes[node].pod, fabric->nodes[node].pod);
    }
    expect_reach(imported, design);
    fabric_destroy(imported);
    text_free(&dump);
}

static void expect_growth_to_move_nothing(struct fabric_design design, const struct fabric *whole)
{
    struct index_list recabled = {0};
    struct error error;

    design.grow_to = design.nodes;
    design.nodes = 1;

    struct fabric *fabric = fabrics_build(design);

    assert_true(fabric_grow(fabric, design.grow_to, &recabled, &error));
    assert_int_equal(recabled.count, 0);
    assert_int_equal(fabric->port_count, whole->port_count);
    for (uint32_t port = 0; port < whole->port_count; port++) {
        assert_int_equal(fabric->ports[port].peer, whole->ports[port].peer);
        assert_int_equal(fabric_port_plane(fabric, port), fabric_port_plane(whole, port));
    }
    fabric_destroy(fabric);
}

static void any_design_is_refused_or_joins_exactly_its_planes(void **state)
{
    const struct fabric_settings settings = fabric_settings_default(LINK_LAYER_INFINIBAND);
    struct random random = {1};
    uint32_t built = 0;

    (void)state;
    for (uint32_t round = 0; round < 300; round++) {
        struct fabric_design design = {0};
        struct error error = {0};

        design.nodes = 1 + random_below(&random, 24);
        design.rails = 1 + random_below(&random, 6);
        design.planes = 1 + random_below(&random, 2);
        design.wiring = (enum wiring)random_below(&random, 3);
        design.radix = 4 + random_below(&random, 14);
        design.nodes_per_su = random_below(&random, 2) * random_below(&random, 7);
        design.sus_per_pod = random_below(&random, 3);
        design.oversubscription = 1 + random_below(&random, 3);
        design.spine_oversubscription = random_below(&random, 2) * random_below(&random, 8) / 2.0;

        struct fabric *fabric = fabric_build("test", &design, &settings, &error);

        if (!fabric) {
            assert_int_equal(error.kind, ERROR_INPUT);
            continue;
        }
        built++;
        expect_reach(fabric, &design);
        expect_same_from_its_dump(fabric, &design);
        expect_growth_to_move_nothing(design, fabric);
        fabric_destroy(fabric);
    }
    assert_between(built, 100, 299);
}

static void a_full_switch_for_each_rail_cannot_grow(void **state)
{
    struct fabric *fabric =
        fabrics_build((struct fabric_design){.nodes = 32, .rails = 8, .wiring = WIRING_RAIL_ONLY});
    struct error error;

    (void)state;
    assert_true(fabric_grow(fabric, 64, NULL, &error));
    assert_int_equal(fabric_switch_count(fabric), 8);
    assert_false(fabric_grow(fabric, 65, NULL, &error));
    assert_contains(error.message, "grow_to: 65");
    assert_int_equal(fabric->node_count, 64);
    fabric_destroy(fabric);
}

/* Two leaves have lost their spine, so each holds half of the nodes. */
static void a_fabric_in_pieces_has_no_planes(void **state)
{
    struct fabric *fabric = fabrics_build((struct fabric_design){.nodes = 4, .nodes_per_su = 2});

    (void)state;
    fabric_switch_enable(fabric, 0, false);

    struct text dump = fabrics_print(fabric, "ibnetdiscover");
    struct fabric *imported = fabrics_import(text_string(&dump));

    assert_int_equal(fabric_switch_count(imported), 2);
    assert_int_equal(imported->plane_count, 1);
    fabric_destroy(imported);
    fabric_destroy(fabric);
    text_free(&dump);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_design_has_the_parts_that_its_ports_need),
        cmocka_unit_test(an_impossible_design_says_what_to_change),
        cmocka_unit_test(any_design_is_refused_or_joins_exactly_its_planes),
        cmocka_unit_test(a_full_switch_for_each_rail_cannot_grow),
        cmocka_unit_test(a_fabric_in_pieces_has_no_planes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
