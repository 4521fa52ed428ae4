#include "scenarios/sections/data_file.h"

#include <string.h>

#include "scenarios/input/file.h"
#include "scenarios/input/shipped.h"
#include "scenarios/spec/snapshot.h"

/* A shipped file is part of the model, so a stored scenario does not keep a copy. */
static const char *shipped_text(struct reader *reader, const struct data_kind *kind, const char *name,
                                struct place *start)
{
    struct suggestion suggestion = {.typed = name};
    struct text names = {0};
    struct text text = {0};
    char path[PATH_MAX];
    const char *kept = NULL;

    if (shipped_find(kind->folder, &suggestion, path, &names)) {
        start->origin = document_keep(&reader->document, path, reader->error);
        if (start->origin && file_read(path, &text, reader->error))
            kept = document_keep(&reader->document, text_string(&text), reader->error);
    } else if (names.length == 0) {
        error_format(reader->error, ERROR_MACHINE, "share/railyard/%s is missing; install Railyard again",
                     kind->folder);
    } else {
        error_format(reader->error, ERROR_INPUT,
                     "unknown %s \"%.80s\" (there are %s, or a path such as ./my.yaml)%s", kind->noun, name,
                     text_string(&names), suggestion_hint(&suggestion));
    }
    text_free(&names);
    text_free(&text);
    return kept;
}

bool data_file_is_own(const struct data_kind *kind, const struct value *name)
{
    return name && strpbrk(name->text, kind->path_marks);
}

const struct value *data_file_read(struct reader *reader, const struct data_kind *kind,
                                   const struct value *name)
{
    struct place start = {.folder = ".", .line = 1, .column = 1};
    const char *text =
        data_file_is_own(kind, name)
            ? snapshot_file(reader->scenario->snapshot, &reader->document, name, &start, reader->error)
            : shipped_text(reader, kind, name ? name->text : kind->default_name, &start);

    if (!text) {
        reader_note_blame(reader, name);
        return NULL;
    }

    const struct value *root = document_parse(&reader->document, text, start, reader->error);

    reader->placed = !root;
    return root;
}
