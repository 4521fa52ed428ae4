#include "scenarios/live/page.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <microhttpd.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>

#include "emulator/http/address.h"
#include "scenarios/json/fields.h"
#include "scenarios/lab/request.h"
#include "scenarios/live/diagnosis.h"
#include "scenarios/live/resume.h"
#include "scenarios/metrics/event.h"
#include "scenarios/picture/html.h"

enum {
    KEY_BYTES = 33,
    REVISION_BYTES = 96,
    MOST_EVENTS = 200,
};

struct revision {
    char text[REVISION_BYTES];
};

struct live_page {
    struct recording *recording; /* NULL when memory ran out */
    const struct run *run;       /* whose jobs it is recording, or NULL */
    json_t *results;             /* of that run once it has ended, and the latest findings */
    json_t *verdict;             /* of the latest `apply`, with jobs or without */
    struct simulation *simulation;
    struct observer observer;
    json_t *events; /* the latest since `up`, by the testbed's clock */
    uint64_t events_dropped;
    uint64_t diagnosed;  /* the activity at which the findings in `results` were made */
    uint64_t edition;    /* starts at random, so that a restarted testbed repeats no revision */
    char key[KEY_BYTES]; /* empty when none is needed */
    char url[HTTP_URL_BYTES + sizeof "/?key=" + KEY_BYTES];
};

/* Each edge of a flap is an event of its own. */
static void on_struck(void *context, const struct fault *fault)
{
    struct live_page *page = context;
    struct fault now = *fault;

    if (!fault_fits(fault, page->simulation->fabric))
        return;
    now.at_ps = page->simulation->timeline.now_ps;
    if (now.changes & FAULT_FLAP)
        now.changes = (now.changes & ~(uint32_t)FAULT_FLAP) | FAULT_STATE;
    if (json_array_append_new(page->events, event_json(page->simulation->fabric, &now)) != 0 ||
        (json_array_size(page->events) > MOST_EVENTS && json_array_remove(page->events, 0) == 0))
        page->events_dropped++;
}

bool live_page_open(struct cloud *cloud, bool needs_key, struct error *error)
{
    uint64_t random[3];

    if (RAND_bytes((uint8_t *)random, sizeof random) != 1)
        return error_set(error, ERROR_MACHINE, "this machine gives no random numbers");

    struct live_page *page = cloud->page = calloc(1, sizeof *page);

    if (!page)
        return error_out_of_memory(error);
    page->edition = random[0];
    page->events = json_array();
    page->simulation = cloud->simulation;
    page->observer = (struct observer){.struck = on_struck, .context = page};
    simulation_add_observer(page->simulation, &page->observer);
    if (needs_key)
        (void)snprintf(page->key, sizeof page->key, "%016" PRIx64 "%016" PRIx64, random[1], random[2]);
    (void)snprintf(page->url, sizeof page->url, "%s/%s%s", cloud->url, needs_key ? "?key=" : "", page->key);
    cloud->page_url = page->url;
    page->recording = recording_start(cloud->simulation, NULL);
    return (page->recording && page->events) || error_out_of_memory(error);
}

void live_page_close(struct cloud *cloud)
{
    if (!cloud->page)
        return;
    recording_destroy(cloud->page->recording);
    json_decref(cloud->page->results);
    json_decref(cloud->page->verdict);
    json_decref(cloud->page->events);
    simulation_remove_observer(cloud->page->simulation, &cloud->page->observer);
    free(cloud->page);
    cloud->page = NULL;
    cloud->page_url = NULL;
}

static struct revision revision_of(const struct live_page *page, const struct simulation *simulation)
{
    struct revision revision;

    (void)snprintf(revision.text, sizeof revision.text, "%" PRIx64 "-%" PRIx64 "-%" PRIx64 "-%" PRIx64,
                   page->edition, simulation->timeline.now_ps, simulation->faults_struck, simulation->steps);
    return revision;
}

/* Grows with each fault and with traffic, but not as time merely passes. */
static uint64_t activity_of(const struct recording *recording)
{
    return recording->simulation->faults_struck + recording->busy_ps;
}

static void set_verdict(struct live_page *page, json_t *verdict, const char *scenario_name,
                        const json_t *results)
{
    picture_put_verdict(&verdict, scenario_name, results);
    json_decref(page->verdict);
    page->verdict = verdict;
    page->edition++;
}

void live_page_apply_ended(struct live_page *page, const char *scenario_name, const json_t *results)
{
    if (page)
        set_verdict(page, results ? json_object() : json_pack("{sb sb}", "passed", false, "unfinished", true),
                    scenario_name, results);
}

void live_page_run_began(struct live_page *page, const struct run *run)
{
    if (!page || run->batch->count == 0)
        return;
    recording_destroy(page->recording);
    json_decref(page->results);
    page->recording = recording_start(run->simulation, run->batch);
    page->results = NULL;
    page->run = run;
    set_verdict(page, json_object(), run->scenario->name, NULL);
}

