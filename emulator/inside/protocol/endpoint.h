/* Addresses on an instance's loopback, at which its node listens and the emulator answers. */
#ifndef EMULATOR_INSIDE_PROTOCOL_ENDPOINT_H
#define EMULATOR_INSIDE_PROTOCOL_ENDPOINT_H

#include <stdint.h>

enum {
    MAX_ENDPOINTS = 4,
    AUTHORITY_BYTES = 2048,
    ENDPOINT_HTTP_PORT = 80,
    ENDPOINT_HTTPS_PORT = 443,
};

/* In host byte order. Port 0 stands for none. */
struct node_endpoint {
    uint32_t address;
    uint16_t port;
};

/* Zero for a node that has no cloud. */
struct node_cloud {
    struct node_endpoint endpoints[MAX_ENDPOINTS];
    char authority[AUTHORITY_BYTES]; /* the certificate, in PEM, that vouches for the cloud's host names */
};

#endif
