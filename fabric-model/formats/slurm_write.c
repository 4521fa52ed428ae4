/*
 * Slurm's topology.conf, as a tree or as blocks, and its topology.yaml. Slurm wants each node on one leaf, so
 * an SU is one switch or block however many rails it has. Where NVLink joins nodes, a block is a rack.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "fabric-model/base/hostlist.h"
#include "fabric-model/formats/format.h"
#include "fabric-model/formats/slurm_names.h"

/* What goes before a name, before a list of switches or nodes, and after the list. */
struct syntax {
    const char *name, *switches, *nodes, *end;
};

static const struct syntax conf_switch = {"SwitchName=", " Switches=", " Nodes=", "\n"};
static const struct syntax conf_block = {"BlockName=", NULL, " Nodes=", "\n"};
static const struct syntax yaml_switch = {"      - switch: \"", "\"\n        children: \"",
                                          "\"\n        nodes: \"", "\"\n"};
static const struct syntax yaml_block = {"      - block: \"", NULL, "\"\n        nodes: \"", "\"\n"};

struct writer {
    const struct hierarchy *hierarchy;
    struct slurm_names names;
    struct index_list sus; /* POD by POD */
    const char **scratch;  /* room for a name of each node */
    struct text *out, *notes;
};

static bool ends_in_digit(const char *name)
{
    return isdigit((uint8_t)name[strlen(name) - 1]);
}

/* Slurm refuses text after a bracket, so only names that end in their number are folded. */
static void write_list(const struct writer *writer, uint32_t level, const struct index_list *members)
{
    const char **names = writer->scratch;

    for (uint32_t i = 0; i < members->count; i++)
        names[i] = writer->names.levels[level][members->items[i]].text;
    for (uint32_t done = 0, run = 1; done < members->count; done += run, run = 1) {
        while (!writer->hierarchy->opaque_names && done + run < members->count &&
               ends_in_digit(names[done]) && ends_in_digit(names[done + run]))
            run++;
        text_print(writer->out, "%s", done ? "," : "");
        hostlist_compress(writer->out, names + done, run);
    }
}

