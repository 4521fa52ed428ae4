/*
 * A guest's life. There is one way for it to end: its process exits or is killed, which closes the console,
 * and then everything is released and reported.
 */
#include "emulator/guest/guest.h"

#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "emulator/guest/console.h"
#include "emulator/guest/launcher.h"
#include "emulator/host/files.h"
#include "emulator/host/process.h"

static_assert((int)VM_MAX_INTERFACES == (int)AGENT_MAX_INTERFACES, "the agent must hold every interface");

/* Many emulated guests may boot at once on few cores. */
enum {
    BOOT_LIMIT_MS = 180 * 1000
};

#define OUT_OF_MEMORY "was stopped because the host is out of memory"

struct outgoing {
    uv_write_t request;
    char bytes[];
};

static void kill_guest(struct vm *vm, const char *fault)
{
    if (vm->fault == NULL)
        vm->fault = fault;
    if (vm->pid > 0)
        kill(vm->pid, SIGKILL);
}

/* A write fails only when QEMU is gone, which the console reports. */
static void written(uv_write_t *request, int status)
{
    (void)status;
    free(request);
}

static void send_parts(struct vm *vm, enum qemu_socket socket, const void *head, size_t head_bytes,
                       const void *body, size_t body_bytes)
{
    if (vm->pid <= 0)
        return;
    struct outgoing *outgoing = malloc(sizeof *outgoing + head_bytes + body_bytes);
    if (outgoing == NULL) {
        kill_guest(vm, OUT_OF_MEMORY);
        return;
    }
    memcpy(outgoing->bytes, head, head_bytes);
    if (body_bytes > 0)
        memcpy(outgoing->bytes + head_bytes, body, body_bytes);
    const uv_buf_t buffer = {.base = outgoing->bytes, .len = head_bytes + body_bytes};
    if (uv_write(&outgoing->request, (uv_stream_t *)&vm->sockets[socket], &buffer, 1, written) != 0)
        free(outgoing);
}

void vm_send(struct vm *vm, struct message message, const void *payload)
{
    send_parts(vm, QEMU_AGENT, &message, sizeof message, payload, message.payload_bytes);
}

static void tell_monitor(struct vm *vm, const char *command)
{
    send_parts(vm, QEMU_MONITOR, command, strlen(command), NULL, 0);
}

static void handle_closed(uv_handle_t *handle)
{
    struct vm *vm = handle->data;
    if (--vm->open_handles == 0)
        free(vm);
}

static void release(struct vm *vm)
{
    for (uint32_t i = 0; i < QEMU_SOCKETS; i++)
        uv_close((uv_handle_t *)&vm->sockets[i], handle_closed);
    uv_close((uv_handle_t *)&vm->boot_limit, handle_closed);
}

static void describe_failure(const struct vm *vm, int wait_status, struct error *failure)
{
    char cause[64] = "";
    char tail[CONSOLE_TAIL_BYTES];
    if (vm->fault == NULL && WIFSIGNALED(wait_status))
        snprintf(cause, sizeof cause, " (%s got signal %d)", vm->launcher->process, WTERMSIG(wait_status));
    const char *fate = vm->ready ? "died" : "did not boot";
    console_tail(vm->console, vm->console_bytes, tail);
    error_format(failure, vm->ready ? ERROR_FAILED : ERROR_MACHINE, "the guest of %s %s%s; %s%s",
                 vm->host_name, vm->fault != NULL ? vm->fault : fate, cause,
                 tail[0] != '\0' ? "its console ends:" : "its console is empty", tail);
}

static void finish(struct vm *vm)
{
    kill_guest(vm, NULL);
    int wait_status = host_wait(vm->pid);
    vm->pid = 0;
    struct error failure;
    describe_failure(vm, wait_status, &failure);
    const struct error *outcome = vm->stopped ? NULL : &failure;
    release(vm);
    vm_programs_abandon(vm);
    vm->on_exit(vm->context, outcome);
}

static void offer_console(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    struct vm *vm = handle->data;
    if (vm->console_bytes == sizeof vm->console) {
        vm->console_bytes /= 2;
        memcpy(vm->console, vm->console + vm->console_bytes, vm->console_bytes);
    }
    *buffer =
        (uv_buf_t){.base = vm->console + vm->console_bytes, .len = sizeof vm->console - vm->console_bytes};
}

