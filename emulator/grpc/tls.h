/*
 * TLS for a server that no public authority would vouch for. A new authority signs one certificate and its
 * key is thrown away, so trusting it opens a client to no other name.
 */
#ifndef EMULATOR_GRPC_TLS_H
#define EMULATOR_GRPC_TLS_H

#include <openssl/ssl.h>

#include "fabric-model/base/text.h"

/*
 * `names` are such as "DNS:localhost,IP:127.0.0.1". Appends, in PEM, the authority's certificate for clients,
 * and the server's certificate and private key. Neither expires.
 */
bool tls_issue(const char *names, struct text *authority, struct text *identity, struct error *error);
/* Offers HTTP/2 alone. NULL when the identity is damaged or memory runs out. */
SSL_CTX *tls_server_context(const char *identity);

#endif
