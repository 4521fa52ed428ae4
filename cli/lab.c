/* railyard lab: exercises on a live testbed. Each action makes a JSON result, and text from that. */
#include <sys/random.h>
#include <unistd.h>

#include "cli/up.h"
#include "emulator/client.h"
#include "emulator/control/state.h"
#include "emulator/host/interrupt.h"
#include "emulator/http/server.h"
#include "fabric-model/base/array.h"
#include "scenarios/input/name.h"
#include "scenarios/lab/handout.h"
#include "scenarios/lab/report.h"
#include "scenarios/lab/rules.h"
#include "scenarios/report/report.h"
#include "scenarios/sections/load.h"

enum {
    CHANCE_SEEDS = 9999, /* few enough digits to pass on to a classmate */
};

enum old_testbed {
    OLD_IS_ABSENT,
    OLD_IS_STOPPED, /* its store stays, with the count of hints */
    OLD_IS_PURGED,
};

static bool set_field(json_t *result, const char *key, json_t *value)
{
    return json_object_set_new(result, key, value) == 0;
}

static bool set_part(json_t *result, const struct lab *lab, const char *key, struct error *error)
{
    return set_field(result, key, lab_part(lab, key, NULL, error));
}

/* What every result about one lab starts with. */
static bool set_heading(json_t *result, const struct lab *lab, struct error *error)
{
    return set_field(result, "lab", json_string(lab->name)) && set_part(result, lab, "title", error) &&
           set_field(result, "seed", json_integer((json_int_t)lab->seed));
}

static bool list(struct invocation *invocation, json_t *result, struct error *error)
{
    (void)invocation;
    return set_field(result, "labs", lab_list(error));
}

/* Only what the workload's owner would see: the ports' counters and the findings are the student's to find.
 */
static json_t *measure(const struct lab *lab, struct error *error)
{
    static const char *const shown[] = {"version", "passed",      "engine", "seed",         "fabric",
                                        "jobs",    "failed_jobs", "growth", "expectations", "assumptions"};
    json_t *snapshot = lab_scenario(lab, LAB_MEASURE, error);
    json_t *answer =
        snapshot ? client_request("apply", json_pack("{so}", "snapshot", snapshot), error) : NULL;
    const json_t *all = json_object_get(answer, "results");
    json_t *results = all ? json_object() : NULL;

    for (size_t i = 0; results && i < ARRAY_LENGTH(shown); i++)
        (void)json_object_set(results, shown[i], json_object_get(all, shown[i]));
    json_decref(answer);
    return results;
}

/* A list of verdicts, which is empty for a lab without rules. */
static json_t *judge_rules(const struct lab *lab, struct error *error)
{
    if (!value_get(lab->section, "rules"))
        return json_array();

    json_t *changes = client_request("lab", json_pack("{sb}", "changes", true), error);
    json_t *verdicts = changes ? rules_judge(lab, changes, error) : NULL;

    json_decref(changes);
    return verdicts;
}

/* The rules count as further expectations. */
static bool add_verdicts(json_t *results, json_t *verdicts)
{
    bool passed = json_is_true(json_object_get(results, "passed"));

    for (size_t i = 0; i < json_array_size(verdicts); i++)
        passed &= json_is_true(json_object_get(json_array_get(verdicts, i), "passed"));
    return json_array_extend(json_object_get(results, "expectations"), verdicts) == 0 &&
           set_field(results, "passed", json_boolean(passed));
}

/* After the start, when the workload did run, a refusal means that something it names was removed. */
static bool set_results(json_t *result, const struct lab *lab, bool is_start, struct error *error)
{
    json_t *verdicts = judge_rules(lab, error);
    json_t *results = verdicts ? measure(lab, error) : NULL;
    const bool ok = set_field(result, "results", results) && add_verdicts(results, verdicts);

    if (verdicts && !results && !is_start) {
        error->kind = error->kind == ERROR_INPUT ? ERROR_FAILED : error->kind;
        error_format_prefix(error, "the workload cannot run: ");
    }
    json_decref(verdicts);
    return ok;
}

/* From here on the testbed withholds nothing. */
static bool reveal(const struct lab *lab, struct error *error)
{
    json_t *answer = lab->conceals ? client_request("lab", json_pack("{sb}", "reveal", true), error) : NULL;
    const bool ok = answer || !lab->conceals;

    json_decref(answer);
    return ok;
}

