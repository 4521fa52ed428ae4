/* The lines of a topology.conf, each checked by itself. */
#ifndef FABRIC_MODEL_FORMATS_SLURM_CONF_H
#define FABRIC_MODEL_FORMATS_SLURM_CONF_H

#include "fabric-model/base/error.h"
#include "fabric-model/base/name_map.h"

/* A switch or a block. A switch has exactly one of the two lists. */
struct slurm_record {
    const char *name;
    const char *nodes, *switches; /* hostlists, or NULL */
    uint32_t line;
    uint32_t block_index; /* as given, or else its place in the file */
    uint32_t block_size;  /* 0 unless given */
};

/* A group of blocks, as `scontrol show topology` prints one for each of the larger BlockSizes. */
struct slurm_aggregate {
    const char *blocks; /* a hostlist */
    uint32_t size;      /* in nodes */
    uint32_t line;
};

struct slurm_conf {
    const char *file_name;
    char *text; /* a copy, which the records point into */
    struct slurm_record *records;
    uint32_t count, capacity;
    struct slurm_aggregate *aggregates;
    uint32_t aggregate_count, aggregate_capacity;
    struct name_map names;
    bool has_blocks;
    uint32_t blocks_per_pod; /* the second of BlockSizes over the first; 0 when there is none */
};

/* `conf` is zero but for its file's name. Free it either way. */
bool slurm_conf_parse(struct slurm_conf *conf, const char *text, struct error *error);
void slurm_conf_free(struct slurm_conf *conf);

#endif
