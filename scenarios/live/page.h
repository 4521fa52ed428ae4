/* The picture of a running testbed, read-only at GET /: all that has happened since the last `apply` began.
 */
#ifndef SCENARIOS_LIVE_PAGE_H
#define SCENARIOS_LIVE_PAGE_H

#include "emulator/cloud/cloud.h"
#include "scenarios/run/run.h"

extern const struct http_mount live_page_mount;

/* Sets the cloud's `page` and `page_url`. With `needs_key`, only who knows that URL gets the page. */
bool live_page_open(struct cloud *cloud, bool needs_key, struct error *error);
void live_page_close(struct cloud *cloud);

/* These do nothing on a testbed without a page. The page follows the latest run that has jobs. */
void live_page_run_began(struct live_page *page, const struct run *run);
/* At the latest before the run is freed. `results` is NULL when there are none. */
void live_page_run_ended(struct live_page *page, const struct run *run, json_t *results);
/* Gives the page its verdict. Without results, the `apply` was refused or cut short, and has failed. */
void live_page_apply_ended(struct live_page *page, const char *scenario_name, const json_t *results);

#endif
