/* Says what became of an instance's user data. */
#include "emulator/boot/user_data.h"
#include "emulator/control/requests.h"

static json_t *answer(const struct control_call *call, struct error *error)
{
    const struct cloud *cloud = call->target.cloud;
    const char *name = control_argument(call, "instance");
    const uint32_t node = fabric_find_node(control_simulation(call)->fabric, name, error);
    if (node == NO_INDEX)
        return NULL;
    const struct machine *machine = machines_on_node(cloud->machines, node);
    if (machine)
        return user_data_describe(cloud, machine, error);
    error_format(error, ERROR_INPUT, "%s runs no instance; `railyard status` lists those that run", name);
    return NULL;
}

const struct control_handler user_data_request = {.name = "user-data", .answer = answer};