static void read_console(uv_stream_t *stream, ssize_t got, const uv_buf_t *buffer)
{
    (void)buffer;
    struct vm *vm = stream->data;
    if (got < 0)
        finish(vm);
    else
        vm->console_bytes += (size_t)got;
}

static void offer_inbox(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    struct vm *vm = handle->data;
    *buffer =
        (uv_buf_t){.base = (char *)vm->inbox + vm->inbox_bytes, .len = sizeof vm->inbox - vm->inbox_bytes};
}

static void dispatch(struct vm *vm, const struct message *message, const uint8_t *payload)
{
    if (message->kind != MESSAGE_READY) {
        vm_programs_receive(vm, message, payload);
    } else if (!vm->stopped) {
        vm->ready = true;
        uv_timer_stop(&vm->boot_limit);
        vm->on_ready(vm->context);
    }
}

static void read_agent(uv_stream_t *stream, ssize_t got, const uv_buf_t *buffer)
{
    (void)buffer;
    struct vm *vm = stream->data;
    if (got < 0) {
        uv_read_stop(stream);
        if (got == UV_ENOBUFS)
            kill_guest(vm, "sent a message that is too long");
        return;
    }
    vm->inbox_bytes += (size_t)got;
    size_t used = 0;
    struct message message;
    while (vm->inbox_bytes - used >= sizeof message) {
        memcpy(&message, vm->inbox + used, sizeof message);
        if (vm->inbox_bytes - used - sizeof message < message.payload_bytes)
            break;
        dispatch(vm, &message, vm->inbox + used + sizeof message);
        used += sizeof message + message.payload_bytes;
    }
    vm->inbox_bytes -= used;
    memmove(vm->inbox, vm->inbox + used, vm->inbox_bytes);
}

static void offer_monitor(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    struct vm *vm = handle->data;
    *buffer = (uv_buf_t){.base = vm->monitor_reply, .len = sizeof vm->monitor_reply};
}

/* The replies say only that a command was taken. */
static void read_monitor(uv_stream_t *stream, ssize_t got, const uv_buf_t *buffer)
{
    (void)buffer;
    if (got < 0)
        uv_read_stop(stream);
}

static void boot_too_slow(uv_timer_t *timer)
{
    kill_guest(timer->data, "took too long to boot");
}

static bool copy_name(char *name, size_t size, const char *source, struct error *error)
{
    return (size_t)snprintf(name, size, "%s", source != NULL ? source : "") < size ||
           error_set(error, ERROR_INPUT, "\"%s\" is too long a name for a guest, which takes %zu characters",
                     source, size - 1);
}

static bool describe_setup(const struct vm_config *config, struct agent_setup *setup, struct error *error)
{
    if (config->interface_count > VM_MAX_INTERFACES)
        return error_set(error, ERROR_INPUT, "%s has %u interfaces, and a guest holds at most %d",
                         config->host_name, config->interface_count, VM_MAX_INTERFACES);
    *setup = (struct agent_setup){.user = geteuid(), .group = getegid()};
    if (!host_own_folder(setup->own_folder, error))
        return false;
    int group_count = getgroups(AGENT_MAX_GROUPS, setup->groups);
    setup->group_count = group_count > 0 ? (uint32_t)group_count : 0;
    setup->interface_count = config->interface_count;
    for (uint32_t i = 0; i < config->interface_count; i++) {
        const struct vm_interface *from = &config->interfaces[i];
        struct agent_interface *to = &setup->interfaces[i];
        *to = (struct agent_interface){
            .mtu = from->mtu,
            .address = from->address,
            .prefix_length = from->prefix_length,
            .gateway = from->gateway,
            .route_address = from->route_address,
            .route_prefix_length = from->route_prefix_length,
        };
        memcpy(to->mac, from->mac, sizeof to->mac);
        if (!copy_name(to->name, sizeof to->name, from->name, error) ||
            !copy_name(to->rdma_device, sizeof to->rdma_device, from->rdma_device, error))
            return false;
    }
    return copy_name(setup->host_name, HOST_NAME_MAX + 1, config->host_name, error);
}

