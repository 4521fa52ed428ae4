/*
 * Diagnoses a real cluster from files of what its tools printed. docs/guides/real-cluster.md has the method
 * and the keys of the result.
 */
#ifndef SCENARIOS_EVIDENCE_EVIDENCE_H
#define SCENARIOS_EVIDENCE_EVIDENCE_H

#include <jansson.h>

#include "scenarios/evidence/parts.h"
#include "scenarios/spec/snapshot.h"

struct evidence_file {
    const char *name;
    struct text text; /* never written to when the name is no file's, as a preset's is not */
    struct parts parts;
    double modified_s; /* 0 when it is not known */
};

/* Zero is valid, and has no files. */
struct evidence {
    struct evidence_file *files;
    uint32_t file_count, file_capacity;
    struct text notes, gaps; /* a line for each remark, and for each thing that was not examined */
};

/* Each borrows the name. "-" is standard input. */
bool evidence_add_file(struct evidence *evidence, const char *path, struct error *error);
bool evidence_add_text(struct evidence *evidence, const char *name, const char *text, struct error *error);
void evidence_free(struct evidence *evidence);

/* `preset` is for nccl-tests logs, and may be NULL. */
json_t *evidence_diagnose(struct evidence *evidence, const char *preset,
                          const struct scenario_options *options, struct error *error);

/* Takes over a diagnosis and adds what was examined, what was not, and the notes. NULL when memory runs out.
 */
json_t *evidence_add_scope(struct evidence *evidence, json_t *diagnosis, struct error *error);
/* Prints those, if the diagnosis has them. */
void evidence_write_scope(const json_t *diagnosis, struct text *out);

#endif
