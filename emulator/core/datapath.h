/* A data path: what real programs run on, and what carries their RDMA traffic into the model. */
#ifndef EMULATOR_CORE_DATAPATH_H
#define EMULATOR_CORE_DATAPATH_H

#include <stdbool.h>
#include <stdint.h>

#include "emulator/core/pacer.h"
#include "emulator/core/program.h"
#include "emulator/core/tap.h"
#include "emulator/core/tenancy.h"
#include "fabric-model/base/array.h"

enum node_state {
    NODE_OFF, /* it has run no program */
    NODE_STARTING,
    NODE_UP,
};

/* What a data path is given. All of it outlives the data path. */
struct datapath_context {
    struct pacer *pacer;
    const struct taps *taps;
    const struct tenancy *tenancy;
    bool private_tmp; /* each node is to have its own /tmp */
    bool gpus;        /* each node is to have emulated GPUs */
};

struct datapath {
    const char *name;
    /* What link rates are divided by while its programs run. */
    uint64_t rate_divisor;
    /* Its programs' RDMA crosses the fabric as frames, which needs the packet engine. */
    bool sends_frames;
    bool has_model_clock;
    bool has_gpus;

    /* Sets `*state`. What only programs need is set up when the first one starts. If it fails with `*state`
     * set, it has stopped itself and must still be destroyed. */
    bool (*create)(const struct datapath_context *context, void **state, struct error *error);
    /* Fetches and caches what its programs need. It may block for minutes, and says why on standard error, so
     * a client calls it in the place of a testbed that is not yet prepared. Both are NULL when nothing takes
     * long. */
    bool (*prepare)(struct error *error);
    bool (*is_prepared)(const void *state);
    /* Ends every node and program. It is done when the loop runs out of work. */
    void (*stop)(void *state);
    /* Called after the simulation is destroyed. */
    void (*destroy)(void *state);
    enum node_state (*node_state)(const void *state, uint32_t node);
    /* Adds the ports on which the node's programs listen through rdma_cm. NULL where the kernel keeps them.
     */
    bool (*rdma_cm_ports)(const void *state, uint32_t node, struct index_list *ports);
    /* As nodes_read_counters(). NULL if nothing can clear the counters. */
    uint64_t (*read_counters)(const void *state, struct port_counters *values);
    /* As nodes_vacate(). */
    void (*vacate)(void *state, uint32_t node, const char *reason);
    /* Makes room for the nodes that the fabric has gained. False when memory runs out. */
    bool (*grow)(void *state, const struct fabric *before);

    /* As in program.h. On success, program_report_end() follows. */
    bool (*run)(void *state, struct program *program, const struct program_request *request,
                struct error *error);
    bool (*write)(struct program *program, const void *bytes, size_t length);
    void (*close_input)(struct program *program);
    void (*pause_output)(struct program *program, bool paused);
    void (*signal)(struct program *program, int32_t signal);
    void (*resize)(struct program *program, struct terminal_size size);
};

/* The fabric's nodes, as one data path runs them. */
struct nodes {
    const struct datapath *datapath;
    void *state; /* the data path's own */
    struct pacer *pacer;
    struct tenancy tenancy;
    bool private_tmp;
    bool gpus;
    LIST_HEAD(, command_scope) command_scopes;
};

enum node_state nodes_state(const struct nodes *nodes, uint32_t node);
/* Ends the node's programs, which fail for this reason, a static string, and forgets all that they left
 * behind. On return the node sends and receives nothing. */
void nodes_vacate(struct nodes *nodes, uint32_t node, const char *reason);
/* Fills in every port's counters since they were last cleared. Returns the longest time that any has counted
 * for. */
uint64_t nodes_read_counters(const struct nodes *nodes, struct port_counters *values);
/* Appends the sentence that says how fast links are for real programs. */
void nodes_describe_rates(const struct nodes *nodes, struct text *text);

#endif
