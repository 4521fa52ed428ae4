#include "scenarios/nccl_log/replay.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric-model/base/units.h"
#include "scenarios/json/fields.h"
#include "scenarios/run/run.h"
#include "scenarios/sections/load.h"

static const struct known_gpu {
    const char *name, *hardware, *preset;
} known_gpus[] = {
    {"NVIDIA H100 80GB HBM3", "h100", "superpod"},
    {"NVIDIA H200", "h200", "superpod"},
    {"NVIDIA B200", "b200", "superpod-b200"},
    {"NVIDIA GB200", "gb200", "gb200-nvl72"},
};

static const struct known_gpu *find_gpu(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(known_gpus); i++) {
        if (strcmp(name, known_gpus[i].name) == 0)
            return &known_gpus[i];
    }
    return NULL;
}

const char *replay_preset(const char *gpu)
{
    return (find_gpu(gpu) ? find_gpu(gpu) : known_gpus)->preset;
}

/* Takes over the settings. */
static struct scenario *restore_with(const json_t *snapshot, json_t *settings, struct error *error)
{
    json_t *copy = json_deep_copy(snapshot);
    bool ok = copy && settings;

    for (size_t i = 0; ok && i < json_array_size(settings); i++)
        ok = json_array_append_new(json_object_get(copy, "overrides"),
                                   json_pack("[sO]", "set", json_array_get(settings, i))) == 0;

    struct scenario *scenario = ok || error_out_of_memory(error) ? scenario_restore(copy, NULL, error) : NULL;

    json_decref(settings);
    json_decref(copy);
    return scenario;
}

/* Takes over the setting. */
static bool change_fabric(struct replay *replay, json_t *setting, struct error *error)
{
    struct scenario *changed = restore_with(replay->scenario->snapshot, json_pack("[o]", setting), error);

    if (!changed)
        return false;
    scenario_destroy(replay->scenario);
    replay->scenario = changed;
    return true;
}

static bool choose_hardware(struct replay *replay, enum given given, struct error *error)
{
    struct setup *setup = replay->setup;
    const char *gpu = setup->run->header.gpu;
    const char *own = replay->scenario->fabric->hardware.gpu.name;

    if (!*gpu)
        setup_note(setup, "The log does not name its GPUs; they are taken to be %s.", own);
    if (!*gpu || strcmp(gpu, own) == 0)
        return true;
    if (find_gpu(gpu)) {
        if (given == GIVEN_FABRIC)
            setup_note(setup, "The fabric has %s, but the replay takes the log's GPUs.", own);
        return change_fabric(replay, json_sprintf("fabric.hardware=%s", find_gpu(gpu)->hardware), error);
    }
    if (given == GIVEN_NOTHING || setup->run->host_count < 2)
        return error_set(error, ERROR_INPUT,
                         "Railyard has no hardware for the %s; %sdescribe it in fabric.hardware", gpu,
                         setup->run->host_count < 2 ? ""
                                                    : "to judge the network alone, give its NICs, as in "
                                                      "--set fabric.rails=4 --set fabric.link=HDR, or ");
    setup_note(
        setup,
        "Railyard has no hardware for the %s. The %s stands in, on rings, so the expected figures hold "
        "only where the network is the limit.",
        gpu, own);
    setup->algorithm = setup->collective == COLLECTIVE_ALL_REDUCE ? ALGORITHM_RING : ALGORITHM_AUTO;
    return true;
}

static bool check_network(const struct replay *replay, enum given given, struct error *error)
{
    const char *network = replay->setup->run->header.network;

    if (replay->setup->nodes == 1)
        return true;
    if (*network && strncmp(network, "IB", 2) != 0 && strcmp(network, "Socket") != 0) {
        if (given == GIVEN_NOTHING)
            return error_set(
                error, ERROR_INPUT,
                "NCCL used the network \"%s\", and Railyard has hardware only for InfiniBand and RoCE "
                "NICs; to compare with those, give their number and rate, as in --set fabric.rails=4 "
                "--set fabric.link=100Gb/s",
                network);
        setup_note(replay->setup,
                   "Railyard has no hardware for the network \"%s\"; the fabric's NICs stand in.", network);
    }
    if (replay->scenario->fabric->hierarchy)
        setup_note(replay->setup,
                   "The fabric's file lists no NICs, so they follow fabric.rails and fabric.link.");
    if (given == GIVEN_NOTHING)
        setup_note(replay->setup,
                   "No fabric was given, so the NICs are assumed. If yours differ, give a dump, or "
                   "--set fabric.rails=4 --set fabric.link=HDR and so on.");
    return true;
}

