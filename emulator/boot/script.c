#include "emulator/boot/script.h"

#include <string.h>

#include "emulator/boot/cloud_config.h"
#include "emulator/boot/shell.h"
#include "emulator/cloud/cloud_init.h"
#include "emulator/inside/protocol/holder.h"

/* The steps are a function, so that none runs unless the whole script has arrived. */
static const char head[] = "steps() {\nstatus=0\n";

/* A daemon that the steps leave behind keeps `tee` running, so that is given a second and no more. */
static const char tail[] =
    "return $status\n"
    "}\n"
    "[ -e " HOLDER_VIEW_MARK " ] || { echo 'railyard: this node has no private view'; exit 126; }\n"
    "umask 022\n"
    "pipe=/dev/shm/.cloud-init-output\n"
    "mkdir -p " CLOUD_INIT_FOLDER "/scripts && mkfifo $pipe || exit 126\n"
    "tee /var/log/cloud-init-output.log <$pipe &\n"
    "(rm $pipe; steps) </dev/null >$pipe 2>&1\n"
    "status=$?\n"
    "timeout 1 tail --pid=$! -s 0.01 -f /dev/null\n"
    "date -R >" CLOUD_INIT_FOLDER "/boot-finished\n"
    "exit $status\n";

static bool write_steps(const struct machine_boot *boot, struct text *script, struct error *error)
{
    const char *user_data = text_string(&boot->user_data);
    const char *start = user_data + strspn(user_data, " \t\r\n");
    const int32_t first_line = (int32_t)strcspn(start, "\r\n");
    if (cloud_init_has_byte_order_mark(boot))
        return error_set(error, ERROR_INPUT,
                         "it starts with a byte order mark, which hides its first line from cloud-init; save "
                         "it as UTF-8 without one");
    if (cloud_init_has_config(boot))
        return cloud_config_write_steps(boot, script, error);
    if (strncmp(start, "#!", 2) != 0) {
        const int32_t most = text_cut(start, 60);
        return error_set(error, ERROR_INPUT,
                         "it starts with \"%.*s\"; Railyard runs only a script that starts with #!, or "
                         "#cloud-config",
                         first_line < most ? first_line : most, start);
    }
    if (start != user_data)
        return error_set(error, ERROR_INPUT, "white space stands before its #!, so Linux cannot run it");
    if (start[first_line] == '\r')
        return error_set(
            error, ERROR_INPUT,
            "its lines end in a carriage return, so Linux cannot run it; save it with LF endings");
    shell_run(script, "part-001", user_data);
    return true;
}

bool boot_script_write(const struct machine_boot *boot, struct text *script, struct error *error)
{
    text_print(script, "%s", head);
    if (!write_steps(boot, script, error))
        return false;
    text_print(script, "%s", tail);
    return !script->failed || error_out_of_memory(error);
}
