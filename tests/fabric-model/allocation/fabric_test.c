/* Running out of memory while a fabric is built, read, printed, routed, addressed, shared out or analysed. */
#include <stdlib.h>

#include "fabric-model/analysis/failures.h"
#include "fabric-model/analysis/tiers.h"
#include "fabric-model/formats/format.h"
#include "fabric-model/formats/ibnetdiscover.h"
#include "fabric-model/formats/slurm.h"
#include "fabric-model/network/network.h"
#include "fabric-model/placement/placement.h"
#include "fabric-model/routing/routes.h"
#include "fabric-model/routing/tables.h"
#include "fabric-model/topology/growth.h"
#include "fabric-model/topology/hierarchy.h"
#include "tests/support/fabrics.h"
#include "tests/support/rig.h"
#include "tests/support/shortage.h"

/* Three tiers, with a POD that is not full. */
static const struct fabric_design design = {
    .nodes = 10, .rails = 2, .radix = 8, .nodes_per_su = 4, .sus_per_pod = 2, .link_bps = NDR_BPS};

static bool note_printed(const struct fabric *fabric, const struct fabric_format *format, struct error *error)
{
    struct text out = {0};
    struct text notes = {0};
    const bool ok = fabric_format_write(format, fabric, &out, &notes, error);

    shortage_note_string(text_string(&out));
    shortage_note_string(text_string(&notes));
    text_free(&out);
    text_free(&notes);
    return ok;
}

/* Takes over the fabric, which may be NULL. */
static bool note_fabric(struct fabric *fabric, struct error *error)
{
    const bool ok = fabric && note_printed(fabric, &fabric_format_json, error) &&
                    note_printed(fabric, &fabric_format_ibnetdiscover, error);

    fabric_destroy(fabric);
    return ok;
}

static bool build_copy_and_grow(const void *unused, struct error *error)
{
    const struct fabric_settings settings = fabric_settings_default(LINK_LAYER_INFINIBAND);
    struct index_list recabled = {0};

    (void)unused;
    shortage_begin();

    struct fabric *fabric = fabric_build("test", &design, &settings, error);
    struct fabric *copy = fabric ? fabric_copy(fabric, error) : NULL;
    const bool ok = copy && fabric_grow(copy, 20, &recabled, error);

    shortage_note_bytes(recabled.items, recabled.count * sizeof *recabled.items);
    index_list_free(&recabled);
    fabric_destroy(fabric);
    if (!ok)
        fabric_destroy(copy);
    return ok && note_fabric(copy, error);
}

static bool print(const void *format, struct error *error)
{
    struct fabric *fabric = fabrics_build(design);

    fabric_link_enable(fabric, fabric->nics[1].port, false);
    fabric_link_set_width(fabric, fabric->nics[2].port, 1);
    shortage_begin();

    const bool ok = note_printed(fabric, format, error);

    fabric_destroy(fabric);
    return ok;
}

static struct text printed(const char *format)
{
    struct fabric *fabric = fabrics_build(design);
    const struct text text = fabrics_print(fabric, format);

    fabric_destroy(fabric);
    return text;
}

static bool read_dump(const void *unused, struct error *error)
{
    const struct fabric_settings settings = fabric_settings_default(LINK_LAYER_INFINIBAND);
    struct text dump = printed("ibnetdiscover");

    (void)unused;
    shortage_begin();

    struct fabric *fabric = ibnetdiscover_read(dump.bytes, dump.length, "site.topo", &settings, error);

    text_free(&dump);
    return note_fabric(fabric, error);
}

static bool read_slurm(const void *format, struct error *error)
{
    const struct fabric_settings settings = fabric_settings_default(LINK_LAYER_INFINIBAND);
    const struct fabric_design cabling = {.rails = 1, .link_bps = NDR_BPS};
    struct text text = printed(format);
    struct hierarchy hierarchy = {0};

    shortage_begin();

    const bool ok = slurm_read(text.bytes, "topology.conf", &hierarchy, error) &&
                    note_fabric(fabric_build_hierarchy(&hierarchy, &cabling, &settings, error), error);

    hierarchy_free(&hierarchy);
    text_free(&text);
    return ok;
}

static bool route(struct fabric *fabric, struct error *error)
{
    fabric_switch_enable(fabric, fabric_find_switch(fabric, "spine001", error), false);

    struct routes *routes = routes_compute(fabric, error);
    struct forwarding_tables *tables = routes ? tables_create(fabric, error) : NULL;
    bool ok = tables != NULL;

    for (uint32_t device = 0; ok && device < fabric->device_count; device++) {
        if (fabric->devices[device].kind != DEVICE_SWITCH)
            continue;
        for (uint32_t nic = 0; nic < fabric->nic_count; nic++)
            shortage_note(routes_port(routes, device, nic));
        ok = tables_set(tables, device, 1000, 3) || error_out_of_memory(error);
        shortage_note(tables_get(tables, device, 1000));
    }
    tables_destroy(tables);
    routes_destroy(routes);
    return ok;
}