static bool check_state_is_free(struct error *error)
{
    struct state state;

    if (!state_open(&state, false, error))
        return false;

    const bool ok = state.folder < 0 || faccessat(state.folder, STATE_STORE_FILE, F_OK, 0) != 0 ||
                    error_set(error, ERROR_INPUT,
                              "%s holds a testbed; add --replace to discard it and all that it stores, or "
                              "set RAILYARD_STATE to another folder",
                              state.path);

    state_close(&state);
    return ok;
}

static bool stop_testbed(bool purge, struct error *error)
{
    struct state state;
    pid_t pid = 0;

    if (!state_open(&state, false, error))
        return false;

    const bool ok = state_stop_testbed(&state, &pid, error) &&
                    (!purge || state.folder < 0 || (state_lock(&state, error) && state_purge(&state, error)));

    state_close(&state);
    return ok;
}

/* As up_launch(). The scenario is checked first, so that a bad one does not cost the present testbed. */
static bool launch(struct invocation *invocation, const struct lab *lab, enum old_testbed old, bool *is_ready,
                   struct error *error)
{
    json_t *snapshot = lab_scenario(lab, LAB_SET_UP, error);
    struct scenario *scenario = snapshot ? scenario_restore(snapshot, NULL, error) : NULL;
    bool ok = scenario != NULL;

    scenario_destroy(scenario);
    ok = ok && (old == OLD_IS_ABSENT || stop_testbed(old == OLD_IS_PURGED, error)) &&
         up_launch(invocation, snapshot, is_ready, error);
    json_decref(snapshot);
    return ok;
}

static bool prepare(const struct invocation *invocation, struct lab *lab, bool replace, json_t *result,
                    struct error *error)
{
    const char *listen = invocation_option(invocation, "listen");
    struct http_address address;

    if (listen && !http_address_parse(listen, &address, error))
        return error_prefix(error, "--listen: ");
    return handout_check_needs(lab, error) && (replace || check_state_is_free(error)) &&
           set_heading(result, lab, error) && set_part(result, lab, "brief", error) &&
           set_field(result, "files", handout_write(lab, replace, error)) && handout_read(lab, error);
}

static bool start(struct invocation *invocation, json_t *result, struct error *error)
{
    uint32_t chance = 0;
    uint64_t seed = getrandom(&chance, sizeof chance, 0) > 0 ? 1 + chance % CHANCE_SEEDS : 1;
    const bool replace = invocation_option(invocation, "replace") != NULL;
    struct lab lab;
    bool is_ready = false;

    if (!invocation_number(invocation, "seed", 0, UINT32_MAX, &seed, error))
        return false;

    const bool is_prepared = lab_open(&lab, lab_capture(invocation->operands[1], seed, error), error) &&
                             prepare(invocation, &lab, replace, result, error);
    /* A lab that failed before showing its brief is discarded, so that the next start needs no --replace. */
    const sigset_t before = interrupt_hold();
    bool ok =
        is_prepared && launch(invocation, &lab, replace ? OLD_IS_PURGED : OLD_IS_ABSENT, &is_ready, error);

    if (is_ready)
        ok = set_results(result, &lab, true, error);
    else
        json_object_clear(result);
    if ((is_ready && !ok) || (is_prepared && interrupt_pending()))
        (void)stop_testbed(true, &(struct error){0});
    interrupt_release(&before);
    lab_close(&lab);
    return ok;
}

static bool open_running(struct lab *lab, bool for_hint, struct error *error)
{
    struct client client;
    json_t *record = client_open(&client, "lab", json_pack("{sb}", "hint", for_hint), NULL, error)
                         ? client_result(&client, NULL, error)
                         : NULL;

    client_close(&client);
    if (client.absent)
        error_format(
            error, ERROR_INPUT,
            "no lab is running; start one with `railyard lab start NAME`, or resume one with `railyard up`");
    return lab_open(lab, record, error);
}

static bool hint(struct invocation *invocation, json_t *result, struct error *error)
{
    struct lab lab;
    bool ok = open_running(&lab, true, error) && set_heading(result, &lab, error) &&
              set_field(result, "hints", lab_part(&lab, "hints", json_array(), error));
    json_t *hints = json_object_get(result, "hints");
    const size_t asked = (size_t)json_integer_value(json_object_get(lab.record, "hints_asked"));
    json_int_t left = 0;

    (void)invocation;
    while (json_array_remove(hints, asked) == 0)
        left++;
    ok = ok && set_field(result, "hints_left", json_integer(left));
    lab_close(&lab);
    return ok;
}

