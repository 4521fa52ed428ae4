/* The target for user data, as either cloud reads it. The boot script is written and not run. */
#include <string.h>

#include "emulator/boot/script.h"
#include "emulator/cloud/machine_logins.h"
#include "tests/fuzz/fuzz.h"

static void check_logins(const struct machine_boot *boot)
{
    struct text logins = {0};
    struct text notes = {0};

    machine_write_logins(boot, &logins, &notes);
    for (const char *line = text_string(&logins); *line; line = strchr(line, '\n') + 1) {
        const char *end = line + strcspn(line, " \n/:");

        assert_true(end > line);
        assert_true(*end == '\n' || strncmp(end, " ssh-", 5) == 0 || strncmp(end, " ecdsa-", 7) == 0 ||
                    strncmp(end, " sk-", 4) == 0);
    }
    assert_true(notes.length == 0 || notes.bytes[notes.length - 1] == '\n');
    text_free(&logins);
    text_free(&notes);
}

static void check_script(const struct machine_boot *boot)
{
    struct text script = {0};
    struct error error = {0};

    if (!boot_script_write(boot, &script, &error))
        fuzz_check_refusal(&error);
    assert_int_equal(strlen(text_string(&script)), script.length);
    text_free(&script);
}

void fuzz_user_data(const char *text)
{
    for (uint32_t is_nebius = 0; is_nebius < 2; is_nebius++) {
        struct machine_boot boot = {.default_user = "ubuntu", .header_is_optional = is_nebius};

        text_print(&boot.user_data, "%s", text);
        check_logins(&boot);
        check_script(&boot);
        machine_boot_free(&boot);
    }
}
