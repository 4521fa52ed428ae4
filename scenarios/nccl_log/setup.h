/* What was run, from a log's header or, where that is missing or trimmed, from its rows. */
#ifndef SCENARIOS_NCCL_LOG_SETUP_H
#define SCENARIOS_NCCL_LOG_SETUP_H

#include <jansson.h>

#include "fabric-model/base/text.h"
#include "scenarios/nccl_log/reader.h"

struct setup {
    const struct logged_run *run;
    enum collective collective;
    enum algorithm algorithm;
    uint32_t ranks;
    uint32_t nodes, gpus_per_node; /* 0 until they are known */
    bool lists_hosts;              /* run->hosts are all the nodes */
    json_t *notes;                 /* a sentence for each thing that was inferred or assumed */
};

/* In these two, false means that the run cannot be replayed, and the error says why. */
bool setup_infer(struct setup *setup, struct error *error);
/* Fills nodes that have so many GPUs, unless the log says where its ranks were. */
bool setup_place(struct setup *setup, uint32_t node_gpus, struct error *error);

void setup_note(struct setup *setup, const char *format, ...) PRINTF_LIKE(2);
double setup_busbw_gbs(const struct setup *setup, uint64_t size_bytes, double time_us);

#endif
