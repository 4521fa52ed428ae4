#include "scenarios/history/ratio.h"

#include <stdlib.h>
#include <string.h>

#include "scenarios/json/fields.h"
#include "scenarios/spec/snapshot.h"

#define RATIO_KEY "oversubscription"

/* 0 for a text whose meaning has not changed. */
static double early_meaning(const char *text)
{
    const char *colon = strchr(text, ':');
    const double ratio = colon ? strtod(text, NULL) / strtod(colon + 1, NULL) : 0;

    return ratio < 1 ? ratio : 0;
}

bool ratio_migrate_snapshot(json_t *snapshot, struct error *error)
{
    struct document document = {0};
    const struct value *root = snapshot_parse(snapshot, &document, error);
    const struct value *fabric = root ? value_get(root, "fabric") : NULL;
    const struct value *written = fabric ? value_get(fabric, RATIO_KEY) : NULL;
    const double ratio = written && written->kind == VALUE_TEXT ? early_meaning(written->text) : 0;

    document_free(&document);
    if (ratio == 0)
        return root != NULL;

    json_t *override = json_pack("[so]", "set", json_sprintf("fabric." RATIO_KEY "=%.17g", ratio));

    return json_array_append_new(json_object_get(snapshot, "overrides"), override) == 0 ||
           error_out_of_memory(error);
}

bool ratio_migrate_setting(json_t *setting)
{
    json_t *fabric = json_object_get(setting, "fabric");
    const double ratio = early_meaning(string_at(fabric, RATIO_KEY));

    return ratio == 0 || json_object_set_new(fabric, RATIO_KEY, json_sprintf("%.17g", ratio)) == 0;
}
