/* The expected users and keys follow cloud-init's documentation of `users` and `ssh_authorized_keys`. */
#include <stdio.h>
#include <string.h>

#include "emulator/cloud/machine_logins.h"
#include "fabric-model/base/array.h"
#include "fabric-model/base/random.h"
#include "tests/support/check.h"

#define HEAD "#cloud-config\n"
#define KEY "ssh-ed25519 AAAAkey"

static const struct {
    const char *user_data, *logins, *note;
} cases[] = {
    {"", "", ""},
    {HEAD "ssh_authorized_keys: [" KEY " me@home]", "ubuntu\nubuntu " KEY " me@home\n", ""},
    {HEAD "users: [default, {name: al, ssh-authorized-keys: " KEY "}]", "al\nal " KEY "\nubuntu\n", ""},
    {"#cloud-config\r\nuser: bo\r\nssh_authorized_keys:\r\n  - " KEY "\r\n", "bo\nbo " KEY "\n", ""},
    {"\xef\xbb\xbf" HEAD "ssh_authorized_keys: [" KEY "]", "", "byte order mark"},
    {"#cloud-config-archive\nssh_authorized_keys: [" KEY "]", "", "does not start with #cloud-config"},
    {HEAD "users: [al]\n---\nusers: [bo]", "", "line 3: cloud-config must be one YAML document"},
    {HEAD "- ssh_authorized_keys: [" KEY "]", "", "must be a map"},
    {HEAD "k: &k {ssh_authorized_keys: [" KEY "]}\nusers: [{<<: *k, name: al}]", "al\n", "`<<`"},
    {HEAD "ssh_authorized_keys: " KEY, "ubuntu\n", "only a list"},
    {HEAD "ssh-authorized-keys: [" KEY "]", "ubuntu\n", "only a list named `ssh_authorized_keys`"},
    {HEAD "users: {name: al, ssh_authorized_keys: [" KEY "]}", "", "a dash before each user"},
    {HEAD "users: [al]\nfqdn: {{ name }}", "", "line 3"},
    {HEAD "users: 'al, default,bo'", "al\nbo\nubuntu\n", ""},
    {HEAD "users: [al]\nssh_authorized_keys: [" KEY "]", "al\n", "does not list `default`"},
    {HEAD "users: [{name: ../al, ssh_authorized_keys: [" KEY "]}]", "", "no valid `name`"},
    {HEAD "users: [{name: \"al\\nroot\"}]", "", "no valid `name`"},
    {HEAD "ssh_authorized_keys: [\"" KEY "\\ncommand=x " KEY "\"]", "ubuntu\nubuntu " KEY "\n", "left out"},
    {HEAD "users:\n\t- al", "", "line 3"},
    {"ssh_authorized_keys: [" KEY "]", "", "does not start with #cloud-config"},
    {"#!/bin/sh\necho users: [al]", "", ""},
};

static void read_logins(const char *user_data, struct text *logins, struct text *notes)
{
    struct machine_boot boot = {.default_user = "ubuntu"};
    text_print(&boot.user_data, "%s", user_data);
    machine_write_logins(&boot, logins, notes);
    machine_boot_free(&boot);
}

static void user_data_gives_users_and_keys_or_a_note(void **state)
{
    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct text logins = {0};
        struct text notes = {0};
        read_logins(cases[i].user_data, &logins, &notes);
        assert_string_equal(text_string(&logins), cases[i].logins);
        assert_int_equal(notes.length > 0, *cases[i].note != '\0');
        assert_non_null(strstr(text_string(&notes), cases[i].note));
        text_free(&logins);
        text_free(&notes);
    }
}

static void damaged_user_data_gives_only_names_and_plain_keys(void **state)
{
    static const char marks[] = "\n\r\t :-[]{},&*'\"/=\\";
    (void)state;
    for (uint64_t seed = 0; seed < 5000; seed++) {
        char data[256];
        const int length =
            snprintf(data, sizeof data, "%s", cases[1 + seed % (ARRAY_LENGTH(cases) - 1)].user_data);
        const uint64_t chance = random_mix(seed);
        data[(chance >> 8) % (uint64_t)length] = marks[(chance & 0xff) % (sizeof marks - 1)];
        struct text logins = {0};
        struct text notes = {0};
        read_logins(data, &logins, &notes);
        for (const char *line = text_string(&logins); *line; line = strchr(line, '\n') + 1) {
            const char *end = line + strcspn(line, " \n/:");
            assert_true(end > line && (*end == '\n' || strncmp(end, " ssh-", 5) == 0));
        }
        text_free(&logins);
        text_free(&notes);
    }
}

static void a_long_word_is_no_key(void **state)
{
    struct text data = {0};
    struct text logins = {0};
    struct text notes = {0};
    (void)state;
    text_print(&data, HEAD "ssh_authorized_keys: [ssh-%060000d]", 0);
    read_logins(text_string(&data), &logins, &notes);
    assert_string_equal(text_string(&logins), "ubuntu\n");
    assert_non_null(strstr(text_string(&notes), "left out"));
    text_free(&data);
    text_free(&logins);
    text_free(&notes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(user_data_gives_users_and_keys_or_a_note),
        cmocka_unit_test(damaged_user_data_gives_only_names_and_plain_keys),
        cmocka_unit_test(a_long_word_is_no_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
