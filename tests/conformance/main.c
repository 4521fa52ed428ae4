/*
 * verbs-conformance [PREFIX...]: runs the cases whose names start with a PREFIX, between the first two RDMA
 * devices of this machine. With none it runs those that hold on any adapter: all but soft-* and cued-*. It
 * exits with 1 when any line says EXPECTED.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fabric-model/base/array.h"
#include "tests/conformance/cases.h"

static struct side requester = {.name = "requester", .seed = 1};
static struct side responder = {.name = "responder", .seed = 100};

static void open_devices(void)
{
    int count = 0;
    struct ibv_device **devices = ibv_get_device_list(&count);
    require(devices != NULL && count >= 2, "finding two RDMA devices");
    requester.context = ibv_open_device(devices[0]);
    responder.context = ibv_open_device(devices[1]);
    require(requester.context != NULL && responder.context != NULL, "ibv_open_device");
    ibv_free_device_list(devices);
}

static void run_case(const struct verbs_case *row)
{
    expect_begin_case(row->name);
    pair_open(&requester, &responder, row->options);
    row->run(&requester, &responder, row);
    side_close(&requester);
    side_close(&responder);
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_chosen(const char *name, int prefix_count, char **prefixes)
{
    for (int i = 0; i < prefix_count; i++)
        if (starts_with(name, prefixes[i]))
            return true;
    return prefix_count == 0 && !starts_with(name, "soft-") && !starts_with(name, "cued-");
}

int main(int argc, char **argv)
{
    const struct verbs_case *const tables[] = {
        transfer_cases,   datagram_cases, queue_cases,   protection_cases, state_cases,
        unreliable_cases, window_cases,   process_cases, unmapped_cases,   cued_cases};
    uint32_t run_count = 0;
    setvbuf(stdout, NULL, _IOLBF, 0);
    open_devices();
    for (size_t i = 0; i < ARRAY_LENGTH(tables); i++)
        for (const struct verbs_case *row = tables[i]; row->name != NULL; row++)
            if (is_chosen(row->name, argc - 1, argv + 1)) {
                run_case(row);
                run_count++;
            }
    require(ibv_close_device(requester.context) == 0 && ibv_close_device(responder.context) == 0,
            "ibv_close_device");
    printf("%u cases\n", run_count);
    return run_count > 0 && expect_all_held() ? EXIT_SUCCESS : EXIT_FAILURE;
}
