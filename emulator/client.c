/* The client's side of the control protocol. */
#include "emulator/client.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "emulator/control/state.h"
#include "emulator/datapaths.h"
#include "emulator/host/interrupt.h"
#include "fabric-model/base/array.h"

static bool send_all(int socket, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t count = send(socket, (const uint8_t *)bytes + done, length - done, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            return false;
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

static bool receive_all(int socket, void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t count = recv(socket, (uint8_t *)bytes + done, length - done, 0);
        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

void client_send(const struct client *client, enum control_kind kind, const void *bytes, size_t length)
{
    uint32_t prefix = htonl((uint32_t)length + 1);
    if (send_all(client->socket, &prefix, sizeof prefix) &&
        send_all(client->socket, &(uint8_t){(uint8_t)kind}, 1))
        send_all(client->socket, bytes, length);
}

/* A request carries the environment, which must not go to a socket that another user has put there. */
static bool check_owner(int socket, const struct state *state, struct error *error)
{
    struct ucred peer;
    socklen_t length = sizeof peer;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 && peer.uid == geteuid())
        return true;
    return error_set(error, ERROR_INPUT, "the testbed in %s belongs to another user", state->path);
}

static bool connect_to_testbed(struct client *client, const struct state *state, struct error *error)
{
    if (state->folder >= 0) {
        struct sockaddr_un address = state_socket_address(state);
        client->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (client->socket >= 0 &&
            connect(client->socket, (const struct sockaddr *)&address, sizeof address) == 0)
            return check_owner(client->socket, state, error);
        if (errno != ENOENT && errno != ECONNREFUSED)
            return error_set(error, ERROR_MACHINE, "cannot reach the testbed in %s: %s", state->path,
                             strerror(errno));
    }
    client->absent = true;
    return error_set(error, ERROR_INPUT, "no testbed is running in %s; start one with `railyard up`",
                     state->path);
}

static void append_string(struct text *message, const char *string)
{
    text_append(message, "", 1);
    text_append(message, string, strlen(string));
}

static bool send_request(const struct client *client, const char *request, char *const *words,
                         struct error *error)
{
    char directory[PATH_MAX];
    struct text message = {0};
    text_append(&message, request, strlen(request));
    append_string(&message, getcwd(directory, sizeof directory) ? directory : "");
    for (char *const *variable = environ; *variable; variable++)
        if (**variable)
            append_string(&message, *variable);
    append_string(&message, "");
    for (; words && *words; words++)
        append_string(&message, *words);
    bool ok = !message.failed || error_out_of_memory(error);
    if (ok)
        client_send(client, CONTROL_REQUEST, message.bytes, message.length);
    text_free(&message);
    return ok;
}

bool client_open(struct client *client, const char *name, json_t *arguments, char *const *words,
                 struct error *error)
{
    *client = (struct client){.socket = -1};
    json_t *request =
        json_pack("{s:s, s:s, s:o}", "request", name, "version", CONTROL_VERSION, "arguments", arguments);
    char *text = json_dumps(request, JSON_COMPACT);
    json_decref(request);
    if (!text)
        return error_set(error, ERROR_INPUT, "an argument is not valid UTF-8");
    struct state state;
    bool ok = state_open(&state, false, error);
    if (ok) {
        ok = connect_to_testbed(client, &state, error) && send_request(client, text, words, error);
        state_close(&state);
    }
    free(text);
    return ok;
}

void client_close(struct client *client)
{
    if (client->socket >= 0)
        close(client->socket);
    free(client->bytes);
}

static bool testbed_gone(struct error *error)
{
    return error_set(error, ERROR_FAILED,
                     "the testbed ended before it answered; see " STATE_LOG_FILE " in its folder");
}

static bool prepare_datapath(const struct client *client, struct error *error)
{
    const struct datapath *datapath = datapath_find((const char *)client->bytes, error);
    if (!datapath || (datapath->prepare && !datapath->prepare(error)))
        return false;
    client_send(client, CONTROL_PREPARED, NULL, 0);
    return true;
}

bool client_receive(struct client *client, struct error *error)
{
    uint32_t prefix;
    uint8_t kind;
    if (!receive_all(client->socket, &prefix, sizeof prefix) || ntohl(prefix) == 0 ||
        !receive_all(client->socket, &kind, sizeof kind))
        return testbed_gone(error);
    client->kind = kind;
    client->length = ntohl(prefix) - 1;
    if (!ARRAY_RESERVE(client->bytes, client->capacity, client->length + 1))
        return error_out_of_memory(error);
    if (!receive_all(client->socket, client->bytes, client->length))
        return testbed_gone(error);
    client->bytes[client->length] = '\0';
    if (client->kind == CONTROL_ERROR)
        return error_set(error, client->bytes[0], "%s", (const char *)client->bytes + 1);
    if (client->kind == CONTROL_NOTICE)
        (void)fprintf(stderr, "railyard: %s\n", (const char *)client->bytes);
    return client->kind != CONTROL_PREPARE || prepare_datapath(client, error);
}

json_t *client_result(struct client *client, struct text *output, struct error *error)
{
    while (client->kind != CONTROL_RESULT) {
        if (!interrupt_await_input(client->socket, error) || !client_receive(client, error))
            return NULL;
        if (output && client->kind == CONTROL_OUTPUT)
            text_append(output, client->bytes, client->length);
    }
    json_t *result = json_loadb((const char *)client->bytes, client->length, JSON_ALLOW_NUL, NULL);
    if (result && !(output && output->failed))
        return result;
    json_decref(result);
    (void)error_out_of_memory(error);
    return NULL;
}

static json_t *request_with_output(const char *name, json_t *arguments, struct text *output,
                                   struct error *error)
{
    struct client client;
    json_t *result = NULL;
    if (client_open(&client, name, arguments, NULL, error))
        result = client_result(&client, output, error);
    client_close(&client);
    return result;
}

json_t *client_request(const char *name, json_t *arguments, struct error *error)
{
    return request_with_output(name, arguments, NULL, error);
}

bool client_topology(const char *format, const char *cluster, struct text *output, struct text *notes,
                     struct error *error)
{
    json_t *arguments = json_pack("{s:s s:o*}", "format", format, "cluster", json_string(cluster));
    json_t *result = request_with_output("topology", arguments, output, error);
    const char *said = json_string_value(json_object_get(result, "notes"));
    text_print(notes, "%s", said ? said : "");
    json_decref(result);
    return result != NULL;
}
