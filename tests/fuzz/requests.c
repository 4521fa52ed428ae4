/* Targets for requests to a testbed whose store is in memory: the clouds' calls, and the control socket's. */
#include <ctype.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "emulator/cloud/settings.h"
#include "emulator/control/requests.h"
#include "emulator/ibm/iam.h"
#include "emulator/nebius/grpc/methods.h"
#include "emulator/nebius/project.h"
#include "emulator/nebius/service.h"
#include "emulator/testbed.h"
#include "scenarios/history/export.h"
#include "scenarios/input/utf8.h"
#include "scenarios/live/diagnosis.h"
#include "scenarios/live/provision.h"
#include "scenarios/plan/plan.h"
#include "scenarios/sections/load.h"
#include "scenarios/steps/reference.h"
#include "tests/fuzz/peer.h"

#define QUERY "version=2026-03-24&generation=2"

struct site {
    struct scenario *scenario;
    struct rehearsal rehearsal;
    json_t *ids; /* one for each call so far */
};

static void site_open(struct site *site)
{
    struct error error;

    *site = (struct site){
        .scenario = scenario_parse("fabric: {nodes: 2, rails: 8, radix: 16}", "fuzz.yaml", ".", NULL, &error),
        .ids = json_array()};
    assert_ok(site->scenario && rehearsal_open(&site->rehearsal, site->scenario, &error), &error);
}

static void site_close(struct site *site)
{
    rehearsal_close(&site->rehearsal);
    scenario_destroy(site->scenario);
    json_decref(site->ids);
}

/* Takes over the answer, which may be NULL. */
static void keep_id(struct site *site, json_t *answer)
{
    static const char *const paths[] = {"id", "metadata.id", "items.0.metadata.id", "images.0.id",
                                        "access_token"};
    const json_t *id = NULL;

    for (size_t i = 0; answer && !id && i < ARRAY_LENGTH(paths); i++)
        id = reference_follow(answer, paths[i]);
    json_array_append_new(site->ids, json_string(json_is_string(id) ? json_string_value(id) : "none"));
    json_decref(answer);
}

static void spell_ids(const struct site *site, struct fuzz_input message, struct text *call)
{
    for (size_t i = 0; i < message.length; i++) {
        const bool refers =
            message.bytes[i] == '$' && i + 1 < message.length && isdigit(message.bytes[i + 1]);
        const char *id =
            refers ? json_string_value(json_array_get(site->ids, message.bytes[++i] - '0')) : NULL;

        if (id)
            text_print(call, "%s", id);
        else
            text_append(call, &message.bytes[i], 1);
    }
}

static json_t *call_nebius(struct cloud *cloud, char *rest)
{
    json_t *words = json_array();
    struct error error = {0};

    for (const char *word; (word = strsep(&rest, " "));)
        json_array_append_new(words, utf8_json(word, strlen(word)));

    json_t *answer = nebius_run_step(cloud, words, NULL, &error);

    if (!answer)
        assert_ok(error.kind != ERROR_MACHINE && error.message[0], &error);
    json_decref(words);
    return answer;
}

static json_t *read_headers(char **rest)
{
    json_t *headers = json_pack("{ss}", "content-type", "application/json");

    while (*rest && isalpha((unsigned char)**rest)) {
        char *value = strsep(rest, "\n");
        const char *name = strsep(&value, ":");

        if (value)
            json_object_set_new(headers, name, json_string(value));
    }
    return headers;
}

static json_t *call_http(struct cloud *cloud, const char *role, const char *method, char *rest)
{
    const char *path = strsep(&rest, "\n");
    json_t *headers = read_headers(&rest);
    struct http_response response = {0};
    struct text target = {0};

    text_print(&target, "%s%s", path, strchr(path, '?') ? "" : "?" QUERY);
    http_call(&cloud->site,
              &(struct http_message){.method = method,
                                     .target = text_string(&target),
                                     .headers = headers,
                                     .body = rest ? rest : "",
                                     .body_length = rest ? strlen(rest) : 0,
                                     .trusted_role = role},
              &response);
    if (response.body.failed || response.status == MHD_HTTP_INTERNAL_SERVER_ERROR)
        fail_msg("%u for %s %s: %s", response.status, method, path, text_string(&response.body));

    json_t *answer = json_loads(text_string(&response.body), 0, NULL);

    http_response_free(&response);
    text_free(&target);
    json_decref(headers);
    return answer;
}

/*
 * A message is "nebius WORD...", or "METHOD TARGET" with lines of "header:value" and a body after it. $0 to
 * $9 stand for the ids that the first ten gave. No request may be answered as the server's own failure.
 */
static void make_calls(struct site *site, const char *role, struct fuzz_input input)
{
    json_array_clear(site->ids);
    for (struct fuzz_input message; fuzz_next(&input, &message);) {
        struct cloud *cloud = site->rehearsal.cloud;
        struct text call = {0};

        spell_ids(site, message, &call);

        char *rest = call.bytes;
        const char *first = strsep(&rest, " ");

        if (rest && role && strcmp(first, "nebius") == 0)
            keep_id(site, call_nebius(cloud, rest));
        else if (rest)
            keep_id(site, call_http(cloud, role, first, rest));
        text_free(&call);
    }
}

