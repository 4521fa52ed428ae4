/*
 * The cloud of a testbed: what the providers share. The store is the one source of truth, a request is one
 * transaction, and the live model follows the store after a commit.
 */
#ifndef EMULATOR_CLOUD_CLOUD_H
#define EMULATOR_CLOUD_CLOUD_H

#include "emulator/core/datapath.h"
#include "emulator/http/http.h"
#include "emulator/store/store.h"

struct cloud;
struct cloud_settings;

/* Something that lives as long as the cloud. scenarios/live/cloud.c lists the parts and the mounts. */
struct cloud_part {
    /* Restores its state from the store. Called outside any transaction, in the order of the list. */
    bool (*start)(struct cloud *cloud, struct error *error);
    /* In reverse order, for each part that started. The loop runs once more afterwards. May be NULL. */
    void (*stop)(struct cloud *cloud);
};

struct cloud {
    struct nodes *nodes;
    struct pacer *pacer;
    struct simulation *simulation;
    struct store *store;
    const struct cloud_settings *settings;
    struct http_site site;    /* the context of its mounts is this cloud */
    const char *url;          /* where the site is served, with no path; NULL when it is not */
    const char *grpc_address; /* HOST:PORT; NULL when gRPC is not served */

    struct live_page *page; /* the picture at GET /, which a layer above draws; NULL when there is none */
    const char *page_url;

    uint64_t history_offset_ps; /* from the model's clock to the history's, modulo 2^64; 0 until it is set */

    /* Each is set by its own part. */
    struct machines *machines;
    struct iam *iam;
    struct ibm *ibm;
    struct metadata *metadata;
    struct user_data *user_data;

    const struct cloud_part *const *parts;
    uint32_t started_parts;
};

/* All is borrowed, and both lists end in NULL. */
struct cloud_config {
    struct nodes *nodes;
    struct store *store;
    const struct cloud_settings *settings;
    const struct cloud_part *const *parts;
    const struct http_mount *const *mounts;
};

struct cloud *cloud_create(const struct cloud_config *config, struct error *error);
/* Before the testbed is destroyed. */
void cloud_destroy(struct cloud *cloud);

#endif
