/*
 * A real guest, booted once. Its two rails are the two ends of one cable, so RDMA between them leaves the
 * guest and comes back.
 */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "emulator/guest/launcher.h"
#include "emulator/host/files.h"
#include "emulator/host/process.h"
#include "emulator/rxe/qemu.h"
#include "tests/support/check.h"

#define IPV4(a, b, c, d) ((uint32_t)(a) << 24 | (b) << 16 | (c) << 8 | (d))
#define RUN_UNTIL(condition)                                                                                 \
    while (!(condition))                                                                                     \
    uv_run(uv_default_loop(), UV_RUN_ONCE)

/* Waits for a server on ibv_rc_pingpong's and perftest's port, 18515. */
#define AWAIT_SERVER "until grep -qs ':4853 0*:0000 0A' /proc/net/tcp /proc/net/tcp6; do sleep 0.1; done; "

enum {
    SKIPPED = 77,
    BULK_BYTES = 2 * 1024 * 1024
};

struct qemu_node {
    struct guest *guest;
    bool ended;
    struct error failure;
};

struct run {
    struct guest_program *program;
    struct text streams[GUEST_STDERR + 1];
    bool drained;
    bool ended;
    struct guest_exit exit;
};

static struct vm_image image;
static struct qemu_node shared;
static char scratch[] = "/tmp/railyard vm,test-XXXXXX";

static void guest_ready(void *context)
{
    (void)context;
}

static void guest_ended(void *context, const struct error *failure)
{
    struct qemu_node *node = context;
    node->ended = true;
    if (failure != NULL)
        node->failure = *failure;
}

static void boot(struct qemu_node *node, const struct vm_image *from,
                 const struct guest_interface *interfaces, uint32_t count)
{
    const struct guest_config config = {.host_name = "node0001",
                                        .hosts = "10.0.0.2 node0001\n10.0.0.9 node0009\n",
                                        .interfaces = interfaces,
                                        .interface_count = count,
                                        .on_ready = guest_ready,
                                        .on_exit = guest_ended,
                                        .context = node};
    struct error error;
    node->guest = qemu_start(uv_default_loop(), from, &config, &error);
    assert_ok(node->guest != NULL, &error);
}

static void run_output(void *context, enum guest_stream stream, const uint8_t *bytes, size_t length)
{
    text_append(&((struct run *)context)->streams[stream], bytes, length);
}

static void run_drained(void *context)
{
    ((struct run *)context)->drained = true;
}

static void run_ended(void *context, const struct guest_exit *exit)
{
    struct run *run = context;
    run->ended = true;
    run->exit = *exit;
}

static void start_in(struct run *run, const char *directory, const char *const *arguments)
{
    *run = (struct run){0};
    const struct guest_command command = {.arguments = arguments,
                                          .environment = (const char *const *)environ,
                                          .directory = directory,
                                          .on_output = run_output,
                                          .on_drain = run_drained,
                                          .on_exit = run_ended,
                                          .context = run};
    struct error error;
    run->program = guest_run(shared.guest, &command, &error);
    assert_ok(run->program != NULL, &error);
}

static void start(struct run *run, const char *script)
{
    start_in(run, scratch, (const char *[]){"sh", "-c", script, NULL});
}

static const char *output(const struct run *run)
{
    return text_string(&run->streams[GUEST_STDOUT]);
}

static void finish(struct run *run, int32_t code, const char *in_output, const char *in_errors)
{
    RUN_UNTIL(run->ended);
    const char *errors = text_string(&run->streams[GUEST_STDERR]);
    if (run->exit.code != code)
        fail_msg("exit %d, not %d: %s%s%s", run->exit.code, code, output(run), errors,
                 shared.failure.message);
    assert_contains(output(run), in_output);
    assert_contains(errors, in_errors);
    text_free(&run->streams[GUEST_STDOUT]);
    text_free(&run->streams[GUEST_STDERR]);
}

static void expect(const char *script, int32_t code, const char *in_output, const char *in_errors)
{
    struct run run;
    start(&run, script);
    finish(&run, code, in_output, in_errors);
}

static bool host_has(const char *name)
{
    char path[PATH_MAX];
    host_path(path, "%s/%s", scratch, name);
    return access(path, F_OK) == 0;
}

static void has_its_names_devices_and_routes(void **state)
{
    (void)state;
    expect("hostname; getent hosts node0009", 0, "node0001\n10.0.0.9 ", "");
    expect("cd /sys/class/infiniband/mlx5_1/ports/1; cat state gids/1 gid_attrs/types/1", 0,
           "ACTIVE\n0000:0000:0000:0000:0000:ffff:0a00:0003\nRoCE v2", "");
    expect("ibv_devinfo -d mlx5_0", 0, "active_mtu:\t\t4096", "");
    expect("ip route get 10.5.0.9 from 10.0.0.3", 0, "via 10.0.0.1 dev rail1", "");
    expect("ip route get 10.0.0.2 from 10.0.0.3", 0, "dev rail1", "");
    expect("ip route get 192.0.2.1", 2, "", "unreachable");
}

