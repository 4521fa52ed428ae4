/* The management plane as a service of the soft data path. */
#include "emulator/node/service.h"

#include "emulator/mad/client.h"

static void *create(const struct services *services, struct error *error)
{
    return mad_subnet_create(services->pacer, error);
}

static void accept_client(void *state, const struct service_client *client)
{
    mad_client_open(state, client->socket, client->node);
}

static void vacate(void *state, uint32_t node)
{
    mad_clients_close(state, node);
}

static void stop(void *state)
{
    mad_clients_close(state, NO_INDEX);
}

static void destroy(void *state)
{
    mad_subnet_destroy(state);
}

static bool grow(void *state, const struct fabric *before)
{
    return mad_subnet_grow(state, before);
}

const struct service mad_service = {MAD_SERVICE, create, accept_client, vacate, stop, destroy, grow};
