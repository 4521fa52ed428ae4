/*
 * From a topology.conf's records to a hierarchy. Of switches: leaves that share a node are an SU (as when
 * each rail's leaf is listed), SUs that share a parent are a POD, and all that is joined in any way is a
 * fabric. Of blocks: each is an SU, and a block of the second size (the smallest AggregatedBlock) is a POD.
 */
#include <stdlib.h>
#include <string.h>

#include "fabric-model/base/hostlist.h"
#include "fabric-model/base/sets.h"
#include "fabric-model/formats/slurm.h"
#include "fabric-model/formats/slurm_conf.h"

enum {
    MAX_MENTIONS = 4 << 20, /* of nodes and switches, in all of a file's lists */
    MAX_NAMED = 8,          /* of the merged switches, and of the islands, in the notes */
};

struct vertex {
    struct index_list children;
    uint32_t parent; /* the first that lists it, or NO_INDEX */
    uint32_t unsorted_parents;
    uint32_t shared_count, first_shared; /* of its nodes that an earlier switch lists too */
    uint32_t names[LEVEL_NODE];          /* at the root of a set: the switch that the set is named after */
};

struct leaf_node {
    char *name;
    uint32_t record; /* the first that lists it */
};

struct reader {
    struct slurm_conf conf;
    struct vertex *vertices;    /* for each record */
    uint32_t *sets[LEVEL_NODE]; /* of records, by fabric, POD and SU */
    struct leaf_node *nodes;
    uint32_t node_count, node_capacity;
    struct name_map node_names;
    uint32_t current; /* the record being read, which an error names */
    uint32_t mentions;
};

/* Whatever shares a group shares every wider one. */
static void join(struct reader *reader, enum hierarchy_level narrowest, uint32_t one, uint32_t other)
{
    for (uint32_t level = LEVEL_FABRIC; level <= narrowest; level++)
        sets_join(reader->sets[level], one, other);
}

static bool count_mention(struct reader *reader, struct error *error)
{
    return ++reader->mentions <= MAX_MENTIONS ||
           error_set(error, ERROR_INPUT, "the lists hold more than %d names in all, the limit", MAX_MENTIONS);
}

static bool visit_node(void *context, const char *name, struct error *error)
{
    struct reader *reader = context;
    const uint32_t known = name_map_get(&reader->node_names, name);

    if (known != NO_INDEX) {
        const uint32_t first = reader->nodes[known].record;

        if (reader->conf.has_blocks && first != reader->current)
            return error_set(error, ERROR_INPUT, "node \"%s\" is already in the block on line %u; keep one",
                             name, reader->conf.records[first].line);
        if (first != reader->current && reader->vertices[reader->current].shared_count++ == 0)
            reader->vertices[reader->current].first_shared = known;
        join(reader, LEVEL_SU, first, reader->current);
        return count_mention(reader, error);
    }
    if (reader->node_count == MAX_DESIGN_NODES)
        return error_set(error, ERROR_INPUT, "there are more than %d nodes, the limit", MAX_DESIGN_NODES);

    char *copy =
        ARRAY_RESERVE(reader->nodes, reader->node_capacity, reader->node_count + 1) ? strdup(name) : NULL;

    if (!copy)
        return error_out_of_memory(error);
    reader->nodes[reader->node_count++] = (struct leaf_node){copy, reader->current};
    return name_map_put(&reader->node_names, copy, reader->node_count - 1) || error_out_of_memory(error);
}

static bool visit_switch(void *context, const char *name, struct error *error)
{
    struct reader *reader = context;
    const uint32_t child = name_map_get(&reader->conf.names, name);

    if (child == NO_INDEX)
        return error_set(error, ERROR_INPUT,
                         "switch \"%s\" is not defined; give it a line, or take it off this list", name);
    if (reader->vertices[child].unsorted_parents++ == 0)
        reader->vertices[child].parent = reader->current;
    join(reader, reader->conf.records[child].nodes ? LEVEL_POD : LEVEL_FABRIC, child, reader->current);
    return count_mention(reader, error) &&
           (index_list_add(&reader->vertices[reader->current].children, child) || error_out_of_memory(error));
}

static bool expand_lists(struct reader *reader, struct error *error)
{
    for (reader->current = 0; reader->current < reader->conf.count; reader->current++) {
        const struct slurm_record *record = &reader->conf.records[reader->current];

        if ((record->nodes && !hostlist_expand(record->nodes, MAX_DESIGN_NODES, visit_node, reader, error)) ||
            (record->switches &&
             !hostlist_expand(record->switches, MAX_DESIGN_NODES, visit_switch, reader, error)))
            return false;
    }
    return true;
}

