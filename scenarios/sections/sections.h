/* The sections of a scenario, each read into the reader's scenario by a file of its own, in this order. */
#ifndef SCENARIOS_SECTIONS_SECTIONS_H
#define SCENARIOS_SECTIONS_SECTIONS_H

#include "fabric-model/base/time.h"
#include "scenarios/sections/reader.h"
#include "scenarios/spec/expectation.h"

/* Times that the model adds up and multiplies stay far below the 213 days that its clock can count. */
#define MAX_LATENCY_PS (10 * PS_PER_S)
#define MAX_INTERVAL_PS (3600 * PS_PER_S)

enum {
    SCENARIO_VERSION = 1,
    MAX_JOBS = 100000,
    MAX_EVENTS = 1000000,
};

/* A section that is absent comes as VALUE_NOTHING. */
bool read_fabric(struct reader *reader, const struct value *section);
bool read_networks(struct reader *reader, const struct value *section);
bool read_cloud(struct reader *reader, const struct value *section);
bool read_steps(struct reader *reader, const struct value *section);
bool read_jobs(struct reader *reader, const struct value *section);
bool read_events(struct reader *reader, const struct value *section);
bool read_expectations(struct reader *reader, const struct value *section);

/* `name` is the value of `fabric.hardware`, or NULL for the default. */
bool read_hardware(struct reader *reader, const struct value *name, struct hardware *hardware);
bool read_shipped_hardware(const char *name, struct hardware *hardware, struct error *error);

bool is_fabric_key(const char *name);

/* Into a struct fabric_settings. */
bool read_lanes(const struct field *field, struct error *error);
/* Into an enum routing. */
bool read_routing(const struct field *field, struct error *error);
/* Into a bool. */
bool read_congestion_control(const struct field *field, struct error *error);
/* "Gen4 x8", "Gen4" or "x8", into a struct pcie_slot. */
bool read_pcie(const struct field *field, struct error *error);
/* Into a struct cloud_settings. */
bool read_transitions(const struct field *field, struct error *error);
/* Into a double. */
bool read_slowdown(const struct field *field, struct error *error);

/* Ends an expectation's subject at its operator, and returns the object. NULL when there is no operator. */
char *expectation_split(char *text, enum comparison *comparison);
/* A number with a unit is turned into the unit that the field's name ends in. */
bool expectation_read_number(const char *text, const char *field, double *number, struct error *error);

/* NO_INDEX, with an error that suggests a near name. */
uint32_t reader_find_job(const struct reader *reader, const char *name);

/* The last three. */
bool read_work(struct reader *reader, const struct value *root);
/* All of them, and the keys at the top. */
bool read_scenario(struct reader *reader, const struct value *root);

/* The modelled kinds of job, then commands, then NULL. */
const struct job_kind *job_kind_at(uint32_t index);
/* For a key that is no kind's own, such as `nodes`. */
bool job_kind_takes(const struct job_kind *kind, const char *name);
bool job_kind_requires(const struct job_kind *kind, const char *name);

#endif
