/* The keeper's command line, and the messages that only a keeper takes. */
#include "emulator/soft/holder.h"

#include <string.h>

#include "emulator/guest/launcher.h"
#include "emulator/host/files.h"
#include "emulator/host/process.h"
#include "emulator/inside/protocol/holder.h"
#include "emulator/node/service.h"

struct source {
    const struct keeper *keeper;
    int door;
};

bool keeper_find(struct keeper *keeper, struct error *error)
{
    /* By a library, because the program may share a bin folder with something else that is called soft. */
    if (!host_find_part("railyard-keeper", keeper->program, error) ||
        !host_find_part("soft/libibverbs.so.1", keeper->libraries, error))
        return false;
    *strrchr(keeper->libraries, '/') = '\0';
    return true;
}

bool keeper_try(const struct keeper *keeper, struct error *error)
{
    struct text output = {0};
    bool ok = host_run((const char *[]){keeper->program, KEEPER_TRY, NULL}, NULL, &output, error);
    const char *said = text_string(&output);
    if (!ok && strncmp(said, GIVE_UP_PREFIX, strlen(GIVE_UP_PREFIX)) == 0) {
        said += strlen(GIVE_UP_PREFIX);
        const char *remedy =
            strstr(said, TAP_DEVICE)
                ? "run `sudo modprobe tun`, or give a container `--device " TAP_DEVICE "`"
                : "allow unprivileged user namespaces: `sudo sysctl user.max_user_namespaces=10000`, "
                  "on Debian `kernel.unprivileged_userns_clone=1`, on Ubuntu "
                  "`kernel.apparmor_restrict_unprivileged_userns=0`, and for a container "
                  "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined`";
        error_format(error, ERROR_MACHINE, "the soft data path %.*s; %s; or use --datapath rxe",
                     (int)strcspn(said, "\n"), said, remedy);
    }
    text_free(&output);
    return ok;
}

static pid_t spawn(const void *context, const struct vm_config *config, const int sockets[QEMU_SOCKETS],
                   struct error *error)
{
    const struct source *source = context;
    int shared[KEEPER_FIRST_PLUG + VM_MAX_INTERFACES] = {
        [KEEPER_CHANNEL] = sockets[QEMU_AGENT], [KEEPER_DOOR] = source->door};
    uint32_t count = KEEPER_FIRST_PLUG;
    for (uint32_t i = 0; i < config->interface_count; i++)
        shared[count++] = config->interfaces[i].socket;
    struct text numbers = {0};
    for (uint32_t i = 0; i < count; i++)
        text_print(&numbers, "%d ", shared[i]);
    const char *line[KEEPER_FIRST_SERVICE + KEEPER_MAX_SERVICES + 1] = {
        source->keeper->program, [KEEPER_HOST_NAME] = config->host_name,
        [KEEPER_LIBRARIES] = source->keeper->libraries, [KEEPER_SOCKETS] = text_string(&numbers)};
    for (uint32_t i = 0; i < KEEPER_MAX_SERVICES && services[i]; i++)
        line[KEEPER_FIRST_SERVICE + i] = services[i]->name;
    pid_t pid = -1;
    if (!numbers.failed || error_out_of_memory(error))
        pid = host_spawn(&(struct host_child){line, "/", sockets[QEMU_CONSOLE], shared, count}, error);
    text_free(&numbers);
    return pid;
}

static void set_carrier(struct vm *vm, uint32_t interface, bool up)
{
    vm_send(vm, (struct message){.kind = MESSAGE_CARRIER, .program = interface, .value = up}, NULL);
}

struct vm *keeper_start(uv_loop_t *loop, const struct keeper *keeper, int door,
                        const struct vm_config *config, struct error *error)
{
    static const struct vm_launcher launcher = {spawn, set_carrier, "its keeper"};
    return vm_launch(loop, &launcher, &(struct source){keeper, door}, config, error);
}

void keeper_write_files(struct vm *vm, const struct text *files)
{
    vm_send(vm, (struct message){.kind = MESSAGE_FILES, .payload_bytes = files->length}, files->bytes);
}