static void note_addresses(const struct networks *networks)
{
    for (uint32_t nic = 0; nic < networks->fabric->nic_count; nic++) {
        const struct interface *interface = networks_interface_of(networks, nic);

        if (interface) {
            assert_ptr_equal(networks_interface_at(networks, interface->network, interface->address),
                             interface);
            shortage_note(interface->address);
            shortage_note_string(networks_network_of(networks, nic)->name);
        }
    }
}

/* A refused join must change nothing, since a testbed carries on after one. */
static bool join(struct networks *networks, uint32_t node, struct error *error)
{
    const struct ipv4_prefix prefix = {0x0a000000, 16};
    const struct machine_interface attachments[] = {
        {{0x0a000000, 24}, 0x0a000004 + node, {2, 1, (uint8_t)node}},
        {{0x0a000100, 24}, 0x0a000104 + node, {2, 2, (uint8_t)node}}};
    const struct membership membership = {node % 2 ? "red" : "green", prefix, node, attachments, 2};

    networks_suspend(networks, node);
    if (networks_join(networks, &membership, error))
        return true;
    assert_null(networks_attachment(networks, node, 0));
    networks_resume(networks, node);
    assert_non_null(networks_attachment(networks, node, 0));
    note_addresses(networks);
    return false;
}

static bool address(struct fabric *fabric, struct error *error)
{
    const struct index_list blue = {(uint32_t[]){0, 1, 11}, 3, 3};
    struct networks *networks = networks_create(fabric, error);
    struct fabric *before = networks ? fabric_copy(fabric, error) : NULL;
    bool ok = before && networks_add(networks, "blue", (struct ipv4_prefix){0x0a000000, 9}, &blue, error) &&
              networks_add_default(networks, error);

    for (uint32_t node = 2; ok && node < 8; node++)
        ok = join(networks, node, error);
    ok = ok && fabric_grow(fabric, 12, NULL, error) && networks_grow(networks, before, error);
    if (ok)
        note_addresses(networks);
    networks_destroy(networks);
    fabric_destroy(before);
    return ok;
}

static bool place(struct fabric *fabric, struct error *error)
{
    struct placer placer;
    struct census group = {0};
    const bool ok = placer_open(&placer, fabric, 7, error) && census_open(&group, fabric, error);

    for (uint32_t i = 0; ok && i < fabric->node_count; i++) {
        const uint32_t node = placer_choose(&placer, (enum placement_policy)(i % PLACEMENT_POLICIES), &group);

        placer_take(&placer, node, &group);
        shortage_note(node);
    }
    census_close(&group);
    placer_close(&placer);
    return ok;
}

static bool analyse(struct fabric *fabric, struct error *error)
{
    struct capacity capacity;
    struct failures *failures =
        capacity_build(&capacity, fabric, error) ? failures_create(&capacity, error) : NULL;
    struct tier *tiers = tiers_count(fabric);
    const bool ok = failures && (tiers || error_out_of_memory(error));

    for (uint32_t tier = 1; ok && tier <= tiers_top(fabric); tier++) {
        shortage_note(tiers[tier].switches);
        shortage_note((double)capacity_of_tier(&capacity, tier).bisection_bps);
        shortage_note(failures_worst_link(failures, tier).capacity_lost);
        shortage_note(failures_worst_switch(failures, tier).nics_cut_off);
    }
    free(tiers);
    failures_destroy(failures);
    capacity_free(&capacity);
    return ok;
}

struct use {
    const char *name;
    bool (*run)(struct fabric *fabric, struct error *error);
};

static bool use_a_fabric(const void *use, struct error *error)
{
    struct fabric *fabric = fabrics_build(design);

    shortage_begin();

    const bool ok = ((const struct use *)use)->run(fabric, error);

    fabric_destroy(fabric);
    return ok;
}

static void test_building(void **state)
{
    (void)state;
    shortage_try_each("build, copy and grow", build_copy_and_grow, NULL);
}

static void test_printing(void **state)
{
    (void)state;
    for (size_t i = 0; fabric_formats[i]; i++)
        shortage_try_each(fabric_formats[i]->name, print, fabric_formats[i]);
}

static void test_importing(void **state)
{
    (void)state;
    shortage_try_each("a dump", read_dump, NULL);
    shortage_try_each("Slurm's switches", read_slurm, "slurm");
    shortage_try_each("Slurm's blocks", read_slurm, "slurm-block");
}

static void test_using(void **state)
{
    static const struct use uses[] = {
        {"routing", route}, {"networks", address}, {"placement", place}, {"analysis", analyse}};

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(uses); i++)
        shortage_try_each(uses[i].name, use_a_fabric, &uses[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_building),
        cmocka_unit_test(test_printing),
        cmocka_unit_test(test_importing),
        cmocka_unit_test(test_using),
    };

    /* The hardware file is read once, before any allocation is counted. */
    (void)fabrics_equip(&(struct fabric){0});
    return cmocka_run_group_tests(tests, NULL, NULL);
}
