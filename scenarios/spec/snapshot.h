/*
 * A scenario's sources, as one JSON object: its text, its overrides, and each file that reading it opened.
 * Files are looked for in the snapshot first, so one that has been read once needs the disk no more.
 *
 *     {"name": "lab.yaml", "folder": "labs", "text": "...", "overrides": [["seed", "7"]], "files": {PATH:
 * "..."}}
 */
#ifndef SCENARIOS_SPEC_SNAPSHOT_H
#define SCENARIOS_SPEC_SNAPSHOT_H

#include <jansson.h>

#include "scenarios/input/document.h"

/* A change from the command line: `--set fabric.nodes=128` is {"set", "fabric.nodes=128"}, and any other
 * option sets the top-level key of its own name: {"seed", "7"}, {"datapath", "rxe"}. */
struct scenario_override {
    const char *option;
    const char *value;
};

/* Zero, or NULL in its place, changes nothing. */
struct scenario_options {
    const struct scenario_override *overrides;
    uint32_t override_count;
    const char *text; /* of the source, if it has been read already: a pipe can be read only once */
};

/*
 * A snapshot of a scenario's text and overrides, not yet checked. `source` is a path, "-" for standard input,
 * or the name of a shipped scenario or preset. A file that `import` reads is taken as a scenario that imports
 * it.
 */
json_t *scenario_capture(const char *source, const struct scenario_options *options, struct error *error);
json_t *snapshot_create(const char *text, const char *name, const char *folder,
                        const struct scenario_options *options, struct error *error);
/* The scenario's tree, with the overrides applied. It borrows from the snapshot. */
struct value *snapshot_parse(const json_t *snapshot, struct document *document, struct error *error);

/* The text of the file that a value names, relative to where the value was written. Fills in the origin and
 * folder of `start`. */
const char *snapshot_file(json_t *snapshot, struct document *document, const struct value *path,
                          struct place *start, struct error *error);
/* The same for a preset, which is a shipped name or a path. */
const char *snapshot_preset(json_t *snapshot, struct document *document, const struct value *preset,
                            struct place *start, struct error *error);

#endif
