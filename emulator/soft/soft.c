/* The soft data path: each guest is a set of namespaces, whose programs reach services through drop-ins. */
#include "emulator/soft/soft.h"

#include <stdlib.h>
#include <unistd.h>

#include "emulator/inside/protocol/holder.h"
#include "emulator/mad/mad.h"
#include "emulator/node/guests.h"
#include "emulator/node/service.h"
#include "emulator/soft/acceptor.h"
#include "emulator/soft/cm.h"
#include "emulator/soft/holder.h"
#include "emulator/soft/nccl.h"
#include "emulator/soft/relay.h"
#include "emulator/soft/sysfs.h"

static const struct service *const service_table[] = {
    &mad_service, &model_clock_service, &relay_service, &cm_service, &sysfs_service, &nccl_service, NULL,
};

struct soft_node {
    struct acceptor *acceptor; /* of its latest guest */
};

struct soft {
    struct guests guests;
    struct holder holder;
    bool has_holder;
    struct soft_node *nodes;
    struct services services;
    void *service_states[ARRAY_LENGTH(service_table)];
};

void *soft_service_state(const void *state, const struct service *service)
{
    return service_state(&((const struct soft *)state)->services, service);
}

static bool rdma_cm_ports(const void *state, uint32_t node, struct index_list *ports)
{
    return cm_listening_ports(soft_service_state(state, &cm_service), node, ports);
}

static uint64_t read_counters(const void *state, struct port_counters *values)
{
    return mad_read_counters(soft_service_state(state, &mad_service), values);
}

static void admit(void *context, uint32_t service, const struct service_client *client)
{
    const struct soft *soft = context;
    const struct cloud_endpoints *endpoints = soft->guests.tenancy->endpoints;
    if (service < soft->services.count)
        service_table[service]->accept(soft->service_states[service], client);
    else if (service >= HOLDER_FIRST_ENDPOINT && endpoints)
        endpoints->take_listener(endpoints->context, client->node, service - HOLDER_FIRST_ENDPOINT,
                                 client->socket);
    else
        close(client->socket);
}

static void forget(struct soft_node *node)
{
    if (node->acceptor)
        acceptor_close(node->acceptor);
    *node = (struct soft_node){0};
}

static struct guest *start_guest(struct guests *guests, uint32_t node, const struct guest_config *config,
                                 struct error *error)
{
    struct soft *soft = (struct soft *)guests;
    uv_loop_t *loop = guests->pacer->loop;
    soft->has_holder =
        soft->has_holder || (holder_find(&soft->holder, error) && holder_try(&soft->holder, error));
    if (!soft->has_holder)
        return NULL;
    forget(&soft->nodes[node]);
    sysfs_service.vacate(soft_service_state(soft, &sysfs_service), node);
    int far_end = -1;
    soft->nodes[node] =
        (struct soft_node){.acceptor = acceptor_open(loop, node, admit, soft, &far_end, error)};
    if (!soft->nodes[node].acceptor)
        return NULL;
    struct guest *guest = holder_start(loop, &soft->holder, service_table, far_end, config, error);
    close(far_end);
    return guest;
}

static bool run(void *state, struct program *program, const struct program_request *request,
                struct error *error)
{
    struct soft *soft = state;
    sysfs_refresh(soft_service_state(soft, &sysfs_service), request->node);
    return guests_run(soft, program, request, error);
}

static void vacate(void *state, uint32_t node, const char *reason)
{
    struct soft *soft = state;
    guests_vacate(soft, node, reason);
    forget(&soft->nodes[node]);
    for (uint32_t i = 0; i < soft->services.count; i++)
        if (service_table[i]->vacate)
            service_table[i]->vacate(soft->service_states[i], node);
}

static bool grow(void *state, const struct fabric *before)
{
    struct soft *soft = state;
    bool ok = ARRAY_EXTEND(soft->nodes, before->node_count, soft->guests.fabric->node_count) &&
              guests_grow(soft, before);
    for (uint32_t i = 0; ok && i < soft->services.count; i++)
        ok = !service_table[i]->grow || service_table[i]->grow(soft->service_states[i], before);
    return ok;
}

static void stop(void *state)
{
    struct soft *soft = state;
    guests_stop(soft);
    for (uint32_t node = 0; node < soft->guests.fabric->node_count; node++)
        forget(&soft->nodes[node]);
    for (uint32_t i = soft->services.count; i-- > 0;)
        service_table[i]->stop(soft->service_states[i]);
}

static void destroy(void *state)
{
    struct soft *soft = state;
    for (uint32_t i = soft->services.count; i-- > 0;)
        service_table[i]->destroy(soft->service_states[i]);
    free(soft->nodes);
    guests_destroy(soft);
}

static bool create_services(struct soft *soft, struct error *error)
{
    for (struct services *services = &soft->services; service_table[services->count]; services->count++) {
        services->states[services->count] = service_table[services->count]->create(services, error);
        if (!services->states[services->count]) {
            stop(soft);
            return false;
        }
    }
    return true;
}

static bool create(const struct datapath_context *context, void **state, struct error *error)
{
    struct pacer *pacer = context->pacer;
    struct soft *soft = calloc(1, sizeof *soft);
    struct soft_node *nodes = calloc(pacer->simulation->fabric->node_count + 1, sizeof *nodes);
    if (!(soft && nodes ? guests_open(&soft->guests, context, soft_datapath.sends_frames, start_guest, error)
                        : error_out_of_memory(error))) {
        free(nodes);
        free(soft);
        return false;
    }
    *state = soft;
    soft->nodes = nodes;
    soft->holder.options =
        (context->private_tmp ? HOLDER_PRIVATE_TMP : 0) | (context->gpus ? HOLDER_GPUS : 0);
    soft->services = (struct services){.pacer = pacer,
                                       .tenancy = context->tenancy,
                                       .gpus = context->gpus,
                                       .table = service_table,
                                       .states = soft->service_states};
    return create_services(soft, error);
}

const struct datapath soft_datapath = {
    .name = "soft",
    .rate_divisor = 1,
    .has_model_clock = true,
    .has_gpus = true,
    .create = create,
    .stop = stop,
    .destroy = destroy,
    .vacate = vacate,
    .node_state = guests_node_state,
    .rdma_cm_ports = rdma_cm_ports,
    .read_counters = read_counters,
    .grow = grow,
    .run = run,
    .write = guests_write,
    .close_input = guests_close_input,
    .pause_output = guests_pause_output,
    .signal = guests_signal,
    .resize = guests_resize,
};
