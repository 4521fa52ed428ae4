#include "scenarios/evidence/evidence.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "scenarios/evidence/judge.h"
#include "scenarios/evidence/remarks.h"
#include "scenarios/input/file.h"
#include "scenarios/json/fields.h"
#include "scenarios/nccl_log/nccl_log.h"

enum {
    MAX_LISTINGS = 16,
};

struct inputs {
    struct readings readings;
    struct listing listings[MAX_LISTINGS];
    uint32_t listing_count;
    const struct evidence_file *first_counted, *last_counted; /* of those with counters */
    const struct evidence_file *first_listed, *last_listed;
    const struct evidence_file *design; /* a file with no parts, to replay logs on */
    bool has_logs;
};

static struct evidence_file *add(struct evidence *evidence, const char *name, struct error *error)
{
    if (!ARRAY_RESERVE(evidence->files, evidence->file_capacity, evidence->file_count + 1)) {
        (void)error_out_of_memory(error);
        return NULL;
    }
    evidence->files[evidence->file_count].name = name;
    return &evidence->files[evidence->file_count++];
}

static bool split(struct evidence_file *file, struct error *error)
{
    return parts_split(&file->parts, text_string(&file->text),
                       strcmp(file->name, "-") == 0 ? "(standard input)" : file->name, error);
}

