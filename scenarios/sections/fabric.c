/* The `fabric` section: a preset's keys under the scenario's own, then a fabric built or imported from them.
 */
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "fabric-model/base/units.h"
#include "fabric-model/routing/policy.h"
#include "fabric-model/topology/design.h"
#include "scenarios/import/import.h"
#include "scenarios/sections/sections.h"
#include "scenarios/spec/snapshot.h"

#define DEFAULT_LINK_BPS UINT64_C(400000000000)

enum {
    MAX_BUFFER_BYTES = 1 << 30,
    MAX_PRESET_CHAIN = 8,
    SHAPES = 1 << 0, /* the key has no meaning for an imported fabric */
    CABLES = 1 << 1, /* nor for one whose file lists its cables */
};

struct draft {
    struct fabric_design design;
    struct fabric_settings settings;
};

static bool read_link_layer(const struct field *field, struct error *error)
{
    static const char *const names[] = {"infiniband", "roce", "ib", "rocev2", "ethernet", NULL};
    static const enum link_layer layers[] = {LINK_LAYER_INFINIBAND, LINK_LAYER_ROCE, LINK_LAYER_INFINIBAND,
                                             LINK_LAYER_ROCE, LINK_LAYER_ROCE};
    const uint32_t choice = field_choose(field, names);

    (void)error;
    if (choice != NO_INDEX)
        *(struct fabric_settings *)field->target = fabric_settings_default(layers[choice]);
    return choice != NO_INDEX;
}

static bool read_ratio(const struct field *field, struct error *error)
{
    return units_parse_ratio(field->value->text, field->target, error);
}

static bool read_oversubscription(const struct field *field, struct error *error)
{
    static const struct key tiers[] = {
        {"leaf", read_ratio, FIELD(struct fabric_design, oversubscription)},
        {"spine", read_ratio, FIELD(struct fabric_design, spine_oversubscription)},
        {0},
    };
    struct fabric_design *design = field->target;

    if (field->value->kind == VALUE_TEXT)
        return units_parse_ratio(field->value->text, &design->oversubscription, error);
    if (field->value->kind != VALUE_MAP)
        return error_set(error, ERROR_INPUT,
                         "give the leaves' ratio, or each tier's as in {leaf: 1, spine: 7}");
    return reader_read_map(field->reader, field->value, "oversubscription", tiers, design);
}

static bool read_wiring(const struct field *field, struct error *error)
{
    static const char *const names[] = {"rail-optimised", "rail-only", "top-of-rack",
                                        "rail-optimized", "tor",       NULL};
    static const enum wiring wirings[] = {WIRING_RAIL_OPTIMISED, WIRING_RAIL_ONLY, WIRING_TOP_OF_RACK,
                                          WIRING_RAIL_OPTIMISED, WIRING_TOP_OF_RACK};
    const uint32_t choice = field_choose(field, names);

    (void)error;
    if (choice != NO_INDEX)
        *(enum wiring *)field->target = wirings[choice];
    return choice != NO_INDEX;
}

static const char *routing_name(const void *unused, uint32_t index)
{
    (void)unused;
    return index < ROUTING_COUNT ? routing_policies[index].name : NULL;
}

bool read_routing(const struct field *field, struct error *error)
{
    const uint32_t choice = name_choose(field->value->text, "value", routing_name, NULL, error);

    if (choice != NO_INDEX)
        *(enum routing *)field->target = (enum routing)choice;
    return choice != NO_INDEX;
}

/* The link layer decides the algorithm, so naming either one only turns it on. */
bool read_congestion_control(const struct field *field, struct error *error)
{
    static const char *const algorithms[] = {"dcqcn", "ecn", "fecn"};

    for (size_t i = 0; i < ARRAY_LENGTH(algorithms); i++) {
        if (name_matches(field->value->text, algorithms[i])) {
            *(bool *)field->target = true;
            return true;
        }
    }
    return read_on_off(field, error);
}

static bool read_pfc(const struct field *field, struct error *error)
{
    struct fabric_settings *settings = field->target;
    struct field flag = *field;
    bool pfc = true;

    flag.target = &pfc;
    if (!read_on_off(&flag, error))
        return false;
    settings->lossy = !pfc;
    return pfc || settings->link_layer == LINK_LAYER_ROCE ||
           error_set(error, ERROR_INPUT,
                     "InfiniBand is always lossless; remove this, or set link_layer: roce");
}

