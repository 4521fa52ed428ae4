/* The testbed that `railyard up` keeps running: it holds the state folder and serves the control socket,
 * HTTP and gRPC. */
#ifndef SCENARIOS_SERVICE_H
#define SCENARIOS_SERVICE_H

#include "emulator/control/server.h"
#include "emulator/http/server.h"
#include "emulator/testbed.h"
#include "scenarios/live/grpc_endpoint.h"
#include "scenarios/spec/scenario.h"

struct live_service_options {
    const char *datapath;        /* unless NULL, overrides the scenario's */
    bool private_tmp;            /* if set, overrides the scenario's */
    bool gpus;                   /* the same */
    bool run_user_data;          /* only with a loopback address; it is never stored */
    struct http_address address; /* with port 0, the stored port is tried first */
};

struct live_service {
    struct state state;
    struct scenario *scenario;
    bool resumed; /* the stored scenario, or the stored resources under a new one */
    struct store *store;
    struct testbed *testbed;
    struct cloud *cloud;
    struct http_server *http;
    char url[HTTP_URL_BYTES];
    struct grpc_endpoint grpc;
    struct control_server *server;
    uv_timer_t state_watch;
};

/*
 * Locks the state folder, builds the testbed and listens. It takes over `scenario`; given NULL it resumes the
 * stored one, or else starts a small default. Close the
 * service only after success.
 */
bool live_service_open(struct live_service *service, struct scenario *scenario,
                       const struct live_service_options *options, struct error *error);
/* Serves until a signal stops it or its folder is deleted. */
bool live_service_run(struct live_service *service, struct error *error);
/* Keeps the lock, so that `down` waits for the process itself to end. */
void live_service_close(struct live_service *service);

#endif
