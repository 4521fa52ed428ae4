/* The operations of a data path that has only plugs. */
#include "tests/emulator/node/bare_vswitch.h"

static void *create_plugs(struct testbed *testbed, struct error *error)
{
    return plugs_create(testbed, error);
}

static void disconnect_plugs(void *plugs)
{
    plugs_disconnect(plugs, 0);
    plugs_disconnect(plugs, 1);
}

static void destroy_plugs(void *plugs)
{
    plugs_destroy(plugs);
}

const struct datapath bare_plugs = {.name = "plugs",
                                    .sends_frames = true,
                                    .rate_divisor = 100,
                                    .create = create_plugs,
                                    .stop = disconnect_plugs,
                                    .destroy = destroy_plugs};