/* Each switch that could not be sorted has such a parent, so climbing through those ends up in a cycle. */
static bool refuse_cycle(struct reader *reader, struct error *error)
{
    struct vertex *vertices = reader->vertices;
    const struct slurm_record *records = reader->conf.records;
    uint32_t child = 0;

    for (uint32_t i = 0; i < reader->conf.count; i++) {
        for (uint32_t j = 0; vertices[i].unsorted_parents && j < vertices[i].children.count; j++) {
            child = vertices[i].children.items[j];
            vertices[child].parent = i;
        }
    }
    for (uint32_t step = 0; step < reader->conf.count; step++)
        child = vertices[child].parent;
    reader->current = vertices[child].parent;
    return error_set(
        error, ERROR_INPUT,
        "switch \"%.80s\" lists \"%.80s\" (line %u), which leads back to it; Slurm refuses a cycle "
        "too, so list only the switches below each one",
        records[reader->current].name, records[child].name, records[child].line);
}

/* Takes away switches with no parent left; any that stay are in or below a cycle. */
static bool check_cycles(struct reader *reader, struct error *error)
{
    struct index_list sorted = {0};
    bool ok = true;

    for (uint32_t i = 0; ok && i < reader->conf.count; i++)
        ok = reader->vertices[i].unsorted_parents || index_list_add(&sorted, i);
    for (uint32_t next = 0; ok && next < sorted.count; next++) {
        const struct index_list *children = &reader->vertices[sorted.items[next]].children;

        for (uint32_t i = 0; ok && i < children->count; i++)
            ok = --reader->vertices[children->items[i]].unsorted_parents ||
                 index_list_add(&sorted, children->items[i]);
    }

    const bool all_sorted = sorted.count == reader->conf.count;

    index_list_free(&sorted);
    return ok ? all_sorted || refuse_cycle(reader, error) : error_out_of_memory(error);
}

/* An SU is named after its first leaf, a POD after that leaf's parent and a fabric after the top above it. */
static const char *group_name(struct reader *reader, uint32_t leaf, uint32_t level)
{
    uint32_t *named = &reader->vertices[sets_find(reader->sets[level], leaf)].names[level];

    if (*named == NO_INDEX) {
        uint32_t steps = level == LEVEL_FABRIC ? UINT32_MAX : LEVEL_SU - level;

        for (*named = leaf; steps > 0 && reader->vertices[*named].parent != NO_INDEX; steps--)
            *named = reader->vertices[*named].parent;
    }
    return reader->conf.records[*named].name;
}

static bool add_node(struct reader *reader, const struct leaf_node *node, struct hierarchy *hierarchy,
                     struct error *error)
{
    const struct slurm_conf *conf = &reader->conf;
    char pod[MAX_NAME_BYTES];
    const char *names[LEVEL_COUNT] = {
        "fabric",
        fabric_pod_name(
            conf->blocks_per_pod ? conf->records[node->record].block_index / conf->blocks_per_pod : 0, pod),
        conf->records[node->record].name,
        node->name,
    };

    for (uint32_t level = LEVEL_FABRIC; !conf->has_blocks && level < LEVEL_NODE; level++)
        names[level] = group_name(reader, node->record, level);
    reader->current = node->record;
    return hierarchy_add(hierarchy, names, error);
}

static bool note_empty_blocks(const struct slurm_conf *conf, struct text *omissions)
{
    for (uint32_t i = 0; conf->has_blocks && i < conf->count; i++)
        if (!conf->records[i].nodes)
            text_print(omissions, "%s:%u: left out block %s, which has no Nodes\n", conf->file_name,
                       conf->records[i].line, conf->records[i].name);
    return !omissions->failed;
}

static void note_merged_leaves(struct reader *reader, struct text *notes)
{
    const struct slurm_conf *conf = &reader->conf;
    uint32_t merged = 0;

    for (uint32_t i = 0; i < conf->count; i++) {
        const struct vertex *leaf = &reader->vertices[i];

        if (leaf->shared_count == 0 || ++merged > MAX_NAMED)
            continue;

        const struct leaf_node *node = &reader->nodes[leaf->first_shared];

        text_print(notes, "%s:%u: merged switch %s into SU %s, as node %s is also under %s (line %u)",
                   conf->file_name, conf->records[i].line, conf->records[i].name,
                   group_name(reader, i, LEVEL_SU), node->name, conf->records[node->record].name,
                   conf->records[node->record].line);
        if (leaf->shared_count > 1)
            text_print(notes, "; it shares %u nodes in all", leaf->shared_count);
        text_print(notes, "\n");
    }
    if (merged > MAX_NAMED)
        text_print(notes, "%s: merged %u more in the same way\n", conf->file_name, merged - MAX_NAMED);
}

static bool note_islands(struct reader *reader, struct text *notes)
{
    const struct slurm_conf *conf = &reader->conf;
    uint32_t *sizes = calloc(conf->count, sizeof *sizes);
    uint32_t islands = 0;

    if (!sizes)
        return false;
    for (uint32_t i = 0; i < reader->node_count; i++)
        islands += sizes[sets_find(reader->sets[LEVEL_FABRIC], reader->nodes[i].record)]++ == 0;
    if (islands > 1) {
        text_print(notes,
                   "%s: left %u fabrics apart, as no switch joins them, so no traffic can pass between them:",
                   conf->file_name, islands);
        for (uint32_t i = 0, named = 0; i < conf->count && named < MAX_NAMED; i++)
            if (sizes[i])
                text_print(notes, "%s %s (%u node%s)", named++ ? "," : "",
                           group_name(reader, i, LEVEL_FABRIC), sizes[i], plural(sizes[i]));
        text_print(notes, "%s\n", islands > MAX_NAMED ? " and others" : "");
    }
    free(sizes);
    return !notes->failed;
}

