/* The rules are those of cloud-init's modules "Users and Groups" and "SSH". */
#include "emulator/cloud/machine_logins.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "emulator/cloud/cloud_init.h"

#define BLANKS " \t\r\n"
#define NAME_SEPARATORS ", "
#define DEFAULT_USER "default"

enum {
    USER_NAME_MOST_BYTES = 32, /* useradd(8) */
    /* Aliases let a short document name a key any number of times. */
    MOST_ENTRIES = 4096,
    MOST_LOGIN_BYTES = 1024 * 1024,
};

struct reading {
    const struct machine_boot *boot;
    struct text *logins, *notes;
    yaml_document_t document;
    uint32_t entries;
};

static bool has_room(struct reading *reading)
{
    return ++reading->entries <= MOST_ENTRIES && reading->logins->length <= MOST_LOGIN_BYTES;
}

/* Whether it starts "TYPE KEY". One that starts with options could name a command. */
static bool is_plain_key(const char *key)
{
    const char *blanks = key + strspn(key, "-abcdefghijklmnopqrstuvwxyz0123456789@.");
    const char *data = blanks + strspn(blanks, " \t");
    return (strncmp(key, "ssh-", 4) == 0 || strncmp(key, "ecdsa-", 6) == 0 || strncmp(key, "sk-", 3) == 0) &&
           data > blanks && strncmp(data, "AAAA", 4) == 0;
}

static void add_keys(struct reading *reading, const char *user, const char *keys)
{
    while (*(keys += strspn(keys, BLANKS)) && has_room(reading)) {
        const int length = (int)strcspn(keys, "\r\n");
        if (is_plain_key(keys))
            text_print(reading->logins, "%s %.*s\n", user, length, keys);
        else
            text_print(reading->notes, "a key of %s is left out: it is not \"TYPE KEY [COMMENT]\"\n", user);
        keys += length;
    }
}

static const yaml_node_t *member(struct reading *reading, const yaml_node_t *map, const char *name)
{
    return cloud_init_member(&reading->document, map, name);
}

/* Whatever is no list stands for a list of itself. NULL after the last. */
static const yaml_node_t *item(struct reading *reading, const yaml_node_t *list, ptrdiff_t index)
{
    if (!list || !has_room(reading))
        return NULL;
    if (list->type != YAML_SEQUENCE_NODE)
        return index == 0 ? list : NULL;
    const yaml_node_item_t *items = list->data.sequence.items.start;
    return index < list->data.sequence.items.top - items
               ? yaml_document_get_node(&reading->document, items[index])
               : NULL;
}

static const yaml_node_t *keys_of(struct reading *reading, const yaml_node_t *map)
{
    const yaml_node_t *keys = member(reading, map, "ssh_authorized_keys");
    return keys ? keys : member(reading, map, "ssh-authorized-keys");
}

static void add_listed_keys(struct reading *reading, const char *user, const yaml_node_t *map)
{
    const yaml_node_t *keys = keys_of(reading, map);
    const yaml_node_t *key;
    if (!keys && member(reading, map, "<<"))
        text_print(reading->notes, "any keys that `<<` would give %s are left out: list them\n", user);
    for (ptrdiff_t i = 0; (key = item(reading, keys, i)); i++)
        add_keys(reading, user, cloud_init_text(key) ? cloud_init_text(key) : "?");
}

static const char *name_of(struct reading *reading, const yaml_node_t *user)
{
    return cloud_init_text(user) ? cloud_init_text(user) : cloud_init_text(member(reading, user, "name"));
}

static bool add_user(struct reading *reading, const char *name, const yaml_node_t *entry)
{
    if (!name || strlen(name) > USER_NAME_MOST_BYTES ||
        fnmatch("[a-zA-Z_]*([-a-zA-Z0-9_.])", name, FNM_EXTMATCH) != 0) {
        text_print(reading->notes, "a user of the cloud-config is left out: it has no valid `name`\n");
        return false;
    }
    text_print(reading->logins, "%s\n", name);
    add_listed_keys(reading, name, entry);
    return true;
}

