/* A data path: what real programs run on, and what carries their RDMA traffic into the model. */
#ifndef EMULATOR_CORE_DATAPATH_H
#define EMULATOR_CORE_DATAPATH_H

#include <stdbool.h>
#include <stdint.h>

#include "emulator/core/program.h"
#include "fabric-model/base/array.h"

struct fabric;

enum node_state {
    NODE_OFF,
    NODE_STARTING,
    NODE_UP,
};

struct datapath {
    const char *name;
    /* What link rates are divided by while its programs run. */
    uint64_t rate_divisor;
    /* Its programs' frames cross the fabric, which takes the packet engine. */
    bool sends_frames;
    bool has_model_clock;

    /* Returns its state. What only programs need waits for the first of them. One that fails after it has
     * set the testbed's `datapath_state` stops itself, and is destroyed later. */
    void *(*create)(struct testbed *testbed, struct error *error);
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
    bool (*rdma_cm_ports)(const struct testbed *testbed, uint32_t node, struct index_list *ports);
    /* As testbed_vacate(). The reason is static. On return the node sends and receives nothing. */
    void (*vacate)(void *state, uint32_t node, const char *reason);
    /* Makes room for the nodes that the fabric has gained. False when memory runs out. */
    bool (*grow)(void *state, const struct fabric *before);
    /* A machine has come, gone or been renamed. */
    void (*refresh_names)(void *state);

    /* As in program.h. On success, program_report_end() follows. */
    bool (*run)(void *state, struct program *program, const struct program_request *request,
                struct error *error);
    bool (*write)(struct program *program, const void *bytes, size_t length);
    void (*close_input)(struct program *program);
    void (*pause_output)(struct program *program, bool paused);
    void (*signal)(struct program *program, int32_t signal);
};

#endif
