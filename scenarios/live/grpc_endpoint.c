/* Listens, keeps the port and the certificates, and starts the server. */
#include "scenarios/live/grpc_endpoint.h"

#include <string.h>
#include <unistd.h>

#include "emulator/grpc/tls.h"
#include "emulator/host/files.h"
#include "emulator/nebius/grpc/methods.h"

#define PORT_PROPERTY "testbed.grpc_port"
#define AUTHORITY_PROPERTY "testbed.tls_authority"
#define IDENTITY_PROPERTY "testbed.tls_identity"
#define HOST "127.0.0.1"

static void issue_certificates(struct store *store)
{
    struct text authority = {0};
    struct text identity = {0};
    struct error error;
    if (tls_issue("DNS:localhost,IP:" HOST, &authority, &identity, &error)) {
        store_set_property(store, AUTHORITY_PROPERTY, json_string(text_string(&authority)));
        store_set_property(store, IDENTITY_PROPERTY, json_string(text_string(&identity)));
    } else {
        store_fail(store, &error);
    }
    text_free(&authority);
    text_free(&identity);
}

static const char *stored_text(struct store *store, const char *key)
{
    return json_string_value(store_property(store, key));
}

const char *grpc_endpoint_identity(struct store *store)
{
    return stored_text(store, IDENTITY_PROPERTY);
}

static bool save(struct store *store, uint16_t port, struct error *error)
{
    store_begin(store);
    if (json_integer_value(store_property(store, PORT_PROPERTY)) != port)
        store_set_property(store, PORT_PROPERTY, json_integer(port));
    if (!stored_text(store, AUTHORITY_PROPERTY) || !stored_text(store, IDENTITY_PROPERTY))
        issue_certificates(store);
    return store_commit(store, error);
}

static bool publish_authority(struct store *store, const struct state *state, struct error *error)
{
    char path[PATH_MAX];
    host_path(path, "%s/" STATE_AUTHORITY_FILE, state->path);
    const char *authority = stored_text(store, AUTHORITY_PROPERTY);
    struct text wanted = {0};
    struct text found = {0};
    struct error missing;
    text_print(&wanted, "%s", authority ? authority : "");
    const bool ok =
        store_ok(store, error) &&
        ((host_read_file(path, &found, &missing) && strcmp(text_string(&found), text_string(&wanted)) == 0) ||
         host_replace_file(path, &wanted, error));
    text_free(&wanted);
    text_free(&found);
    return ok;
}

bool grpc_endpoint_open(struct grpc_endpoint *endpoint, uv_loop_t *loop, struct cloud *cloud,
                        const struct state *state, struct error *error)
{
    struct store *store = cloud->store;
    struct http_address address = {.host = HOST};
    const int listener = http_address_listen_again(
        &address, (uint16_t)json_integer_value(store_property(store, PORT_PROPERTY)), error);
    if (listener < 0)
        return false;
    if (!save(store, address.port, error) || !publish_authority(store, state, error)) {
        close(listener);
        return false;
    }
    (void)snprintf(endpoint->address, sizeof endpoint->address, HOST ":%d", address.port);
    cloud->grpc_address = endpoint->address;
    const struct grpc_service service = {.serve = nebius_grpc_serve, .context = cloud};
    endpoint->server =
        grpc_server_start(loop, listener, &service, stored_text(store, IDENTITY_PROPERTY), error);
    endpoint->service = service;
    endpoint->port = address.port;
    return endpoint->server != NULL;
}