static void writes_only_in_each_programs_own_directory(void **state)
{
    (void)state;
    expect("mkdir inner && echo one >outer", 0, "", "");
    assert_true(host_has("outer"));
    char inner[PATH_MAX];
    host_path(inner, "%s/inner", scratch);
    struct run run;
    start_in(&run, inner, (const char *[]){"sh", "-c", "cat ../outer; touch here ../refused", NULL});
    finish(&run, 1, "one", "Read-only");
    assert_true(host_has("inner/here"));
    assert_false(host_has("refused"));

    expect("touch \"$PWD.private\"", 0, "", "");
    expect("test -e \"$PWD.private\"", 0, "", "");
    char private[PATH_MAX];
    host_path(private, "%s.private", scratch);
    assert_int_not_equal(access(private, F_OK), 0);
}

static void sees_the_hosts_changes(void **state)
{
    (void)state;
    char path[PATH_MAX];
    host_path(path, "%s/growing", scratch);
    struct text contents = {0};
    struct error error;
    for (uint32_t i = 0; i < 2; i++) {
        text_print(&contents, "line %u\n", i);
        assert_ok(host_replace_file(path, &contents, &error), &error);
        struct run run;
        start_in(&run, "/", (const char *[]){"cat", path, NULL});
        finish(&run, 0, contents.bytes, "");
    }
    text_free(&contents);
}

static void reports_exits_as_a_shell_does(void **state)
{
    (void)state;
    expect("echo out >/dev/stdout; echo err >&2; sleep 600 & exit 7", 7, "out", "err");
    struct run run;
    start_in(&run, scratch, (const char *[]){"no-such-program", NULL});
    finish(&run, 127, "", "no-such-program: command not found");
    start_in(&run, scratch, (const char *[]){"/etc/passwd", NULL});
    finish(&run, 126, "", "Permission denied");
    start(&run, "exec sleep 600");
    guest_program_signal(run.program, SIGTERM);
    finish(&run, 128 + SIGTERM, "", "");
    assert_int_equal(run.exit.signal, SIGTERM);
}

static void pushes_back_both_ways_and_loses_nothing(void **state)
{
    (void)state;
    static uint8_t bulk[BULK_BYTES];
    for (size_t i = 0; i < sizeof bulk; i++)
        bulk[i] = (uint8_t)(i % 251);
    struct run run;
    start(&run, "exec cat");
    guest_program_pause_output(run.program, true);
    assert_false(guest_program_write(run.program, bulk, sizeof bulk));
    guest_program_close_input(run.program);
    RUN_UNTIL(run.streams[GUEST_STDOUT].length > AGENT_WINDOW_BYTES - AGENT_CHUNK_BYTES);
    expect("sleep 0.2; echo others go on", 0, "others go on", "");
    assert_true(run.streams[GUEST_STDOUT].length <= AGENT_WINDOW_BYTES);
    assert_false(run.drained);

    guest_program_pause_output(run.program, false);
    RUN_UNTIL(run.ended);
    assert_true(run.drained);
    assert_int_equal(run.streams[GUEST_STDOUT].length, sizeof bulk);
    assert_memory_equal(output(&run), bulk, sizeof bulk);
    finish(&run, 0, "", "");

    start(&run, "exec yes");
    guest_program_pause_output(run.program, true);
    RUN_UNTIL(run.streams[GUEST_STDOUT].length > AGENT_WINDOW_BYTES - AGENT_CHUNK_BYTES);
    guest_program_signal(run.program, SIGKILL);
    finish(&run, 128 + SIGKILL, "y\n", "");
}

static void runs_railyard_itself(void **state)
{
    (void)state;
    expect("\"$RAILYARD\" doctor | grep rdma-devices", 0, "mlx5_1", "");
}

static void the_verbs_library_lets_programs_connect_by_lid(void **state)
{
    (void)state;
    static const char pair[] = "ibv_rc_pingpong -d mlx5_0 -c -n 20 & " AWAIT_SERVER
                               "ibv_rc_pingpong -d mlx5_1 -c -n 20 node0001 && wait $!";
    expect(pair, 0, "20 iters", "");
    struct run run;
    start_in(&run, scratch, (const char *[]){"env", "-u", "LD_PRELOAD", "sh", "-c", pair, NULL});
    finish(&run, 1, "", "Failed to modify QP to RTR");
}

