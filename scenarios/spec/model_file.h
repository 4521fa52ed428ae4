/* The file that a job's `model` names. A testbed runs in another folder, and its history may go anywhere. */
#ifndef SCENARIOS_SPEC_MODEL_FILE_H
#define SCENARIOS_SPEC_MODEL_FILE_H

#include "scenarios/spec/snapshot.h"

/* Whether the job's `model` is a path, and not a shipped name or a shape. */
bool model_is_file(const struct value *job);
/* The file's tree. The snapshot keeps its text. */
const struct value *model_file_read(json_t *snapshot, struct document *document, const struct value *job,
                                    struct error *error);
/* Reads every job's file into the snapshot. */
bool model_files_keep(json_t *snapshot, struct error *error);

#endif
