/* railyard status: what is running. */
#include "cli/status.h"

#include <string.h>

#include "cli/user_data.h"
#include "emulator/client.h"
#include "fabric-model/base/units.h"
#include "scenarios/json/fields.h"
#include "scenarios/report/report.h"

static uint64_t count_at(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static void write_node(const json_t *node, struct text *out)
{
    const json_t *rails = json_object_get(node, "rails");
    uint64_t sent_bytes = 0;
    uint64_t received_bytes = 0;
    for (size_t i = 0; i < json_array_size(rails); i++) {
        sent_bytes += count_at(json_array_get(rails, i), "xmit_bytes");
        received_bytes += count_at(json_array_get(rails, i), "rcv_bytes");
    }
    text_print(out, "node       %s: %s", string_at(node, "name"), string_at(node, "state"));
    if (json_array_size(rails) > 0)
        text_print(out, " in %s, rail 0 at %s, sent %s, received %s", string_at(node, "network"),
                   string_at(json_array_get(rails, 0), "address"), units_size(sent_bytes).text,
                   units_size(received_bytes).text);
    text_print(out, "\n");
}

static void write_machine(const json_t *machine, struct text *out)
{
    const json_t *path = json_object_get(machine, "path");
    text_print(out, "instance   %s: on %s (%s, %s), at %s, id %s\n", string_at(machine, "name"),
               string_at(machine, "node"), json_string_value(json_array_get(path, 1)),
               json_string_value(json_array_get(path, 2)), string_at(machine, "address"),
               string_at(machine, "id"));
    const json_t *user_data = json_object_get(machine, "user_data");
    if (!user_data || strcmp(string_at(user_data, "state"), "none") == 0)
        return;
    text_print(out, "user data  of %s ", string_at(machine, "name"));
    user_data_print_outcome(user_data, out);
    text_print(out, "\n");
}

static void write_text(const json_t *status, struct text *out)
{
    const json_t *fabric = json_object_get(status, "fabric");
    text_print(out, "testbed    running, pid %" JSON_INTEGER_FORMAT "\n",
               json_integer_value(json_object_get(status, "pid")));
    text_print(out, "cloud API  %s; `railyard env` points clients at it\n", string_at(status, "url"));
    if (json_is_string(json_object_get(status, "nebius_endpoint")))
        text_print(out, "gRPC       %s serves Nebius's API\n", string_at(status, "nebius_endpoint"));
    text_print(out, "live page  %s shows the fabric in a browser\n", string_at(status, "page_url"));
    if (count_at(status, "rate_scale") == 1)
        text_print(out, "data path  %s; links run at their true rates\n", string_at(status, "datapath"));
    else
        text_print(out, "data path  %s; link rates are divided by %s while programs run\n",
                   string_at(status, "datapath"), units_count(count_at(status, "rate_scale")).text);
    text_print(out, "fabric     %s: nodes %s, switches %s\n", string_at(fabric, "name"),
               units_count(count_at(fabric, "nodes")).text, units_count(count_at(fabric, "switches")).text);
    const json_t *gpus = json_object_get(status, "gpus");
    if (json_is_object(gpus))
        text_print(out, "GPUs       %s on each node: %s, emulated\n",
                   units_count(count_at(gpus, "per_node")).text, string_at(gpus, "name"));
    size_t i;
    const json_t *item;
    json_array_foreach (json_object_get(status, "networks"), i, item)
        text_print(out, "network    %s: %s, nodes %s\n", string_at(item, "name"), string_at(item, "prefix"),
                   units_count(count_at(item, "nodes")).text);
    json_array_foreach (json_object_get(fabric, "down_links"), i, item)
        text_print(out, "link down  %s to %s\n", json_string_value(json_array_get(item, 0)),
                   json_string_value(json_array_get(item, 1)));
    json_array_foreach (json_object_get(status, "instances"), i, item)
        write_machine(item, out);
    json_array_foreach (json_object_get(status, "started_nodes"), i, item)
        write_node(item, out);
}

bool status_print(struct invocation *invocation, struct error *error)
{
    struct client client;
    json_t *status = NULL;
    if (client_open(&client, "status", json_object(), NULL, error))
        status = client_result(&client, NULL, error);
    client_close(&client);
    if (!status && !client.absent)
        return false;

    struct text out = {0};
    bool wants_json = invocation_wants_json(invocation);
    if (status)
        (wants_json ? report_json : write_text)(status, &out);
    else
        text_print(&out, "%s\n", wants_json ? "{\"running\": false}" : error->message);
    invocation->exit_status = status ? 0 : ERROR_FAILED;
    json_decref(status);
    return command_print(&out, error);
}

const struct command status_command = {
    .name = "status",
    .summary = "Say what the testbed is running",
    .details = "The exit status is 1 when no testbed is running.",
    .example = "railyard status --format json",
    .format_name = format_text_or_json,
    .run = status_print,
};