static void a_pulled_cable_ends_in_a_retry_error(void **state)
{
    (void)state;
    struct run server;
    struct run client;
    start(&server, "exec ib_write_bw -d mlx5_0 -n 1000000");
    start(&client, AWAIT_SERVER "exec stdbuf -oL ib_write_bw -d mlx5_1 -n 1000000 node0001");
    RUN_UNTIL(client.ended || strstr(output(&client), "#bytes") != NULL);
    guest_set_carrier(shared.guest, 0, false);
    /* 12 is IBV_WC_RETRY_EXC_ERR. */
    finish(&client, 1, "", "Failed status 12");
    finish(&server, 1, "", "");
    expect("until grep DOWN /sys/class/infiniband/mlx5_0/ports/1/state; do sleep 0.1; done", 0, "DOWN", "");
    guest_set_carrier(shared.guest, 0, true);
    expect("until grep ACTIVE /sys/class/infiniband/mlx5_0/ports/1/state; do sleep 0.1; done", 0, "ACTIVE",
           "");
}

static void a_dead_guest_is_reported_with_its_programs(void **state)
{
    (void)state;
    struct run run;
    start(&run, "exec sleep 600");
    kill(shared.guest->pid, SIGKILL);
    finish(&run, 128 + SIGKILL, "", "");
    assert_true(run.exit.lost && shared.ended);
    assert_contains(shared.failure.message, "the guest of node0001 died");
}

static void a_failed_boot_says_why(void **state)
{
    (void)state;
    static struct vm_image broken;
    broken = image;
    host_path(broken.kernel, "%s/absent", scratch);
    struct qemu_node node = {0};
    boot(&node, &broken, NULL, 0);
    RUN_UNTIL(node.ended);
    assert_int_equal(node.failure.kind, ERROR_MACHINE);
    assert_contains(node.failure.message, "did not boot");
    assert_contains(node.failure.message, broken.kernel);
}

static void stopping_is_no_failure(void **state)
{
    (void)state;
    struct qemu_node node = {0};
    boot(&node, &image, NULL, 0);
    guest_stop(node.guest);
    RUN_UNTIL(node.ended);
    assert_int_equal(node.failure.kind, ERROR_NONE);
}

/* Only QEMU holds the cable's far end, so the near end closes when QEMU is gone. */
static void a_killed_owner_leaves_no_guest(void **state)
{
    (void)state;
    int cable[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, cable), 0);
    pid_t owner = fork();
    if (owner == 0) {
        struct qemu_node node = {0};
        uv_loop_fork(uv_default_loop());
        boot(&node, &image,
             &(struct guest_interface){"mgmt0", NULL, {2}, 1500, IPV4(10, 0, 0, 2), 24, .socket = cable[1]},
             1);
        /* The monitor's greeting shows that QEMU is running. */
        RUN_UNTIL(node.guest->monitor_reply[0] != '\0');
        raise(SIGKILL);
    }
    close(cable[1]);
    assert_int_equal(host_wait(owner), SIGKILL);
    struct pollfd near = {.fd = cable[0]};
    assert_int_equal(poll(&near, 1, 30 * 1000), 1);
    assert_true(near.revents & POLLHUP);
    close(cable[0]);
}

static int boot_shared(void **state)
{
    (void)state;
    int cable[2];
    assert_non_null(mkdtemp(scratch));
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, cable), 0);
    const uint32_t gateway = IPV4(10, 0, 0, 1);
    const struct guest_interface rails[] = {
        {"rail0",
         "mlx5_0",
         {2, 0, 0, 0, 0, 2},
         GUEST_RAIL_MTU,
         gateway + 1,
         24,
         gateway,
         gateway,
         9,
         cable[0]},
        {"rail1",
         "mlx5_1",
         {2, 0, 0, 0, 0, 3},
         GUEST_RAIL_MTU,
         gateway + 2,
         24,
         gateway,
         gateway,
         9,
         cable[1]},
    };
    boot(&shared, &image, rails, 2);
    close(cable[0]);
    close(cable[1]);
    return 0;
}

static int clean_up(void **state)
{
    (void)state;
    if (!shared.ended)
        guest_stop(shared.guest);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    host_remove_tree(scratch);
    return uv_loop_close(uv_default_loop());
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    setenv("LC_ALL", "C", 1);
    struct error error;
    if (!vm_image_prepare(&image, stderr, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return host_setting("CI") != NULL ? EXIT_FAILURE : SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(has_its_names_devices_and_routes),
        cmocka_unit_test(writes_only_in_each_programs_own_directory),
        cmocka_unit_test(sees_the_hosts_changes),
        cmocka_unit_test(reports_exits_as_a_shell_does),
        cmocka_unit_test(pushes_back_both_ways_and_loses_nothing),
        cmocka_unit_test(runs_railyard_itself),
        cmocka_unit_test(the_verbs_library_lets_programs_connect_by_lid),
        cmocka_unit_test(a_pulled_cable_ends_in_a_retry_error),
        cmocka_unit_test(a_dead_guest_is_reported_with_its_programs),
        cmocka_unit_test(a_failed_boot_says_why),
        cmocka_unit_test(stopping_is_no_failure),
        cmocka_unit_test(a_killed_owner_leaves_no_guest),
    };
    return cmocka_run_group_tests(tests, boot_shared, clean_up);
}
