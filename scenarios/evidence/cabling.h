/* Makes one fabric of the listings of it, from ibnetdiscover and iblinkinfo, that were taken at different
 * times. */
#ifndef SCENARIOS_EVIDENCE_CABLING_H
#define SCENARIOS_EVIDENCE_CABLING_H

#include "fabric-model/formats/iblinkinfo_rows.h"
#include "scenarios/evidence/port_index.h"
#include "scenarios/spec/scenario.h"
#include "scenarios/spec/snapshot.h"

struct listing {
    const struct part *part;
    struct fabric *fabric;
    struct scenario *scenario; /* owns the fabric of a whole listing */
    bool is_partial;           /* as from `iblinkinfo -S` */
    struct link_rows rows;     /* of a partial listing, whose fabric does not show which ports are down */
    uint32_t new_cables;       /* that the merged fabric lacks; any that went down since are so in its own */
    bool stands_alone;         /* it has some, and no later listing replaces it */
};

/* Reads a whole listing, or a design, whose text is at hand. Without the text, `name` is looked up. */
struct scenario *listing_read_scenario(const char *name, const char *text,
                                       const struct scenario_options *options, struct error *error);
/* Free it after a failure too. */
bool listing_load(struct listing *listing, const struct part *part, const struct scenario_options *options,
                  struct error *error);
void listing_free(struct listing *listing);

/* Of at least one, earliest first: the last whole listing with the most cables, or else the last of all. */
struct listing *cabling_choose(struct listing *listings, uint32_t count);
/*
 * Brings the chosen listing, of which `index` is, up to date. A cable runs as it was last listed, could run
 * as fast as it was ever listed, and is down if a later whole listing lacks it or a later row says so. False
 * when memory runs out.
 */
bool cabling_merge(struct listing *listings, uint32_t count, struct listing *chosen,
                   const struct port_index *index, struct text *notes);
/* Whether some cable came up or got faster, and none went down or got slower. False without memory too. */
bool cabling_only_improved(const struct listing *earlier, const struct listing *later);
/* Sets a cable as `ibqueryerrors -r` showed it. */
void cabling_apply(struct fabric *fabric, uint32_t port, const struct link_info *link);

#endif
