#include "scenarios/sections/instances.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "emulator/cloud/machine.h"
#include "scenarios/sections/growth.h"

bool field_visit_instances(const struct field *field, hostlist_visitor *visit)
{
    struct reader *reader = field->reader;
    const struct fabric *fabric = reader_present_fabric(reader);
    const char *text = field->value->text;
    const char *rail = text + strcspn(text, "/");
    struct field context = *field;
    char pattern[MACHINE_NAME_BYTES];
    char name[PORT_NAME_BYTES];
    bool matched = false;

    (void)snprintf(pattern, sizeof pattern, "%.*s", (int32_t)(rail - text), text);
    for (uint32_t node = 0; node < fabric->node_count; node++) {
        const struct machine *machine = machines_on_node(reader->machines, node);

        if (!machine || fnmatch(pattern, machine->name, FNM_CASEFOLD) != 0)
            continue;
        matched = true;
        (void)snprintf(name, sizeof name, "%s%s", fabric->nodes[node].name, rail);
        if (!visit(&context, name, reader->error))
            return false;
    }
    reader->missed_instance = !matched;
    return matched ||
           error_set(reader->error, ERROR_INPUT,
                     "no running instance matches \"%.80s\"; list plain nodes as node[0001-0004]", pattern);
}

static bool note_miss(void *context, const char *name, uint32_t *node, struct error *error)
{
    (void)name;
    (void)error;
    ((struct reader *)context)->missed_instance = true;
    *node = NO_INDEX;
    return true;
}

bool read_before_instances(struct reader *reader, const struct value *root,
                           bool (*read)(struct reader *reader, const struct value *root))
{
    struct scenario *scenario = reader->scenario;
    const struct node_aliases aliases = scenario->fabric->aliases;

    scenario->fabric->aliases = (struct node_aliases){.find = note_miss, .context = reader};

    const bool ok = read(reader, root);

    scenario->fabric->aliases = aliases;
    if (ok || !reader->missed_instance)
        return ok;
    scenario_clear_work(scenario);
    *reader->error = (struct error){0};
    return true;
}