static void write_group(const struct writer *writer, const struct syntax *syntax, uint32_t level,
                        uint32_t index)
{
    const struct slurm_name *name = &writer->names.levels[level][index];

    if (name->is_merged)
        return;
    text_print(writer->out, "%s%s%s", syntax->name, name->text,
               level == LEVEL_SU ? syntax->nodes : syntax->switches);
    write_list(writer, level + 1, &writer->hierarchy->levels[level].items[index].children);
    text_print(writer->out, "%s", syntax->end);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* A cloud's ids go in byte order, as Nebius's create_slurm_topology scripts print them. */
static void write_switches(const struct writer *writer, const struct syntax *syntax)
{
    for (uint32_t level = LEVEL_FABRIC; level < LEVEL_NODE; level++) {
        const struct hierarchy_entries *groups = &writer->hierarchy->levels[level];
        const char **order = (const char **)calloc(groups->count, sizeof *order);

        writer->out->failed |= !order;
        for (uint32_t i = 0; order && i < groups->count; i++)
            order[i] = groups->items[i].name;
        if (order && writer->hierarchy->opaque_names)
            qsort((void *)order, groups->count, sizeof *order, compare_names);
        for (uint32_t i = 0; order && i < groups->count; i++)
            write_group(writer, syntax, level, name_map_get(&groups->names, order[i]));
        free((void *)order);
    }
}

static void write_blocks(const struct writer *writer, const struct syntax *syntax)
{
    for (uint32_t i = 0; i < writer->sus.count; i++)
        write_group(writer, syntax, LEVEL_SU, writer->sus.items[i]);
}

/* Slurm pairs neighbouring blocks, then the pairs: the most blocks that it can join without leaving a group.
 */
static uint32_t blocks_within(const struct writer *writer, enum hierarchy_level level)
{
    const struct index_list *sus = &writer->sus;
    uint32_t blocks = 1;

    while (2 * blocks <= sus->count)
        blocks *= 2;
    for (uint32_t i = 1; i < sus->count; i++) {
        const bool starts_group = hierarchy_su_group(writer->hierarchy, sus->items[i], level) !=
                                  hierarchy_su_group(writer->hierarchy, sus->items[i - 1], level);

        while (starts_group && i % blocks != 0)
            blocks /= 2;
    }
    return blocks;
}

struct extremes {
    const struct hierarchy_entry *smallest, *largest; /* by their number of children */
};

static struct extremes find_extremes(const struct hierarchy_entries *groups)
{
    struct extremes found = {groups->items, groups->items};

    for (const struct hierarchy_entry *group = groups->items; group < groups->items + groups->count;
         group++) {
        if (group->children.count < found.smallest->children.count)
            found.smallest = group;
        if (group->children.count > found.largest->children.count)
            found.largest = group;
    }
    return found;
}

/* Slurm keeps a job within a block only if the job is no larger than that block's size. */
static void note_loose_blocks(const struct writer *writer, struct extremes sus, uint32_t in_pod)
{
    const struct hierarchy_entries *pods = &writer->hierarchy->levels[LEVEL_POD];
    const uint32_t base = sus.smallest->children.count;

    if (base < sus.largest->children.count)
        text_print(writer->notes,
                   "Block sizes start at %u, since %s has only %u node%s and Slurm refuses a block below the "
                   "first size. So blocks may split a job of up to %u nodes that fits in one SU; fill %s, "
                   "leave it out, or use the tree\n",
                   base, sus.smallest->name, base, plural(base), sus.largest->children.count,
                   sus.smallest->name);
    if (pods->count > 1 && in_pod < find_extremes(pods).largest->children.count)
        text_print(writer->notes,
                   "Slurm groups blocks in powers of two, which these PODs' SUs do not follow. So blocks may "
                   "split a job that fits in one POD; the tree knows the PODs\n");
}

/* No block may be smaller than the first size. */
static void write_block_sizes(const struct writer *writer, const char *separator)
{
    const struct extremes sus = find_extremes(&writer->hierarchy->levels[LEVEL_SU]);
    const uint32_t in_pod = blocks_within(writer, LEVEL_POD);
    const uint32_t in_fabric = blocks_within(writer, LEVEL_FABRIC);
    const uint32_t base = sus.smallest->children.count;

    note_loose_blocks(writer, sus, in_pod);
    text_print(writer->out, "%u", base);
    if (in_pod > 1)
        text_print(writer->out, "%s%u", separator, base * in_pod);
    if (in_pod > 1 && in_fabric > in_pod)
        text_print(writer->out, "%s%u", separator, base * in_fabric);
}

static void write_tree_conf(const struct writer *writer)
{
    text_print(writer->out, "# Switch configuration\n");
    write_switches(writer, &conf_switch);
}

static void write_block_conf(const struct writer *writer)
{
    text_print(writer->out, "# Block configuration\n");
    write_blocks(writer, &conf_block);
    text_print(writer->out, "BlockSizes=");
    write_block_sizes(writer, ",");
    text_print(writer->out, "\n");
}

static void write_tree_topology(const struct writer *writer)
{
    text_print(writer->out, "---\n- topology: tree\n  cluster_default: true\n  tree:\n    switches:\n");
    write_switches(writer, &yaml_switch);
}

static void write_block_topology(const struct writer *writer)
{
    if (writer->hierarchy->levels[LEVEL_FABRIC].count > 1)
        return;
    text_print(writer->out,
               "- topology: block\n  cluster_default: false\n  block:\n    block_sizes:\n      - ");
    write_block_sizes(writer, "\n      - ");
    text_print(writer->out, "\n    blocks:\n");
    write_blocks(writer, &yaml_block);
}

static void write_topologies(const struct writer *writer)
{
    write_tree_topology(writer);
    write_block_topology(writer);
}

static int compare_naturally(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

/* Slurm numbers a job's ranks by node name, whatever the switches. */
static bool names_follow_sus(const struct writer *writer)
{
    const struct hierarchy_entries *nodes = &writer->hierarchy->levels[LEVEL_NODE];
    uint32_t previous = NO_INDEX;
    uint32_t runs = 0;

    for (uint32_t i = 0; i < nodes->count; i++)
        writer->scratch[i] = nodes->items[i].name;
    qsort((void *)writer->scratch, nodes->count, sizeof *writer->scratch, compare_naturally);
    for (uint32_t i = 0; i < nodes->count; i++) {
        const uint32_t su = nodes->items[name_map_get(&nodes->names, writer->scratch[i])].parent;

        runs += su != previous;
        previous = su;
    }
    return runs == writer->sus.count;
}

static bool write_with(void (*write)(const struct writer *writer), const struct hierarchy *hierarchy,
                       struct text *out, struct text *notes, struct error *error)
{
    struct writer writer = {
        .hierarchy = hierarchy,
        .scratch = (const char **)calloc(hierarchy->levels[LEVEL_NODE].count, sizeof *writer.scratch),
        .out = out,
        .notes = notes,
    };
    const bool ok = writer.scratch && hierarchy_list_sus(hierarchy, &writer.sus) &&
                    slurm_names_choose(&writer.names, hierarchy, notes);

    if (ok)
        write(&writer);
    if (ok && !names_follow_sus(&writer))
        text_print(notes,
                   "In the order of their names the nodes alternate between SUs, and so will a job's "
                   "ranks; set TopologyParam=%sAsNodeRank in slurm.conf\n",
                   write == write_block_conf || write == write_block_topology ? "Block" : "Switch");
    slurm_names_free(&writer.names);
    index_list_free(&writer.sus);
    free((void *)writer.scratch);
    return (ok && !out->failed && !notes->failed) || error_out_of_memory(error);
}

static bool write_tree(const struct hierarchy *hierarchy, struct text *out, struct text *notes,
                       struct error *error)
{
    return write_with(write_tree_conf, hierarchy, out, notes, error);
}

static bool write_block(const struct hierarchy *hierarchy, struct text *out, struct text *notes,
                        struct error *error)
{
    if (hierarchy->levels[LEVEL_FABRIC].count > 1)
        return error_set(error, ERROR_INPUT,
                         "these nodes are on %u separate fabrics, and blocks would let a job span them; use "
                         "--format slurm, whose tree keeps them apart",
                         hierarchy->levels[LEVEL_FABRIC].count);
    return write_with(write_block_conf, hierarchy->racks ? hierarchy->racks : hierarchy, out, notes, error);
}

static bool write_yaml(const struct hierarchy *hierarchy, struct text *out, struct text *notes,
                       struct error *error)
{
    if (hierarchy->racks)
        return write_with(write_tree_topology, hierarchy, out, notes, error) &&
               write_with(write_block_topology, hierarchy->racks, out, notes, error);
    return write_with(write_topologies, hierarchy, out, notes, error);
}

const struct fabric_format fabric_format_slurm = {"slurm", .write_hierarchy = write_tree};
const struct fabric_format fabric_format_slurm_block = {"slurm-block", .write_hierarchy = write_block};
const struct fabric_format fabric_format_slurm_yaml = {"slurm-yaml", .write_hierarchy = write_yaml};
