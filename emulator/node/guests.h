/*
 * What the data paths share: a guest for each node that runs programs or gets traffic, connected to the
 * virtual switch. A data path's state starts with a struct guests, and most of its operations are the ones
 * here.
 */
#ifndef EMULATOR_NODE_GUESTS_H
#define EMULATOR_NODE_GUESTS_H

#include "emulator/guest/guest.h"
#include "emulator/node/vswitch.h"

struct guests;

/* As guest_launch(). */
typedef struct guest *guest_starter(struct guests *guests, uint32_t node, const struct guest_config *config,
                                    struct error *error);

struct guests {
    struct pacer *pacer;
    const struct fabric *fabric;
    const struct networks *networks;
    const struct tenancy *tenancy;
    guest_starter *start;
    struct vswitch *vswitch;
    LIST_HEAD(, guest_entry) all;
    uint32_t count;
    bool is_stopping;
    uint64_t names_revision; /* of the tenancy, when the instances last got their /etc/hosts */
    struct subscription subscription;
};

bool guests_open(struct guests *guests, const struct datapath_context *context, bool sends_frames,
                 guest_starter *start, struct error *error);
/* NULL while the node has no guest. */
struct guest *guests_find(const struct guests *guests, uint32_t node);

/* As in struct datapath. */
void guests_stop(void *state);
void guests_destroy(void *state);
enum node_state guests_node_state(const void *state, uint32_t node);
void guests_vacate(void *state, uint32_t node, const char *reason);
bool guests_grow(void *state, const struct fabric *before);
bool guests_run(void *state, struct program *program, const struct program_request *request,
                struct error *error);
bool guests_write(struct program *program, const void *bytes, size_t length);
void guests_close_input(struct program *program);
void guests_pause_output(struct program *program, bool paused);
void guests_signal(struct program *program, int32_t signal);
void guests_resize(struct program *program, struct terminal_size size);

#endif
