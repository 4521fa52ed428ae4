/* What is refused follows cloud-init, which reads YAML 1.1 and gives a command each word's Python str(). */
#include <string.h>

#include "emulator/boot/script.h"
#include "fabric-model/base/array.h"
#include "tests/support/check.h"

#define HEAD "#cloud-config\n"
#define FILE_WITH HEAD "users: [root, al]\nwrite_files: [{path: /a, "

struct sample {
    const char *user_data;
    const char *step, *refusal; /* a part of one of them */
};

static void check(struct sample sample, bool header_is_optional)
{
    struct machine_boot boot = {.header_is_optional = header_is_optional};
    struct text script = {0};
    struct error error = {0};
    text_print(&boot.user_data, "%s", sample.user_data);
    const bool ok = boot_script_write(&boot, &script, &error);
    assert_int_equal(ok, sample.step != NULL);
    assert_non_null(ok ? strstr(text_string(&script), sample.step) : strstr(error.message, sample.refusal));
    text_free(&script);
    machine_boot_free(&boot);
}

static void a_word_that_yaml_would_change_is_refused(void **state)
{
    static const struct sample samples[] = {
        {HEAD "runcmd: [[chmod, 0755, /a]]", .refusal = "line 2: YAML does not read 0755 as text"},
        {HEAD "runcmd: [[pyenv, install, 3.10]]", .refusal = "3.10"},
        {HEAD "runcmd:\n- - docker\n  - -p\n  - 2222:22", .refusal = "line 5"},
        {HEAD "runcmd: [[ethtool, -K, eth0, gro, off]]", .refusal = "off"},
        {HEAD "runcmd: [[ls, ~]]", .refusal = "~"},
        {HEAD "runcmd: [[tail, -n, +2]]", .refusal = "+2"},
        {HEAD "runcmd: [true]", .refusal = "true"},
        {HEAD "runcmd: [[chmod, '0755', 'off', 755, 0, 3.11, 10.0.0.10, '8080:80']]", .step = "0755"},
    };
    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(samples); i++)
        check(samples[i], false);
}

static void what_cloud_init_fails_on_is_refused(void **state)
{
    static const struct sample samples[] = {
        {FILE_WITH "content: 1}]", .refusal = "line 3: YAML does not read 1 as text"},
        {FILE_WITH "content: 1.5}]", .refusal = "1.5"},
        {FILE_WITH "content: on}]", .refusal = "read on"},
        {FILE_WITH "content: 2024-01-31}]", .refusal = "2024-01-31"},
        {FILE_WITH "content: '1'}, {path: /b, content: 1.2.3}, {path: /c, content: !!binary 1234}]",
         .step = "1.2.3"},
        {FILE_WITH "owner: 'root:1000'}]", .refusal = "by name"},
        {FILE_WITH "owner: 'al:al'}]", .refusal = "line 3: cloud-init makes the user al after"},
        {FILE_WITH "owner: 'root:al'}]", .refusal = "defer: true"},
        {FILE_WITH "owner: al, defer: true}, {path: /b, owner: 'root:a'}]", .step = "chown"},
        {FILE_WITH "owner: al}]\nbootcmd: [useradd al]", .step = "chown"},
        {HEAD "runcmd: [[test, a, =, b]]", .refusal = "line 2: cloud-init cannot read a lone ="},
        {HEAD "runcmd: [[test, a, '=', b], a = b]", .step = "a = b"},
        {HEAD "runcmd: [!Sub id]", .refusal = "tag"},
        {HEAD "runcmd: [id]\nhostname: {{ name }}", .refusal = "line 3: a key cannot be a map"},
        {HEAD "runcmd: [42]", .refusal = "42"},
    };
    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(samples); i++)
        check(samples[i], false);
}

static void a_merge_that_could_change_the_steps_is_refused(void **state)
{
    (void)state;
    check((struct sample){FILE_WITH "<<: {content: b}}]", .refusal = "line 3: Railyard does not carry"},
          false);
    check((struct sample){HEAD "<<: {runcmd: [id]}", .refusal = "<<"}, false);
}

static void only_nebius_takes_cloud_config_without_its_first_line(void **state)
{
    (void)state;
    check((struct sample){"# Workers\nruncmd: [hostname]", .step = "hostname"}, true);
    check((struct sample){"# Workers\nruncmd: [hostname]", .refusal = "starts with \"# Workers\""}, false);
    check((struct sample){"## template: jinja\n" HEAD "runcmd: [a]", .refusal = "template"}, true);
    check((struct sample){"\xef\xbb\xbf" HEAD "runcmd: [a]", .refusal = "byte order mark"}, true);
}

static void the_default_users_other_settings_are_named(void **state)
{
    (void)state;
    check((struct sample){HEAD "user: {name: al, sudo: ALL}", .step = "\"sudo\" is not carried out"}, false);
}

static void what_would_take_long_to_read_is_refused(void **state)
{
    static const char *const parts[][3] = {
        {"runcmd: ", "[", "deeper than"},
        {"write_files: [&a {path: /a}", ",*a", "aliases"},
    };
    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
        struct text data = {0};
        text_print(&data, HEAD "%s", parts[i][0]);
        while (data.length < 60000)
            text_print(&data, "%s", parts[i][1]);
        text_print(&data, "]");
        check((struct sample){text_string(&data), .refusal = parts[i][2]}, false);
        text_free(&data);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_word_that_yaml_would_change_is_refused),
        cmocka_unit_test(what_cloud_init_fails_on_is_refused),
        cmocka_unit_test(a_merge_that_could_change_the_steps_is_refused),
        cmocka_unit_test(only_nebius_takes_cloud_config_without_its_first_line),
        cmocka_unit_test(the_default_users_other_settings_are_named),
        cmocka_unit_test(what_would_take_long_to_read_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
