#include "emulator/metadata/metadata.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include <microhttpd.h>

#include "emulator/cloud/settings.h"
#include "emulator/grpc/server.h"
#include "emulator/grpc/tls.h"
#include "emulator/http/server.h"
#include "emulator/ibm/metadata.h"
#include "emulator/nebius/metadata.h"
#include "fabric-model/network/ipv4.h"

/* Not 127.0.0.1, so that localhost is left to the instance's own web server. */
#define NAMED_ADDRESS IPV4(127, 0, 0, 254)
#define IBM_IAM_HOST "iam.cloud.ibm.com"
#define NEBIUS_API_HOST "api.nebius.cloud"

enum endpoint {
    ENDPOINT_NAMED_HTTP,
    ENDPOINT_NAMED_TLS, /* IBM's HTTPS or Nebius's gRPC, by the instance's provider */
    ENDPOINT_HTTP,
    ENDPOINT_GRPC,
    ENDPOINT_COUNT,
};

static_assert((int)ENDPOINT_COUNT <= (int)MAX_ENDPOINTS, "a node must open every endpoint");

/* At most one is set. */
struct server {
    struct http_server *http;
    struct grpc_server *grpc;
};

/* The servers of one instance. */
struct client {
    struct metadata *metadata;
    uint32_t node;
    char id[MACHINE_NAME_BYTES];
    struct http_site site, secure_site;
    struct server servers[ENDPOINT_COUNT];
    LIST_ENTRY(client) link;
};

struct metadata {
    struct cloud *cloud;
    struct cloud_endpoints endpoints;
    char ibm_vpc_host[HTTP_HOST_BYTES];
    struct text hosts;
    struct text identity; /* for the host names */
    struct grpc_service grpc;
    struct text grpc_identity;
    LIST_HEAD(, client) clients;
    struct subscription subscription;
};

/* NULL once the instance has left its node. */
static const struct machine *machine_of(const struct client *client)
{
    const struct machine *machine = machines_on_node(client->metadata->cloud->machines, client->node);
    return machine && strcmp(machine->id, client->id) == 0 ? machine : NULL;
}

static bool is_for(const struct http_request *request, const char *name)
{
    const char *host = http_header(request, "host");
    return strcspn(host, ":") == strlen(name) && strncasecmp(host, name, strlen(name)) == 0;
}

static void serve(void *context, const struct http_request *request, struct http_response *response)
{
    const struct client *client = context;
    struct cloud *cloud = client->metadata->cloud;
    const struct machine *machine = machine_of(client);
    const struct http_message message = {.method = request->method,
                                         .target = request->target,
                                         .headers = request->headers,
                                         .body = request->body,
                                         .body_length = request->body_length,
                                         .origin = request->origin};
    if (machine && machine->provider == MACHINE_IBM && is_for(request, IBM_METADATA_HOST))
        ibm_metadata_serve(cloud, machine, request, response);
    else if (machine && machine->provider == MACHINE_NEBIUS && is_for(request, NEBIUS_METADATA_HOST))
        nebius_metadata_serve(cloud, machine, request, response);
    else if (is_for(request, IBM_IAM_HOST) || is_for(request, client->metadata->ibm_vpc_host))
        http_call(&cloud->site, &message, response);
    else
        http_refuse(&cloud->site, "/v1", MHD_HTTP_NOT_FOUND, "not_found",
                    "The Host header names no service of this instance's cloud.", response);
}

static struct client *client_of(struct metadata *metadata, const struct machine *machine)
{
    static const struct http_mount mount = {.prefix = "", .serve = serve};
    static const struct http_mount *const mounts[] = {&mount, NULL};
    struct client *client;
    LIST_FOREACH(client, &metadata->clients, link)
    if (machine_of(client) == machine)
        return client;
    client = malloc(sizeof *client);
    if (!client)
        return NULL;
    *client = (struct client){.metadata = metadata,
                              .node = machine->node,
                              .site = {.mounts = mounts, .context = client, .takes_any_host = true}};
    client->secure_site = client->site;
    client->secure_site.tls_identity = metadata->identity.bytes;
    memcpy(client->id, machine->id, sizeof client->id);
    LIST_INSERT_HEAD(&metadata->clients, client, link);
    return client;
}

static void stop_server(struct server *server)
{
    if (server->http)
        http_server_stop(server->http);
    if (server->grpc)
        grpc_server_stop(server->grpc);
    *server = (struct server){0};
}

static bool start_server(struct client *client, enum endpoint endpoint, int listener, struct error *error)
{
    static const struct http_address loopback = {.host = "127.0.0.1"};
    const struct metadata *metadata = client->metadata;
    uv_loop_t *loop = metadata->cloud->pacer->loop;
    struct server *server = &client->servers[endpoint];
    stop_server(server);
    if (endpoint == ENDPOINT_GRPC)
        server->grpc =
            grpc_server_start(loop, listener, &metadata->grpc, metadata->grpc_identity.bytes, error);
    else if (endpoint == ENDPOINT_HTTP)
        server->http = http_server_start(loop, listener, &loopback, &metadata->cloud->site, error);
    else if (endpoint == ENDPOINT_NAMED_HTTP)
        server->http = http_server_start(loop, listener, &loopback, &client->site, error);
    else if (machine_of(client)->provider == MACHINE_IBM)
        server->http = http_server_start(loop, listener, &loopback, &client->secure_site, error);
    else
        server->grpc = grpc_server_start(loop, listener, &metadata->grpc, metadata->identity.bytes, error);
    return server->http || server->grpc;
}