static bool read_sharp(const struct field *field, struct error *error)
{
    struct fabric_settings *settings = field->target;
    struct field flag = *field;

    flag.target = &settings->sharp;
    return read_on_off(&flag, error) &&
           (!settings->sharp || settings->link_layer == LINK_LAYER_INFINIBAND ||
            error_set(error, ERROR_INPUT,
                      "SHARP needs InfiniBand switches; remove this, or set link_layer: infiniband"));
}

#define DESIGN(member) FIELD(struct draft, design.member), .flags = SHAPES
#define CABLING(member) FIELD(struct draft, design.member), .flags = CABLES
#define SETTING(member) FIELD(struct draft, settings.member)

static const struct key fabric_keys[] = {
    {"preset", .flags = SHAPES},
    {.name = "import"},
    {.name = "hardware"},
    {"nodes", read_count, DESIGN(nodes), .least = 1, .most = MAX_DESIGN_NODES},
    {"rails", read_count, CABLING(rails), .least = 1, .most = MAX_DESIGN_RAILS},
    {"radix", read_count, DESIGN(radix), .least = 2, .most = MAX_DEVICE_PORTS},
    {"nodes_per_su", read_count, DESIGN(nodes_per_su), .least = 1, .most = MAX_DESIGN_NODES},
    {"sus_per_pod", read_count, DESIGN(sus_per_pod), .least = 1, .most = MAX_DESIGN_NODES},
    {"oversubscription", read_oversubscription, FIELD(struct draft, design), .flags = CABLES,
     .compound = true},
    {"wiring", read_wiring, DESIGN(wiring)},
    {"planes", read_count, DESIGN(planes), .least = 1, .most = MAX_DESIGN_RAILS},
    {"grow_to", read_count, DESIGN(grow_to), .least = 1, .most = MAX_DESIGN_NODES},
    {"link", read_rate, CABLING(link_bps)},
    /* It chooses the defaults of the settings, so it comes before them. */
    {"link_layer", read_link_layer, FIELD(struct draft, settings)},
    {"link_latency", read_time, SETTING(link_latency_ps), .most = MAX_LATENCY_PS},
    {"switch_latency", read_time, SETTING(switch_latency_ps), .most = MAX_LATENCY_PS},
    {"reroute_delay", read_time, SETTING(reroute_delay_ps), .most = MAX_INTERVAL_PS},
    {"mtu", read_mtu, SETTING(mtu_bytes)},
    {"buffer", read_size, SETTING(buffer_bytes), .least = 1, .most = MAX_BUFFER_BYTES},
    {"lanes", read_lanes, FIELD(struct draft, settings), .compound = true},
    {"routing", read_routing, SETTING(routing)},
    {"congestion_control", read_congestion_control, SETTING(congestion_control)},
    {"pfc", read_pfc, FIELD(struct draft, settings)},
    {"sharp", read_sharp, FIELD(struct draft, settings)},
    {"pcie", read_pcie, SETTING(pcie)},
    {"gpudirect", read_on_off, SETTING(host.gpudirect)},
    {"slowdown", read_slowdown, SETTING(host.slowdown)},
    {0},
};

bool is_fabric_key(const char *name)
{
    return key_find(fabric_keys, name) != NULL;
}

/* An `oversubscription` that names only some tiers leaves the others as the preset has them. */
static bool inherit_tiers(struct reader *reader, struct value *keys, const struct value *defaults)
{
    struct value *own = value_get(keys, "oversubscription");
    struct member *preset = value_member(defaults, "oversubscription");

    if (!own || !preset || own->kind != VALUE_MAP)
        return true;
    return document_spell_out(&reader->document, preset, reader->error) &&
           (preset->value->kind != VALUE_MAP || value_inherit(own, preset->value, reader->error));
}

/* Gives the keys those of the preset that they lack. A preset may name a preset in turn. */
static bool inherit_preset(struct reader *reader, struct value *keys, const struct value *preset)
{
    for (uint32_t depth = 0; preset && preset->kind == VALUE_TEXT; depth++) {
        struct place start = {.line = 1, .column = 1};

        if (depth == MAX_PRESET_CHAIN)
            return reader_refuse(reader, preset, "presets name each other in a circle, or more than %d deep",
                                 MAX_PRESET_CHAIN);

        const char *text =
            snapshot_preset(reader->scenario->snapshot, &reader->document, preset, &start, reader->error);

        if (!text)
            return reader_blame(reader, preset);

        const struct value *defaults = document_parse(&reader->document, text, start, reader->error);

        reader->placed = !defaults;
        if (!defaults)
            return false;
        if (defaults->kind != VALUE_MAP)
            return reader_refuse(reader, defaults, "a preset is a file of fabric keys, such as `rails: 8`");
        if (!inherit_tiers(reader, keys, defaults) || !value_inherit(keys, defaults, reader->error))
            return false;
        preset = value_get(defaults, "preset");
    }
    return true;
}

