/* One request to IBM's API, or one step of a transition: what it was given, what it owns, how it ended. */
#ifndef EMULATOR_IBM_CALL_H
#define EMULATOR_IBM_CALL_H

#include <stdbool.h>
#include <stdint.h>

#include <jansson.h>

#include "fabric-model/base/error.h"

#define IBM_RESOURCE_GROUP_ID "fee82deba12e4c0fb69c3b09d1f12345"
#define IBM_RESOURCE_GROUP_NAME "Default"
#define IBM_MORE_INFO "https://cloud.ibm.com/apidocs/vpc"

struct cloud;
struct ibm_call;

/* Does `work` as a call and a transaction of its own, for what no request asks for. */
bool ibm_run(struct cloud *cloud, bool (*work)(struct ibm_call *call, void *context), void *context,
             struct error *error);

struct cloud *ibm_cloud(const struct ibm_call *call);
/* "http://127.0.0.1:8080", as the client wrote it. */
const char *ibm_origin(const struct ibm_call *call);
/* The present in RFC 3339, later at each use so that `created_at` gives the order of creation. */
const char *ibm_timestamp(struct ibm_call *call);
/* A query parameter, or NULL. */
const char *ibm_query(const struct ibm_call *call, const char *name);
/* Refuses the value of one, which must be as `rule` says. Returns false. */
bool ibm_bad_parameter(struct ibm_call *call, const char *name, const char *rule);
/* For a route: the checked body (an empty object if none came), and the segment that stood for its "{id}". */
json_t *ibm_body(const struct ibm_call *call);
const char *ibm_argument(const struct ibm_call *call);
/* What stood for the second "{id}" of a route that ends with one. */
const char *ibm_last_segment(const struct ibm_call *call);
/* Sets the body of a route's answer. False for NULL. */
bool ibm_reply(struct ibm_call *call, json_t *body);

/* Values that the call owns. The format is json_pack()'s: use "O" for a value, never "o". */
json_t *ibm_json(struct ibm_call *call, const char *format, ...);
json_t *ibm_parse(struct ibm_call *call, const char *json);
/* Takes over a new reference, such as json_deep_copy()'s; NULL counts as running out of memory. */
json_t *ibm_own(struct ibm_call *call, json_t *value);
/* Never NULL. */
const char *ibm_print(struct ibm_call *call, const char *format, ...) PRINTF_LIKE(2);

/* Ends the call with IBM's error envelope. `field` (or NULL) is the target; inside ibm_resolve() it gains the
 * prototype's path. */
void ibm_refusal(struct ibm_call *call, uint16_t status, const char *code, const char *field,
                 const char *format, ...) PRINTF_LIKE(5);
/* Yields false, so that a hook can write `return ibm_refuse(...)`. */
#define ibm_refuse(...) (ibm_refusal(__VA_ARGS__), error_false())
/* A failure of ours, such as the store's: a 5xx with the cause. Both return false. */
bool ibm_fail(struct ibm_call *call, const struct error *error);
bool ibm_out_of_memory(struct ibm_call *call);
bool ibm_failed(const struct ibm_call *call);

#endif
