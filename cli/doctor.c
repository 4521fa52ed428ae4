/* railyard doctor: what this machine can run, and what to install. A new check is a function and a row. */
#include <stdio.h>
#include <unistd.h>

#include <infiniband/verbs.h>
#include <jansson.h>

#include "cli/command.h"
#include "emulator/datapaths.h"
#include "emulator/host/files.h"
#include "emulator/rxe/image.h"
#include "emulator/rxe/kvm.h"
#include "emulator/rxe/rxe.h"
#include "emulator/soft/holder.h"
#include "emulator/soft/soft.h"
#include "fabric-model/base/array.h"
#include "scenarios/json/fields.h"

struct check {
    const char *name;
    const struct datapath *datapath; /* that it is about; NULL for all */
    bool optional;
    /* Describes what it found in `detail`, or fails with what is lacking and how to mend that. */
    bool (*run)(struct text *detail, struct error *lack);
};

static bool check_holder(struct text *detail, struct error *lack)
{
    struct holder holder;
    if (!holder_find(&holder, lack))
        return false;
    text_print(detail, "%s", holder.libraries);
    return true;
}

static bool check_namespaces(struct text *detail, struct error *lack)
{
    struct holder holder;
    text_print(detail, "an ordinary user's nodes get their own names, interfaces and mounts");
    return holder_find(&holder, lack) && holder_try(&holder, lack);
}

static bool check_qemu(struct text *detail, struct error *lack)
{
    char path[PATH_MAX];
    if (!image_find_qemu(path, lack))
        return false;
    text_print(detail, "%s", path);
    return true;
}

static bool check_agent(struct text *detail, struct error *lack)
{
    struct guest_programs programs;
    if (!image_find_programs(&programs, lack))
        return false;
    text_print(detail, "%s", programs.agent);
    return true;
}

static bool check_kernel(struct text *detail, struct error *lack)
{
    char cache[PATH_MAX];
    struct kernel_choice choice;
    if (!image_find_cache(cache, lack) || !image_choose_kernel(cache, &choice, lack))
        return false;
    if (choice.on_disk)
        text_print(detail, "%s", choice.kernel.image);
    else if (choice.cached)
        text_print(detail, "cached in %s", choice.entry);
    else
        text_print(detail, "the first guest downloads the distribution's into %s", cache);
    return choice.on_disk || choice.cached || kernel_can_download(lack);
}

static bool check_provider(struct text *detail, struct error *lack)
{
    static const char driver[] = "/etc/libibverbs.d/rxe.driver";
    text_print(detail, "%s", driver);
    return access(driver, R_OK) == 0 ||
           error_set(lack, ERROR_MACHINE,
                     "libibverbs has no rxe driver; run `sudo apt-get install ibverbs-providers`");
}

static bool check_kvm(struct text *detail, struct error *lack)
{
    char cache[PATH_MAX];
    struct kvm_status status;
    if (!image_find_cache(cache, lack) || !kvm_inspect(cache, &status, lack))
        return false;
    text_print(detail, "%s", status.reason);
    return status.verdict != KVM_UNUSED ||
           error_set(lack, ERROR_MACHINE, "guests run in slower software emulation: %s", status.reason);
}

static bool check_tools(struct text *detail, struct error *lack)
{
    static const struct {
        const char *program;
        const char *package;
    } tools[] = {
        {"ibv_rc_pingpong", "ibverbs-utils"}, {"rping", "rdmacm-utils"}, {"ib_write_bw", "perftest"}};
    struct text packages = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(tools); i++) {
        char path[PATH_MAX];
        text_print(detail, "%s%s", i > 0 ? ", " : "", tools[i].program);
        if (!host_find_program(tools[i].program, path))
            text_print(&packages, " %s", tools[i].package);
    }
    bool ok = packages.length == 0 ||
              error_set(lack, ERROR_MACHINE, "for the stock RDMA programs, run `sudo apt-get install%s`",
                        text_string(&packages));
    text_free(&packages);
    return ok;
}

