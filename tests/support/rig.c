#include "tests/support/rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/fabrics.h"

struct fabric *rig_fat_tree(uint32_t radix, const struct fabric_settings *settings)
{
    const struct fabric_settings defaults = fabric_settings_default(LINK_LAYER_INFINIBAND);
    const struct fabric_design design = {.rails = 1, .radix = radix, .link_bps = NDR_BPS};
    struct error error;
    struct fabric *fabric = fabric_build("tree", &design, settings ? settings : &defaults, &error);

    assert_ok(fabric, &error);
    return fabric;
}

struct fabric *rig_two_switches(uint32_t each, const struct fabric_settings *settings)
{
    const struct fabric_settings defaults = fabric_settings_default(LINK_LAYER_INFINIBAND);
    struct error error;
    struct fabric *fabric = fabric_create("pair", settings ? settings : &defaults, &error);
    uint32_t first_ports[2];

    assert_ok(fabric, &error);
    for (uint32_t side = 0; side < 2; side++) {
        const uint32_t device = fabric_add_switch(fabric, side ? "b" : "a", side + 1, each + 1, &error);

        assert_ok(device != NO_INDEX, &error);
        fabric->devices[device].tier = 1;
        first_ports[side] = fabric->devices[device].first_port;
    }
    fabric_connect(fabric, first_ports[0] + each, first_ports[1] + each, LINK_NDR, 4);
    for (uint32_t i = 0; i < 2 * each; i++) {
        const uint32_t adapter = fabric_add_adapter(fabric, 100 + i, 1, &error);
        char name[16];

        assert_ok(adapter != NO_INDEX, &error);

        const uint32_t port = fabric->devices[adapter].first_port;

        (void)snprintf(name, sizeof name, "host%u", i);
        fabric_connect(fabric, port, first_ports[i / each] + i % each, LINK_NDR, 4);
        assert_ok(fabric_add_node(fabric, name, &port, 1, &error) != NO_INDEX, &error);
    }
    return fabric;
}

void rig_open(struct rig *rig, struct fabric *fabric, const char *engine, uint64_t seed)
{
    struct error error;

    *rig = (struct rig){.fabric = fabric,
                        .simulation = simulation_create(fabrics_equip(fabric), NULL, engine, seed, &error)};
    assert_ok(rig->simulation, &error);
}

void rig_close(struct rig *rig)
{
    job_batch_destroy(rig->batch);
    simulation_destroy(rig->simulation);
    for (uint32_t i = 0; i < rig->job_count; i++)
        job_spec_free(&rig->specs[i]);
    fabric_destroy(rig->fabric);
}

struct job_spec *rig_job(struct rig *rig, const char *kind, uint64_t size_bytes)
{
    assert_true(rig->job_count < RIG_JOBS);

    struct job_spec *spec = &rig->specs[rig->job_count++];

    *spec = (struct job_spec){.name = strdup(kind)};
    for (size_t i = 0; job_kinds[i]; i++)
        if (strcmp(job_kinds[i]->name, kind) == 0)
            assert_true(job_spec_init(spec, job_kinds[i]));
    assert_non_null(spec->kind);
    if (rig_key(spec, "size"))
        rig_set(spec, "size", size_bytes);
    return spec;
}

struct job_spec *rig_write(struct rig *rig, uint32_t from_nic, uint32_t to_nic, uint64_t size_bytes)
{
    struct job_spec *spec = rig_job(rig, "write", size_bytes);

    assert_true(index_list_add(&spec->from, from_nic) && index_list_add(&spec->to, to_nic));
    return spec;
}

const struct key_spec *rig_key(const struct job_spec *spec, const char *name)
{
    for (const struct key_spec *key = spec->kind->keys; key->name; key++)
        if (strcmp(key->name, name) == 0)
            return key;
    return NULL;
}

void *rig_setting(const struct job_spec *spec, const char *name)
{
    const struct key_spec *key = rig_key(spec, name);

    assert_non_null(key);
    return (char *)spec->settings + key->offset;
}

void rig_set(const struct job_spec *spec, const char *name, uint64_t value)
{
    void *setting = rig_setting(spec, name);
    const struct key_spec *key = rig_key(spec, name);

    if (key->type == KEY_COUNT && value == 0)
        return;
    if (key->bytes == sizeof(uint32_t))
        *(uint32_t *)setting = (uint32_t)value;
    else
        *(uint64_t *)setting = value;
}

void rig_set_calls(const struct job_spec *spec, const struct collective_call *calls, uint32_t count)
{
    struct key_list *list = rig_setting(spec, "collectives");

    *list = (struct key_list){calloc(count, sizeof *calls), count};
    assert_non_null(list->entries);
    memcpy(list->entries, calls, count * sizeof *calls);
}

void rig_fault(struct rig *rig, struct fault fault)
{
    struct error error;

    assert_ok(simulation_add_fault(rig->simulation, &fault, &error), &error);
}

void rig_run(struct rig *rig)
{
    struct error error;

    for (const struct job_spec *spec = rig->specs; spec < rig->specs + rig->job_count; spec++)
        assert_ok(!spec->kind->check || spec->kind->check(spec, rig->fabric, &error), &error);
    rig->batch = job_batch_start(rig->simulation, rig->specs, rig->job_count, &error);
    assert_ok(rig->batch, &error);
    while (rig->batch->unfinished > 0) {
        assert_true(simulation_next_ps(rig->simulation) != TIME_NEVER);
        assert_ok(simulation_advance(rig->simulation, TIME_NEVER, &error), &error);
    }
}

void rig_drain(struct rig *rig)
{
    struct error error;

    while (simulation_next_ps(rig->simulation) != TIME_NEVER)
        assert_ok(simulation_advance(rig->simulation, TIME_NEVER, &error), &error);
}

double rig_metric(const struct rig *rig, uint32_t job, const char *name)
{
    const struct job *found = &rig->batch->jobs[job];

    for (uint32_t i = 0; i < found->metric_count; i++)
        if (strcmp(found->metrics[i].name, name) == 0)
            return found->metrics[i].value;
    fail_msg("job %u has no metric %s", job, name);
    return 0;
}

double rig_time_us(const struct rig *rig, uint32_t job)
{
    return (double)(rig->batch->jobs[job].finished_ps - rig->batch->jobs[job].started_ps) / (double)PS_PER_US;
}

uint32_t rig_nic_port(const struct rig *rig, uint32_t nic)
{
    return rig->fabric->nics[nic].port;
}

int32_t rig_on_each_engine(const struct CMUnitTest *tests, size_t count)
{
    struct CMUnitTest copies[64];
    int32_t failures = 0;

    if (count > ARRAY_LENGTH(copies))
        return 1;
    for (uint32_t engine = 0; simulation_engine_name(engine); engine++) {
        for (size_t i = 0; i < count; i++) {
            copies[i] = tests[i];
            copies[i].initial_state = (void *)simulation_engine_name(engine);
        }
        print_message("On the %s engine:\n", simulation_engine_name(engine));
        failures += _cmocka_run_group_tests(simulation_engine_name(engine), copies, count, NULL, NULL);
    }
    return failures;
}
