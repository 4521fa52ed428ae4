/* The paths are those that Topograph's Nebius provider reads, in pkg/providers/nebius/imds.go. */
#include "emulator/nebius/metadata.h"

#include <string.h>

#include <microhttpd.h>

#include "emulator/nebius/catalog.h"
#include "emulator/nebius/message.h"
#include "emulator/nebius/project.h"

#define INSTANCE_PATH "/v1/instance-data"
#define TOKEN_PATH "/v1/iam/sa/token/access_token"

static void respond_text(struct http_response *response, uint32_t status, const char *text)
{
    response->status = status;
    http_set_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; charset=utf-8");
    text_print(&response->body, "%s", text);
}

static json_t *describe(struct store *store, const struct machine *machine)
{
    store_begin(store);
    const struct store_record *record = store_get(store, NULL, machine->id);
    json_t *data =
        record ? json_pack("{s:s, s:s, s:s, s:s, s:s*}", "id", machine->id, "parent_id",
                           nebius_text(record->body, "metadata.parent_id"), "name", machine->name, "hostname",
                           machine_host_name(machine), "region", nebius_region_of(machine->id))
               : NULL;
    store_rollback(store);
    return data;
}

static void respond_with_token(struct store *store, const struct machine *machine,
                               struct http_response *response)
{
    store_begin(store);
    const struct store_record *record = store_get(store, NULL, machine->id);
    const char *account =
        record ? json_string_value(nebius_at(record->body, "spec.service_account_id")) : NULL;
    if (account && *account)
        respond_text(response, MHD_HTTP_OK, NEBIUS_TOKEN);
    else
        respond_text(response, MHD_HTTP_NOT_FOUND, "This instance has no service account.\n");
    store_rollback(store);
}

void nebius_metadata_serve(struct cloud *cloud, const struct machine *machine,
                           const struct http_request *request, struct http_response *response)
{
    const char *header = http_header(request, "metadata");
    const bool is_field = strncmp(request->path, INSTANCE_PATH "/", sizeof INSTANCE_PATH) == 0;
    json_t *data = describe(cloud->store, machine);
    const json_t *field = is_field ? json_object_get(data, request->path + sizeof INSTANCE_PATH) : NULL;
    if (!header || strcmp(header, "true") != 0)
        respond_text(response, MHD_HTTP_BAD_REQUEST, "Send the header Metadata: true.\n");
    else if (strcmp(request->method, "GET") != 0)
        respond_text(response, MHD_HTTP_METHOD_NOT_ALLOWED, "The metadata service takes only GET.\n");
    else if (strcmp(request->path, TOKEN_PATH) == 0)
        respond_with_token(cloud->store, machine, response);
    else if (!data || strcmp(request->path, INSTANCE_PATH) == 0)
        http_respond_json(response, MHD_HTTP_OK, json_incref(data));
    else if (field)
        respond_text(response, MHD_HTTP_OK, json_string_value(field));
    else
        respond_text(response, MHD_HTTP_NOT_FOUND,
                     "Railyard serves " INSTANCE_PATH " and its id, parent_id, name, hostname and region.\n");
    json_decref(data);
}