/* Adds each of several names, with these keys or none. Returns whether one stands for the default user. */
static bool add_names(struct reading *reading, const char *names, const char *keys)
{
    bool has_default = false;
    while (*(names += strspn(names, NAME_SEPARATORS)) && has_room(reading)) {
        char name[USER_NAME_MOST_BYTES + 2]; /* one that is cut is still too long */
        const int length = (int)strcspn(names, NAME_SEPARATORS);
        (void)snprintf(name, sizeof name, "%.*s", length, names);
        if (strcmp(name, DEFAULT_USER) == 0)
            has_default = true;
        else if (add_user(reading, name, NULL) && keys)
            add_keys(reading, name, keys);
        names += length;
    }
    return has_default;
}

/* Unlike a user's, the top level's keys have one spelling and must be a list. */
static void add_top_level_keys(struct reading *reading, const char *user, const yaml_node_t *root)
{
    const yaml_node_t *keys = member(reading, root, "ssh_authorized_keys");
    if (keys_of(reading, root) && (!keys || keys->type != YAML_SEQUENCE_NODE))
        text_print(reading->notes,
                   "the keys of %s are left out: at the top level, cloud-init takes only a "
                   "list named `ssh_authorized_keys`\n",
                   user);
    else
        add_listed_keys(reading, user, root);
}

static void add_config(struct reading *reading, const yaml_node_t *root)
{
    const yaml_node_t *users = member(reading, root, "users");
    const yaml_node_t *chosen = member(reading, root, "user");
    bool has_default = !users || chosen;
    const yaml_node_t *user;
    if (users && users->type == YAML_MAPPING_NODE) {
        text_print(reading->notes, "`users` is left out: it must be a list, with a dash before each user\n");
        users = NULL;
    }
    for (ptrdiff_t i = 0; (user = item(reading, users, i)); i++) {
        if (cloud_init_text(user))
            has_default |= add_names(reading, cloud_init_text(user), NULL);
        else
            add_user(reading, name_of(reading, user), user);
    }
    const char *name = name_of(reading, chosen) ? name_of(reading, chosen) : reading->boot->default_user;
    if (has_default && name && add_user(reading, name, chosen)) {
        add_keys(reading, name, chosen ? text_string(&reading->boot->keys) : "");
        add_top_level_keys(reading, name, root);
    } else if (keys_of(reading, root)) {
        text_print(reading->notes, "the cloud-config's own `ssh_authorized_keys` are the default user's, and "
                                   "`users` does not list `" DEFAULT_USER "`\n");
    }
}

static void add_user_data(struct reading *reading)
{
    const char *data = text_string(&reading->boot->user_data);
    struct error error;
    if (!cloud_init_has_config(reading->boot)) {
        if (strstr(data, "ssh_authorized_keys"))
            text_print(reading->notes, "no user is taken from the user data: it %s\n",
                       cloud_init_has_byte_order_mark(reading->boot)
                           ? "starts with a byte order mark, which hides its first line from cloud-init"
                           : "does not start with #cloud-config");
    } else if (cloud_init_load(data, &reading->document, &error)) {
        add_config(reading, yaml_document_get_root_node(&reading->document));
        yaml_document_delete(&reading->document);
    } else {
        text_print(reading->notes, "no user is taken from the user data: %s\n", error.message);
    }
}

void machine_write_logins(const struct machine_boot *boot, struct text *logins, struct text *notes)
{
    struct reading reading = {.boot = boot, .logins = logins, .notes = notes};
    if (boot->keys.length == 0 && boot->user_data.length == 0)
        return;
    if (boot->image_users)
        add_names(&reading, boot->image_users, text_string(&boot->keys));
    add_user_data(&reading);
    if (!has_room(&reading))
        text_print(notes, "users and keys are left out: there are too many\n");
}
