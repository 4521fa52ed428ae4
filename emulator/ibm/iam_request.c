/* Gives `railyard env` a key. Only the testbed's own user can reach the control socket. */
#include "emulator/ibm/iam.h"

#include "emulator/control/server.h"

static json_t *answer(const struct control_call *call, struct error *error)
{
    const struct cloud *cloud = call->target.cloud;
    enum cloud_role role;
    if (!iam_role_find(control_argument(call, "role"), &role, error))
        return NULL;
    json_t *access = json_pack("{s:s, s:s, s:s}", "url", cloud->url, "key", iam_generated_key(cloud, role),
                               "region", cloud->settings->region);
    if (!access)
        (void)error_out_of_memory(error);
    return access;
}

const struct control_handler iam_request = {.name = "access", .answer = answer};
