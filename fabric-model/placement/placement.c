/* A policy picks an SU that has a free node, and how many of its free nodes to pass over. */
#include "fabric-model/placement/placement.h"

#include <assert.h>
#include <stdlib.h>

#include "fabric-model/base/random.h"

struct choice {
    uint32_t su;
    uint32_t skipped;
};

/* Compared term by term; the highest wins. */
struct score {
    int64_t terms[4];
};

const char *const placement_policy_names[] = {"pack", "spread", "random", NULL};

bool census_open(struct census *census, const struct fabric *fabric, struct error *error)
{
    *census = (struct census){.in_pod = calloc((size_t)fabric->pod_count + 1, sizeof *census->in_pod),
                              .in_su = calloc((size_t)fabric->su_count + 1, sizeof *census->in_su)};
    return (census->in_pod && census->in_su) || error_out_of_memory(error);
}

void census_close(struct census *census)
{
    free(census->in_pod);
    free(census->in_su);
}

static void census_add(struct census *census, const struct node *node)
{
    census->total++;
    census->in_pod[node->pod]++;
    census->in_su[node->su]++;
}

static void census_remove(struct census *census, const struct node *node)
{
    census->total--;
    census->in_pod[node->pod]--;
    census->in_su[node->su]--;
}

bool placer_open(struct placer *placer, const struct fabric *fabric, uint64_t seed, struct error *error)
{
    *placer = (struct placer){
        .fabric = fabric,
        .seed = seed,
        .su_count = fabric->su_count,
        .taken = calloc((size_t)fabric->node_count + 1, sizeof *placer->taken),
        .nodes_of_su = calloc((size_t)fabric->su_count + 1, sizeof *placer->nodes_of_su),
    };
    if (!placer->taken || !placer->nodes_of_su || !census_open(&placer->free, fabric, error))
        return error_out_of_memory(error);
    for (uint32_t node = 0; node < fabric->node_count; node++) {
        if (!index_list_add(&placer->nodes_of_su[fabric->nodes[node].su], node))
            return error_out_of_memory(error);
        census_add(&placer->free, &fabric->nodes[node]);
    }
    return true;
}

void placer_close(struct placer *placer)
{
    for (uint32_t su = 0; placer->nodes_of_su && su < placer->su_count; su++)
        index_list_free(&placer->nodes_of_su[su]);
    free(placer->nodes_of_su);
    free(placer->taken);
    census_close(&placer->free);
}

void placer_keep_to_default(struct placer *placer, const struct networks *networks)
{
    for (uint32_t node = 0; node < placer->fabric->node_count; node++)
        if (!networks_is_in_default(networks, node))
            placer_take(placer, node, NULL);
}

static bool outranks(struct score score, struct score other)
{
    for (size_t i = 0; i < ARRAY_LENGTH(score.terms); i++)
        if (score.terms[i] != other.terms[i])
            return score.terms[i] > other.terms[i];
    return false;
}

typedef struct score score_rule(const struct census *room, const struct census *group, uint32_t pod,
                                uint32_t su);

/* A tie goes to the first SU. */
static struct choice best_choice(const struct placer *placer, const struct census *group,
                                 score_rule *score_of)
{
    struct choice best = {.su = NO_INDEX};
    struct score best_score = {0};

    for (uint32_t su = 0; su < placer->fabric->su_count; su++) {
        if (placer->free.in_su[su] == 0)
            continue;

        const uint32_t pod = placer->fabric->nodes[placer->nodes_of_su[su].items[0]].pod;
        const struct score score = score_of(&placer->free, group, pod, su);

        if (best.su == NO_INDEX || outranks(score, best_score)) {
            best.su = su;
            best_score = score;
        }
    }
    return best;
}

/* A group's final size is not known, so it starts a new SU or POD where most nodes are free. */
static struct score closeness(const struct census *room, const struct census *group, uint32_t pod,
                              uint32_t su)
{
    return (struct score){{group->in_su[su], group->in_pod[pod], room->in_su[su], room->in_pod[pod]}};
}

static struct score remoteness(const struct census *room, const struct census *group, uint32_t pod,
                               uint32_t su)
{
    return (struct score){{-(int64_t)group->in_pod[pod], -(int64_t)group->in_su[su], room->in_su[su]}};
}

static struct choice pack(const struct placer *placer, const struct census *group)
{
    return best_choice(placer, group, closeness);
}

static struct choice spread(const struct placer *placer, const struct census *group)
{
    return best_choice(placer, group, remoteness);
}

static struct choice draw(const struct placer *placer, const struct census *group)
{
    struct random random = {random_mix(placer->seed) + placer->free.total};
    struct choice choice = {.skipped = random_below(&random, placer->free.total)};

    (void)group;
    while (choice.skipped >= placer->free.in_su[choice.su])
        choice.skipped -= placer->free.in_su[choice.su++];
    return choice;
}

static struct choice (*const policies[PLACEMENT_POLICIES])(const struct placer *, const struct census *) = {
    [PLACEMENT_PACK] = pack,
    [PLACEMENT_SPREAD] = spread,
    [PLACEMENT_RANDOM] = draw,
};

uint32_t placer_choose(const struct placer *placer, enum placement_policy policy, const struct census *group)
{
    if (placer->free.total == 0)
        return NO_INDEX;

    struct choice choice = policies[policy](placer, group);
    const struct index_list *nodes = &placer->nodes_of_su[choice.su];
    uint32_t start = 0;

    while (placer->taken[nodes->items[start]] || choice.skipped-- > 0)
        start++;
    for (uint32_t i = 0; placer->is_busy && i < nodes->count; i++) {
        const uint32_t node = nodes->items[(start + i) % nodes->count];

        if (!placer->taken[node] && !placer->is_busy(placer->context, node))
            return node;
    }
    return nodes->items[start];
}

void placer_take(struct placer *placer, uint32_t node, struct census *group)
{
    assert(!placer->taken[node]);
    placer->taken[node] = true;
    census_remove(&placer->free, &placer->fabric->nodes[node]);
    if (group)
        census_add(group, &placer->fabric->nodes[node]);
}

void placer_release(struct placer *placer, uint32_t node, struct census *group)
{
    assert(placer->taken[node]);
    placer->taken[node] = false;
    census_add(&placer->free, &placer->fabric->nodes[node]);
    census_remove(group, &placer->fabric->nodes[node]);
}
