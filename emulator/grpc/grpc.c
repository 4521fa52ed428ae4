/* Reads requests and builds responses. */
#include "emulator/grpc/grpc.h"

#include <assert.h>

const char *grpc_metadata(const struct grpc_request *request, const char *name)
{
    return json_string_value(json_object_get(request->metadata, name));
}

void grpc_refuse(struct grpc_response *response, enum grpc_code code, const char *message)
{
    assert(code != GRPC_OK);
    response->code = code;
    text_free(&response->message);
    text_print(&response->message, "%s", message);
}

void grpc_response_free(struct grpc_response *response)
{
    text_free(&response->body);
    text_free(&response->message);
    text_free(&response->details);
    *response = (struct grpc_response){0};
}
