/*
 * Does for a program what the kernel's MAD layer would: it stamps each request with its agent's tag, matches
 * the response, and returns the request when none comes. A request that is lost on the way returns at once.
 */
#include "emulator/mad/client.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "emulator/core/conduit.h"
#include "emulator/mad/attributes.h"
#include "emulator/mad/takeover.h"
#include "emulator/node/service.h"

enum {
    MAX_AWAITED = 1 << 16,
    MAX_BACKLOG_BYTES = 16 << 20, /* a program that leaves more unread loses MADs, as with a full queue */
};

struct agent {
    struct mad_registration registration;
    uint32_t tag; /* the high half of its transaction ids; 0 in a vacant slot */
};

struct awaited {
    struct mad_message message;
    struct umad_packet request;
    uint64_t deadline_ms;
    TAILQ_ENTRY(awaited) link;
};

struct mad_client {
    struct mad_subnet *subnet;
    struct conduit *conduit;
    uint32_t node;
    uint32_t port; /* NO_INDEX until it opens one */
    struct agent agents[UMAD_CA_MAX_AGENTS];
    TAILQ_HEAD(awaited_list, awaited) awaited; /* soonest deadline first */
    uint32_t awaited_count;
    uv_timer_t timer;
    LIST_ENTRY(mad_client) link;
};

static void tell(struct mad_client *client, const struct mad_message *message, const void *body, size_t bytes)
{
    if (conduit_backlog_bytes(client->conduit) < MAX_BACKLOG_BYTES)
        (void)conduit_send(client->conduit, message, sizeof *message, body, bytes);
}

static void forget(struct mad_client *client, struct awaited *awaited)
{
    TAILQ_REMOVE(&client->awaited, awaited, link);
    client->awaited_count--;
    free(awaited);
}

static void give_back(struct mad_client *client, struct mad_message message, const void *request)
{
    message.status = ETIMEDOUT;
    tell(client, &message, request, MAD_BYTES);
}

static void expire(uv_timer_t *timer)
{
    struct mad_client *client = timer->data;
    const uint64_t now_ms = uv_now(timer->loop);
    struct awaited *awaited = TAILQ_FIRST(&client->awaited);

    while (awaited && awaited->deadline_ms <= now_ms) {
        struct awaited *next = TAILQ_NEXT(awaited, link);

        give_back(client, awaited->message, &awaited->request);
        forget(client, awaited);
        awaited = next;
    }
    if (awaited)
        uv_timer_start(timer, expire, awaited->deadline_ms - now_ms, 0);
}

static bool await(struct mad_client *client, const struct mad_message *message, const struct mad *request)
{
    struct awaited *awaited = client->awaited_count < MAX_AWAITED ? malloc(sizeof *awaited) : NULL;
    struct awaited *before = TAILQ_LAST(&client->awaited, awaited_list);

    if (!awaited)
        return false;
    awaited->message = *message;
    awaited->deadline_ms =
        uv_now(client->timer.loop) + message->timeout_ms * (message->retries + UINT64_C(1));
    memcpy(&awaited->request, request->bytes, MAD_BYTES);
    while (before && before->deadline_ms > awaited->deadline_ms)
        before = TAILQ_PREV(before, awaited_list, link);
    if (before)
        TAILQ_INSERT_AFTER(&client->awaited, before, awaited, link);
    else
        TAILQ_INSERT_HEAD(&client->awaited, awaited, link);
    client->awaited_count++;
    return true;
}

/* Ends the wait for this transaction, and gives its agent; NO_INDEX when it is not awaited. */
static uint32_t settle(struct mad_client *client, const struct umad_hdr *header)
{
    struct awaited *awaited;

    TAILQ_FOREACH(awaited, &client->awaited, link)
    {
        const uint32_t agent = awaited->message.agent;

        if (awaited->request.mad_hdr.tid == header->tid &&
            awaited->request.mad_hdr.mgmt_class == header->mgmt_class) {
            forget(client, awaited);
            return agent;
        }
    }
    return NO_INDEX;
}

static uint32_t find_agent(const struct mad_client *client, const struct mad_registration *wanted)
{
    for (uint32_t i = 0; i < UMAD_CA_MAX_AGENTS; i++) {
        const struct mad_registration *held = &client->agents[i].registration;

        if (held->class_id == wanted->class_id && held->class_version == wanted->class_version &&
            held->oui == wanted->oui &&
            ((held->methods[0] & wanted->methods[0]) || (held->methods[1] & wanted->methods[1])))
            return i;
    }
    return NO_INDEX;
}

static bool is_taken(const struct mad_subnet *subnet, uint32_t port, const struct mad_registration *wanted)
{
    const struct mad_client *client;

    LIST_FOREACH(client, &subnet->clients, link)
    if (client->port == port && find_agent(client, wanted) != NO_INDEX)
        return true;
    return false;
}