/* A log may have a host's full name where the fabric has its first label. */
static uint32_t find_host(const struct fabric *fabric, struct logged_host host)
{
    struct error unknown;
    const uint32_t node = fabric_find_node(fabric, host.name, &unknown);

    host.name[strcspn(host.name, ".")] = '\0';
    return node != NO_INDEX ? node : fabric_find_node(fabric, host.name, &unknown);
}

/* Those with the most NICs come first, since a dump also has its storage and its managers. */
static bool take_any_nodes(struct replay *replay)
{
    const struct fabric *fabric = replay->scenario->fabric;
    uint32_t most = 0;

    for (uint32_t i = 0; i < fabric->node_count; i++)
        most = fabric->nodes[i].nic_count > most ? fabric->nodes[i].nic_count : most;
    replay->nodes.count = 0;
    for (uint32_t nics = most; nics > 0; nics--) {
        for (uint32_t i = 0; i < fabric->node_count && replay->nodes.count < replay->setup->nodes; i++) {
            if (fabric->nodes[i].nic_count == nics && !index_list_add(&replay->nodes, i))
                return false;
        }
    }
    return true;
}

static bool choose_nodes(struct replay *replay, enum given given, struct error *error)
{
    struct setup *setup = replay->setup;
    const struct fabric *fabric = replay->scenario->fabric;
    const char *missing = NULL;

    if (fabric->design && (given != GIVEN_FABRIC || fabric->node_count < setup->nodes)) {
        if (given == GIVEN_FABRIC)
            setup_note(setup, "The fabric has %u nodes, and is built with %u for the replay.",
                       fabric->node_count, setup->nodes);
        if (!change_fabric(replay, json_sprintf("fabric.nodes=%u", setup->nodes), error))
            return false;
        fabric = replay->scenario->fabric;
    }
    for (uint32_t i = 0; given == GIVEN_FABRIC && setup->lists_hosts && !missing && i < setup->nodes; i++) {
        const uint32_t node = find_host(fabric, setup->run->hosts[i]);

        if (node == NO_INDEX)
            missing = setup->run->hosts[i].name;
        else if (!index_list_add(&replay->nodes, node))
            return error_out_of_memory(error);
    }
    replay->has_own_nodes = replay->nodes.count == setup->nodes;
    if (!replay->has_own_nodes && !take_any_nodes(replay))
        return error_out_of_memory(error);
    if (replay->nodes.count < setup->nodes)
        return error_set(error, ERROR_INPUT, "it ran on %u nodes, and the fabric has %u", setup->nodes,
                         replay->nodes.count);
    if (missing)
        setup_note(setup, "The fabric has no node %s, so the replay takes its first nodes.", missing);
    if (!replay->has_own_nodes && setup->nodes > 1 && hardware_has_racks(&fabric->hardware))
        setup_note(
            setup,
            "The nodes are taken to fill one NVLink rack of %u after another. If they were spread over "
            "more racks, give a fabric that has their names.",
            fabric->hardware.nvlink.domain_nodes);
    return true;
}

/* A dump's faults are part of what is expected on it, so a run that matches it need not be well. */
static void note_weak_nodes(const struct replay *replay)
{
    const struct fabric *fabric = replay->scenario->fabric;
    const struct node *poorest = &fabric->nodes[replay->nodes.items[0]];
    const struct port *slowest = &fabric->ports[fabric->nics[poorest->first_nic].port];
    uint32_t most_nics = 0;
    uint64_t fastest_bps = 0;
    char name[PORT_NAME_BYTES];

    for (uint32_t i = 0; i < replay->nodes.count; i++) {
        const struct node *node = &fabric->nodes[replay->nodes.items[i]];

        poorest = node->nic_count < poorest->nic_count ? node : poorest;
        most_nics = MAX(most_nics, node->nic_count);
        for (uint32_t rail = 0; rail < node->nic_count; rail++) {
            const struct port *port = &fabric->ports[fabric->nics[node->first_nic + rail].port];

            slowest = port->rate_bps < slowest->rate_bps ? port : slowest;
            fastest_bps = MAX(fastest_bps, port->nominal_bps);
        }
    }
    if (poorest->nic_count < most_nics)
        setup_note(
            replay->setup,
            "In the fabric, %s has %u NIC%s and another node has %u. The expected figures include that.",
            poorest->name, poorest->nic_count, plural(poorest->nic_count), most_nics);
    if (slowest->rate_bps < fastest_bps)
        setup_note(replay->setup, "In the fabric, %s runs at %s, not %s. The expected figures include that.",
                   fabric_port_name(fabric, (uint32_t)(slowest - fabric->ports), name),
                   units_rate(slowest->rate_bps).text, units_rate(fastest_bps).text);
}

