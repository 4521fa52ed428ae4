/* The client's side of the `nebius` request. */
#include "cli/nebius/remote.h"

#include <stdio.h>
#include <string.h>
#include <uv.h>

#include "emulator/client.h"
#include "fabric-model/base/time.h"
#include "fabric-model/base/units.h"

enum {
    DEFAULT_ATTEMPTS = 3,
    PAUSE_MS = 100,
};

/* A duration as Go writes it, such as "1m30s". Without the flag there is no limit. */
static bool read_timeout(const char *text, uint64_t *timeout_ps, struct nebius_error *error)
{
    static const char digits[] = "0123456789.";
    *timeout_ps = *text ? 0 : TIME_NEVER;
    while (*text) {
        char part[NEBIUS_PATH_BYTES];
        uint64_t part_ps = 0;
        const size_t number = strspn(text, digits);
        const size_t length = number + strcspn(text + number, digits);
        (void)snprintf(part, sizeof part, "%.*s", (int32_t)length, text);
        if (!units_parse_time(part, &part_ps, &error->cause)) {
            error->status = NEBIUS_USAGE;
            return error_prefix(&error->cause, "--timeout: ");
        }
        *timeout_ps = time_after(*timeout_ps, part_ps);
        text += length;
    }
    return true;
}

static bool call(struct nebius_remote *remote, const char *awaited, struct nebius_error *error)
{
    json_t *arguments =
        json_pack("{sO sO* ss*}", "words", remote->words, "file", remote->file, "await", awaited);
    json_decref(remote->reply);
    remote->reply = client_request("nebius", arguments, &error->cause);
    if (!remote->reply) {
        error->status = NEBIUS_UNAVAILABLE;
        return false;
    }
    const json_t *failure = json_object_get(remote->reply, "failure");
    return !failure || nebius_refuse(error, (enum nebius_status)json_integer_value(failure), "%s",
                                     nebius_text(remote->reply, "message"));
}

static bool check_outcome(const json_t *status, struct nebius_error *error)
{
    const json_int_t number = json_integer_value(json_object_get(status, "code"));
    for (enum nebius_status known = 0; known < NEBIUS_STATUS_COUNT; known++) {
        if (nebius_codes[known].number == number)
            return nebius_refuse(error, known, "%s", nebius_text(status, "message"));
    }
    return true;
}

static bool await(struct nebius_remote *remote, uint64_t timeout_ps, struct nebius_error *error)
{
    const uint64_t start_ns = uv_hrtime();
    remote->in_extra_call = remote->request->command->verb != NEBIUS_OPERATION_WAIT;
    while (!nebius_at(remote->reply, "operation.status")) {
        const char *id = nebius_text(remote->reply, "operation.id");
        if (uv_hrtime() - start_ns >= timeout_ps / PS_PER_NS)
            return nebius_refuse(error, NEBIUS_DEADLINE_EXCEEDED, "operation \"%s\" is still running", id);
        uv_sleep(PAUSE_MS);
        if (!call(remote, id, error))
            return false;
    }
    return check_outcome(nebius_at(remote->reply, "operation.status"), error);
}

bool nebius_remote_run(struct nebius_remote *remote, struct nebius_error *error)
{
    const json_t *options = remote->request->options;
    int64_t attempts = nebius_at(options, "retries") ? nebius_number(options, "retries") : DEFAULT_ATTEMPTS;
    uint64_t timeout_ps = 0;
    if (!read_timeout(nebius_text(options, "timeout"), &timeout_ps, error))
        return false;
    for (; !call(remote, NULL, error); attempts--) {
        if (error->status != NEBIUS_TOO_MANY_REQUESTS || attempts <= 1)
            return false;
        uv_sleep(PAUSE_MS);
    }
    if (nebius_at(remote->reply, "warning"))
        (void)fprintf(stderr, "Warning: %s\n", nebius_text(remote->reply, "warning"));
    const bool waits = json_object_get(remote->reply, "operation") &&
                       !json_is_true(nebius_at(options, "async")) &&
                       remote->request->command->verb != NEBIUS_OPERATION_GET;
    return !waits || await(remote, timeout_ps, error);
}