static bool check_devices(struct text *detail, struct error *lack)
{
    int count = 0;
    struct ibv_device **devices = ibv_get_device_list(&count);
    if (devices != NULL) {
        for (int i = 0; i < count; i++)
            text_print(detail, "%s%s", i > 0 ? ", " : "", ibv_get_device_name(devices[i]));
        ibv_free_device_list(devices);
    }
    return count > 0 ||
           error_set(lack, ERROR_MACHINE, "none here, so run `railyard perf` under `railyard exec`");
}

static const struct check checks[] = {
    {"drop-ins", &soft_datapath, .run = check_holder},
    {"namespaces", &soft_datapath, .run = check_namespaces},
    {"qemu", &rxe_datapath, .run = check_qemu},
    {"guest-agent", &rxe_datapath, .run = check_agent},
    {"guest-kernel", &rxe_datapath, .run = check_kernel},
    {"rxe-provider", &rxe_datapath, .run = check_provider},
    {"kvm", &rxe_datapath, .optional = true, .run = check_kvm},
    {"rdma-tools", .optional = true, .run = check_tools},
    {"rdma-devices", .optional = true, .run = check_devices},
};

/* A wrong setting also stops guests, so it counts as a lack in whichever check finds it. */
static json_t *run_check(const struct check *check, const struct datapath *wanted, bool *ready)
{
    struct text detail = {0};
    struct error lack = {0};
    bool found = check->run(&detail, &lack);
    bool missing = !found && check->datapath == wanted && (!check->optional || lack.kind == ERROR_INPUT);
    const char *shortfall = missing ? "missing" : "note";
    *ready = *ready && !missing;
    char needed_by[64] = "";
    if (!check->optional)
        (void)snprintf(needed_by, sizeof needed_by, "the %s data path", check->datapath->name);
    if (!found && check->datapath && check->datapath != wanted)
        error_format_prefix(&lack, "only for %s: ", check->datapath->name);
    /* A path need not be UTF-8. */
    json_t *row = json_pack("{s:s, s:s, s:o, s:s?}", "name", check->name, "status", found ? "ok" : shortfall,
                            "detail", json_string_nocheck(found ? text_string(&detail) : lack.message),
                            "needed_by", check->optional ? NULL : needed_by);
    text_free(&detail);
    return row;
}

static void print_text(const json_t *rows, const struct datapath *wanted, bool ready)
{
    printf("%-14s %-8s %s\n", "CHECK", "STATUS", "DETAIL");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        printf("%-14s %-8s %s\n", string_at(row, "name"), string_at(row, "status"), string_at(row, "detail"));
    }
    printf(
        ready
            ? "\nThis machine can run modelled scenarios and real RDMA programs over %s.\n"
            : "\nThis machine can run modelled scenarios. Real RDMA programs over %s need what is missing.\n",
        wanted->name);
}

static bool doctor_run(struct invocation *invocation, struct error *error)
{
    const struct datapath *wanted = datapath_find(invocation_option(invocation, "datapath"), error);
    if (!wanted)
        return false;
    bool ready = true;
    json_t *rows = json_array();
    bool ok = true;
    for (size_t i = 0; ok && i < ARRAY_LENGTH(checks); i++)
        ok = json_array_append_new(rows, run_check(&checks[i], wanted, &ready)) == 0;
    json_t *report = json_pack("{s:b, s:o}", "ready", ready, "checks", rows);
    ok = (ok && report != NULL) || error_out_of_memory(error);
    if (ok && invocation_wants_json(invocation)) {
        ok = json_dumpf(report, stdout, JSON_INDENT(2)) == 0 ||
             error_set(error, ERROR_FAILED, "cannot write the report as JSON");
        putchar('\n');
    } else if (ok) {
        print_text(rows, wanted, ready);
    }
    json_decref(report);
    invocation->exit_status = ready ? 0 : ERROR_MACHINE;
    return ok;
}

static const struct command_option options[] = {
    {"datapath", "NAME", "Require what this data path needs: soft (default) or rxe"},
    {0},
};

const struct command doctor_command = {
    .name = "doctor",
    .summary = "Say what this machine can run and what to install",
    .details =
        "Downloads nothing and starts no guest. Exits with 3 when a check is `missing`; a `note` is about\n"
        "something that the chosen data path works without.",
    .example = "railyard doctor\nrailyard doctor --datapath rxe --format json",
    .options = options,
    .format_name = format_text_or_json,
    .run = doctor_run,
};
