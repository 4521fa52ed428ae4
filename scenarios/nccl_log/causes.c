#include "scenarios/nccl_log/causes.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric-model/base/units.h"
#include "scenarios/json/fields.h"

/* The model misses healthy runs by 13.5% at the 90th percentile, so a cause this near reproduces a curve. */
#define FITTING_MISFIT 0.15
/* A cause must slow some size by this factor to count as one. */
#define LEAST_EFFECT 1.05

enum {
    LEAF_NODES = 32, /* half the ports of a switch of the presets */
};

/* A cause at one strength. */
struct trial {
    struct variation variation;
    struct index_list nodes;
    json_t *description; /* NULL when the cause has no such strength here */
};

struct cause {
    const char *kind;
    uint32_t strengths;
    void (*vary)(const struct replay *replay, uint32_t strength, struct trial *trial);
    const char *check;
};

static const struct node *first_node(const struct replay *replay)
{
    return &replay->scenario->fabric->nodes[replay->nodes.items[0]];
}

static uint64_t slower_bps(const struct replay *replay, uint32_t strength)
{
    const struct fabric *fabric = replay->scenario->fabric;

    return fabric->ports[fabric->nics[first_node(replay)->first_nic].port].nominal_bps >> (strength + 1);
}

/* Takes over the value. */
static void add_event(struct trial *trial, const char *target_key, json_t *target, const char *key,
                      json_t *value)
{
    json_t *event = json_pack("{so so}", target_key, target, key, value);
    char *text = event ? json_dumps(event, 0) : NULL;

    push(&trial->variation.settings, text ? json_sprintf("events=[%s]", text) : NULL);
    free(text);
    json_decref(event);
}

/* A tree's root has less to send than its other nodes, so a fault is tried on the first node and on the
 * second. */
static json_t *one_nic(const struct replay *replay, uint32_t node)
{
    return json_sprintf("%s/0", replay->scenario->fabric->nodes[replay->nodes.items[node]].name);
}

static json_t *every_node(const struct replay *replay)
{
    json_t *names = json_array();

    for (uint32_t i = 0; i < replay->nodes.count; i++)
        push(&names, json_string(replay->scenario->fabric->nodes[replay->nodes.items[i]].name));
    return names;
}

static void slow_nic(const struct replay *replay, uint32_t strength, struct trial *trial)
{
    const uint64_t rate_bps = slower_bps(replay, strength / 2);

    add_event(trial, "link", one_nic(replay, strength % 2), "rate", json_sprintf("%" PRIu64 "bps", rate_bps));
    trial->description = json_sprintf("One NIC's link runs at %s", units_rate(rate_bps).text);
}

static void slow_links(const struct replay *replay, uint32_t strength, struct trial *trial)
{
    add_event(trial, "node", every_node(replay), "rate",
              json_sprintf("%" PRIu64 "bps", slower_bps(replay, strength)));
    trial->description =
        json_sprintf("Every NIC's link runs at %s", units_rate(slower_bps(replay, strength)).text);
}

/* NCCL builds as many rings as its poorest node has NICs, so this takes them from every node. */
static void missing_nics(const struct replay *replay, uint32_t strength, struct trial *trial)
{
    static const uint32_t eighths[] = {6, 4, 3, 2, 1};
    const uint32_t nics = first_node(replay)->nic_count;
    const uint32_t left = nics * eighths[strength] / 8;

    if (!replay->scenario->fabric->design || left == 0)
        return;
    push(&trial->variation.settings, json_sprintf("fabric.rails=%u", left));
    trial->description = json_sprintf("NCCL uses %u of a node's %u NICs", left, nics);
}

static void no_gpudirect(const struct replay *replay, uint32_t strength, struct trial *trial)
{
    (void)strength;
    add_event(trial, "node", every_node(replay), "gpudirect", json_string("off"));
    trial->description = json_string("GPUDirect RDMA is off");
}

static void narrow_pcie(const struct replay *replay, uint32_t strength, struct trial *trial)
{
    const bool all = strength % 3 == 2;
    const uint32_t width = strength < 3 ? 8 : 4;

    add_event(trial, "node", all ? every_node(replay) : one_nic(replay, strength % 3), "pcie",
              json_sprintf("x%u", width));
    trial->description = json_sprintf("%s NIC's PCIe slot is x%u, or as slow", all ? "Every" : "One", width);
}

/* Where the log's nodes are not the fabric's, they are taken from two or more SUs in turn. */
static void oversubscribed(const struct replay *replay, uint32_t strength, struct trial *trial)
{
    const struct fabric *fabric = replay->scenario->fabric;
    const uint32_t count = replay->nodes.count;
    const uint32_t ratio = 2U << strength;
    const uint32_t per_su = MIN(count / 2, (uint32_t)LEAF_NODES);

    if (!fabric->design || hardware_has_racks(&fabric->hardware) ||
        (!replay->has_own_nodes && per_su < ratio))
        return;
    push(&trial->variation.settings, json_sprintf("fabric.oversubscription=%u", ratio));
    if (replay->has_own_nodes) {
        trial->description = json_sprintf("The leaves are oversubscribed %u:1", ratio);
        return;
    }
    push(&trial->variation.settings, json_sprintf("fabric.nodes_per_su=%u", per_su));
    for (uint32_t first = 0; first < per_su; first++) {
        for (uint32_t node = first; node < count; node += per_su) {
            if (!index_list_add(&trial->nodes, node))
                push(&trial->variation.settings, NULL);
        }
    }
    trial->variation.nodes = &trial->nodes;
    trial->description = json_sprintf("The nodes are scattered over leaves oversubscribed %u:1", ratio);
}