void live_page_run_ended(struct live_page *page, const struct run *run, json_t *results)
{
    if (!page || page->run != run)
        return;
    json_decref(page->results);
    page->results = NULL;
    if (page->recording) {
        recording_catch_up(page->recording);
        page->results = picture_keep_results(page->recording, results);
        recording_leave_jobs(page->recording);
    }
    page->run = NULL;
    page->edition++;
    if (page->recording)
        page->diagnosed = activity_of(page->recording);
}

static bool has_key(const struct live_page *page, const struct http_request *request)
{
    const char *given = http_query(request, "key");

    return !page->key[0] ||
           (given && strlen(given) == KEY_BYTES - 1 && CRYPTO_memcmp(given, page->key, KEY_BYTES) == 0);
}

/* Reading the counters would change how a modelled run rounds them. */
static bool may_read_counters(const struct live_page *page, const struct nodes *nodes)
{
    return !page->run || nodes->pacer->holds[PACER_REAL_TIME];
}

/* A run's own findings stand until there is a fault or more traffic. */
static bool update_findings(struct live_page *page, const struct nodes *nodes)
{
    if ((page->results && page->diagnosed == activity_of(page->recording)) || !may_read_counters(page, nodes))
        return true;
    if (!page->results)
        page->results = json_object();
    if (json_object_update_new(page->results, diagnose_testbed(nodes)) != 0)
        return false;
    page->diagnosed = activity_of(page->recording);
    return true;
}

static void write_picture(const struct live_page *page, const struct nodes *nodes, const char *revision,
                          void (*write)(const struct picture *picture, struct text *out), struct text *out)
{
    const bool counts = may_read_counters(page, nodes);
    struct port_counters *counters =
        counts ? calloc(page->simulation->fabric->port_count, sizeof *counters) : NULL;
    json_t *shown = page->results ? json_copy(page->results) : json_object();

    put(&shown, "events", json_incref(page->events));
    put(&shown, "events_dropped", json_integer((json_int_t)page->events_dropped));
    if (counters)
        (void)nodes_read_counters(nodes, counters);

    const struct picture picture = {
        .recording = page->recording, .results = shown, .counters = counters, .revision = revision};

    if (!shown || (counts && !counters) || (page->verdict && json_object_update(shown, page->verdict) != 0))
        out->failed = true;
    else
        write(&picture, out);
    json_decref(shown);
    free(counters);
}

/* With ?since=REVISION the page's script gets the data alone, or nothing when it has the latest. */
static void show(struct live_page *page, const struct nodes *nodes, const char *since,
                 struct http_response *response)
{
    const struct revision revision = revision_of(page, nodes->pacer->simulation);

    response->status = MHD_HTTP_OK;
    if (since && strcmp(since, revision.text) == 0) {
        response->status = MHD_HTTP_NO_CONTENT;
        return;
    }
    if (page->recording)
        recording_catch_up(page->recording);
    if (!page->recording || !update_findings(page, nodes)) {
        response->body.failed = true;
        return;
    }
    write_picture(page, nodes, revision.text, since ? picture_write_data : picture_write_html,
                  &response->body);
    http_set_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                    since ? "application/json" : "text/html; charset=utf-8");
}

static void serve(void *context, const struct http_request *request, struct http_response *response)
{
    const struct cloud *cloud = context;

    if (!cloud->page || strcmp(request->path, "/") != 0) {
        http_refuse(&cloud->site, "/", MHD_HTTP_NOT_FOUND, "not_found", "Nothing is served at this path.",
                    response);
    } else if (!has_key(cloud->page, request)) {
        http_refuse(&cloud->site, "/", MHD_HTTP_FORBIDDEN, "forbidden",
                    "Beyond loopback the page needs its key; `railyard status` prints the whole address.",
                    response);
    } else if (lab_conceals(resume_snapshot(cloud->store), cloud->store)) {
        http_refuse(&cloud->site, "/", MHD_HTTP_FORBIDDEN, "forbidden", "This page" LAB_CONCEALED ".",
                    response);
    } else if (strcmp(request->method, "GET") != 0 && strcmp(request->method, "HEAD") != 0) {
        http_refuse(&cloud->site, "/", MHD_HTTP_METHOD_NOT_ALLOWED, "method_not_allowed",
                    "The page is read-only.", response);
        http_set_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    } else {
        pacer_catch_up(cloud->pacer);
        show(cloud->page, cloud->nodes, http_query(request, "since"), response);
        http_set_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
        http_set_header(response, "X-Content-Type-Options", "nosniff");
    }
}

const struct http_mount live_page_mount = {.prefix = "/", .serve = serve};