bool mad_port_runs_manager(const struct mad_subnet *subnet, uint32_t port)
{
    const struct mad_registration requests = {
        .methods = {1U << UMAD_METHOD_GET}, .class_id = UMAD_CLASS_SUBN_DIRECTED_ROUTE, .class_version = 1};

    return is_taken(subnet, port, &requests);
}

static void choose_manager(struct mad_subnet *subnet)
{
    const struct mad_client *client;

    LIST_FOREACH(client, &subnet->clients, link)
    if (client->port != NO_INDEX && mad_port_runs_manager(subnet, client->port)) {
        takeover_begin(subnet);
        return;
    }
    takeover_end(subnet);
}

static struct mad_registration registration_for(const struct mad *mad)
{
    const struct umad_hdr *header = mad_header(mad);
    const uint8_t *oui = mad->bytes + offsetof(struct umad_vendor_packet, oui);
    struct mad_registration wanted = {.class_id = header->mgmt_class, .class_version = header->class_version};

    wanted.methods[header->method / 64 % 2] = UINT64_C(1) << header->method % 64;
    if (mad_class_has_oui(header->mgmt_class))
        wanted.oui = mad_oui(oui);
    return wanted;
}

static ib_mad_addr_t sender_address(const struct mad *mad)
{
    const uint8_t class_id = mad_header(mad)->mgmt_class;
    const bool directed = class_id == UMAD_CLASS_SUBN_DIRECTED_ROUTE;

    return (ib_mad_addr_t){
        .qpn = htobe32(!mad_class_manages_subnet(class_id)),
        .lid =
            htobe16(directed ? MAD_PERMISSIVE_LID : (uint16_t)mad->subnet->fabric->ports[mad->from_port].lid),
        .sl = mad->sl,
    };
}

bool mad_clients_take(const struct mad *mad)
{
    const struct mad_registration wanted = registration_for(mad);
    struct mad_message message = {.kind = MAD_DATAGRAM, .address = sender_address(mad)};
    struct mad_client *client;

    LIST_FOREACH(client, &mad->subnet->clients, link)
    {
        if (client->port != mad->port)
            continue;
        message.agent = mad_is_response(mad) ? settle(client, mad_header(mad)) : find_agent(client, &wanted);
        if (message.agent != NO_INDEX) {
            tell(client, &message, mad->bytes, mad->length);
            return true;
        }
    }
    return false;
}

static bool is_multi_packet(const struct mad *mad)
{
    const uint8_t class_id = mad_header(mad)->mgmt_class;
    const uint8_t flags = mad->bytes[offsetof(struct umad_rmpp_packet, rmpp_hdr.rmpp_rtime_flags)];

    return (class_id == UMAD_CLASS_SUBN_ADM || mad_class_has_oui(class_id)) && flags & UMAD_RMPP_FLAG_ACTIVE;
}

static void launch(struct mad_client *client, const struct mad_message *message, struct mad *mad)
{
    struct umad_hdr *header = mad_header(mad);
    const bool waits = message->timeout_ms > 0 && !mad_is_response(mad);

    if (!mad_is_response(mad))
        header->tid =
            htobe64((uint64_t)client->agents[message->agent].tag << 32 | (uint32_t)be64toh(header->tid));
    if (waits && !await(client, message, mad)) {
        give_back(client, *message, mad->bytes);
        return;
    }
    pacer_catch_up(client->subnet->pacer);
    if (!mad_transmit(mad) && waits && settle(client, header) != NO_INDEX)
        give_back(client, *message, mad->bytes);
    expire(&client->timer);
}

static bool send_datagram(struct mad_client *client, const struct mad_message *message, const uint8_t *body,
                          uint32_t length)
{
    struct mad mad = {
        .subnet = client->subnet,
        .bytes = calloc(MAX(length, MAD_BYTES), 1),
        .length = length,
        .from_port = client->port,
        .to_lid = be16toh(message->address.lid),
        .sl = message->address.sl,
    };

    if (!mad.bytes)
        return false;
    memcpy(mad.bytes, body, length);
    if (!is_multi_packet(&mad))
        mad.length = MAD_BYTES;
    launch(client, message, &mad);
    free(mad.bytes);
    return true;
}

static void unregister(struct mad_client *client, uint32_t agent)
{
    client->agents[agent] = (struct agent){0};
    for (struct awaited *awaited = TAILQ_FIRST(&client->awaited), *next; awaited; awaited = next) {
        next = TAILQ_NEXT(awaited, link);
        if (awaited->message.agent == agent)
            forget(client, awaited);
    }
}

static bool serve_agent(struct mad_client *client, const struct mad_message *message, const uint8_t *body,
                        uint32_t length)
{
    if (message->agent >= UMAD_CA_MAX_AGENTS)
        return false;

    struct agent *agent = &client->agents[message->agent];

    if (message->kind == MAD_REGISTER && length == sizeof agent->registration) {
        memcpy(&agent->registration, body, length);
        agent->tag = ++client->subnet->last_agent_tag;
        choose_manager(client->subnet);
        return true;
    }
    if (message->kind == MAD_UNREGISTER) {
        unregister(client, message->agent);
        choose_manager(client->subnet);
        return true;
    }
    return message->kind == MAD_DATAGRAM && send_datagram(client, message, body, length);
}

