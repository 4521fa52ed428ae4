/* Puts a testbed together, runs it and takes it apart. */
#include "emulator/testbed.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "emulator/host/interrupt.h"

static const int32_t stop_signals[TESTBED_STOP_SIGNALS] = {SIGINT, SIGTERM, SIGHUP};

static void on_stop_signal(uv_signal_t *handle, int signal)
{
    struct testbed *testbed = handle->data;
    testbed->stop_signal = signal;
    testbed_stop(testbed);
}

void testbed_catch_signals(struct testbed *testbed)
{
    const sigset_t heeded = interrupt_signals();
    for (uint32_t i = 0; i < TESTBED_STOP_SIGNALS; i++) {
        const bool under_nohup = stop_signals[i] == SIGHUP && !sigismember(&heeded, SIGHUP);
        testbed->signals[i].data = testbed;
        if (!under_nohup)
            uv_signal_start(&testbed->signals[i], on_stop_signal, stop_signals[i]);
    }
}

/* A node takes a socket for each rail, so a few dozen would use up the customary 1,024. */
static void raise_open_file_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* Lets closing handles finish, then frees whatever was made. */
static void release(struct testbed *testbed)
{
    while (uv_run(&testbed->loop, UV_RUN_DEFAULT))
        continue;
    if (testbed->simulation)
        simulation_destroy(testbed->simulation);
    if (testbed->nodes.state)
        testbed->nodes.datapath->destroy(testbed->nodes.state);
    testbed->fabric->listener = (struct growth_listener){0};
    uv_loop_close(&testbed->loop);
    free(testbed);
}

static bool on_grown(void *context, const struct fabric *before)
{
    struct testbed *testbed = context;
    const struct tenancy *tenancy = &testbed->nodes.tenancy;
    return (!tenancy->grow || tenancy->grow(tenancy->context, before)) &&
           testbed->nodes.datapath->grow(testbed->nodes.state, before);
}

static bool assemble(struct testbed *testbed, const struct testbed_config *config, struct error *error)
{
    const char *engine = config->engine ? config->engine : simulation_engine_name(0);
    if (config->datapath->sends_frames)
        engine = "packet";
    testbed->simulation = simulation_create(testbed->fabric, testbed->networks, engine, config->seed, error);
    if (!testbed->simulation || !pacer_start(&testbed->pacer, &testbed->loop, testbed->simulation,
                                             config->datapath->rate_divisor, error))
        return false;
    testbed->simulation->host = &testbed->nodes;
    testbed->fabric->listener = (struct growth_listener){on_grown, testbed};
    const struct datapath_context context = {&testbed->pacer, &testbed->taps, &testbed->nodes.tenancy,
                                             config->private_tmp, config->gpus};
    if (config->datapath->create(&context, &testbed->nodes.state, error))
        return true;
    pacer_stop(&testbed->pacer);
    return false;
}

struct testbed *testbed_create(const struct testbed_config *config, struct error *error)
{
    if (config->gpus && !config->datapath->has_gpus) {
        error_format(error, ERROR_INPUT,
                     "the %s data path has no emulated GPUs; use the soft one, or start without `--gpus` and "
                     "`gpus: on`",
                     config->datapath->name);
        return NULL;
    }
    struct testbed *testbed = malloc(sizeof *testbed);
    if (!testbed) {
        (void)error_out_of_memory(error);
        return NULL;
    }
    *testbed = (struct testbed){.fabric = config->fabric,
                                .networks = config->networks,
                                .nodes = {.datapath = config->datapath,
                                          .pacer = &testbed->pacer,
                                          .private_tmp = config->private_tmp,
                                          .gpus = config->gpus}};
    int status = uv_loop_init(&testbed->loop);
    if (status < 0) {
        error_format(error, ERROR_MACHINE, "cannot start an event loop: %s", uv_strerror(status));
        free(testbed);
        return NULL;
    }
    if (!assemble(testbed, config, error)) {
        release(testbed);
        return NULL;
    }
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, &testbed->sigpipe_before);
    raise_open_file_limit();
    for (uint32_t i = 0; i < TESTBED_STOP_SIGNALS; i++)
        uv_signal_init(&testbed->loop, &testbed->signals[i]);
    return testbed;
}

bool testbed_run(struct testbed *testbed, struct error *error)
{
    uv_run(&testbed->loop, UV_RUN_DEFAULT);
    if (testbed->pacer.failure.kind == ERROR_NONE)
        return true;
    *error = testbed->pacer.failure;
    return false;
}

void testbed_stop(struct testbed *testbed)
{
    uv_stop(&testbed->loop);
}

void testbed_destroy(struct testbed *testbed)
{
    testbed->nodes.datapath->stop(testbed->nodes.state);
    pacer_stop(&testbed->pacer);
    for (uint32_t i = 0; i < TESTBED_STOP_SIGNALS; i++)
        uv_close((uv_handle_t *)&testbed->signals[i], NULL);
    const struct sigaction sigpipe_before = testbed->sigpipe_before;
    release(testbed);
    sigaction(SIGPIPE, &sigpipe_before, NULL);
}