bool replay_open(struct replay *replay, struct setup *setup, const json_t *snapshot, enum given given,
                 struct error *error)
{
    const uint32_t most_ranks =
        setup->collective == COLLECTIVE_ALLTOALL ? REPLAY_MOST_ALLTOALL_RANKS : REPLAY_MOST_RANKS;

    *replay = (struct replay){.setup = setup};
    if (setup->ranks > most_ranks)
        return error_set(error, ERROR_INPUT, "it has %u ranks, and at most %u are replayed", setup->ranks,
                         most_ranks);
    replay->scenario = restore_with(
        snapshot, json_pack("[sssss]", "jobs=[]", "events=[]", "expect=[]", "steps=[]", "engine=flow"),
        error);
    if (!replay->scenario || !choose_hardware(replay, given, error) ||
        !setup_place(setup, replay->scenario->fabric->hardware.gpu.per_node, error) ||
        !check_network(replay, given, error) || !choose_nodes(replay, given, error))
        return false;
    if (setup->nodes > 1)
        note_weak_nodes(replay);
    return true;
}

void replay_close(struct replay *replay)
{
    scenario_destroy(replay->scenario);
    index_list_free(&replay->nodes);
}

/* The setting of a job for each point, one after another. */
static json_t *spell_jobs(const struct replay *replay, const struct variation *variation,
                          const struct point *points, uint32_t count)
{
    const struct setup *setup = replay->setup;
    const struct index_list *nodes = variation->nodes ? variation->nodes : &replay->nodes;
    const enum algorithm algorithm = variation->algorithm ? variation->algorithm : setup->algorithm;
    json_t *names = json_array();
    json_t *jobs = json_array();

    for (uint32_t i = 0; i < nodes->count; i++)
        push(&names, json_string(replay->scenario->fabric->nodes[nodes->items[i]].name));
    for (uint32_t i = 0; i < count; i++) {
        json_t *job = json_pack("{so ss sI si ss sO}", "name", json_sprintf("size%u", i), "kind",
                                collective_names[setup->collective], "size", (json_int_t)points[i].size_bytes,
                                "gpus_per_node", (int32_t)setup->gpus_per_node, "algorithm",
                                algorithm_choices[algorithm], "nodes", names);

        if (i > 0)
            put(&job, "after", json_sprintf("size%u", i - 1));
        push(&jobs, job);
    }

    char *text = jobs ? json_dumps(jobs, 0) : NULL;
    json_t *setting = text ? json_sprintf("jobs=%s", text) : NULL;

    free(text);
    json_decref(jobs);
    json_decref(names);
    return setting;
}

static bool read_times(json_t *jobs, struct point *points, struct error *error)
{
    const char *name;
    const json_t *job;

    json_object_foreach (jobs, name, job) {
        struct point *point = &points[strtoul(name + strlen("size"), NULL, 10)];

        point->modelled_us = number_at(job, "operation_us");
        if (strcmp(string_at(job, "status"), "ok") != 0 || point->modelled_us <= 0)
            return error_set(error, ERROR_INPUT, "on this fabric, its replay at %" PRIu64 " bytes ends as %s",
                             point->size_bytes, string_at(job, "status"));
    }
    return true;
}

bool replay_run(const struct replay *replay, const struct variation *variation, struct point *points,
                uint32_t count, struct error *error)
{
    json_t *settings = variation->settings ? json_copy(variation->settings) : json_array();

    push(&settings, spell_jobs(replay, variation, points, count));

    struct scenario *scenario = restore_with(replay->scenario->snapshot, settings, error);

    if (!scenario)
        return false;
    scenario->skips_cross_check = true;

    json_t *results = run_modelled(scenario, NULL, NULL, NULL, error);
    const bool ok = results && read_times(json_object_get(results, "jobs"), points, error);

    json_decref(results);
    scenario_destroy(scenario);
    return ok;
}

json_t *replay_describe(const struct replay *replay)
{
    const struct fabric *fabric = replay->scenario->fabric;
    const struct node *node = &fabric->nodes[replay->nodes.items[0]];
    const struct setup *setup = replay->setup;

    if (setup->nodes == 1)
        return json_sprintf("1 node of %u %s, over NVLink", setup->gpus_per_node, fabric->hardware.gpu.name);
    return json_sprintf("%u nodes of %u %s, each with %u NIC%s of %s", setup->nodes, setup->gpus_per_node,
                        fabric->hardware.gpu.name, node->nic_count, plural(node->nic_count),
                        units_rate(fabric->ports[fabric->nics[node->first_nic].port].nominal_bps).text);
}
