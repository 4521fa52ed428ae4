#include "cli/perf/endpoint.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "fabric-model/base/units.h"

enum {
    /* Half of the locked memory that Linux allows an ordinary user by default. */
    RING_BYTES = 4 << 20,
    /* Receives beyond the sender's depth, to cover the time that the server takes to wake. */
    SPARE_RECEIVES = 256,
};

bool perf_call_failed(const char *call, int32_t cause, struct error *error)
{
    return error_set(error, ERROR_FAILED, "%s failed: %s", call, strerror(cause));
}

static uint32_t queue_length(const struct perf_endpoint *endpoint)
{
    return (uint32_t)MIN(endpoint->plan.depth + (endpoint->is_server ? SPARE_RECEIVES : 0),
                         (uint64_t)endpoint->device->limits.max_qp_wr);
}

struct ibv_qp_init_attr perf_endpoint_qp_shape(const struct perf_endpoint *endpoint)
{
    return (struct ibv_qp_init_attr){
        .qp_type = IBV_QPT_RC,
        .send_cq = endpoint->completions,
        .recv_cq = endpoint->completions,
        .sq_sig_all = 1,
        .cap = {.max_send_wr = endpoint->is_server ? 1 : queue_length(endpoint),
                .max_recv_wr = endpoint->is_server ? queue_length(endpoint) : 1,
                .max_send_sge = 1,
                .max_recv_sge = 1},
    };
}

uint8_t perf_endpoint_max_reads(const struct perf_endpoint *endpoint)
{
    return (uint8_t)MIN(MIN(endpoint->own.max_reads, endpoint->peer.max_reads), UINT8_MAX);
}

struct perf_span perf_endpoint_span(const struct perf_endpoint *endpoint, struct perf_round round)
{
    const struct perf_plan *plan = &endpoint->plan;

    return (struct perf_span){plan->seed, round.first * plan->message_bytes,
                              round.count * plan->message_bytes};
}

static bool check_limits(const struct perf_endpoint *endpoint, struct error *error)
{
    const struct perf_device *device = endpoint->device;

    if (endpoint->plan.depth > (uint64_t)device->limits.max_qp_wr)
        return error_set(error, ERROR_INPUT, "--depth is above %s's limit of %d", device->name,
                         device->limits.max_qp_wr);
    if (endpoint->plan.message_bytes > device->port_state.max_msg_sz)
        return error_set(error, ERROR_INPUT, "--size is above %s's limit of %s", device->name,
                         units_size(device->port_state.max_msg_sz).text);
    return true;
}

static bool register_buffer(struct perf_endpoint *endpoint, struct error *error)
{
    const uint64_t slots = MIN(RING_BYTES / endpoint->plan.message_bytes, endpoint->plan.depth);
    const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);

    endpoint->slot_count = slots ? (uint32_t)slots : 1;

    const size_t bytes = endpoint->slot_count * endpoint->plan.message_bytes;

    endpoint->buffer = aligned_alloc(page_bytes, (bytes + page_bytes - 1) / page_bytes * page_bytes);
    if (!endpoint->buffer)
        return error_out_of_memory(error);
    memset(endpoint->buffer, 0, bytes);
    endpoint->region = ibv_reg_mr(endpoint->domain, endpoint->buffer, bytes,
                                  IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ);
    if (!endpoint->region)
        return error_set(error, ERROR_MACHINE,
                         "cannot register %s of memory: %s; raise `ulimit -l` or lower --size",
                         units_size(bytes).text, strerror(errno));
    return true;
}

static bool create_queues(struct perf_endpoint *endpoint, struct error *error)
{
    endpoint->domain = ibv_alloc_pd(endpoint->context);
    if (!endpoint->domain)
        return perf_call_failed("ibv_alloc_pd", errno, error);
    endpoint->events = ibv_create_comp_channel(endpoint->context);
    if (!endpoint->events)
        return perf_call_failed("ibv_create_comp_channel", errno, error);
    endpoint->completions =
        ibv_create_cq(endpoint->context, (int32_t)queue_length(endpoint) + 1, NULL, endpoint->events, 0);
    return endpoint->completions || perf_call_failed("ibv_create_cq", errno, error);
}

bool perf_endpoint_open(struct perf_endpoint *endpoint, struct error *error)
{
    const struct perf_device *device = endpoint->device;

    endpoint->connector = endpoint->plan.use_rdma_cm ? &perf_cm_connector : &perf_verbs_connector;
    if (!check_limits(endpoint, error) || !endpoint->connector->open(endpoint, error) ||
        !create_queues(endpoint, error) || !register_buffer(endpoint, error))
        return false;
    endpoint->own = (struct perf_address){
        .buffer = (uintptr_t)endpoint->buffer,
        .rkey = endpoint->region->rkey,
        .mtu = device->port_state.active_mtu,
        .max_reads =
            MIN((uint64_t)device->limits.max_qp_rd_atom, (uint64_t)device->limits.max_qp_init_rd_atom),
    };
    return endpoint->connector->offer(endpoint, error);
}

bool perf_endpoint_connect(struct perf_endpoint *endpoint, const struct perf_address *peer,
                           struct error *error)
{
    endpoint->peer = *peer;
    return endpoint->connector->connect(endpoint, error);
}

void perf_endpoint_close(struct perf_endpoint *endpoint)
{
    if (endpoint->qp)
        endpoint->connector->disconnect(endpoint);
    if (endpoint->completions)
        (void)ibv_destroy_cq(endpoint->completions);
    if (endpoint->events)
        (void)ibv_destroy_comp_channel(endpoint->events);
    if (endpoint->region)
        (void)ibv_dereg_mr(endpoint->region);
    if (endpoint->domain)
        (void)ibv_dealloc_pd(endpoint->domain);
    if (endpoint->connector_state)
        endpoint->connector->close(endpoint);
    free(endpoint->buffer);
}
