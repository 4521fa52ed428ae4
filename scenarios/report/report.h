/* Results as people and programs read them. Each takes the results alone, so they may come from a testbed. */
#ifndef SCENARIOS_REPORT_REPORT_H
#define SCENARIOS_REPORT_REPORT_H

#include <jansson.h>
#include <stdbool.h>

#include "fabric-model/base/error.h"
#include "fabric-model/base/text.h"

/* The files of --out that cannot be made from the results. Zero is empty. */
struct report_files {
    struct text ports_csv;
    struct text report_html;
};

void report_table(const json_t *results, struct text *out);
/* The part of the table that holds the jobs, the expectations and the verdict. */
void report_outcome(const json_t *results, struct text *out);
void report_json(const json_t *results, struct text *out);
/* Any JSON value on one line, with numbers as in the results. */
void report_value(const json_t *value, struct text *out);
/* Writes the files of --out into an existing folder. */
bool report_save(const json_t *results, const struct report_files *files, const char *folder,
                 struct error *error);
void report_files_free(struct report_files *files);

#endif