static bool judge(struct invocation *invocation, const struct lab *lab, json_t *result, struct error *error)
{
    if (!set_results(result, lab, false, error))
        return false;

    const bool passed = json_is_true(json_object_get(json_object_get(result, "results"), "passed"));

    invocation->exit_status = passed ? 0 : ERROR_FAILED;
    return set_field(result, "passed", json_boolean(passed)) && (!passed || reveal(lab, error));
}

static bool check(struct invocation *invocation, json_t *result, struct error *error)
{
    struct lab lab;
    bool is_ready = true;
    const bool ok =
        open_running(&lab, false, error) && handout_read(&lab, error) &&
        (!lab.rebuilds || launch(invocation, &lab, OLD_IS_STOPPED, &is_ready, error)) &&
        (!is_ready || (set_heading(result, &lab, error) && judge(invocation, &lab, result, error)));

    lab_close(&lab);
    return ok;
}

static bool solution(struct invocation *invocation, json_t *result, struct error *error)
{
    struct lab lab;
    const bool ok = open_running(&lab, false, error) && set_heading(result, &lab, error) &&
                    set_part(result, &lab, "explanation", error) &&
                    set_field(result, "commands", lab_part(&lab, "solution", NULL, error)) &&
                    reveal(&lab, error);

    (void)invocation;
    lab_close(&lab);
    return ok;
}

static const struct action {
    const char *name;
    /* A result that it leaves empty is not printed. */
    bool (*run)(struct invocation *invocation, json_t *result, struct error *error);
    void (*print)(const json_t *result, struct text *out);
} actions[] = {
    {"list", list, lab_report_list},
    {"start", start, lab_report_start},
    {"hint", hint, lab_report_hint},
    {"check", check, lab_report_check},
    {"solution", solution, lab_report_solution},
};

static const struct command_option options[] = {
    {"seed", "N", "With start: choose the problem by this number; by default by chance"},
    {"replace", NULL, "With start: discard the present testbed, its store, and the lab's files"},
    OPTION_LISTEN,
    {0},
};

static const char *action_name(const void *unused, uint32_t index)
{
    (void)unused;
    return index < ARRAY_LENGTH(actions) ? actions[index].name : NULL;
}

static bool check_arguments(const struct invocation *invocation, const struct action *action,
                            struct error *error)
{
    if (action->run == start)
        return invocation->operand_count == 2 ||
               error_set(error, ERROR_INPUT, "name the lab to start; `railyard lab list` shows them");
    for (const struct command_option *option = options; option->name; option++) {
        if (invocation_option(invocation, option->name))
            return error_set(error, ERROR_INPUT, "--%s goes with `lab start`", option->name);
    }
    return invocation->operand_count == 1 ||
           error_set(error, ERROR_INPUT, "`lab %s` takes no name; only `lab start` does", action->name);
}

static bool run(struct invocation *invocation, struct error *error)
{
    const uint32_t index = name_choose(invocation->operands[0], "action", action_name, NULL, error);

    if (index == NO_INDEX || !check_arguments(invocation, &actions[index], error))
        return false;

    json_t *result = json_object();
    struct text out = {0};
    const bool ok = actions[index].run(invocation, result, error);

    /* A set_field() failed, and not for an error in making its value. */
    if (!ok && error->kind == ERROR_NONE)
        (void)error_out_of_memory(error);
    if (ok && json_object_size(result) > 0)
        (invocation_wants_json(invocation) ? report_json : actions[index].print)(result, &out);
    json_decref(result);
    return ok && command_print(&out, error);
}

const struct command lab_command = {
    .name = "lab",
    .summary = "Practise on a testbed that has a hidden problem",
    .operands = "list | start NAME | hint | check | solution",
    .details =
        "  list      names the labs\n"
        "  start     starts a testbed with the problem in it, and prints the brief; NAME may be a path\n"
        "  hint      gives one more hint\n"
        "  check     runs the workload on the testbed; the exit status is 1 until it meets its goal\n"
        "  solution  explains the cause, and prints commands that mend it\n"
        "\n"
        "Investigate with `railyard exec`, and end with `railyard down --purge`.",
    .example = "railyard lab start bad-cable --seed 7\n"
               "railyard exec node0001 -- iblinkinfo\n"
               "railyard lab hint",
    .min_operands = 1,
    .max_operands = 2,
    .options = options,
    .format_name = format_text_or_json,
    .run = run,
};
