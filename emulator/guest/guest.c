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

static_assert((int)GUEST_MAX_INTERFACES == (int)AGENT_MAX_INTERFACES, "the agent must hold every interface");

/* Many emulated guests may boot at once on few cores. */
enum {
    BOOT_LIMIT_MS = 180 * 1000
};

#define OUT_OF_MEMORY "was stopped because the host is out of memory"

struct outgoing {
    uv_write_t request;
    char bytes[];
};

static void kill_guest(struct guest *guest, const char *fault)
{
    if (guest->fault == NULL)
        guest->fault = fault;
    if (guest->pid > 0)
        kill(guest->pid, SIGKILL);
}

/* A write fails only when the guest's process is gone, which the console reports. */
static void written(uv_write_t *request, int status)
{
    (void)status;
    free(request);
}

static void send_parts(struct guest *guest, enum guest_socket socket, const void *head, size_t head_bytes,
                       const void *body, size_t body_bytes)
{
    if (guest->pid <= 0)
        return;
    struct outgoing *outgoing = malloc(sizeof *outgoing + head_bytes + body_bytes);
    if (outgoing == NULL) {
        kill_guest(guest, OUT_OF_MEMORY);
        return;
    }
    memcpy(outgoing->bytes, head, head_bytes);
    if (body_bytes > 0)
        memcpy(outgoing->bytes + head_bytes, body, body_bytes);
    const uv_buf_t buffer = {.base = outgoing->bytes, .len = head_bytes + body_bytes};
    if (uv_write(&outgoing->request, (uv_stream_t *)&guest->sockets[socket], &buffer, 1, written) != 0)
        free(outgoing);
}

void guest_send(struct guest *guest, struct message message, const void *payload)
{
    send_parts(guest, GUEST_AGENT, &message, sizeof message, payload, message.payload_bytes);
}

void guest_tell_monitor(struct guest *guest, const char *command)
{
    send_parts(guest, GUEST_MONITOR, command, strlen(command), NULL, 0);
}

static void handle_closed(uv_handle_t *handle)
{
    struct guest *guest = handle->data;
    assert(guest->open_handles > 0 && guest->programs == NULL);
    if (--guest->open_handles == 0)
        free(guest);
}

static void release(struct guest *guest)
{
    for (uint32_t i = 0; i < GUEST_SOCKETS; i++)
        uv_close((uv_handle_t *)&guest->sockets[i], handle_closed);
    uv_close((uv_handle_t *)&guest->boot_limit, handle_closed);
}

static void describe_failure(const struct guest *guest, int wait_status, struct error *failure)
{
    char cause[64] = "";
    char tail[CONSOLE_TAIL_BYTES];
    if (guest->fault == NULL && WIFSIGNALED(wait_status))
        snprintf(cause, sizeof cause, " (%s got signal %d)", guest->launcher->process, WTERMSIG(wait_status));
    const char *fate = guest->ready ? "died" : "did not boot";
    console_tail(guest->console, guest->console_bytes, tail);
    error_format(failure, guest->ready ? ERROR_FAILED : ERROR_MACHINE, "the guest of %s %s%s; %s%s",
                 guest->host_name, guest->fault != NULL ? guest->fault : fate, cause,
                 tail[0] != '\0' ? "its console ends:" : "its console is empty", tail);
}

static void finish(struct guest *guest)
{
    kill_guest(guest, NULL);
    int wait_status = host_wait(guest->pid);
    guest->pid = 0;
    struct error failure;
    describe_failure(guest, wait_status, &failure);
    const struct error *outcome = guest->stopped ? NULL : &failure;
    release(guest);
    guest_programs_abandon(guest);
    guest->on_exit(guest->context, outcome);
}

static void offer_console(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    struct guest *guest = handle->data;
    if (guest->console_bytes == sizeof guest->console) {
        guest->console_bytes /= 2;
        memcpy(guest->console, guest->console + guest->console_bytes, guest->console_bytes);
    }
    *buffer = (uv_buf_t){.base = guest->console + guest->console_bytes,
                         .len = sizeof guest->console - guest->console_bytes};
}

static void read_console(uv_stream_t *stream, ssize_t got, const uv_buf_t *buffer)
{
    (void)buffer;
    struct guest *guest = stream->data;
    if (got < 0)
        finish(guest);
    else
        guest->console_bytes += (size_t)got;
}

static void offer_inbox(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    struct guest *guest = handle->data;
    *buffer = (uv_buf_t){.base = (char *)guest->inbox + guest->inbox_bytes,
                         .len = sizeof guest->inbox - guest->inbox_bytes};
}

static void dispatch(struct guest *guest, const struct message *message, const uint8_t *payload)
{
    if (message->kind != MESSAGE_READY) {
        guest_programs_receive(guest, message, payload);
    } else if (!guest->stopped) {
        guest->ready = true;
        uv_timer_stop(&guest->boot_limit);
        guest->on_ready(guest->context);
    }
}

