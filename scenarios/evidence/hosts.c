#include "scenarios/evidence/hosts.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fabric-model/base/array.h"

enum {
    HOST_BYTES = 64,
    CLUSH_DASHES = 15,
    DSHBAK_DASHES = 16,
};

/* The line after its prefix; NULL when it has none. */
static const char *read_prefix(const char *line, char name[HOST_BYTES])
{
    const size_t length = strcspn(line, ": \t");

    if (length == 0 || length >= HOST_BYTES || line[length] != ':' || !strchr(" \t", line[length + 1]))
        return NULL;
    memcpy(name, line, length);
    name[length] = '\0';
    return line + length + 1 + strspn(line + length + 1, " \t");
}

/* At the first line of a heading, moves the walk to its last. */
static bool pass_heading(struct line_walk *walk, char name[HOST_BYTES])
{
    const size_t dashes = strspn(walk->text, "-");

    if (walk->text[dashes] || (dashes != CLUSH_DASHES && dashes != DSHBAK_DASHES))
        return false;

    struct line_walk ahead = *walk;

    if (!line_walk_next(&ahead) || !ahead.text[0])
        return false;
    ahead.text[strcspn(ahead.text, " ")] = '\0'; /* clush adds a count, as in "node[1-2] (2)" */
    (void)snprintf(name, HOST_BYTES, "%.*s", text_cut(ahead.text, HOST_BYTES - 1), ahead.text);
    if (!line_walk_next(&ahead) || strcmp(ahead.text, walk->text) != 0)
        return false;
    *walk = ahead;
    return true;
}

static bool add_host(struct hosts *hosts, const char *name)
{
    if (!ARRAY_RESERVE(hosts->items, hosts->capacity, hosts->count + 1))
        return false;
    assert(hosts->items);

    struct host_output *host = &hosts->items[hosts->count++];

    host->name = strdup(name);
    return host->name && name_map_put(&hosts->names, host->name, hosts->count - 1);
}

static struct host_output *host_named(const struct hosts *hosts, const char *name)
{
    const uint32_t index = name_map_get(&hosts->names, name);

    return index == NO_INDEX ? NULL : &hosts->items[index];
}

bool hosts_find(struct hosts *hosts, const struct part *file, bool (*is_output)(const char *line),
                struct error *error)
{
    struct line_walk walk;
    char name[HOST_BYTES];

    for (line_walk_start(&walk, file); line_walk_next(&walk);) {
        const char *rest = read_prefix(walk.text, name);

        if (!(rest ? is_output(rest) : pass_heading(&walk, name)) || host_named(hosts, name))
            continue;
        if (hosts->count == MAX_PARTS)
            return error_set(error, ERROR_INPUT, "%s:%u: a file holds the output of at most %d hosts",
                             file->file_name, walk.number, MAX_PARTS);
        if (!add_host(hosts, name))
            return error_out_of_memory(error);
    }
    return true;
}

bool hosts_take_line(struct hosts *hosts, struct line_walk *walk)
{
    char name[HOST_BYTES];

    if (pass_heading(walk, name)) {
        hosts->headed = host_named(hosts, name);
        return true;
    }

    const char *rest = read_prefix(walk->text, name);
    struct host_output *named = rest ? host_named(hosts, name) : NULL;
    struct host_output *host = named ? named : hosts->headed;
    const char *start = walk->start + (named ? rest - walk->text : 0);

    if (host && *start != '\n')
        text_print(&host->lines, "%u %.*s", walk->number, (int32_t)(walk->next - start), start);
    return host != NULL;
}

void hosts_free(struct hosts *hosts)
{
    for (uint32_t i = 0; i < hosts->count; i++) {
        free(hosts->items[i].name);
        text_free(&hosts->items[i].lines);
    }
    free(hosts->items);
    name_map_free(&hosts->names);
    *hosts = (struct hosts){0};
}
