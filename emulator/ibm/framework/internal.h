/* What the files of the framework share, and the kinds do not see. */
#ifndef EMULATOR_IBM_FRAMEWORK_INTERNAL_H
#define EMULATOR_IBM_FRAMEWORK_INTERNAL_H

#include "emulator/cloud/cloud.h"
#include "emulator/cloud/settings.h"
#include "emulator/ibm/resource.h"

#define IBM_ROOT "/v1/"

enum {
    IBM_MAX_DEPTH = 4, /* of kinds within kinds */
};

/* Why a call failed. */
struct ibm_problem {
    uint16_t status; /* 0 while it has not */
    const char *code;
    const char *message;
    const char *target;
    const char *target_type; /* "field", "parameter" or "header" */
};

struct ibm_call {
    struct cloud *cloud;
    struct store *store;
    const struct http_request *request; /* NULL for a step */
    json_t *owned;
    json_t *records;  /* by id: those read so far */
    json_t *catalogs; /* by type: those built so far */
    json_t *sent;     /* the body as it came */
    json_t *body;
    const char *argument;
    const char *field_prefix; /* "primary_ip." while that prototype is created */
    json_t *reply;
    const char *etag;
    struct ibm_problem problem;
};

/* call.c: a call is one transaction. Ending commits it or, after a failure, rolls it back. */
void ibm_call_begin(struct ibm_call *call, struct cloud *cloud, const struct http_request *request);
bool ibm_call_end(struct ibm_call *call);
void ibm_call_free(struct ibm_call *call);
/* Marks the refusal just made as being about a "parameter" or a "header". Returns false. */
bool ibm_blame(struct ibm_call *call, const char *target_type);
/* Whether `word` is in a list with one `separator` between its words. */
bool ibm_among(const char *words, char separator, const char *word);

/* record.c */
const char *ibm_store_kind(struct ibm_call *call, const struct ibm_kind *kind);
/* The call's copy of a stored record; NULL for one that is not IBM's. */
json_t *ibm_adopt(struct ibm_call *call, const struct store_record *stored);
json_t *ibm_adopt_page(struct ibm_call *call, struct store_page page);
/* Gives a record that has its id the keys that say what and where it is. */
bool ibm_locate(struct ibm_call *call, json_t *record, const struct ibm_kind *kind, const json_t *parent);
bool ibm_insert(struct ibm_call *call, json_t *record);
/* The row named `name`, or NULL. */
const struct ibm_field *ibm_field_find(const struct ibm_field *fields, const char *name);
/* "cluster network subnet" */
const char *ibm_noun(struct ibm_call *call, const struct ibm_kind *kind);

/* check.c: merges a PATCH into `object`. */
bool ibm_merge(struct ibm_call *call, const struct ibm_field *fields, json_t *object, json_t *patch);
/* identity.c: the id that a reference in a request stands for. */
json_t *ibm_check_reference(struct ibm_call *call, const struct ibm_field *field, const char *path,
                            json_t *value);

/* name.c */
const char *ibm_invent_name(struct ibm_call *call, const struct ibm_kind *kind, const char *scope);

/* change.c */

/* delete.c */
const char *ibm_in_use_code(const struct ibm_kind *kind);

/* transition.c */
/* Puts a record into the state it has during a creation or deletion, and arranges for the end of that. */
bool ibm_begin_creation(struct ibm_call *call, json_t *record);
bool ibm_begin_deletion(struct ibm_call *call, json_t *record);
/* After a commit, which may have added a step. */
void ibm_watch_steps(struct cloud *cloud);

/* query.c: the first two refuse a parameter that is not taken, besides the version and the page. */
bool ibm_check_parameters(struct ibm_call *call, const char *taken);
bool ibm_check_filters(struct ibm_call *call, const struct ibm_kind *kind, bool *filtered);
bool ibm_passes_filters(struct ibm_call *call, const struct ibm_kind *kind, json_t *record);

/* list.c */
bool ibm_reply_list(struct ibm_call *call, const struct ibm_kind *kind, json_t *parent);

/* route.c: what a method and a path stand for. */
enum ibm_operation {
    IBM_NOT_EMULATED,
    IBM_WRONG_METHOD,
    IBM_OPERATION_LIST,
    IBM_OPERATION_CREATE,
    IBM_OPERATION_GET,
    IBM_OPERATION_PATCH,
    IBM_OPERATION_DELETE,
    IBM_OPERATION_ROUTE,
};

struct ibm_match {
    enum ibm_operation operation;
    const struct ibm_kind *kind;
    const struct ibm_route *route;
    struct {
        const struct ibm_kind *kind;
        const char *id;
    } resources[IBM_MAX_DEPTH]; /* those that the path names, outermost first */
    uint32_t depth;
    const char *argument;
};

struct ibm_match ibm_match(struct ibm_call *call, const char *method, const char *path);
/* "GET, POST" */
const char *ibm_allowed_methods(struct ibm_call *call, const char *path);

/* operation.c: carries out a match, and gives the status of its success. */
uint16_t ibm_operate(struct ibm_call *call, const struct ibm_match *match);

#endif