struct aggregate_reader {
    struct reader *reader;
    const struct slurm_aggregate *aggregate;
    uint32_t group; /* of its first block; NO_INDEX before that */
};

/* Slurm groups blocks by their indices, so an aggregate says only how many make a group. */
static bool add_aggregated_block(void *context, const char *name, struct error *error)
{
    struct aggregate_reader *reading = context;
    struct slurm_conf *conf = &reading->reader->conf;
    const uint32_t found = conf->has_blocks ? name_map_get(&conf->names, name) : NO_INDEX;

    if (found == NO_INDEX)
        return error_set(error, ERROR_INPUT,
                         "block \"%.80s\" is not defined; give the whole output of `scontrol show topology`",
                         name);

    const struct slurm_record *block = &conf->records[found];
    const uint32_t size = reading->aggregate->size;
    const uint32_t blocks = block->block_size && size % block->block_size == 0 ? size / block->block_size : 0;

    if (blocks < 2 || (blocks & (blocks - 1)) != 0)
        return error_set(error, ERROR_INPUT,
                         "BlockSize must be that of block \"%.80s\" times 2, 4, 8 and so on", name);
    if (reading->group != NO_INDEX && reading->group != block->block_index / blocks)
        return error_set(error, ERROR_INPUT,
                         "by its BlockIndex, block \"%.80s\" is not in one group of %u with the others", name,
                         blocks);
    reading->group = block->block_index / blocks;
    if (!conf->blocks_per_pod || blocks < conf->blocks_per_pod)
        conf->blocks_per_pod = blocks;
    return count_mention(reading->reader, error);
}

static bool read_aggregates(struct reader *reader, struct error *error)
{
    const struct slurm_conf *conf = &reader->conf;

    for (uint32_t i = 0; i < conf->aggregate_count; i++) {
        struct aggregate_reader reading = {reader, &conf->aggregates[i], NO_INDEX};

        if (!hostlist_expand(reading.aggregate->blocks, MAX_DESIGN_NODES, add_aggregated_block, &reading,
                             error))
            return error_prefix(error, "%s:%u: ", conf->file_name, reading.aggregate->line);
    }
    return true;
}

static bool allocate(struct reader *reader)
{
    reader->vertices = calloc((size_t)reader->conf.count + 1, sizeof *reader->vertices);
    for (uint32_t i = 0; reader->vertices && i < reader->conf.count; i++)
        reader->vertices[i] = (struct vertex){.parent = NO_INDEX, .names = {NO_INDEX, NO_INDEX, NO_INDEX}};
    for (uint32_t level = LEVEL_FABRIC; level < LEVEL_NODE; level++) {
        reader->sets[level] = sets_create(reader->conf.count);
        if (!reader->sets[level])
            return false;
    }
    return reader->vertices != NULL;
}

static bool read_records(struct reader *reader, struct hierarchy *hierarchy, struct error *error)
{
    const struct slurm_conf *conf = &reader->conf;

    if (!allocate(reader) || !note_empty_blocks(conf, &hierarchy->omissions))
        return error_out_of_memory(error);
    if (!read_aggregates(reader, error))
        return false;

    bool ok = expand_lists(reader, error) && check_cycles(reader, error);

    for (uint32_t i = 0; ok && i < reader->node_count; i++)
        ok = add_node(reader, &reader->nodes[i], hierarchy, error);
    if (!ok && reader->current < conf->count)
        return error_prefix(error, "%s:%u: ", conf->file_name, conf->records[reader->current].line);
    if (!ok)
        return false;
    if (reader->node_count == 0)
        return error_set(error, ERROR_INPUT, "%s: no switch or block has Nodes", conf->file_name);
    if (conf->has_blocks)
        return true;
    note_merged_leaves(reader, &hierarchy->omissions);
    return note_islands(reader, &hierarchy->omissions) || error_out_of_memory(error);
}

bool slurm_read(const char *text, const char *file_name, struct hierarchy *hierarchy, struct error *error)
{
    struct reader reader = {.conf.file_name = file_name};
    const bool ok = slurm_conf_parse(&reader.conf, text, error) && read_records(&reader, hierarchy, error);

    for (uint32_t i = 0; reader.vertices && i < reader.conf.count; i++)
        index_list_free(&reader.vertices[i].children);
    for (uint32_t i = 0; i < reader.node_count; i++)
        free(reader.nodes[i].name);
    for (uint32_t level = LEVEL_FABRIC; level < LEVEL_NODE; level++)
        free(reader.sets[level]);
    free(reader.vertices);
    free(reader.nodes);
    name_map_free(&reader.node_names);
    slurm_conf_free(&reader.conf);
    return ok;
}
