/* The keys at the top of a scenario. */
#include "emulator/datapaths.h"
#include "fabric-model/base/units.h"
#include "scenarios/sections/growth.h"
#include "scenarios/sections/instances.h"
#include "scenarios/sections/requirements.h"
#include "scenarios/sections/sections.h"

enum {
    DEFAULT_SEED = 1
};

static const char *engine_name(const void *unused, uint32_t index)
{
    (void)unused;
    return simulation_engine_name(index);
}

static bool read_engine(const struct field *field, struct error *error)
{
    const uint32_t engine = name_choose(field->value->text, "value", engine_name, NULL, error);

    if (engine != NO_INDEX)
        field->reader->scenario->engine = simulation_engine_name(engine);
    return engine != NO_INDEX;
}

static const char *datapath_choice(const void *unused, uint32_t index)
{
    (void)unused;
    return datapath_name(index);
}

static bool read_datapath(const struct field *field, struct error *error)
{
    const uint32_t datapath = name_choose(field->value->text, "value", datapath_choice, NULL, error);

    if (datapath != NO_INDEX)
        field->reader->scenario->datapath = datapath_name(datapath);
    return datapath != NO_INDEX;
}

static const struct key top_keys[] = {
    {.name = "version"},
    {"description", read_text, FIELD(struct scenario, description)},
    {"seed", read_count, FIELD(struct scenario, seed), .most = MAX_SEED},
    {.name = "engine", .read = read_engine},
    {.name = "datapath", .read = read_datapath},
    {"private_tmp", read_on_off, FIELD(struct scenario, private_tmp)},
    {"gpus", read_on_off, FIELD(struct scenario, gpus)},
    {"replay", read_on_off, FIELD(struct scenario, is_replay)},
    {"fabric", .compound = true},
    {"networks", .compound = true},
    {"cloud", .compound = true},
    {"steps", .compound = true},
    {"jobs", .compound = true},
    {"events", .compound = true},
    {"expect", .compound = true},
    {0},
};

/* Before the other keys: a newer file is likely to hold some that are unknown here. */
static bool check_version(struct reader *reader, const struct value *version)
{
    uint64_t number = 0;

    if (!version)
        return true;
    if (!units_parse_count(version->text, 1, UINT64_MAX, &number, reader->error))
        return reader_refuse(reader, version, "\"%s\" is not a version; write `version: %d`", version->text,
                             SCENARIO_VERSION);
    return number <= SCENARIO_VERSION ||
           reader_refuse(reader, version,
                         "version %s is newer than this program reads (version %d); upgrade Railyard",
                         version->text, SCENARIO_VERSION);
}

static bool check_misplaced_keys(struct reader *reader, const struct value *root)
{
    for (uint32_t i = 0; root->kind == VALUE_MAP && i < root->count; i++) {
        const struct value *key = root->members[i].key;

        if (is_fabric_key(key->text))
            return reader_refuse(reader, key, "unknown key \"%s\" in a scenario; did you mean \"fabric.%s\"?",
                                 key->text, key->text);
    }
    return true;
}

static bool read_section(struct reader *reader, const struct value *root, const char *key,
                         bool (*read)(struct reader *reader, const struct value *section))
{
    static const struct value absent = {.kind = VALUE_NOTHING};
    const struct value *section = value_get(root, key);

    return read(reader, section ? section : &absent) || reader_blame(reader, section ? section : root);
}

/* What a live testbed has of its own. */
static bool read_setting(struct reader *reader, const struct value *root)
{
    if (!value_get(root, "fabric"))
        return reader_refuse(reader, root,
                             "a scenario needs a fabric, such as `fabric: {preset: superpod, nodes: 8}`");
    return read_section(reader, root, "fabric", read_fabric) &&
           (!value_get(root, "networks") || plan_for_growth(reader, root)) &&
           read_section(reader, root, "networks", read_networks) &&
           read_section(reader, root, "cloud", read_cloud);
}

static bool read_work_sections(struct reader *reader, const struct value *root)
{
    return read_section(reader, root, "jobs", read_jobs) &&
           read_section(reader, root, "events", read_events) &&
           read_section(reader, root, "expect", read_expectations);
}

bool read_work(struct reader *reader, const struct value *root)
{
    return read_on_grown_fabric(reader, root, read_work_sections);
}

static bool read_sections(struct reader *reader, const struct value *root)
{
    const struct scenario *scenario = reader->scenario;

    if ((!scenario->borrows_fabric && !read_setting(reader, root)) ||
        !read_section(reader, root, "steps", read_steps) || !read_requirements(reader, root))
        return false;
    if (scenario->steps.count > 0)
        reader->machines = NULL; /* the steps will change them */
    if (!reader->machines && (scenario->borrows_fabric || scenario->steps.count > 0))
        return read_before_instances(reader, root, read_work);
    return read_work(reader, root);
}

bool read_scenario(struct reader *reader, const struct value *root)
{
    struct scenario *scenario = reader->scenario;

    scenario->seed = DEFAULT_SEED;
    scenario->engine = simulation_engine_name(0);
    if (root->kind == VALUE_NOTHING)
        return reader_refuse(reader, root, "the scenario is empty");
    if (root->kind == VALUE_TEXT)
        return reader_refuse(reader, root, "a scenario is made of KEY: VALUE pairs, but this is plain text");
    return check_version(reader, value_get(root, "version")) && check_misplaced_keys(reader, root) &&
           reader_read_map(reader, root, "a scenario", top_keys, scenario) && read_sections(reader, root);
}