static void send_hosts(struct vm *vm, enum message_kind kind, const struct agent_setup *setup,
                       const char *hosts)
{
    struct text payload = {0};
    if (setup != NULL)
        text_append(&payload, setup, sizeof *setup);
    text_print(&payload, "127.0.0.1 localhost\n::1 localhost\n%s", hosts);
    if (payload.failed)
        kill_guest(vm, OUT_OF_MEMORY);
    else
        vm_send(vm, (struct message){.kind = kind, .payload_bytes = payload.length}, payload.bytes);
    text_free(&payload);
}

static bool launch(struct vm *vm, const void *source, const struct vm_config *config, struct error *error)
{
    int far_ends[QEMU_SOCKETS];
    uint32_t made = 0;
    for (int ends[2]; made < QEMU_SOCKETS && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0;) {
        uv_pipe_open(&vm->sockets[made], ends[0]);
        far_ends[made++] = ends[1];
    }
    if (made == QEMU_SOCKETS)
        vm->pid = vm->launcher->spawn(source, config, far_ends, error);
    else
        error_format(error, ERROR_MACHINE, "cannot open a socket to a guest: %s", strerror(errno));
    while (made > 0)
        close(far_ends[--made]);
    return vm->pid > 0;
}

struct vm *vm_launch(uv_loop_t *loop, const struct vm_launcher *launcher, const void *source,
                     const struct vm_config *config, struct error *error)
{
    struct agent_setup setup;
    if (!describe_setup(config, &setup, error))
        return NULL;
    struct vm *vm = calloc(1, sizeof *vm);
    if (vm == NULL) {
        (void)error_out_of_memory(error);
        return NULL;
    }
    memcpy(vm->host_name, setup.host_name, sizeof vm->host_name);
    vm->launcher = launcher;
    vm->on_ready = config->on_ready;
    vm->on_exit = config->on_exit;
    vm->context = config->context;
    for (uint32_t i = 0; i < QEMU_SOCKETS; i++) {
        uv_pipe_init(loop, &vm->sockets[i], 0);
        vm->sockets[i].data = vm;
    }
    uv_timer_init(loop, &vm->boot_limit);
    vm->boot_limit.data = vm;
    vm->open_handles = QEMU_SOCKETS + 1;
    if (!launch(vm, source, config, error)) {
        release(vm);
        return NULL;
    }
    uv_read_start((uv_stream_t *)&vm->sockets[QEMU_CONSOLE], offer_console, read_console);
    uv_read_start((uv_stream_t *)&vm->sockets[QEMU_AGENT], offer_inbox, read_agent);
    uv_read_start((uv_stream_t *)&vm->sockets[QEMU_MONITOR], offer_monitor, read_monitor);
    uv_update_time(loop);
    uv_timer_start(&vm->boot_limit, boot_too_slow, BOOT_LIMIT_MS, 0);
    send_hosts(vm, MESSAGE_SETUP, &setup, config->hosts);
    return vm;
}

static pid_t spawn_qemu(const void *image, const struct vm_config *config, const int sockets[QEMU_SOCKETS],
                        struct error *error)
{
    return qemu_spawn(image, config, sockets, error);
}

static void set_qemu_carrier(struct vm *vm, uint32_t interface, bool up)
{
    char command[128];
    snprintf(command, sizeof command,
             "{\"execute\": \"set_link\", \"arguments\": {\"name\": \"" QEMU_NIC_ID "\", \"up\": %s}}\n",
             interface, up ? "true" : "false");
    tell_monitor(vm, command);
}

struct vm *vm_start(uv_loop_t *loop, const struct vm_image *image, const struct vm_config *config,
                    struct error *error)
{
    static const struct vm_launcher qemu = {spawn_qemu, set_qemu_carrier, "QEMU"};
    struct vm *vm = vm_launch(loop, &qemu, image, config, error);
    if (vm != NULL)
        tell_monitor(vm, "{\"execute\": \"qmp_capabilities\"}\n");
    return vm;
}

void vm_set_carrier(struct vm *vm, uint32_t interface, bool up)
{
    vm->launcher->set_carrier(vm, interface, up);
}

void vm_set_hosts(struct vm *vm, const char *hosts)
{
    send_hosts(vm, MESSAGE_HOSTS, NULL, hosts);
}

void vm_stop(struct vm *vm)
{
    vm->stopped = true;
    kill_guest(vm, NULL);
}
