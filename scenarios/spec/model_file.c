#include "scenarios/spec/model_file.h"

#include <assert.h>
#include <string.h>

bool model_is_file(const struct value *job)
{
    const struct value *model = job->kind == VALUE_MAP ? value_get(job, "model") : NULL;

    return model && model->kind == VALUE_TEXT && strchr(model->text, '/');
}

const struct value *model_file_read(json_t *snapshot, struct document *document, const struct value *job,
                                    struct error *error)
{
    assert(model_is_file(job));

    const struct value *path = value_get(job, "model");
    struct place start = {.folder = ".", .line = 1, .column = 1};
    const char *text = snapshot_file(snapshot, document, path, &start, error);

    if (text)
        return document_parse(document, text, start, error);
    place_prefix(path->place, error);
    return NULL;
}

bool model_files_keep(json_t *snapshot, struct error *error)
{
    struct document document = {0};
    const struct value *root = snapshot_parse(snapshot, &document, error);
    const struct value *jobs = root && root->kind == VALUE_MAP ? value_get(root, "jobs") : NULL;
    bool ok = root != NULL;

    for (uint32_t i = 0; ok && jobs && jobs->kind == VALUE_LIST && i < jobs->count; i++) {
        const struct value *job = jobs->members[i].value;

        ok = !model_is_file(job) || model_file_read(snapshot, &document, job, error);
    }
    document_free(&document);
    return ok;
}
