/* Talks to the live testbed of $RAILYARD_STATE over its control socket. Every call blocks. */
#ifndef EMULATOR_CLIENT_H
#define EMULATOR_CLIENT_H

#include <jansson.h>

#include "emulator/control/protocol.h"
#include "fabric-model/base/error.h"
#include "fabric-model/base/text.h"

/*
 * Sends the request `name` and returns its result, which the caller releases. Takes over `arguments`, an
 * object. Notices go to standard error. When no testbed is running the error says so and how to start one.
 */
json_t *client_request(const char *name, json_t *arguments, struct error *error);

/* Appends the live fabric in the named format, and notes on it. `cluster` is an id, or NULL for all. */
bool client_topology(const char *format, const char *cluster, struct text *output, struct text *notes,
                     struct error *error);

/* The same in steps, for requests that stream. */
struct client {
    int socket;
    bool absent; /* opening failed because no testbed is running */
    /* The message last received. */
    enum control_kind kind;
    uint8_t *bytes;
    uint32_t length, capacity;
};

/* `words` ends in NULL and may be NULL. Close the client even when this fails. */
bool client_open(struct client *client, const char *name, json_t *arguments, char *const *words,
                 struct error *error);
void client_close(struct client *client);
/* Safe in a signal handler. A failure shows in the next client_receive(). */
void client_send(const struct client *client, enum control_kind kind, const void *bytes, size_t length);
/* An error from the testbed is a failure. A notice is also printed. */
bool client_receive(struct client *client, struct error *error);
/* Receives until the result has come, unless it just has. Output is appended to `output`, if not NULL. */
json_t *client_result(struct client *client, struct text *output, struct error *error);

#endif
