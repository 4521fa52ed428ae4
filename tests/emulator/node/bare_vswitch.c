/* The operations of a data path that has only a virtual switch. */
#include "tests/emulator/node/bare_vswitch.h"

static bool create(const struct datapath_context *context, void **state, struct error *error)
{
    *state = vswitch_create(context, &(struct vswitch_options){.is_lossless = true}, error);
    return *state != NULL;
}

static void stop(void *vswitch)
{
    vswitch_disconnect(vswitch, 0);
    vswitch_disconnect(vswitch, 1);
}

static void destroy(void *vswitch)
{
    vswitch_destroy(vswitch);
}

const struct datapath bare_vswitch = {.name = "vswitch",
                                      .sends_frames = true,
                                      .rate_divisor = 100,
                                      .create = create,
                                      .stop = stop,
                                      .destroy = destroy};
