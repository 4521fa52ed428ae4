/* Where the server listens, and the names by which clients may call it. */
#ifndef EMULATOR_HTTP_ADDRESS_H
#define EMULATOR_HTTP_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#include "fabric-model/base/error.h"

#define HTTP_DEFAULT_ADDRESS "127.0.0.1:0"

enum {
    HTTP_HOST_BYTES = 256,
    HTTP_URL_BYTES = HTTP_HOST_BYTES + 16,
};

struct http_address {
    char host[INET6_ADDRSTRLEN]; /* numeric, without brackets */
    uint16_t port;               /* 0 for any that is free */
};

/* ADDR:PORT, where ADDR is numeric (IPv6 in brackets), or `localhost` or nothing for loopback. */
bool http_address_parse(const char *text, struct http_address *address, struct error *error);
bool http_address_is_loopback(const struct http_address *address);
/* How a client on this machine reaches it. */
void http_address_url(const struct http_address *address, char url[HTTP_URL_BYTES]);
/* A socket that listens there, or -1. Fills in a port that was 0. */
int http_address_listen(struct http_address *address, struct error *error);
/* With port 0 it tries `last_port` first, so that what `railyard env` printed stays valid across a restart.
 */
int http_address_listen_again(struct http_address *address, uint16_t last_port, struct error *error);
/*
 * Whether a Host header names this server. A web page can point a name of its own at our address, and so
 * reach us from the user's browser; it cannot make the browser send any of the names accepted here.
 */
bool http_address_accepts_host(const struct http_address *address, const char *header);

#endif
