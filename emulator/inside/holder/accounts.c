/* An instance's accounts: its own /etc/passwd and /etc/group, and a home with authorized_keys for each. */
#include "emulator/inside/holder/login.h"

#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "emulator/inside/holder/folders.h"
#include "fabric-model/base/array.h"
#include "fabric-model/base/text.h"

struct account {
    const char *name;
    struct text keys;
};

struct accounts {
    struct account *items;
    uint32_t count, capacity;
    bool has_private_view;
};

static struct account *find(const struct accounts *accounts, const char *name)
{
    for (uint32_t i = 0; i < accounts->count; i++)
        if (strcmp(accounts->items[i].name, name) == 0)
            return &accounts->items[i];
    return NULL;
}

static void read_logins(struct accounts *accounts, char *logins)
{
    for (char *line; (line = strsep(&logins, "\n")) != NULL && *line != '\0';) {
        const char *name = strsep(&line, " ");
        struct account *account = find(accounts, name);
        if (account == NULL) {
            must(ARRAY_RESERVE(accounts->items, accounts->capacity, accounts->count + 1), "hold an account");
            account = &accounts->items[accounts->count++];
            *account = (struct account){.name = name};
        }
        if (line != NULL)
            text_print(&account->keys, "%s\n", line);
    }
}

/* In a private view the folder may be another user's, and is then covered. */
static void make_home(const char *home)
{
    const struct path folder = path_join(home, ".ssh");
    (void)mkdir(home, 0755);
    (void)mkdir(folder.text, 0700);
    if (access(home, W_OK) != 0 || access(folder.text, W_OK) != 0)
        must(mount_new("tmpfs", home, "mode=755") && mkdir(folder.text, 0700) == 0, "make %s", home);
}

/* A home in a private view outlasts the node, and keeps the keys that were added to it. At first it may show
 * those of the host's user of that name. */
static void write_keys(const struct account *account, const char *home)
{
    const struct path written = path_join(home, ".ssh/.railyard");
    const struct path own = path_join(home, ".ssh/authorized_keys");
    must(!account->keys.failed, "hold the keys of %s", account->name);
    file_replace(path_join(LOGIN_KEYS, account->name).text, text_string(&account->keys));
    if (access(written.text, F_OK) == 0)
        return;
    file_replace(own.text, text_string(&account->keys));
    file_replace(written.text, "");
}

static void add_account(const struct accounts *accounts, const struct account *account, FILE *passwd)
{
    const char *homes = strcmp(account->name, "root") == 0 ? "" : "/home";
    if (!accounts->has_private_view)
        homes = LOGIN_FILES "/home";
    const struct path home = path_join(homes, account->name);
    make_folders(homes);
    make_home(home.text);
    write_keys(account, home.text);
    (void)fprintf(passwd, "%s:*:%u:%u::%s:/bin/bash\n", account->name, geteuid(), getegid(), home.text);
}

/* The user's own name comes first, so that it is still what the id stands for outside a session. */
static void write_passwd(const struct accounts *accounts, FILE *passwd)
{
    const struct passwd *entry = getpwuid(geteuid());
    const struct account *own = entry != NULL ? find(accounts, entry->pw_name) : NULL;
    if (own != NULL)
        add_account(accounts, own, passwd);
    else if (entry != NULL)
        putpwent(entry, passwd);
    FILE *hosts = fopen("/etc/passwd", "re");
    while (hosts != NULL && (entry = fgetpwent(hosts)) != NULL)
        if (entry->pw_uid != geteuid() && find(accounts, entry->pw_name) == NULL)
            putpwent(entry, passwd);
    if (hosts != NULL)
        (void)fclose(hosts);
    for (uint32_t i = 0; i < accounts->count; i++)
        if (&accounts->items[i] != own)
            add_account(accounts, &accounts->items[i], passwd);
}

/* sshd would give each terminal to the group tty, which the user is not in. */
static void write_group(const struct accounts *accounts, FILE *group)
{
    (void)accounts;
    FILE *hosts = fopen("/etc/group", "re");
    if (hosts == NULL)
        return;
    for (const struct group *entry; (entry = fgetgrent(hosts)) != NULL;)
        if (strcmp(entry->gr_name, "tty") != 0)
            putgrent(entry, group);
    (void)fclose(hosts);
}

/* sshd would refuse an account that the host has locked, as systemd locks a root that has no entry. */
static void write_shadow(const struct accounts *accounts, FILE *shadow)
{
    for (uint32_t i = 0; i < accounts->count; i++)
        (void)fprintf(shadow, "%s:*:::::::\n", accounts->items[i].name);
}

static void rewrite(const char *path, const struct accounts *accounts,
                    void (*write_entries)(const struct accounts *, FILE *))
{
    char *contents = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&contents, &length);
    must(stream != NULL, "hold %s", path);
    write_entries(accounts, stream);
    must(fclose(stream) == 0, "hold %s", path);
    file_replace(path, contents);
    free(contents);
}

void accounts_create(char *logins, bool has_private_view)
{
    struct accounts accounts = {.has_private_view = has_private_view};
    read_logins(&accounts, logins);
    make_folders(LOGIN_KEYS);
    rewrite("/etc/passwd", &accounts, write_passwd);
    rewrite("/etc/group", &accounts, write_group);
    rewrite("/etc/shadow", &accounts, write_shadow);
    for (uint32_t i = 0; i < accounts.count; i++)
        text_free(&accounts.items[i].keys);
    free(accounts.items);
}
