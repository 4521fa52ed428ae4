/* A `kubectl label` command for each node, with the topology labels of Nebius and of NVIDIA's Topograph. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "fabric-model/formats/format.h"

#define FNV_OFFSET_BASIS UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

enum {
    MAX_LABEL_LENGTH = 63, /* Kubernetes, "Labels and Selectors" */
};

static const struct {
    const char *key;
    enum hierarchy_level level;
} labels[] = {
    {"topology.nebius.com/tier-2", LEVEL_POD},
    {"topology.nebius.com/tier-1", LEVEL_SU},
    /* Topograph 1.0 */
    {"fabric.topograph.run/tier-2", LEVEL_FABRIC},
    {"fabric.topograph.run/tier-1", LEVEL_POD},
    {"fabric.topograph.run/tier-0", LEVEL_SU},
    /* Topograph 0.5 */
    {"network.topology.nvidia.com/core", LEVEL_FABRIC},
    {"network.topology.nvidia.com/spine", LEVEL_POD},
    {"network.topology.nvidia.com/leaf", LEVEL_SU},
};

struct node_name {
    char text[MAX_NAME_BYTES];
};

static bool is_alphanumeric(char character)
{
    return (uint8_t)character <= '~' && isalnum((uint8_t)character);
}

static bool is_label_value(const char *value)
{
    const size_t length = strlen(value);

    for (size_t i = 0; i < length; i++)
        if (!is_alphanumeric(value[i]) && (i == 0 || i == length - 1 || !strchr("-_.", value[i])))
            return false;
    return length <= MAX_LABEL_LENGTH;
}

/* What a label cannot hold becomes "x" and its FNV-1a hash, as a long value does in Topograph. */
static void write_label(const char *key, const char *value, struct text *out)
{
    uint64_t hash = FNV_OFFSET_BASIS;

    if (is_label_value(value)) {
        text_print(out, " %s=%s", key, value);
        return;
    }
    for (const char *at = value; *at; at++)
        hash = (hash ^ (uint8_t)*at) * FNV_PRIME;
    text_print(out, " %s=x%" PRIx64, key, hash);
}

/* A DNS subdomain (RFC 1123), in lower case as the kubelet registers a host's name. */
static void spell_node(struct node_name *name, const char *original)
{
    for (size_t i = 0; original[i]; i++) {
        const bool is_inside = i > 0 && original[i + 1];

        if (is_alphanumeric(original[i]))
            name->text[i] = (char)tolower((uint8_t)original[i]);
        else if (!is_inside)
            name->text[i] = 'x';
        else if (original[i] == '.' && is_alphanumeric(original[i - 1]) && is_alphanumeric(original[i + 1]))
            name->text[i] = '.';
        else
            name->text[i] = '-';
    }
}

static void write_node(const struct hierarchy *hierarchy, const char *name, uint32_t node, struct text *out)
{
    const uint32_t su = hierarchy->levels[LEVEL_NODE].items[node].parent;
    const struct hierarchy *racks = hierarchy->racks;

    text_print(out, "kubectl label node %s --overwrite", name);
    if (hierarchy->cluster_id[0])
        write_label("topology.nebius.com/gpu-cluster-id", hierarchy->cluster_id, out);
    for (size_t i = 0; i < ARRAY_LENGTH(labels); i++) {
        const uint32_t group = hierarchy_su_group(hierarchy, su, labels[i].level);

        write_label(labels[i].key, hierarchy->levels[labels[i].level].items[group].name, out);
    }
    if (racks)
        write_label("network.topology.nvidia.com/accelerator",
                    racks->levels[LEVEL_SU].items[racks->levels[LEVEL_NODE].items[node].parent].name, out);
    text_print(out, "\n");
}

static bool write_labels(const struct hierarchy *hierarchy, struct text *out, struct text *notes,
                         struct error *error)
{
    const struct hierarchy_entries *nodes = &hierarchy->levels[LEVEL_NODE];
    struct node_name *names = calloc(nodes->count, sizeof *names);
    struct name_map taken = {0};
    uint32_t changed = 0;
    bool ok = names || error_out_of_memory(error);

    for (uint32_t i = 0; ok && i < nodes->count; i++) {
        spell_node(&names[i], nodes->items[i].name);

        const uint32_t other = name_map_get(&taken, names[i].text);

        if (other != NO_INDEX)
            ok = error_set(error, ERROR_INPUT,
                           "nodes \"%s\" and \"%s\" are both \"%s\" to Kubernetes; rename one",
                           nodes->items[other].name, nodes->items[i].name, names[i].text);
        else
            ok = name_map_put(&taken, names[i].text, i) || error_out_of_memory(error);
        if (strcmp(names[i].text, nodes->items[i].name) != 0 && changed++ == 0)
            text_print(notes, "Node names are spelled as Kubernetes needs, such as %s for \"%s\"\n",
                       names[i].text, nodes->items[i].name);
        write_node(hierarchy, names[i].text, i, out);
    }
    name_map_free(&taken);
    free(names);
    return ok && ((!out->failed && !notes->failed) || error_out_of_memory(error));
}

const struct fabric_format fabric_format_k8s_labels = {"k8s-labels", .write_hierarchy = write_labels};
