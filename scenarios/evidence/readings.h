/* What ibqueryerrors and perfquery printed, port by port and in the order of the files. */
#ifndef SCENARIOS_EVIDENCE_READINGS_H
#define SCENARIOS_EVIDENCE_READINGS_H

#include "fabric-model/topology/fabric.h"
#include "scenarios/evidence/counters.h"
#include "scenarios/evidence/parts.h"

enum {
    ALL_PORTS = 255, /* the number under which a switch gives the sum of its ports */
    MAX_READINGS = 1 << 20,
    MAX_SWEEPS = 64,
};

/* Only readings of one layout and one host are compared, since others may have been taken at one time. */
enum layout {
    LAYOUT_ERRORS,   /* ibqueryerrors */
    LAYOUT_TRAFFIC,  /* ibqueryerrors --counters */
    LAYOUT_BASIC,    /* perfquery */
    LAYOUT_EXTENDED, /* perfquery -x */
    LAYOUTS,
};

/* 0 and "" stand for what the tool did not print. */
struct port_address {
    uint64_t guid;
    uint32_t lid, number;
    uint32_t host; /* that read it, numbered from 1 */
    char description[MAX_NAME_BYTES];
};

/* From `ibqueryerrors -r`. */
struct link_info {
    bool known, down;
    enum link_speed speed, best_speed;
    uint8_t width, best_width; /* 0 when it is down */
    struct port_address far;
};

struct reading {
    struct port_address port;
    struct link_info link;
    enum layout layout;
    uint32_t sweep;            /* with LAYOUT_ERRORS */
    uint32_t known, saturated; /* sets of counters */
    uint64_t values[COUNTER_KINDS];
};

/* One run of ibqueryerrors. It leaves out the counters that are 0, and the ports that have no others. */
struct sweep {
    uint32_t host;
    uint32_t hidden;        /* the counters that it suppressed, or gave a threshold */
    uint32_t ports_checked; /* 0 without a summary */
    uint32_t nodes_checked, bad_ports, listed_ports, failures;
};

struct readings {
    struct reading *items;
    uint32_t count, capacity;
    struct sweep sweeps[MAX_SWEEPS];
    uint32_t sweep_count;
    struct name_map hosts;
    struct text unjudged; /* "NAME, " for other counters that were above 0 */
};

/* Each appends a part's readings, and borrows its host's name. `notes` gets a line for each thing that the
 * part cannot show. */
bool ibqueryerrors_read(struct readings *readings, const struct part *part, struct text *notes,
                        struct error *error);
bool perfquery_read(struct readings *readings, const struct part *part, struct error *error);
void readings_free(struct readings *readings);

/* For the two readers. A host has the same number in every file. False when memory runs out. */
bool readings_number_host(struct readings *readings, const struct part *part, uint32_t *host);
/* The new reading is zeroed, and valid until the next is added. */
struct reading *readings_add(struct readings *readings, struct error *error);
/* `wide` says that the counter has 64 bits. */
void readings_set(struct readings *readings, const char *name, size_t length, uint64_t value, bool wide);
/* Each skips blanks and moves `at` past what it reads. A number is decimal, or hexadecimal after "0x". */
bool take_word(const char **at, const char *word);
bool take_count(const char **at, uint64_t most, uint64_t *count);

#endif