void fuzz_cloud(struct fuzz_input input)
{
    struct site site;

    site_open(&site);
    make_calls(&site, cloud_role_names[ROLE_ADMINISTRATOR], input);
    site_close(&site);
}

/* Calls that must bring credentials. All inputs share a site, since its signing key is slow to make. */
void fuzz_identity(struct fuzz_input input)
{
    static struct site site;

    if (!site.scenario)
        site_open(&site);
    make_calls(&site, NULL, input);
}

static json_t *take_line(struct fuzz_input *input)
{
    struct text line = {0};

    for (uint8_t byte; (byte = fuzz_take_byte(input)) && byte != '\n';)
        text_append(&line, &byte, 1);

    json_t *value = utf8_json(text_string(&line), line.length);

    text_free(&line);
    return value;
}

/* A message is a line each for a method, a reset mask and an idempotency key, and then the packed request. */
void fuzz_protobuf(struct fuzz_input input)
{
    static struct site site;

    if (!site.scenario)
        site_open(&site);
    /* A site takes longer to make than many calls, so inputs share one and each undoes its changes. */
    store_begin(site.rehearsal.cloud->store);
    for (struct fuzz_input message; fuzz_next(&input, &message);) {
        json_t *method = take_line(&message);
        json_t *metadata = json_pack("{ss}", "authorization", "Bearer " NEBIUS_TOKEN);
        struct grpc_response response = {0};

        json_object_set_new(metadata, "x-resetmask", take_line(&message));
        json_object_set_new(metadata, "x-idempotency-key", take_line(&message));

        uint8_t *body = fuzz_copy(message);

        nebius_grpc_serve(site.rehearsal.cloud,
                          &(struct grpc_request){json_string_value(method), metadata, body, message.length},
                          &response);
        if (response.code == GRPC_INTERNAL || response.details.failed ||
            (response.code != GRPC_OK && response.message.length == 0))
            fail_msg("%s: %s", json_string_value(method), text_string(&response.message));
        grpc_response_free(&response);
        free(body);
        json_decref(metadata);
        json_decref(method);
    }
    store_rollback(site.rehearsal.cloud->store);
}

/* `exec` and `apply` are left out, since they run programs. */
static const struct control_handler *const handlers[] = {
    &capture_request, &diagnose_request, &history_request,  &iam_request, &nebius_command_request,
    &plan_request,    &status_request,   &topology_request, NULL,
};

/* "NAME ARGUMENTS", and the strings after its NUL. The version is filled in, so that seeds outlast it. */
static void send_request(int socket, struct fuzz_input message)
{
    char *text = fuzz_copy_text(message);
    const size_t name_length = strcspn(text, " ");
    const struct fuzz_input strings = {message.bytes + strlen(text), message.length - strlen(text)};
    struct text head = {0};

    text_append(&head, &(uint8_t){CONTROL_REQUEST}, 1);
    text_print(&head, "{\"request\": \"%.*s\", \"version\": \"" CONTROL_VERSION "\", \"arguments\": %s}",
               (int)name_length, text, text + name_length);
    peer_send(socket, head.bytes, head.length, strings);
    text_free(&head);
    free(text);
}

/* A message that opens with a letter is a request on a new connection; any other follows on the last. */
static void converse(uv_loop_t *loop, const struct state *state, struct fuzz_input input)
{
    const struct sockaddr_un address = state_socket_address(state);
    int client = -1;

    for (struct fuzz_input message; fuzz_next(&input, &message);) {
        const bool is_request = message.length && isalpha(message.bytes[0]);

        if (is_request && client >= 0)
            close(client);
        if (is_request || client < 0) {
            client = socket(AF_UNIX, SOCK_STREAM, 0);
            assert_int_equal(connect(client, (const struct sockaddr *)&address, sizeof address), 0);
        }
        if (is_request)
            send_request(client, message);
        else
            peer_send(client, "", 0, message);
        (void)peer_settle(loop, client);
    }
    if (client >= 0)
        close(client);
}

void fuzz_control(struct fuzz_input input)
{
    struct state state = {.path = "/tmp/railyard-fuzz-XXXXXX", .lock = -1};
    struct error error;
    struct site site;

    assert_non_null(mkdtemp(state.path));
    state.folder = open(state.path, O_DIRECTORY | O_CLOEXEC);
    site_open(&site);
    site.rehearsal.cloud->url = "http://localhost";

    struct testbed *testbed = site.rehearsal.testbed;
    const struct control_target target = {&testbed->nodes, &testbed->taps, site.rehearsal.cloud, NULL};
    struct control_server *server = control_server_start(&target, &state, handlers, &error);

    assert_ok(server != NULL, &error);
    converse(&testbed->loop, &state, input);
    control_server_stop(server);
    site_close(&site);
    state_close(&state);
    assert_int_equal(rmdir(state.path), 0);
}
