/*
 * Joins a client to a TCP port of the instance that has a public address. The rules are judged here, as for a
 * connection from outside, and a program on the instance makes the connection. No packet has the address.
 */
#include <arpa/inet.h>
#include <inttypes.h>
#include <string.h>

#include "emulator/boot/user_data.h"
#include "emulator/cloud/cloud.h"
#include "emulator/cloud/machine_boot.h"
#include "emulator/control/exec_request.h"
#include "emulator/control/requests.h"
#include "emulator/host/files.h"
#include "emulator/inside/protocol/holder.h"

enum {
    /* Within Linux's range of ephemeral ports, and IANA's. */
    CLIENT_PORT = 50000,
};

static bool read_address(const struct control_call *call, const char *name, uint32_t *address,
                         struct error *error)
{
    struct in_addr parsed;
    if (inet_pton(AF_INET, control_argument(call, name), &parsed) != 1)
        return error_set(error, ERROR_INPUT, "\"%s\" is not an IPv4 address", control_argument(call, name));
    *address = ntohl(parsed.s_addr);
    return true;
}

static uint16_t port_of(const struct control_call *call)
{
    return (uint16_t)json_integer_value(json_object_get(call->arguments, "port"));
}

/* The node that the connection may reach now, or NO_INDEX. */
static uint32_t admit(const struct control_call *call, struct error *error)
{
    struct machines *machines = call->target.cloud->machines;
    struct filter_connection connection = {.source_port = CLIENT_PORT, .port = port_of(call)};
    struct machine_owner owner;
    uint32_t address;
    if (!read_address(call, "address", &address, error) ||
        !read_address(call, "from", &connection.source, error) ||
        !machines_find_public(machines, address, &owner, error))
        return NO_INDEX;
    if (!*owner.id) {
        error_format(error, ERROR_FAILED,
                     "%s is not the floating or public address of an instance's primary interface; "
                     "reach a private address through an instance that has one, with `ssh -J`",
                     ipv4_name(address).text);
        return NO_INDEX;
    }
    const uint32_t node = fabric_find_node(control_simulation(call)->fabric, owner.id, error);
    if (node == NO_INDEX)
        error_format(error, ERROR_FAILED, "%s belongs to the instance %s, which is %s",
                     ipv4_name(address).text, owner.name, owner.status);
    return node != NO_INDEX && machine_admits(machines, node, connection, error) ? node : NO_INDEX;
}

/* Tells the client which of the instance's users and keys were left out. */
static bool send_notes(struct control_call *call, uint32_t node, struct error *error)
{
    const struct tenancy *tenancy = &call->target.nodes->tenancy;
    struct text logins = {0};
    struct text notes = {0};
    bool ok = tenancy->write_logins(tenancy->context, node, &logins, &notes, error);
    for (const char *line = text_string(&notes); ok && *line; line += strcspn(line, "\n") + 1)
        control_send(call, CONTROL_NOTICE, line, strcspn(line, "\n"));
    text_free(&logins);
    text_free(&notes);
    return ok;
}

static bool warn_of_user_data(struct control_call *call, uint32_t node, struct error *error)
{
    const struct cloud *cloud = call->target.cloud;
    json_t *outcome = user_data_describe(cloud, machines_on_node(cloud->machines, node), error);
    if (!outcome)
        return false;
    if (strcmp(json_string_value(json_object_get(outcome, "state")), "not_run") == 0) {
        struct text notice = {0};
        text_print(&notice, "apart from its ssh keys, the instance's user data did not run: %s",
                   json_string_value(json_object_get(outcome, "cause")));
        control_send(call, CONTROL_NOTICE, text_string(&notice), notice.length);
        text_free(&notice);
    }
    json_decref(outcome);
    return true;
}

static bool begin(struct control_call *call, struct error *error)
{
    const struct datapath *datapath = call->target.nodes->datapath;
    if (datapath->sends_frames)
        return error_set(error, ERROR_INPUT, "public addresses do not answer over %s; use --datapath soft",
                         datapath->name);
    char holder[PATH_MAX];
    char port[sizeof "65535"];
    const uint32_t node = admit(call, error);
    if (node == NO_INDEX || !host_find_part("railyard-keeper", holder, error) ||
        (port_of(call) == SSH_PORT &&
         !(send_notes(call, node, error) && warn_of_user_data(call, node, error))))
        return false;
    (void)snprintf(port, sizeof port, "%" PRIu16, port_of(call));
    const struct ipv4_name own =
        ipv4_name(machines_on_node(call->target.cloud->machines, node)->vpc_interface.address);
    const struct program_request request = {
        .node = node,
        .arguments = (const char *const[]){holder, HOLDER_CONNECT, own.text, port, NULL},
        .origin = {"/", (const char *const[]){NULL}}};
    return exec_request_start(call, request, error);
}

/* As within a VPC, a rule that is taken away also ends what it had let in. */
static void received(struct control_call *call, enum control_kind kind, const uint8_t *bytes, uint32_t length)
{
    struct error error;
    if (!call->state)
        return;
    if (kind != CONTROL_INPUT || admit(call, &error) != NO_INDEX) {
        exec_request.received(call, kind, bytes, length);
        return;
    }
    program_abandon(call->state);
    call->state = NULL;
    control_fail(call, &error);
}

static void sent(struct control_call *call)
{
    exec_request.sent(call);
}

static void end(struct control_call *call)
{
    exec_request.end(call);
}

const struct control_handler connect_request = {
    .name = "connect",
    .begin = begin,
    .received = received,
    .sent = sent,
    .end = end,
};