/* An errno, or 0. The planes share one table of LIDs and one takeover, so none can have a real manager. */
static uint32_t registration_refusal(const struct mad_subnet *subnet, uint32_t port,
                                     const struct mad_registration *wanted)
{
    if (subnet->fabric->plane_count > 1 && wanted->class_id == UMAD_CLASS_SUBN_DIRECTED_ROUTE &&
        wanted->methods[0] >> UMAD_METHOD_GET & 1)
        return ENOTSUP;
    return is_taken(subnet, port, wanted) ? EPERM : 0;
}

static bool answer_question(struct mad_client *client, const struct mad_message *message, const uint8_t *body,
                            uint32_t length)
{
    struct mad_subnet *subnet = client->subnet;
    const struct interface *device =
        networks_attachment(subnet->simulation->networks, client->node, message->rail);
    const uint32_t port = device ? subnet->fabric->nics[device->nic].port : NO_INDEX;
    struct mad_adapter adapter = {0};
    struct mad_registration wanted;

    struct mad_message answer = {.kind = message->kind};

    if (!device || (message->kind == MAD_OPEN && subnet->fabric->settings.link_layer == LINK_LAYER_ROCE)) {
        answer.status = ENODEV;
    } else if (message->kind == MAD_OPEN) {
        client->port = port;
    } else if (message->kind == MAD_ASK_ADAPTER) {
        pacer_catch_up(subnet->pacer);
        mad_describe_adapter(subnet, port, &adapter);
    } else if (message->kind == MAD_ASK_METHODS && length == sizeof wanted) {
        memcpy(&wanted, body, length);
        answer.status = registration_refusal(subnet, port, &wanted);
    } else {
        return false;
    }
    tell(client, &answer, &adapter, message->kind == MAD_ASK_ADAPTER ? sizeof adapter : 0);
    return true;
}

static void free_client(uv_handle_t *timer)
{
    free(timer->data);
}

static void close_client(void *context)
{
    struct mad_client *client = context;

    if (uv_is_closing((uv_handle_t *)&client->timer))
        return;
    for (uint32_t agent = 0; agent < UMAD_CA_MAX_AGENTS; agent++)
        unregister(client, agent);
    LIST_REMOVE(client, link);
    choose_manager(client->subnet);
    conduit_close(client->conduit);
    uv_close((uv_handle_t *)&client->timer, free_client);
}

static void received(void *context, uint8_t *bytes, uint32_t length)
{
    struct mad_client *client = context;
    struct mad_message message;

    if (length < sizeof message) {
        close_client(client);
        return;
    }
    memcpy(&message, bytes, sizeof message);
    bytes += sizeof message;
    length -= (uint32_t)sizeof message;
    if (!(client->port == NO_INDEX ? answer_question : serve_agent)(client, &message, bytes, length))
        close_client(client);
}

static void accept_client(void *state, const struct service_client *accepted)
{
    struct mad_subnet *subnet = state;
    const int socket = accepted->socket;
    static const struct conduit_listener listener = {.received = received, .ended = close_client};
    struct mad_client *client = malloc(sizeof *client);
    struct error error;

    if (!client) {
        close(socket);
        return;
    }
    *client = (struct mad_client){.subnet = subnet, .node = accepted->node, .port = NO_INDEX};
    client->conduit =
        conduit_open(subnet->pacer->loop, socket, MAD_MAX_MESSAGE_BYTES, &listener, client, &error);
    if (!client->conduit) {
        free(client);
        return;
    }
    TAILQ_INIT(&client->awaited);
    uv_timer_init(subnet->pacer->loop, &client->timer);
    client->timer.data = client;
    LIST_INSERT_HEAD(&subnet->clients, client, link);
}

void mad_clients_close(struct mad_subnet *subnet, uint32_t node)
{
    for (struct mad_client *client = LIST_FIRST(&subnet->clients), *next; client; client = next) {
        next = LIST_NEXT(client, link);
        if (node == NO_INDEX || client->node == node)
            close_client(client);
    }
}

static void *create(const struct services *services, struct error *error)
{
    return mad_subnet_create(services->pacer, error);
}

static void vacate(void *state, uint32_t node)
{
    mad_clients_close(state, node);
}

static void stop(void *state)
{
    mad_clients_close(state, NO_INDEX);
}

static void destroy(void *state)
{
    mad_subnet_destroy(state);
}

static bool grow(void *state, const struct fabric *before)
{
    return mad_subnet_grow(state, before);
}

const struct service mad_service = {MAD_SERVICE, create, accept_client, vacate, stop, destroy, grow};
