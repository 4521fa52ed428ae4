/* railyard diagnose: says what is wrong with the live testbed, a scenario, or what a real cluster's tools
 * printed. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "cli/run.h"
#include "cli/scenario_io.h"
#include "emulator/client.h"
#include "scenarios/evidence/evidence.h"
#include "scenarios/input/name.h"
#include "scenarios/json/fields.h"
#include "scenarios/metrics/findings.h"
#include "scenarios/nccl_log/nccl_log.h"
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
    static const char *const need_file[] = {"set", "seed", "engine", "datapath", "try", "preset"};

    for (size_t i = 0; i < ARRAY_LENGTH(need_file); i++) {
        if (invocation_option(invocation, need_file[i])) {
            error_format(error, ERROR_INPUT, "--%s acts on a scenario, so it needs a FILE", need_file[i]);
            return NULL;
        }
    }
    return client_request("diagnose", json_object(), error);
}

static json_t *diagnose_scenario(const struct invocation *invocation, struct error *error)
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

/* A dump by itself is a scenario too, to which --set can add jobs and events. */
static json_t *diagnose_listing(struct invocation *invocation, struct evidence *evidence,
                                const struct part *part, struct error *error)
{
    struct text text = {0};
    json_t *diagnosis = NULL;

    part_copy(part, &text);
    invocation->file_text = text_string(&text);
    if (text.failed)
        (void)error_out_of_memory(error);
    else
        diagnosis = diagnose_scenario(invocation, error);
    invocation->file_text = NULL;
    text_free(&text);
    return diagnosis ? evidence_add_scope(evidence, diagnosis, error) : NULL;
}

static json_t *diagnose_evidence(struct invocation *invocation, struct evidence *evidence,
                                 struct error *error)
{
    const char *preset = invocation_option(invocation, "preset");
    const bool tries = invocation_option(invocation, "try") != NULL;
    const struct evidence_file *first = &evidence->files[0];

    if (evidence->file_count == 1 && !preset && first->parts.count == 0) {
        invocation->file_text = first->text.bytes;
        return diagnose_scenario(invocation, error);
    }
    if (evidence->file_count == 1 && !preset && first->parts.count == 1 &&
        (first->parts.items[0].kind == PART_IBNETDISCOVER ||
         (first->parts.items[0].kind == PART_IBLINKINFO && (tries || invocation_option(invocation, "set")))))
        return diagnose_listing(invocation, evidence, first->parts.items, error);
    if (tries) {
        error_format(error, ERROR_INPUT,
                     "--try reruns a scenario, so it takes one FILE, without counters or logs");
        return NULL;
    }

    struct scenario_options options = {0};
    struct scenario_override *overrides = invocation_overrides(invocation, &options.override_count, error);

    options.overrides = overrides;

    json_t *diagnosis = overrides ? evidence_diagnose(evidence, preset, &options, error) : NULL;

    free(overrides);
    return diagnosis;
}

static json_t *diagnose_files(struct invocation *invocation, struct error *error)
{
    struct evidence evidence = {0};
    bool ok = true;

    for (uint32_t i = 0; ok && i < invocation->operand_count; i++)
        ok = evidence_add_file(&evidence, invocation->operands[i], error);

    json_t *diagnosis = ok ? diagnose_evidence(invocation, &evidence, error) : NULL;

    invocation->file_text = NULL;
    evidence_free(&evidence);
    return diagnosis;
}

/* `modelled` says what was examined, unless that was a real cluster's output. */
static void write_text(const json_t *diagnosis, const char *modelled, struct text *out)
{
    const json_t *findings = json_object_get(diagnosis, "findings");
    const uint32_t count = findings_tally(findings, TALLY_ALL);
    const uint32_t faults = findings_tally(findings, TALLY_FAULTS);
    const json_t *runs = json_object_get(diagnosis, "nccl_tests");

    if (count == 0 && !runs)
        text_print(out, "No findings in %s.\n",
                   json_object_get(diagnosis, "examined") ? "what was examined" : modelled);
    else if (count > 0)
        text_print(out, "%u finding%s, with %u fault%s\n", count, plural(count), faults, plural(faults));
    report_findings(findings, out);
    report_remedies(json_object_get(diagnosis, "remedies"), out);
    if (runs) {
        text_print(out, "%s", count ? "\n" : "");
        nccl_log_write(runs, out);
    }
    evidence_write_scope(diagnosis, out);
}

static bool fails_gate(const json_t *diagnosis, uint32_t tally)
{
    const json_t *runs = json_object_get(diagnosis, "nccl_tests");

    return findings_tally(json_object_get(diagnosis, "findings"), tally) > 0 ||
           (runs && tally < TALLY_FIRST_KIND && nccl_log_gaps(runs) + nccl_log_unjudged(runs) > 0);
}

static bool run(struct invocation *invocation, struct error *error)
{
    uint32_t gates = 0;
    struct text out = {0};

    if (!read_gates(invocation, &gates, error))
        return false;

    json_t *diagnosis =
        invocation->operand_count ? diagnose_files(invocation, error) : ask_testbed(invocation, error);

    if (!diagnosis)
        return false;
    if (invocation_wants_json(invocation))
        report_json(diagnosis, &out);
    else
        write_text(diagnosis,
                   invocation->operand_count
                       ? "the modelled fabric and its jobs. No real links or counters were examined"
                       : "the testbed's links, hosts and counters. Its programs' settings were not examined",
                   &out);
    for (uint32_t tally = 0; findings_gate_name(NULL, tally); tally++) {
        if (gates >> tally & 1 && fails_gate(diagnosis, tally))
            invocation->exit_status = ERROR_FAILED;
    }
    json_decref(diagnosis);
    return command_print(&out, error);
}

static const struct command_option options[] = {
    OPTION_TRY,
    {"fail-on", "KIND", "Exit 1 on a finding of this kind, on `faults` or on `any`; may repeat"},
    {"preset", "NAME", "Replay nccl-tests logs on this preset"},
    OPTION_ENGINE,
    OPTION_SEED,
    OPTION_DATAPATH,
    OPTION_SET,
    {0},
};

const struct command diagnose_command = {
    .name = "diagnose",
    .summary = "Say what is wrong with a fabric, where, and what to do",
    .operands = "[FILE...]",
    .details = "FILE is a scenario, which is run, or - for standard input. Or the files hold, in any mix, "
               "the output of\n"
               "ibnetdiscover, iblinkinfo, ibqueryerrors, perfquery and nccl-tests; give the earlier of two "
               "snapshots\n"
               "first. With no FILE, "
               "it reads the live testbed's ports and counters; `perfquery -R` clears those.\n"
               "The exit status is 0 whatever is found, unless --fail-on names it.",
    .example = "railyard diagnose victim-flow --try\n"
               "railyard exec node0001 -- ibnetdiscover | railyard diagnose - --fail-on faults",
    .max_operands = ANY_OPERANDS,
    .options = options,
    .format_name = format_text_or_json,
    .run = run,
};