static void take_listener(void *context, uint32_t node, uint32_t endpoint, int listener)
{
    struct metadata *metadata = context;
    const struct machine *machine = machines_on_node(metadata->cloud->machines, node);
    struct client *client = machine && endpoint < ENDPOINT_COUNT ? client_of(metadata, machine) : NULL;
    struct error error;
    if (!client)
        close(listener);
    else if (!start_server(client, (enum endpoint)endpoint, listener, &error))
        (void)fprintf(stderr, "railyard: %s cannot reach its cloud: %s\n", machine->name, error.message);
}

static void drop_clients(struct metadata *metadata, bool all)
{
    for (struct client *client = LIST_FIRST(&metadata->clients), *next; client; client = next) {
        next = LIST_NEXT(client, link);
        if (!all && machine_of(client))
            continue;
        for (uint32_t i = 0; i < ENDPOINT_COUNT; i++)
            stop_server(&client->servers[i]);
        LIST_REMOVE(client, link);
        free(client);
    }
}

/* Not as the instance stops, which may be in a request to one of its own servers. */
static void on_changed(void *context)
{
    drop_clients(context, false);
}

/* Only instances trust the authority, and it lasts no longer than they run. */
static bool publish_names(struct metadata *metadata, struct error *error)
{
    (void)snprintf(metadata->ibm_vpc_host, sizeof metadata->ibm_vpc_host, "%s.iaas.cloud.ibm.com",
                   metadata->cloud->settings->region);
    const char *const names[] = {IBM_METADATA_HOST,
                                 IBM_IAM_HOST,
                                 metadata->ibm_vpc_host,
                                 NEBIUS_METADATA_HOST,
                                 NEBIUS_API_HOST,
                                 "compute." NEBIUS_API_HOST,
                                 "vpc." NEBIUS_API_HOST,
                                 "cpl.iam." NEBIUS_API_HOST,
                                 "tokens.iam." NEBIUS_API_HOST};
    struct text certified = {0};
    struct text authority = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        text_print(&metadata->hosts, "%s %s\n", ipv4_name(NAMED_ADDRESS).text, names[i]);
        text_print(&certified, "%sDNS:%s", i > 0 ? "," : "", names[i]);
    }
    const bool ok = (!(metadata->hosts.failed || certified.failed) || error_out_of_memory(error)) &&
                    tls_issue(text_string(&certified), &authority, &metadata->identity, error);
    assert(authority.length < AUTHORITY_BYTES);
    (void)snprintf(metadata->endpoints.setup.authority, AUTHORITY_BYTES, "%s", text_string(&authority));
    metadata->endpoints.hosts = text_string(&metadata->hosts);
    text_free(&certified);
    text_free(&authority);
    return ok;
}

bool metadata_open(struct cloud *cloud, const struct metadata_config *config, struct error *error)
{
    struct metadata *metadata = cloud->metadata = malloc(sizeof *metadata);
    if (!metadata)
        return error_out_of_memory(error);
    *metadata = (struct metadata){
        .cloud = cloud,
        .grpc = config->grpc,
        .endpoints = {.setup.endpoints = {[ENDPOINT_NAMED_HTTP] = {NAMED_ADDRESS, ENDPOINT_HTTP_PORT},
                                          [ENDPOINT_NAMED_TLS] = {NAMED_ADDRESS, ENDPOINT_HTTPS_PORT},
                                          [ENDPOINT_HTTP] = {INADDR_LOOPBACK, config->http_port},
                                          [ENDPOINT_GRPC] = {INADDR_LOOPBACK, config->grpc_port}},
                      .take_listener = take_listener,
                      .context = metadata},
        .subscription = {.changed = on_changed, .context = metadata}};
    changes_subscribe(&cloud->pacer->changes, &metadata->subscription);
    if (config->grpc_identity)
        text_print(&metadata->grpc_identity, "%s", config->grpc_identity);
    cloud->nodes->tenancy.endpoints = &metadata->endpoints;
    return publish_names(metadata, error);
}

void metadata_close(struct cloud *cloud)
{
    struct metadata *metadata = cloud->metadata;
    if (!metadata)
        return;
    drop_clients(metadata, true);
    changes_unsubscribe(&metadata->subscription);
    text_free(&metadata->hosts);
    text_free(&metadata->identity);
    text_free(&metadata->grpc_identity);
    free(metadata);
    cloud->nodes->tenancy.endpoints = NULL;
    cloud->metadata = NULL;
}
