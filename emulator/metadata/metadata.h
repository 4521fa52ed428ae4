/*
 * What an instance's programs reach of their cloud: its metadata service and its API. Each node listens on
 * its own loopback and hands the sockets over, so a client cannot lie about which instance it is on.
 */
#ifndef EMULATOR_METADATA_METADATA_H
#define EMULATOR_METADATA_METADATA_H

#include "emulator/cloud/cloud.h"
#include "emulator/grpc/grpc.h"

/* The testbed's own servers. An instance has them at the same ports, so `railyard env` holds there too. */
struct metadata_config {
    uint16_t http_port, grpc_port;
    struct grpc_service grpc;
    const char *grpc_identity; /* copied */
};

/* Sets cloud->metadata, before any node starts. */
bool metadata_open(struct cloud *cloud, const struct metadata_config *config, struct error *error);
/* Before the cloud is destroyed, whether or not it was opened. The loop must run once more. */
void metadata_close(struct cloud *cloud);

#endif
