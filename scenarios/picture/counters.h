/* The counters of both ends of every link, for the page. Ports that counted the same share a row. */
#ifndef SCENARIOS_PICTURE_COUNTERS_H
#define SCENARIOS_PICTURE_COUNTERS_H

#include "fabric-model/base/text.h"
#include "fabric-model/engine/counters.h"
#include "fabric-model/topology/fabric.h"

/* Writes the member "counters". `links` has the first end of each link. */
void picture_write_counters(const struct fabric *fabric, const struct port_counters *counters,
                            const struct index_list *links, struct text *out);

#endif