static bool refuse_keys(struct reader *reader, const struct value *keys, uint32_t flags)
{
    for (uint32_t i = 0; i < keys->count; i++) {
        const struct key *key = key_find(fabric_keys, keys->members[i].key->text);

        if (key && (key->flags & flags))
            return reader_refuse(
                reader, keys->members[i].key,
                "\"%s\" shapes a built fabric, but this one is imported; remove it or \"import\"", key->name);
    }
    return true;
}

static bool import_fabric(struct reader *reader, const struct value *keys, const struct draft *draft)
{
    const struct value *import = value_get(keys, "import");
    struct place dump = {0};

    if (!refuse_keys(reader, keys, SHAPES))
        return false;

    const char *text =
        snapshot_file(reader->scenario->snapshot, &reader->document, import, &dump, reader->error);

    if (!text)
        return reader_blame(reader, import);
    if (!import_lacks_cables(text) && !refuse_keys(reader, keys, CABLES))
        return false;
    reader->scenario->fabric =
        import_read(text, dump.origin, &draft->design, &draft->settings, reader->error);
    reader->placed = !reader->scenario->fabric;
    return !reader->placed;
}

static bool build_fabric(struct reader *reader, const struct value *keys, const struct draft *draft)
{
    const struct value *preset = value_get(keys, "preset");
    char name[64] = "custom";

    if (!draft->design.nodes && !draft->design.radix)
        return reader_refuse(reader, keys, "fabric needs \"preset\", \"import\", \"nodes\" or \"radix\"");
    if (preset) {
        const char *slash = strrchr(preset->text, '/');
        const char *stem = slash ? slash + 1 : preset->text;

        (void)snprintf(name, sizeof name, "%.*s", text_cut(stem, MIN(strcspn(stem, "."), sizeof name - 1)),
                       stem);
        for (char *letter = name; *letter; letter++)
            *letter = (char)tolower((unsigned char)*letter);
    }
    reader->scenario->fabric = fabric_build(name, &draft->design, &draft->settings, reader->error);
    return reader->scenario->fabric != NULL;
}

/* An import's adapters stay what it says they are. */
static bool identify_adapters(struct fabric *fabric)
{
    for (uint32_t i = 0; fabric->design && i < fabric->device_count; i++)
        if (fabric->devices[i].kind == DEVICE_ADAPTER)
            fabric->devices[i].product.device_id = fabric->hardware.nic.device_id;
    return true;
}

/* No dump says which trays share NVLink. Their order decides, which cannot be right if a rack then spans SUs.
 */
static bool check_imported_racks(struct reader *reader, const struct value *keys)
{
    const struct fabric *fabric = reader->scenario->fabric;

    for (uint32_t node = 1; !fabric->design && node < fabric->node_count; node++) {
        const struct node *tray = &fabric->nodes[node];

        if (hardware_domain_of(&fabric->hardware, node) == hardware_domain_of(&fabric->hardware, node - 1) &&
            tray->su != tray[-1].su)
            return reader_refuse(reader, value_get(keys, "hardware"),
                                 "every %u nodes in turn are taken as a rack, but %s and %s would share one "
                                 "from different SUs; import whole racks, or build the fabric from a preset",
                                 fabric->hardware.nvlink.domain_nodes, tray[-1].name, tray->name);
    }
    return true;
}

bool read_fabric(struct reader *reader, const struct value *section)
{
    struct draft draft = {.design.link_bps = DEFAULT_LINK_BPS,
                          .settings = fabric_settings_default(LINK_LAYER_INFINIBAND)};

    if (section->kind != VALUE_MAP)
        return reader_refuse(reader, section, "fabric takes keys, such as {preset: superpod, nodes: 8}");

    struct value *keys = document_add(&reader->document, VALUE_MAP, "", section->place, reader->error);
    const bool imports = value_get(section, "import") != NULL;

    return keys && value_inherit(keys, section, reader->error) &&
           (imports || inherit_preset(reader, keys, value_get(section, "preset"))) &&
           reader_read_map(reader, keys, "fabric", fabric_keys, &draft) &&
           (value_get(keys, "import") ? import_fabric : build_fabric)(reader, keys, &draft) &&
           read_hardware(reader, value_get(keys, "hardware"), &reader->scenario->fabric->hardware) &&
           check_imported_racks(reader, keys) && identify_adapters(reader->scenario->fabric);
}
