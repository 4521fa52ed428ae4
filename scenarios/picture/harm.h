/*
 * Which jobs a finding hurt: the one that it is about, or else those whose traffic met its place while the
 * trouble lasted. That is certain at a job's own NICs, and between switches on the static route of a pair.
 * Elsewhere the way is only a possible one. A link that is down counts by the routes of the whole fabric.
 */
#ifndef SCENARIOS_PICTURE_HARM_H
#define SCENARIOS_PICTURE_HARM_H

#include <jansson.h>

#include "scenarios/picture/recording.h"

/* A copy of the results' findings, each with the lists "hurt" and "maybe_hurt". NULL when memory runs out. */
json_t *harm_name_jobs(const struct recording *recording, const json_t *results);

#endif
