/*
 * HTTP requests and their answers, apart from any socket. A site is a table of mounts; server.h serves one
 * over TCP, and http_call() asks it from within the process.
 */
#ifndef EMULATOR_HTTP_HTTP_H
#define EMULATOR_HTTP_HTTP_H

#include <jansson.h>
#include <stddef.h>
#include <stdint.h>

#include "fabric-model/base/text.h"

/* Every string but the body is valid UTF-8. */
struct http_request {
    const char *method;
    const char *target;    /* the path and query as they were sent */
    const char *path;      /* decoded */
    const json_t *query;   /* an object of decoded strings; of a repeated name, the last */
    const json_t *headers; /* an object of strings, with names in lower case */
    const char *body;      /* never NULL; a NUL follows it */
    size_t body_length;
    const char *origin; /* "http://HOST:PORT" as the client knows us, for links */
    /* Only from within the process: the role to act in, in place of credentials. Otherwise NULL. */
    const char *trusted_role;
};

/* Zero is a valid empty response. One that ran out of memory has `body.failed` set, and is sent as a 500. */
struct http_response {
    uint32_t status;
    json_t *headers;
    struct text body;
};

struct http_mount {
    const char *prefix; /* whole segments, such as "/v1"; "" takes every path. The longest match serves. */
    void (*serve)(void *context, const struct http_request *request, struct http_response *response);
    /* Words a refusal of the server's own, such as 413, in the mount's format. May be NULL. */
    void (*refuse)(uint32_t status, const char *code, const char *message, struct http_response *response);
};

struct http_site {
    const struct http_mount *const *mounts; /* ends in NULL */
    void *context;
    bool takes_any_host;      /* for a site that no browser of the user's can reach */
    const char *tls_identity; /* a certificate and its key in PEM, to be served over TLS; otherwise NULL */
};

/* A request as it arrives. Only the method and target are needed. */
struct http_message {
    const char *method;
    const char *target;    /* such as "/v1/vpcs?version=2025-01-01&generation=2" */
    const json_t *headers; /* names in any case */
    const char *body;      /* a NUL follows it */
    size_t body_length;
    const char *origin; /* by default http://localhost */
    const char *trusted_role;
};

/* Always fills the response, which the caller frees. */
void http_call(const struct http_site *site, const struct http_message *message,
               struct http_response *response);
/* Answers with an error, worded by the mount that the target belongs to. */
void http_refuse(const struct http_site *site, const char *target, uint32_t status, const char *code,
                 const char *message, struct http_response *response);

/* NULL when absent. A header's name is given in lower case. */
const char *http_header(const struct http_request *request, const char *name);
const char *http_query(const struct http_request *request, const char *name);
/* A query string or form as an object. NULL when it is malformed, or not UTF-8, or memory runs out. */
json_t *http_parse_form(const char *text, size_t length);

void http_set_header(struct http_response *response, const char *name, const char *value);
/* Sets the status and replaces the body. Takes over `body`; NULL stands for running out of memory. */
void http_respond_json(struct http_response *response, uint32_t status, json_t *body);
void http_response_free(struct http_response *response);

#endif
