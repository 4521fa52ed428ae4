/*
 * Ranks make the graph acyclic, so two sweeps settle every distance: upwards for the routes that only fall,
 * then downwards for the rest. Each sweep serves a batch of targets at once, in loops that compilers
 * vectorise.
 */
#include "fabric-model/routing/distances.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    BATCH_TARGETS = 64,
};

/* One switch's distance from each target of the batch. */
struct batch {
    uint8_t to[BATCH_TARGETS];
};

static struct batch nearest_of(const struct batch *batches, const struct bundle *bundles, uint32_t count)
{
    struct batch nearest;

    memset(&nearest, DISTANCE_UNREACHABLE, sizeof nearest);
    for (uint32_t i = 0; i < count; i++) {
        const uint8_t *far = batches[bundles[i].to].to;

        for (uint32_t target = 0; target < BATCH_TARGETS; target++)
            nearest.to[target] = MIN(far[target], nearest.to[target]);
    }
    return nearest;
}

/* Gives the targets that have no route yet one through the nearest neighbour. */
static void extend(struct batch *own, struct batch nearest, uint8_t rises)
{
    for (uint32_t target = 0; target < BATCH_TARGETS; target++) {
        const uint8_t far = nearest.to[target] | rises;
        const uint8_t near =
            far < DISTANCE_UNREACHABLE - DISTANCE_HOP ? (uint8_t)(far + DISTANCE_HOP) : DISTANCE_UNREACHABLE;

        own->to[target] = own->to[target] == DISTANCE_UNREACHABLE ? near : own->to[target];
    }
}

static void sweep(const struct switch_graph *graph, struct batch *batches)
{
    for (uint32_t rank = 0; rank < graph->vertex_count; rank++) {
        const struct vertex *vertex = &graph->vertices[graph->by_rank[rank]];
        const struct bundle *falling = &graph->bundles[vertex->first_bundle];

        extend(&batches[graph->by_rank[rank]], nearest_of(batches, falling, vertex->falling_count), 0);
    }
    for (uint32_t rank = graph->vertex_count; rank-- > 0;) {
        const struct vertex *vertex = &graph->vertices[graph->by_rank[rank]];
        const struct bundle *rising = &graph->bundles[vertex->first_bundle + vertex->falling_count];

        extend(&batches[graph->by_rank[rank]], nearest_of(batches, rising, vertex->rising_count),
               DISTANCE_RISES);
    }
}

bool distances_compute(const struct switch_graph *graph, const uint32_t *targets, uint32_t target_count,
                       uint8_t *rows)
{
    const size_t vertex_count = graph->vertex_count;
    struct batch *batches = calloc(vertex_count + 1, sizeof *batches);

    if (!batches)
        return false;
    for (uint32_t first = 0; first < target_count; first += BATCH_TARGETS) {
        const uint32_t count = MIN(target_count - first, BATCH_TARGETS);

        memset(batches, DISTANCE_UNREACHABLE, vertex_count * sizeof *batches);
        for (uint32_t i = 0; i < count; i++)
            batches[targets[first + i]].to[i] = 0;
        sweep(graph, batches);
        for (uint32_t i = 0; i < count; i++)
            for (size_t vertex = 0; vertex < vertex_count; vertex++)
                rows[(first + i) * vertex_count + vertex] = batches[vertex].to[i];
    }
    free(batches);
    return true;
}
