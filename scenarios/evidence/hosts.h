/*
 * Sorts by host what pdsh or clush gathered. They put "node1: " before each line, and mix the lines of many
 * hosts. dshbak and `clush -b` put a host's name between two rows of dashes above its lines.
 */
#ifndef SCENARIOS_EVIDENCE_HOSTS_H
#define SCENARIOS_EVIDENCE_HOSTS_H

#include "fabric-model/base/name_map.h"
#include "scenarios/evidence/part.h"

struct host_output {
    char *name;
    struct text lines; /* each starts with its number in the file and a space */
};

/* Zero is valid, and has none. */
struct hosts {
    struct host_output *items;
    uint32_t count, capacity;
    struct name_map names;
    struct host_output *headed; /* that of the last heading */
};

/* Adds each host that has a heading, or whose name stands before a line that `is_output` accepts. */
bool hosts_find(struct hosts *hosts, const struct part *file, bool (*is_output)(const char *line),
                struct error *error);
/* Whether the walk's line is a host's, and so was added to its lines, or starts a heading, which is passed.
 */
bool hosts_take_line(struct hosts *hosts, struct line_walk *walk);
void hosts_free(struct hosts *hosts);

#endif
