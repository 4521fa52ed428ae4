/*
 * A testbed: one libuv loop that owns a fabric in motion and the real programs on its nodes. `railyard up`
 * keeps one in the background, and `railyard run` makes its own for a scenario with commands. It only
 * assembles the parts, and hands each what it needs.
 */
#ifndef EMULATOR_TESTBED_H
#define EMULATOR_TESTBED_H

#include <stdbool.h>
#include <stdint.h>

#include <uv.h>

#include "emulator/core/datapath.h"
#include "emulator/core/pacer.h"
#include "fabric-model/simulation/simulation.h"

enum {
    TESTBED_STOP_SIGNALS = 3,
};

struct testbed_config {
    struct fabric *fabric; /* borrowed, like the networks */
    struct networks *networks;
    uint64_t seed;
    const char *engine; /* NULL for the default; a data path may insist on its own */
    const struct datapath *datapath;
    bool private_tmp; /* each node has its own /tmp */
    bool gpus;        /* each node has emulated GPUs */
};

struct testbed {
    uv_loop_t loop;
    struct fabric *fabric;
    struct networks *networks;
    struct simulation *simulation; /* its `host` is `nodes` */
    struct pacer pacer;
    struct nodes nodes;
    struct taps taps;
    uv_signal_t signals[TESTBED_STOP_SIGNALS];
    int32_t stop_signal; /* the one that ended testbed_run(), or 0 */
    struct sigaction sigpipe_before;
};

/* The process ignores SIGPIPE until the testbed is destroyed. */
struct testbed *testbed_create(const struct testbed_config *config, struct error *error);
/* SIGINT, SIGTERM and SIGHUP now stop the testbed. Only its loop hears them, so run that soon. */
void testbed_catch_signals(struct testbed *testbed);
/* Serves until testbed_stop() or such a signal. False when the model fails. */
bool testbed_run(struct testbed *testbed, struct error *error);
void testbed_stop(struct testbed *testbed);
/* Ends every node and waits until it is gone. Close what else was opened on the loop first. */
void testbed_destroy(struct testbed *testbed);

#endif