static void read_agent(uv_stream_t *stream, ssize_t got, const uv_buf_t *buffer)
{
    (void)buffer;
    struct guest *guest = stream->data;
    if (got < 0) {
        uv_read_stop(stream);
        if (got == UV_ENOBUFS)
            kill_guest(guest, "sent a message that is too long");
        return;
    }
    guest->inbox_bytes += (size_t)got;
    size_t used = 0;
    struct message message;
    while (guest->inbox_bytes - used >= sizeof message) {
        memcpy(&message, guest->inbox + used, sizeof message);
        if (guest->inbox_bytes - used - sizeof message < message.payload_bytes)
            break;
        dispatch(guest, &message, guest->inbox + used + sizeof message);
        used += sizeof message + message.payload_bytes;
    }
    guest->inbox_bytes -= used;
    memmove(guest->inbox, guest->inbox + used, guest->inbox_bytes);
}

static void offer_monitor(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    struct guest *guest = handle->data;
    *buffer = (uv_buf_t){.base = guest->monitor_reply, .len = sizeof guest->monitor_reply};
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

static bool describe_setup(const struct guest_config *config, struct agent_setup *setup, struct error *error)
{
    if (config->interface_count > GUEST_MAX_INTERFACES)
        return error_set(error, ERROR_INPUT, "%s has %u interfaces, and a guest holds at most %d",
                         config->host_name, config->interface_count, GUEST_MAX_INTERFACES);
    *setup = (struct agent_setup){.user = geteuid(), .group = getegid()};
    if (!host_own_folder(setup->own_folder, error))
        return false;
    int group_count = getgroups(AGENT_MAX_GROUPS, setup->groups);
    setup->group_count = group_count > 0 ? (uint32_t)group_count : 0;
    setup->has_logins = config->logins != NULL && config->logins[0] != '\0';
    if (config->cloud)
        setup->cloud = *config->cloud;
    setup->interface_count = config->interface_count;
    for (uint32_t i = 0; i < config->interface_count; i++) {
        const struct guest_interface *from = &config->interfaces[i];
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
    return copy_name(setup->disk, sizeof setup->disk, config->disk, error) &&
           copy_name(setup->host_name, HOST_NAME_MAX + 1, config->host_name, error);
}

static void send_hosts(struct guest *guest, enum message_kind kind, const struct agent_setup *setup,
                       const char *hosts)
{
    struct text payload = {0};
    if (setup != NULL)
        text_append(&payload, setup, sizeof *setup);
    text_print(&payload, "127.0.0.1 localhost\n::1 localhost\n%s", hosts);
    if (payload.failed)
        kill_guest(guest, OUT_OF_MEMORY);
    else
        guest_send(guest, (struct message){.kind = kind, .payload_bytes = payload.length}, payload.bytes);
    text_free(&payload);
}

static bool launch(struct guest *guest, const void *source, const struct guest_config *config,
                   struct error *error)
{
    int far_ends[GUEST_SOCKETS];
    uint32_t made = 0;
    for (int ends[2];
         made < GUEST_SOCKETS && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0;) {
        uv_pipe_open(&guest->sockets[made], ends[0]);
        far_ends[made++] = ends[1];
    }
    if (made == GUEST_SOCKETS)
        guest->pid = guest->launcher->spawn(source, config, far_ends, error);
    else
        error_format(error, ERROR_MACHINE, "cannot open a socket to a guest: %s", strerror(errno));
    while (made > 0)
        close(far_ends[--made]);
    return guest->pid > 0;
}

struct guest *guest_launch(uv_loop_t *loop, const struct guest_launcher *launcher, const void *source,
                           const struct guest_config *config, struct error *error)
{
    struct agent_setup setup;
    if (!describe_setup(config, &setup, error))
        return NULL;
    struct guest *guest = calloc(1, sizeof *guest);
    if (guest == NULL) {
        (void)error_out_of_memory(error);
        return NULL;
    }
    memcpy(guest->host_name, setup.host_name, sizeof guest->host_name);
    guest->launcher = launcher;
    guest->on_ready = config->on_ready;
    guest->on_exit = config->on_exit;
    guest->context = config->context;
    for (uint32_t i = 0; i < GUEST_SOCKETS; i++) {
        uv_pipe_init(loop, &guest->sockets[i], 0);
        guest->sockets[i].data = guest;
    }
    uv_timer_init(loop, &guest->boot_limit);
    guest->boot_limit.data = guest;
    guest->open_handles = GUEST_SOCKETS + 1;
    if (!launch(guest, source, config, error)) {
        release(guest);
        return NULL;
    }
    uv_read_start((uv_stream_t *)&guest->sockets[GUEST_CONSOLE], offer_console, read_console);
    uv_read_start((uv_stream_t *)&guest->sockets[GUEST_AGENT], offer_inbox, read_agent);
    uv_read_start((uv_stream_t *)&guest->sockets[GUEST_MONITOR], offer_monitor, read_monitor);
    uv_update_time(loop);
    uv_timer_start(&guest->boot_limit, boot_too_slow, BOOT_LIMIT_MS, 0);
    send_hosts(guest, MESSAGE_SETUP, &setup, config->hosts);
    if (setup.has_logins)
        guest_send(
            guest,
            (struct message){.kind = MESSAGE_LOGINS, .payload_bytes = (uint32_t)strlen(config->logins)},
            config->logins);
    return guest;
}

void guest_set_carrier(struct guest *guest, uint32_t interface, bool up)
{
    guest->launcher->set_carrier(guest, interface, up);
}

void guest_set_hosts(struct guest *guest, const char *hosts)
{
    send_hosts(guest, MESSAGE_HOSTS, NULL, hosts);
}

void guest_stop(struct guest *guest)
{
    guest->stopped = true;
    kill_guest(guest, NULL);
}
