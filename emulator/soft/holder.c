/* The holder's command line, and the messages that only a holder takes. */
#include "emulator/soft/holder.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "emulator/guest/launcher.h"
#include "emulator/host/files.h"
#include "emulator/host/process.h"
#include "emulator/inside/protocol/holder.h"

struct source {
    const struct holder *holder;
    const struct service *const *services;
    int acceptor;
};

bool holder_find(struct holder *holder, struct error *error)
{
    /* The folder is found by a library in it, since a shared bin folder may hold something else named soft.
     */
    if (!host_find_part("railyard-keeper", holder->program, error) ||
        !host_find_part("soft/libibverbs.so.1", holder->libraries, error))
        return false;
    *strrchr(holder->libraries, '/') = '\0';
    return true;
}

static const char *remedy_for(const char *failure)
{
    if (!strstr(failure, TAP_DEVICE))
        return "allow unprivileged user namespaces: `sudo sysctl user.max_user_namespaces=10000`, "
               "on Debian `kernel.unprivileged_userns_clone=1`, on Ubuntu "
               "`kernel.apparmor_restrict_unprivileged_userns=0`, and for a container "
               "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined`";
    if (strstr(failure, strerror(EACCES)))
        return "it is closed to your user, so run `sudo chmod 666 " TAP_DEVICE
               "`, the mode that udev gives it";
    return "run `sudo modprobe tun`, or give a container `--device " TAP_DEVICE "`";
}

bool holder_try(const struct holder *holder, struct error *error)
{
    struct text output = {0};
    bool ok = host_run((const char *[]){holder->program, HOLDER_TRY, NULL}, NULL, &output, error);
    const char *said = text_string(&output);
    if (!ok && strncmp(said, FATAL_PREFIX, strlen(FATAL_PREFIX)) == 0) {
        said += strlen(FATAL_PREFIX);
        error_format(error, ERROR_MACHINE, "the soft data path %.*s; %s; or use --datapath rxe",
                     (int)strcspn(said, "\n"), said, remedy_for(said));
    }
    text_free(&output);
    return ok;
}

bool holder_try_view(const char *disk, struct error *error)
{
    struct holder holder;
    if (!holder_find(&holder, error) || !holder_try(&holder, error))
        return false;
    struct text output = {0};
    bool ok = host_run((const char *[]){holder.program, HOLDER_TRY, disk, NULL}, NULL, &output, error);
    const char *said = text_string(&output);
    if (!ok && strncmp(said, FATAL_PREFIX, strlen(FATAL_PREFIX)) == 0) {
        said += strlen(FATAL_PREFIX);
        error_format(error, ERROR_MACHINE,
                     "%.*s; a private view needs Linux 5.12, and RAILYARD_STATE on a local file system such "
                     "as ext4 or tmpfs",
                     (int)strcspn(said, "\n"), said);
    }
    text_free(&output);
    host_remove_tree(disk);
    return ok;
}

static pid_t spawn(const void *context, const struct guest_config *config, const int sockets[GUEST_SOCKETS],
                   struct error *error)
{
    const struct source *source = context;
    int shared[HOLDER_FIRST_PORT + GUEST_MAX_INTERFACES] = {
        [HOLDER_CHANNEL] = sockets[GUEST_AGENT], [HOLDER_ACCEPTOR] = source->acceptor};
    uint32_t count = HOLDER_FIRST_PORT;
    for (uint32_t i = 0; i < config->interface_count; i++)
        shared[count++] = config->interfaces[i].socket;
    struct text numbers = {0};
    for (uint32_t i = 0; i < count; i++)
        text_print(&numbers, "%d ", shared[i]);
    char options[16];
    (void)snprintf(options, sizeof options, "%" PRIu32, source->holder->options);
    const char *line[HOLDER_FIRST_SERVICE + HOLDER_MAX_SERVICES + 1] = {
        source->holder->program, [HOLDER_HOST_NAME] = config->host_name,
        [HOLDER_LIBRARIES] = source->holder->libraries, [HOLDER_OPTIONS] = options,
        [HOLDER_SOCKETS] = text_string(&numbers)};
    for (uint32_t i = 0; i < HOLDER_MAX_SERVICES && source->services[i]; i++)
        line[HOLDER_FIRST_SERVICE + i] = source->services[i]->name;
    pid_t pid = -1;
    if (!numbers.failed || error_out_of_memory(error))
        pid = host_spawn(&(struct host_child){line, "/", sockets[GUEST_CONSOLE], shared, count}, error);
    text_free(&numbers);
    return pid;
}

static void set_carrier(struct guest *guest, uint32_t interface, bool up)
{
    guest_send(guest, (struct message){.kind = MESSAGE_CARRIER, .program = interface, .value = up}, NULL);
}

struct guest *holder_start(uv_loop_t *loop, const struct holder *holder,
                           const struct service *const *services, int acceptor,
                           const struct guest_config *config, struct error *error)
{
    static const struct guest_launcher launcher = {spawn, set_carrier, "its namespace holder"};
    return guest_launch(loop, &launcher, &(struct source){holder, services, acceptor}, config, error);
}
