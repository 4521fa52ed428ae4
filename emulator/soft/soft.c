/* The soft data path: each guest is a set of namespaces, whose programs reach services through drop-ins. */
#include "emulator/soft/soft.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "emulator/node/guests.h"
#include "emulator/node/service.h"
#include "emulator/soft/acceptor.h"
#include "emulator/soft/cm.h"
#include "emulator/soft/holder.h"
#include "emulator/soft/sysfs.h"

enum {
    DEVICE_REFRESH_MS = 200, /* of /sys/class/infiniband, while programs run */
};

struct soft_node {
    struct acceptor *acceptor; /* of its latest guest */
    struct text files;         /* its devices, as that guest last saw them */
};

struct soft {
    struct guests guests;
    struct holder holder;
    bool has_holder;
    struct soft_node *nodes;
    uv_timer_t refresh;
    uint32_t service_count; /* of those that have been created */
    void *service_states[];
};

void *service_state(const struct testbed *testbed, const struct service *service)
{
    const struct soft *soft = testbed->datapath_state;
    for (uint32_t i = 0; i < soft->service_count; i++)
        if (services[i] == service)
            return soft->service_states[i];
    return NULL;
}

static bool rdma_cm_ports(const struct testbed *testbed, uint32_t node, struct index_list *ports)
{
    return cm_listening_ports(service_state(testbed, &cm_service), node, ports);
}

static void admit(void *context, uint32_t service, const struct service_client *client)
{
    const struct soft *soft = context;
    if (service < soft->service_count)
        services[service]->accept(soft->service_states[service], client);
    else
        close(client->socket);
}

static void forget(struct soft_node *node)
{
    if (node->acceptor)
        acceptor_close(node->acceptor);
    text_free(&node->files);
    *node = (struct soft_node){0};
}

/* Without the memory for it, the next refresh tries again. */
static void show_devices(struct soft *soft, uint32_t node, struct guest *guest)
{
    if (!guest)
        return;
    struct text *shown = &soft->nodes[node].files;
    struct text files = {0};
    sysfs_describe(soft->guests.testbed, node, &files);
    if (files.failed || (files.length == shown->length &&
                         memcmp(text_string(&files), text_string(shown), files.length) == 0)) {
        text_free(&files);
        return;
    }
    holder_write_files(guest, &files);
    text_free(shown);
    *shown = files;
}

static void refresh_devices(uv_timer_t *timer)
{
    struct soft *soft = timer->data;
    const struct testbed *testbed = soft->guests.testbed;
    for (uint32_t node = 0; node < testbed->fabric->node_count; node++)
        if (soft->nodes[node].acceptor)
            show_devices(soft, node, guests_find(&soft->guests, node));
    if (testbed->pacer.holds[PACER_REAL_TIME] == 0)
        uv_timer_stop(timer);
}

static struct guest *start_guest(struct guests *guests, uint32_t node, const struct guest_config *config,
                                 struct error *error)
{
    struct soft *soft = (struct soft *)guests;
    uv_loop_t *loop = &guests->testbed->loop;
    soft->has_holder =
        soft->has_holder || (holder_find(&soft->holder, error) && holder_try(&soft->holder, error));
    if (!soft->has_holder)
        return NULL;
    forget(&soft->nodes[node]);
    int far_end = -1;
    soft->nodes[node] =
        (struct soft_node){.acceptor = acceptor_open(loop, node, admit, soft, &far_end, error)};
    if (!soft->nodes[node].acceptor)
        return NULL;
    struct guest *guest = holder_start(loop, &soft->holder, far_end, config, error);
    close(far_end);
    show_devices(soft, node, guest);
    return guest;
}

static bool run(void *state, struct program *program, const struct program_request *request,
                struct error *error)
{
    struct soft *soft = state;
    show_devices(soft, request->node, guests_find(&soft->guests, request->node));
    if (!uv_is_active((uv_handle_t *)&soft->refresh))
        uv_timer_start(&soft->refresh, refresh_devices, DEVICE_REFRESH_MS, DEVICE_REFRESH_MS);
    return guests_run(soft, program, request, error);
}

static void vacate(void *state, uint32_t node, const char *reason)
{
    struct soft *soft = state;
    guests_vacate(soft, node, reason);
    forget(&soft->nodes[node]);
    for (uint32_t i = 0; i < soft->service_count; i++)
        if (services[i]->vacate)
            services[i]->vacate(soft->service_states[i], node);
}

static bool grow(void *state, const struct fabric *before)
{
    struct soft *soft = state;
    bool ok = ARRAY_EXTEND(soft->nodes, before->node_count, soft->guests.testbed->fabric->node_count) &&
              guests_grow(soft, before);
    for (uint32_t i = 0; ok && i < soft->service_count; i++)
        ok = !services[i]->grow || services[i]->grow(soft->service_states[i], before);
    return ok;
}

static void stop(void *state)
{
    struct soft *soft = state;
    guests_stop(soft);
    uv_close((uv_handle_t *)&soft->refresh, NULL);
    for (uint32_t node = 0; node < soft->guests.testbed->fabric->node_count; node++)
        forget(&soft->nodes[node]);
    for (uint32_t i = soft->service_count; i-- > 0;)
        services[i]->stop(soft->service_states[i]);
}

static void destroy(void *state)
{
    struct soft *soft = state;
    for (uint32_t i = soft->service_count; i-- > 0;)
        services[i]->destroy(soft->service_states[i]);
    free(soft->nodes);
    guests_destroy(soft);
}

/* Services find each other through the testbed, which also destroys what is left after a failure. */
static bool create_services(struct soft *soft, struct testbed *testbed, struct error *error)
{
    testbed->datapath_state = soft;
    for (; services[soft->service_count]; soft->service_count++) {
        soft->service_states[soft->service_count] = services[soft->service_count]->create(testbed, error);
        if (!soft->service_states[soft->service_count]) {
            stop(soft);
            return false;
        }
    }
    return true;
}

static void *create(struct testbed *testbed, struct error *error)
{
    size_t service_count = 0;
    while (services[service_count])
        service_count++;
    struct soft *soft = calloc(1, sizeof *soft + service_count * sizeof(void *));
    struct soft_node *nodes = calloc(testbed->fabric->node_count + 1, sizeof *nodes);
    if (!(soft && nodes ? guests_open(&soft->guests, testbed, start_guest, error)
                        : error_out_of_memory(error))) {
        free(nodes);
        free(soft);
        return NULL;
    }
    soft->nodes = nodes;
    uv_timer_init(&testbed->loop, &soft->refresh);
    soft->refresh.data = soft;
    return create_services(soft, testbed, error) ? soft : NULL;
}

const struct datapath soft_datapath = {
    .name = "soft",
    .rate_divisor = 1,
    .has_model_clock = true,
    .create = create,
    .stop = stop,
    .destroy = destroy,
    .vacate = vacate,
    .node_state = guests_node_state,
    .rdma_cm_ports = rdma_cm_ports,
    .grow = grow,
    .refresh_names = guests_refresh_names,
    .run = run,
    .write = guests_write,
    .close_input = guests_close_input,
    .pause_output = guests_pause_output,
    .signal = guests_signal,
};
