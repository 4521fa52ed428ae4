/* The target for what a guest says to the host, as its agent and on its console. */
#include <spawn.h>
#include <string.h>
#include <unistd.h>

#include "emulator/guest/launcher.h"
#include "tests/fuzz/peer.h"

enum {
    PROGRAMS = 2,
};

struct fake {
    int sockets[GUEST_SOCKETS];
    uint32_t exits, program_exits;
};

/* The host needs a process to wait for. */
static pid_t spawn(const void *source, const struct guest_config *config, const int sockets[GUEST_SOCKETS],
                   struct error *error)
{
    struct fake *fake = config->context;
    pid_t pid;

    (void)source;
    (void)error;
    assert_int_equal(posix_spawnp(&pid, "true", NULL, NULL, (char *[]){"true", NULL}, (char *[]){NULL}), 0);
    for (uint32_t i = 0; i < GUEST_SOCKETS; i++)
        fake->sockets[i] = dup(sockets[i]);
    return pid;
}

static void on_ready(void *context)
{
    assert_int_equal(((struct fake *)context)->exits, 0);
}

static void on_guest_exit(void *context, const struct error *failure)
{
    struct fake *fake = context;

    assert_non_null(failure);
    assert_int_equal(fake->program_exits, PROGRAMS);
    fake->exits++;
}

static void on_output(void *context, enum guest_stream stream, const uint8_t *bytes, size_t length)
{
    uint8_t copy[AGENT_CHUNK_BYTES];

    (void)context;
    (void)stream;
    assert_in_range(length, 0, sizeof copy);
    memcpy(copy, bytes, length);
}

static void on_program_exit(void *context, const struct guest_exit *exit)
{
    assert_in_range(exit->code, 0, UINT8_MAX);
    ((struct fake *)context)->program_exits++;
}

/* Each message opens with a byte that picks its socket. */
void fuzz_agent(struct fuzz_input input)
{
    static const struct guest_launcher launcher = {.spawn = spawn, .process = "true"};
    struct fake fake = {0};
    const struct guest_config config = {
        .host_name = "node", .hosts = "", .on_ready = on_ready, .on_exit = on_guest_exit, .context = &fake};
    const struct guest_command command = {.arguments = (const char *[]){"hostname", NULL},
                                          .environment = (const char *[]){NULL},
                                          .directory = "/",
                                          .on_output = on_output,
                                          .on_exit = on_program_exit,
                                          .context = &fake};
    struct error error;
    uv_loop_t loop;

    assert_int_equal(uv_loop_init(&loop), 0);

    struct guest *guest = guest_launch(&loop, &launcher, NULL, &config, &error);

    assert_ok(guest != NULL, &error);
    for (uint32_t i = 0; i < PROGRAMS; i++)
        assert_ok(guest_run(guest, &command, &error) != NULL, &error);
    for (struct fuzz_input message; fuzz_next(&input, &message);) {
        const int socket = fake.sockets[fuzz_take_byte(&message) % GUEST_SOCKETS];

        peer_write(socket, message.bytes, message.length);
        (void)peer_settle(&loop, socket);
    }
    for (uint32_t i = 0; i < GUEST_SOCKETS; i++)
        close(fake.sockets[i]);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(fake.exits, 1);
    assert_int_equal(uv_loop_close(&loop), 0);
}
