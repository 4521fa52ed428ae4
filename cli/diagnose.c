/* railyard diagnose: says what is wrong with the live testbed, a dump or a scenario. */
#include <stdint.h>
#include <string.h>

#include "cli/run.h"
#include "cli/scenario_io.h"
#include "emulator/client.h"
#include "scenarios/input/name.h"
#include "scenarios/json/fields.h"
#include "scenarios/metrics/findings.h"
#include "scenarios/report/findings.h"
#include "scenarios/report/report.h"

/* A bit for each tally that --fail-on names. */
static bool read_gates(const struct invocation *invocation, uint32_t *gates, struct error *error)
{
    for (uint32_t i = 0; i < invocation->option_count; i++) {
        if (strcmp(invocation->options[i].name, "fail-on") != 0)
            continue;

        const uint32_t tally =
            name_choose(invocation->options[i].value, "kind", findings_gate_name, NULL, error);

        if (tally == NO_INDEX)
            return error_prefix(error, "--fail-on: ");
        *gates |= UINT32_C(1) << tally;
    }
    return true;
}

static json_t *ask_testbed(const struct invocation *invocation, struct error *error)
{
    static const char *const need_file[] = {"set", "seed", "engine", "datapath", "try"};

    for (size_t i = 0; i < ARRAY_LENGTH(need_file); i++) {
        if (invocation_option(invocation, need_file[i])) {
            error_format(error, ERROR_INPUT, "--%s acts on a scenario, so it needs a FILE", need_file[i]);
            return NULL;
        }
    }
    return client_request("diagnose", json_object(), error);
}

static json_t *diagnose_file(const struct invocation *invocation, struct error *error)
{
    json_t *results = invocation_run_scenario(invocation, NULL, error);
    json_t *diagnosis = NULL;

    if (json_object_get(results, "failed_step")) {
        error_format(error, ERROR_FAILED, "step %s failed, so no job ran; `railyard run` shows why",
                     string_at(results, "failed_step"));
    } else if (results) {
        diagnosis = json_pack("{sO sO*}", "findings", json_object_get(results, "findings"), "remedies",
                              json_object_get(results, "remedies"));
        if (!diagnosis)
            (void)error_out_of_memory(error);
    }
    json_decref(results);
    return diagnosis;
}

static void write_text(const json_t *diagnosis, struct text *out)
{
    const json_t *findings = json_object_get(diagnosis, "findings");
    const uint32_t count = findings_tally(findings, TALLY_ALL);
    const uint32_t faults = findings_tally(findings, TALLY_FAULTS);

    if (count == 0)
        text_print(out, "No findings.\n");
    else
        text_print(out, "%u finding%s, with %u fault%s\n", count, plural(count), faults, plural(faults));
    report_findings(findings, out);
    report_remedies(json_object_get(diagnosis, "remedies"), out);
}

static bool run(struct invocation *invocation, struct error *error)
{
    uint32_t gates = 0;
    struct text out = {0};

    if (!read_gates(invocation, &gates, error))
        return false;

    json_t *diagnosis = (invocation->operand_count ? diagnose_file : ask_testbed)(invocation, error);

    if (!diagnosis)
        return false;
    (invocation_wants_json(invocation) ? report_json : write_text)(diagnosis, &out);
    for (uint32_t tally = 0; findings_gate_name(NULL, tally); tally++) {
        if (gates >> tally & 1 && findings_tally(json_object_get(diagnosis, "findings"), tally) > 0)
            invocation->exit_status = ERROR_FAILED;
    }
    json_decref(diagnosis);
    return command_print(&out, error);
}

static const struct command_option options[] = {
    OPTION_TRY,
    {"fail-on", "KIND", "Exit 1 on a finding of this kind, on `faults` or on `any`; may repeat"},
    OPTION_ENGINE,
    OPTION_SEED,
    OPTION_DATAPATH,
    OPTION_SET,
    {0},
};

const struct command diagnose_command = {
    .name = "diagnose",
    .summary = "Say what is wrong with a fabric, where, and what to do",
    .operands = "[FILE]",
    .details =
        "FILE is a scenario, which is run, or an ibnetdiscover dump, or - for standard input. With no FILE,\n"
        "it reads the live testbed's ports and counters; `perfquery -R` clears those.\n"
        "The exit status is 0 whatever is found, unless --fail-on names it.",
    .example = "railyard diagnose victim-flow --try\n"
               "railyard exec node0001 -- ibnetdiscover | railyard diagnose - --fail-on faults",
    .max_operands = 1,
    .options = options,
    .format_name = format_text_or_json,
    .run = run,
};