bool evidence_add_file(struct evidence *evidence, const char *path, struct error *error)
{
    struct evidence_file *file = add(evidence, path, error);
    struct stat status = {0};

    if (!file)
        return false;
    if (strcmp(path, "-") != 0 && (stat(path, &status) != 0 || S_ISDIR(status.st_mode)))
        return true;
    if (S_ISREG(status.st_mode))
        file->modified_s = (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9;
    for (const struct evidence_file *other = evidence->files; other < file; other++)
        if (strcmp(other->name, path) == 0)
            return error_set(error, ERROR_INPUT, "%s is given twice", path);
    return file_read(path, &file->text, error) && split(file, error);
}

bool evidence_add_text(struct evidence *evidence, const char *name, const char *text, struct error *error)
{
    struct evidence_file *file = add(evidence, name, error);

    if (!file)
        return false;
    text_print(&file->text, "%s", text);
    return file->text.failed ? error_out_of_memory(error) : split(file, error);
}

void evidence_free(struct evidence *evidence)
{
    for (uint32_t i = 0; i < evidence->file_count; i++) {
        text_free(&evidence->files[i].text);
        parts_free(&evidence->files[i].parts);
    }
    free(evidence->files);
    text_free(&evidence->notes);
    text_free(&evidence->gaps);
    *evidence = (struct evidence){0};
}

static bool read_part(struct evidence *evidence, struct inputs *inputs, const struct evidence_file *file,
                      const struct part *part, const struct scenario_options *options, struct error *error)
{
    if (part->kind == PART_NCCL_TESTS) {
        inputs->has_logs = true;
        return true;
    }
    if (part->kind == PART_IBQUERYERRORS || part->kind == PART_PERFQUERY) {
        inputs->first_counted = inputs->first_counted ? inputs->first_counted : file;
        inputs->last_counted = file;
        return part->kind == PART_PERFQUERY
                   ? perfquery_read(&inputs->readings, part, error)
                   : ibqueryerrors_read(&inputs->readings, part, &evidence->gaps, error);
    }
    if (inputs->listing_count == MAX_LISTINGS)
        return error_set(error, ERROR_INPUT, "%s:%u: at most %d listings of a fabric can be compared",
                         part->file_name, part->first_line, MAX_LISTINGS);

    struct listing *listing = &inputs->listings[inputs->listing_count++];

    inputs->first_listed = inputs->first_listed ? inputs->first_listed : file;
    inputs->last_listed = file;
    if (!listing_load(listing, part, options, error))
        return false;
    text_print(&evidence->notes, "%s", text_string(&listing->fabric->import_notes));
    return true;
}

/* A file that is no tool's output can only be a design to replay logs on. Reading it names any other kind. */
static bool check_design(const struct inputs *inputs, const struct evidence_file *file,
                         const struct scenario_options *options, struct error *error)
{
    const char *text = file->text.bytes;

    if (text && !text[strspn(text, " \t\n")])
        return error_set(error, ERROR_INPUT,
                         "%s is empty, so the command that wrote it may have failed; run that again",
                         file->name);

    struct scenario *scenario = listing_read_scenario(file->name, text, options, error);
    const bool is_read = scenario != NULL;

    scenario_destroy(scenario);
    return is_read &&
           ((inputs->has_logs && !inputs->design && !inputs->listing_count) ||
            error_set(error, ERROR_INPUT,
                      "%s is a design, not a tool's output: diagnose it alone, or as the only fabric beside "
                      "nccl-tests logs. Counters go with the output of ibnetdiscover or iblinkinfo",
                      file->name));
}

static bool read_inputs(struct evidence *evidence, struct inputs *inputs,
                        const struct scenario_options *options, struct error *error)
{
    const struct evidence_file *end = evidence->files + evidence->file_count;

    for (const struct evidence_file *file = evidence->files; file < end; file++)
        for (uint32_t i = 0; i < file->parts.count; i++)
            if (!read_part(evidence, inputs, file, &file->parts.items[i], options, error))
                return false;
    for (const struct evidence_file *file = evidence->files; file < end; file++) {
        if (file->parts.count == 0 && !check_design(inputs, file, options, error))
            return false;
        inputs->design = file->parts.count ? inputs->design : file;
    }
    return true;
}

static bool is_older(const struct evidence_file *file, const struct evidence_file *other)
{
    return file->modified_s > 0 && file->modified_s < other->modified_s;
}

/* As `diagnose after.txt before.txt` gives: things only got better, and the file named last is the older. */
static bool note_backwards(const struct inputs *inputs, const struct growth *growth, struct text *notes)
{
    uint32_t fell = 0;
    uint32_t rose = 0;

    for (uint32_t i = 0; i < growth->count; i++) {
        fell |= growth->ports[i].cleared | growth->ports[i].wrapped;
        rose |= growth->ports[i].risen;
    }

    const struct evidence_file *first = fell ? inputs->first_counted : inputs->first_listed;
    const struct evidence_file *last = fell ? inputs->last_counted : inputs->last_listed;

    if (rose || !first || !is_older(last, first) ||
        (!fell && !cabling_only_improved(inputs->listings, &inputs->listings[inputs->listing_count - 1])))
        return false;
    text_print(notes, "%s is older than %s and has %s, so the files were read from last to first.\n",
               last->name, first->name, fell ? "lower counts" : "better links");
    return true;
}

static void reverse_listings(struct inputs *inputs)
{
    for (uint32_t i = 0; i < inputs->listing_count / 2; i++) {
        const struct listing first = inputs->listings[i];

        inputs->listings[i] = inputs->listings[inputs->listing_count - 1 - i];
        inputs->listings[inputs->listing_count - 1 - i] = first;
    }
}

struct survey {
    struct listing *listed; /* NULL when there is no listing */
    struct port_index index;
    struct growth growth;
};

static void survey_free(struct survey *survey)
{
    port_index_free(&survey->index);
    growth_free(&survey->growth);
}

static bool survey_inputs(struct survey *survey, struct inputs *inputs, bool reversed, struct error *error)
{
    survey->listed = inputs->listing_count ? cabling_choose(inputs->listings, inputs->listing_count) : NULL;
    return (!survey->listed || port_index_build(&survey->index, survey->listed->fabric) ||
            error_out_of_memory(error)) &&
           growth_measure(&survey->growth, &inputs->readings, &survey->index, reversed, error);
}

static void note_gaps(struct evidence *evidence, const struct inputs *inputs, const struct survey *survey)
{
    const struct text *unjudged = &inputs->readings.unjudged;
    uint32_t known = 0;
    uint32_t read = 0;
    bool swept = false;

    for (uint32_t i = 0; i < survey->growth.count; i++) {
        known |= survey->growth.ports[i].known;
        read += (survey->growth.ports[i].known & LINK_ERROR_COUNTERS) != 0;
    }
    for (uint32_t i = 0; i < inputs->readings.sweep_count; i++) {
        const uint32_t checked = inputs->readings.sweeps[i].ports_checked;

        if (checked && !swept)
            text_print(&evidence->notes, "ibqueryerrors checked %u port%s.\n", checked, plural(checked));
        swept |= checked > 0;
    }
    if (inputs->first_counted && !swept)
        text_print(&evidence->gaps, "The error counters of %s: add the whole output of `ibqueryerrors`.\n",
                   read ? "ports that the files do not list" : "any port");
    if (inputs->first_counted && !(known & TRAFFIC_COUNTERS))
        text_print(&evidence->gaps, "Traffic, without which every error counts against a link and congestion "
                                    "cannot be traced: add `ibqueryerrors --counters`.\n");
    if (survey->listed && survey->listed->is_partial)
        text_print(&evidence->gaps, "The links that %s does not list, and the shape of the fabric.\n",
                   survey->listed->part->file_name);
    if (unjudged->length)
        text_print(&evidence->gaps, "Counters above 0 that no rule judges: %.*s.\n",
                   (int32_t)unjudged->length - 2, unjudged->bytes);
}

static bool judge_inputs(struct evidence *evidence, struct inputs *inputs, json_t *findings,
                         struct error *error)
{
    struct survey survey = {0};
    bool ok = survey_inputs(&survey, inputs, false, error);

    if (ok && note_backwards(inputs, &survey.growth, &evidence->notes)) {
        survey_free(&survey);
        reverse_listings(inputs);
        ok = survey_inputs(&survey, inputs, true, error);
    }

    bool *reported = ok ? calloc(survey.growth.count + (size_t)1, sizeof *reported) : NULL;

    if (ok &&
        (!reported || (survey.listed && !cabling_merge(inputs->listings, inputs->listing_count, survey.listed,
                                                       &survey.index, &evidence->notes))))
        ok = error_out_of_memory(error);
    ok = ok && judge_evidence(&survey.growth, survey.listed, findings, reported, error);
    for (uint32_t i = 0; ok && i < inputs->listing_count; i++)
        if (inputs->listings[i].new_cables)
            ok = judge_listing(&inputs->listings[i], findings, error);
    if (ok) {
        remark_on_counters(&survey.growth, survey.listed, reported, &evidence->notes);
        note_gaps(evidence, inputs, &survey);
    }
    free(reported);
    survey_free(&survey);
    return ok;
}

static bool holds_log(const struct evidence_file *file)
{
    for (uint32_t i = 0; i < file->parts.count; i++)
        if (file->parts.items[i].kind == PART_NCCL_TESTS)
            return true;
    return false;
}

static json_t *replay_logs(const struct evidence *evidence, struct inputs *inputs, const char *preset,
                           const struct scenario_options *options, struct error *error)
{
    const struct listing *listed =
        inputs->listing_count ? cabling_choose(inputs->listings, inputs->listing_count) : NULL;
    struct scenario_options with_text = *options;
    struct nccl_log_fabric fabric = {.path = preset, .options = &with_text};
    json_t *runs = json_array();
    bool ok = runs || error_out_of_memory(error);

    if (inputs->design) {
        fabric.path = inputs->design->name;
        with_text.text = inputs->design->text.bytes;
    } else if (!preset && listed && listed->scenario) {
        fabric =
            (struct nccl_log_fabric){.path = listed->part->file_name, .snapshot = listed->scenario->snapshot};
    }
    for (uint32_t i = 0; ok && i < evidence->file_count; i++) {
        const struct evidence_file *file = &evidence->files[i];

        if (!holds_log(file))
            continue;

        json_t *more = nccl_log_diagnose(file->parts.items[0].file_name, file->text.bytes, file->text.length,
                                         &fabric, error);

        ok = more && (json_array_extend(runs, more) == 0 || error_out_of_memory(error));
        json_decref(more);
    }
    if (ok)
        return runs;
    json_decref(runs);
    return NULL;
}

json_t *evidence_diagnose(struct evidence *evidence, const char *preset,
                          const struct scenario_options *options, struct error *error)
{
    struct inputs inputs = {0};
    json_t *diagnosis = json_pack("{s[]}", "findings");
    bool ok = (diagnosis || error_out_of_memory(error)) && read_inputs(evidence, &inputs, options, error);

    if (ok && preset && (!inputs.has_logs || inputs.design))
        ok = error_set(error, ERROR_INPUT, "--preset is the fabric to replay nccl-tests logs on, but %s",
                       inputs.has_logs ? "a FILE gives one too" : "no FILE holds a log");
    if (ok && options->override_count && !inputs.has_logs && !inputs.listing_count)
        ok = error_set(error, ERROR_INPUT, "--%s acts on a fabric, but no FILE lists one",
                       options->overrides[0].option);
    ok = ok && judge_inputs(evidence, &inputs, json_object_get(diagnosis, "findings"), error);
    if (ok && inputs.has_logs) {
        json_t *runs = replay_logs(evidence, &inputs, preset, options, error);

        ok = runs && (json_object_set_new(diagnosis, "nccl_tests", runs) == 0 || error_out_of_memory(error));
    }
    readings_free(&inputs.readings);
    for (uint32_t i = 0; i < inputs.listing_count; i++)
        listing_free(&inputs.listings[i]);
    if (ok)
        return evidence_add_scope(evidence, diagnosis, error);
    json_decref(diagnosis);
    return NULL;
}
