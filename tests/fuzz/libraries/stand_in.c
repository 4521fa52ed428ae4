#include "tests/fuzz/libraries/stand_in.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "emulator/inside/dropin/common/connect.h"
#include "emulator/inside/protocol/mad.h"
#include "emulator/soft/shared_memory.h"

struct cm_frame {
    uint32_t length; /* big-endian */
    struct cm_message message;
};

static struct stand_in_relay *_Atomic awaited_relay;
static sem_t attached;
static _Atomic int cm_socket = -1;
static _Atomic uint32_t cm_ids;
static struct fuzz_input *mad_script;

/* The linker puts it in the place of dropin_connect(). */
int stand_in_connect(const char *service) __asm__("__wrap_dropin_connect");

static void describe_device(int socket)
{
    const struct wire_frame answer = {.kind = WIRE_DEVICES, .body_bytes = sizeof(struct wire_device)};
    const struct wire_device device = {.name = "mlx5_0",
                                       .mtu_bytes = 4096,
                                       .lid = STAND_IN_LID,
                                       .gid_count = 1,
                                       .pkey_count = 1,
                                       .state = WIRE_PORT_ACTIVE};

    send(socket, &answer, sizeof answer, MSG_NOSIGNAL);
    send(socket, &device, sizeof device, MSG_NOSIGNAL);
    close(socket);
}

/* A device that librdmacm opens stays open, and hears nothing more. */
static void attach(int socket)
{
    struct stand_in_relay *relay = atomic_exchange(&awaited_relay, NULL);
    struct wire_rings *rings = shared_memory_offer(socket, "rings", sizeof *rings);
    const int arena = shared_memory_create("arena", WIRE_ARENA_BYTES);

    assert_true(rings && shared_memory_send(socket, arena));
    close(arena);
    if (!relay)
        return;
    *relay =
        (struct stand_in_relay){socket, rings, ring_reader(&rings->to_relay), ring_writer(&rings->to_client)};
    sem_post(&attached);
}

static void *serve_verbs(void *argument)
{
    const int socket = (int)(intptr_t)argument;
    struct wire_frame request;

    assert_true(dropin_receive(socket, &request, sizeof request));
    (request.kind == WIRE_ATTACH ? attach : describe_device)(socket);
    return NULL;
}

struct ibv_context *stand_in_open_device(struct stand_in_relay *relay)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);

    assert_non_null(devices);
    sem_init(&attached, 0, 0);
    awaited_relay = relay;
    struct ibv_context *context = ibv_open_device(devices[0]);
    assert_non_null(context);
    TEMP_FAILURE_RETRY(sem_wait(&attached));
    ibv_free_device_list(devices);
    return context;
}

void stand_in_reset_cm(void)
{
    cm_ids = 0;
}

void stand_in_send_cm(const struct cm_message *message)
{
    const struct cm_frame frame = {htobe32(sizeof *message), *message};

    assert_int_equal(send(cm_socket, &frame, sizeof frame, MSG_NOSIGNAL), sizeof frame);
}

static void *serve_cm(void *argument)
{
    cm_socket = (int)(intptr_t)argument;
    for (struct cm_frame frame; dropin_receive(cm_socket, &frame, sizeof frame);)
        stand_in_send_cm(&(struct cm_message){
            .kind = CM_REPLY, .id = frame.message.kind == CM_CREATE ? ++cm_ids : frame.message.id});
    return NULL;
}

void stand_in_script_mad(struct fuzz_input *conversation)
{
    mad_script = conversation;
}

/* Reads until the library closes its end, so that its requests never fail. */
static void *serve_mad(void *argument)
{
    const int socket = (int)(intptr_t)argument;

    for (uint8_t bytes[MAD_BYTES]; TEMP_FAILURE_RETRY(read(socket, bytes, sizeof bytes)) > 0;)
        continue;
    close(socket);
    return NULL;
}

int stand_in_connect(const char *service)
{
    void *(*serve)(void *) = strcmp(service, WIRE_SERVICE) == 0  ? serve_verbs
                             : strcmp(service, CM_SERVICE) == 0  ? serve_cm
                             : strcmp(service, MAD_SERVICE) == 0 ? serve_mad
                                                                 : NULL;
    struct fuzz_input message;
    pthread_t thread;
    int ends[2];

    if (!serve || (serve == serve_mad && !fuzz_next(mad_script, &message))) {
        errno = ENODEV;
        return -1;
    }
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    if (serve == serve_mad) {
        send(ends[0], message.bytes, message.length, MSG_DONTWAIT);
        shutdown(ends[0], SHUT_WR);
    }
    assert_int_equal(pthread_create(&thread, NULL, serve, (void *)(intptr_t)ends[0]), 0);
    pthread_detach(thread);
    return ends[1];
}