static void forced_algorithm(const struct replay *replay, uint32_t strength, struct trial *trial)
{
    if (replay->setup->collective != COLLECTIVE_ALL_REDUCE || replay->setup->algorithm)
        return;
    trial->variation.algorithm = strength ? ALGORITHM_TREE : ALGORITHM_RING;
    trial->description =
        json_sprintf("NCCL is held to the %s algorithm", algorithm_choices[trial->variation.algorithm]);
}

/* The first is the only one that a single node can have. */
static const struct cause causes[] = {
    {"algorithm", 2, forced_algorithm,
     "Look for NCCL_ALGO and NCCL_NVLS_ENABLE in the environment and /etc/nccl.conf."},
    {"slow_nic", 8, slow_nic, "`iblinkinfo` shows each link's width and speed."},
    {"missing_nic", 5, missing_nics,
     "With NCCL_DEBUG=INFO, each node lists its NICs after \"NET/IB : Using\"."},
    {"no_gpudirect", 1, no_gpudirect, "With NCCL_DEBUG=INFO, the channels \"via NET\" should end in GDRDMA."},
    {"narrow_pcie", 6, narrow_pcie,
     "In `lspci -vv`, LnkSta should equal LnkCap. PCIe ACS, an IOMMU or a NIC's firmware can act alike."},
    {"slow_links", 4, slow_links, "`ibstat` shows each NIC's rate."},
    {"oversubscribed", 4, oversubscribed, "Run again on nodes that share their leaves."},
};

/* INFINITY for a variation that changes nothing. */
static double measure_misfit(const struct point *healthy, const struct point *varied, uint32_t count)
{
    double squares = 0;
    bool slows = false;

    for (uint32_t i = 0; i < count; i++) {
        squares += pow(log(varied[i].modelled_us / varied[i].measured_us), 2);
        slows |= varied[i].modelled_us > healthy[i].modelled_us * LEAST_EFFECT;
    }
    return slows ? expm1(sqrt(squares / count)) : INFINITY;
}

/* Leaves in `best` the nearer of itself and this strength. One that the fabric refuses is passed over. */
static bool try_strength(const struct replay *replay, const struct cause *cause, uint32_t strength,
                         const struct point *points, uint32_t count, json_t **best, struct error *error)
{
    struct trial trial = {.variation.settings = json_array()};
    struct point varied[CAUSE_MOST_POINTS];
    struct error refusal = {0};

    memcpy(varied, points, count * sizeof *points);
    cause->vary(replay, strength, &trial);
    if (!trial.variation.settings) {
        (void)error_out_of_memory(&refusal);
    } else if (trial.description && replay_run(replay, &trial.variation, varied, count, &refusal)) {
        const double misfit = measure_misfit(points, varied, count);
        const struct point *last = &varied[count - 1];

        if (misfit < (*best ? number_at(*best, "misfit") : INFINITY)) {
            json_decref(*best);
            *best =
                json_pack("{ss sO so sb so ss}", "kind", cause->kind, "description", trial.description,
                          "misfit", number_json(misfit), "fits", misfit <= FITTING_MISFIT, "busbw_gbs",
                          number_json(setup_busbw_gbs(replay->setup, last->size_bytes, last->modelled_us)),
                          "check", cause->check);
            if (!*best)
                (void)error_out_of_memory(&refusal);
        }
    }
    json_decref(trial.variation.settings);
    json_decref(trial.description);
    index_list_free(&trial.nodes);
    if (refusal.kind == ERROR_MACHINE)
        *error = refusal;
    return refusal.kind != ERROR_MACHINE;
}

json_t *causes_rank(const struct replay *replay, const struct point *points, uint32_t count,
                    struct error *error)
{
    json_t *ranked = json_array();
    bool ok = ranked || error_out_of_memory(error);

    assert(count > 0 && count <= CAUSE_MOST_POINTS);
    for (size_t i = 0; ok && i < (replay->nodes.count > 1 ? ARRAY_LENGTH(causes) : 1); i++) {
        json_t *best = NULL;
        size_t rank = 0;

        for (uint32_t strength = 0; ok && strength < causes[i].strengths; strength++)
            ok = try_strength(replay, &causes[i], strength, points, count, &best, error);
        while (rank < json_array_size(ranked) &&
               number_at(json_array_get(ranked, rank), "misfit") <= number_at(best, "misfit"))
            rank++;
        ok = ok && (!best || json_array_insert(ranked, rank, best) == 0 || error_out_of_memory(error));
        json_decref(best);
    }
    if (ok)
        return ranked;
    json_decref(ranked);
    return NULL;
}
