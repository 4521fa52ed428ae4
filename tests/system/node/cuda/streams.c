/* The order of work. A gate is a host function that holds its stream until the test opens it. */
#include <semaphore.h>

#include "tests/system/node/cuda/checks.h"

static sem_t gate;
static cudaStream_t first, second;
static cudaEvent_t event;
static uint8_t *cells;

static void pass_gate(void *context)
{
    (void)context;
    sem_wait(&gate);
}

static int set_up(void **state)
{
    (void)state;
    sem_init(&gate, 0, 0);
    OK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
    OK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    OK(cudaEventCreate(&event));
    cells = on_device(4);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    OK(cudaStreamDestroy(first));
    OK(cudaStreamDestroy(second));
    OK(cudaEventDestroy(event));
    OK(cudaFree(cells));
    assert_int_equal(cudaStreamQuery(first), cudaErrorInvalidResourceHandle);
    return 0;
}

static void a_stream_waits_for_anothers_event(void **state)
{
    (void)state;
    float time_ms;
    uint8_t value = 5;
    OK(cudaLaunchHostFunc(first, pass_gate, NULL));
    OK(cudaMemcpyAsync(cells, &value, 1, cudaMemcpyHostToDevice, first));
    value = 6;
    OK(cudaEventRecord(event, first));
    OK(cudaStreamWaitEvent(second, event, 0));
    OK(cudaMemcpyAsync(cells + 1, cells, 1, cudaMemcpyDeviceToDevice, second));
    assert_int_equal(cudaStreamQuery(second), cudaErrorNotReady);
    assert_int_equal(cudaEventQuery(event), cudaErrorNotReady);
    assert_int_equal(cudaEventElapsedTime(&time_ms, event, event), cudaErrorNotReady);
    assert_int_equal(byte_at(cells), 0);
    sem_post(&gate);
    OK(cudaMemcpyAsync(&value, cells + 1, 1, cudaMemcpyDeviceToHost, second));
    assert_int_equal(value, 5);
    OK(cudaEventQuery(event));
}

static void the_default_stream_keeps_order_with_blocking_streams(void **state)
{
    (void)state;
    cudaStream_t blocking;
    OK(cudaStreamCreate(&blocking));
    OK(cudaLaunchHostFunc(blocking, pass_gate, NULL));
    OK(cudaMemsetAsync(cells, 3, 1, blocking));
    assert_int_equal(cudaStreamQuery(NULL), cudaErrorNotReady);
    OK(cudaMemcpyAsync(cells + 1, cells, 1, cudaMemcpyDefault, NULL));
    OK(cudaMemcpyAsync(cells + 2, cells + 1, 1, cudaMemcpyDefault, blocking));
    OK(cudaStreamDestroy(blocking));
    sem_post(&gate);
    assert_int_equal(byte_at(cells + 2), 3);
}

static void a_graph_runs_only_when_launched_and_each_time(void **state)
{
    (void)state;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    enum cudaStreamCaptureStatus status;
    OK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    OK(cudaMemcpyAsync(cells + 1, cells, 1, cudaMemcpyDefault, first));
    OK(cudaEventRecord(event, first));
    OK(cudaStreamWaitEvent(second, event, 0));
    OK(cudaMemsetAsync(cells, 8, 1, second));
    OK(cudaEventRecord(event, second));
    OK(cudaStreamWaitEvent(first, event, 0));
    assert_int_equal(cudaStreamEndCapture(second, &graph), cudaErrorStreamCaptureUnmatched);
    OK(cudaStreamEndCapture(first, &graph));
    OK(cudaStreamIsCapturing(second, &status));
    assert_int_equal(status, cudaStreamCaptureStatusNone);
    assert_int_equal(cudaEventQuery(event), cudaErrorCapturedEvent);
    OK(cudaGraphInstantiate(&executable, graph, 0));
    OK(cudaGraphDestroy(graph));
    OK(cudaDeviceSynchronize());
    assert_int_equal(byte_at(cells), 0);

    OK(cudaGraphLaunch(executable, first));
    OK(cudaStreamSynchronize(first));
    assert_int_equal(byte_at(cells), 8);
    assert_int_equal(byte_at(cells + 1), 0);
    OK(cudaLaunchHostFunc(second, pass_gate, NULL));
    OK(cudaGraphLaunch(executable, second));
    OK(cudaGraphExecDestroy(executable));
    sem_post(&gate);
    OK(cudaDeviceSynchronize());
    assert_int_equal(byte_at(cells + 1), 8);
}

static void waiting_spoils_a_capture(void **state)
{
    (void)state;
    cudaGraph_t graph;
    assert_int_equal(cudaStreamBeginCapture(NULL, cudaStreamCaptureModeGlobal),
                     cudaErrorStreamCaptureUnsupported);
    OK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    assert_int_equal(cudaStreamSynchronize(first), cudaErrorStreamCaptureUnsupported);
    assert_int_equal(cudaStreamEndCapture(first, &graph), cudaErrorStreamCaptureInvalidated);
    assert_null(graph);
    OK(cudaStreamSynchronize(first));
}

int check_streams(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_stream_waits_for_anothers_event, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_default_stream_keeps_order_with_blocking_streams, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_graph_runs_only_when_launched_and_each_time, set_up, tear_down),
        cmocka_unit_test_setup_teardown(waiting_spoils_a_capture, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
