/* railyard env: the variables that point clients at the testbed. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/ibm_endpoints.h"
#include "emulator/client.h"
#include "emulator/control/state.h"
#include "emulator/host/files.h"
#include "fabric-model/base/array.h"
#include "fabric-model/formats/quote.h"
#include "scenarios/input/utf8.h"
#include "scenarios/report/report.h"

/* The value is a field of the testbed's answer, if one is named, and then the suffix. */
static const struct {
    const char *name, *field, *suffix;
} variables[] = {
    /* IBM's SDKs. */
    {"VPC_URL", "url", "/v1"},
    {"VPC_AUTH_URL", "url", ""},
    {"VPC_AUTH_TYPE", NULL, "iam"},
    {"VPC_APIKEY", "key", ""},
    /* Terraform's provider, for the services that are emulated. */
    {"IBMCLOUD_IS_NG_API_ENDPOINT", "url", "/v1"},
    {"IBMCLOUD_IAM_API_ENDPOINT", "url", ""},
    {"IBMCLOUD_GS_API_ENDPOINT", "url", ""},
    {"IBMCLOUD_GT_API_ENDPOINT", "url", ""},
    {"IBMCLOUD_RESOURCE_MANAGEMENT_API_ENDPOINT", "url", ""},
    {"IBMCLOUD_RESOURCE_CONTROLLER_API_ENDPOINT", "url", ""},
    {"IC_API_KEY", "key", ""},
    {"IBMCLOUD_API_KEY", "key", ""},
    {"IC_REGION", "region", ""},
    {"IBMCLOUD_REGION", "region", ""},
    /* Nebius's SDKs. */
    {"NEBIUS_ENDPOINT", "grpc_address", ""},
};

/* Fills `folder` with one that holds a link called nebius to this program. */
static bool link_nebius(char folder[PATH_MAX], struct error *error)
{
    struct state state;
    char program[PATH_MAX];
    char state_folder[PATH_MAX];
    if (!state_open(&state, false, error))
        return false;
    bool found = realpath("/proc/self/exe", program) && realpath(state.path, state_folder);
    state_close(&state);
    if (!found)
        return error_set(error, ERROR_MACHINE, "cannot find this program or %s: %s", state.path,
                         strerror(errno));
    if (strchr(state_folder, ':'))
        return error_set(error, ERROR_INPUT,
                         "PATH cannot hold %s, for its colon; set RAILYARD_STATE to another folder",
                         state_folder);

    char link[PATH_MAX];
    char linked[PATH_MAX];
    host_path(folder, "%s/" STATE_PROGRAMS_FOLDER, state_folder);
    host_path(link, "%s/" STATE_NEBIUS_LINK, state_folder);
    if (realpath(link, linked) && strcmp(linked, program) == 0)
        return true;
    (void)unlink(link);
    return host_make_folders(folder, error) &&
           (symlink(program, link) == 0 || errno == EEXIST ||
            error_set(error, ERROR_MACHINE, "cannot make the link %s: %s", link, strerror(errno)));
}

/* Evaluating it twice does not lengthen PATH. */
static void write_path(const char *folder, struct text *path)
{
    const char *old = host_setting("PATH");
    size_t length = strlen(folder);
    if (old && strncmp(old, folder, length) == 0 && old[length] == ':')
        text_print(path, "%s", old);
    else
        text_print(path, "%s:%s", folder, old ? old : "/usr/bin:/bin");
}

static void write_export(const char *name, const char *value, struct text *out)
{
    text_print(out, "export %s=", name);
    quote_shell(out, value);
    text_print(out, "\n");
}

/* To the object if there is one, otherwise as a line. Frees the value. */
static void add(const char *name, struct text *value, json_t *object, struct text *out)
{
    if (object)
        out->failed |= json_object_set_new(object, name, utf8_json_text(value)) != 0;
    else
        write_export(name, text_string(value), out);
    out->failed |= value->failed;
    text_free(value);
}

/* The provider sends to IBM whatever has no endpoint. Below this path, every call gets a 501 that names it.
 */
static void add_other_endpoints(const json_t *access, json_t *object, struct text *out)
{
    for (const char *const *name = ibm_other_endpoints; *name; name++) {
        struct text value = {0};
        text_print(&value, "%s/not-emulated/%s", json_string_value(json_object_get(access, "url")), *name);
        add(*name, &value, object, out);
    }
}

static void write_variables(const json_t *access, const char *folder, bool as_json, struct text *out)
{
    json_t *object = as_json ? json_object() : NULL;
    out->failed = as_json && !object;
    for (size_t i = 0; i < ARRAY_LENGTH(variables); i++) {
        const char *field = json_string_value(json_object_get(access, variables[i].field));
        struct text value = {0};
        text_print(&value, "%s%s", field ? field : "", variables[i].suffix);
        add(variables[i].name, &value, object, out);
    }
    add_other_endpoints(access, object, out);
    struct text authority = {0};
    text_print(&authority, "%.*s" STATE_AUTHORITY_FILE,
               (int32_t)(strlen(folder) - strlen(STATE_PROGRAMS_FOLDER)), folder);
    add("NEBIUS_CA_FILE", &authority, object, out);
    struct text path = {0};
    write_path(folder, &path);
    add("PATH", &path, object, out);
    if (object)
        report_json(object, out);
    json_decref(object);
}

static bool run(struct invocation *invocation, struct error *error)
{
    const char *role = invocation_option(invocation, "role");
    role = role ? role : "administrator";
    json_t *access = client_request("access", json_pack("{s:o}", "role", utf8_json_string(role)), error);
    char folder[PATH_MAX];
    struct text out = {0};
    bool ok = access && link_nebius(folder, error);
    if (ok)
        write_variables(access, folder, invocation_wants_json(invocation), &out);
    json_decref(access);
    return ok && command_print(&out, error);
}

static const struct command_option options[] = {
    {"role", "ROLE", "Give the key of a viewer, operator, editor or (by default) administrator"},
    {0},
};

const struct command env_command = {
    .name = "env",
    .summary = "Print the variables that point cloud clients at the testbed",
    .details = "They are the endpoints and the API key for IBM's SDKs and Terraform's provider, Nebius's\n"
               "gRPC endpoint with its certificate authority, and a PATH on which `nebius` is this program.",
    .example = "eval \"$(railyard env)\"",
    .options = options,
    .format_name = format_text_or_json,
    .run = run,
};
