/* All that the page shows, as one JSON text. page/data.js describes and reads it; it is no public format. */
#ifndef SCENARIOS_PICTURE_DATA_H
#define SCENARIOS_PICTURE_DATA_H

#include <jansson.h>

#include "scenarios/picture/recording.h"

struct picture {
    const struct recording *recording;    /* caught up */
    const json_t *results;                /* from the functions below; may be NULL */
    const struct port_counters *counters; /* by port; may be NULL */
    const char *revision;                 /* of a live page, which asks for later ones; NULL in a report */
};

void picture_write_data(const struct picture *picture, struct text *out);
/*
 * What a picture shows of the results of the run being recorded, but for the verdict, as an object of its
 * own. Call it before the recording leaves the jobs. NULL for NULL, and when memory runs out.
 */
json_t *picture_keep_results(const struct recording *recording, const json_t *results);
/* Adds the scenario's name, and the verdict unless `results` is NULL. It fails as put() does. */
void picture_put_verdict(json_t **shown, const char *scenario_name, const json_t *results);

#endif
