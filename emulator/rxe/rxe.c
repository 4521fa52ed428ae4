/* The rxe data path: each guest is a QEMU machine with the kernel's Soft-RoCE. */
#include "emulator/rxe/rxe.h"

#include <inttypes.h>
#include <stdlib.h>

#include "emulator/node/guests.h"
#include "emulator/rxe/qemu.h"
#include "fabric-model/base/units.h"

/* A guest under software emulation moves 100 to 300 Mb/s, so NDR is slowed to 40 Mb/s. */
#define RATE_DIVISOR 10000
/* What a guest that runs ordinary RDMA tools takes from the host, with QEMU itself. */
#define GUEST_COST_BYTES (UINT64_C(400) << 20)

struct rxe {
    struct guests guests;
    struct vm_image image;
    bool has_image;
};

static bool check_memory(const struct rxe *rxe, struct error *error)
{
    uint64_t memory_bytes = uv_get_total_memory();
    uint64_t limit_bytes = uv_get_constrained_memory();
    if (limit_bytes && limit_bytes < memory_bytes)
        memory_bytes = limit_bytes;
    if ((rxe->guests.count + 1) * GUEST_COST_BYTES <= memory_bytes)
        return true;
    return error_set(error, ERROR_MACHINE,
                     "%" PRIu32 " guests of %s fill this machine's memory; run programs on fewer nodes",
                     rxe->guests.count, units_size(GUEST_COST_BYTES).text);
}

static struct guest *start_guest(struct guests *guests, uint32_t node, const struct guest_config *config,
                                 struct error *error)
{
    (void)node;
    struct rxe *rxe = (struct rxe *)guests;
    rxe->has_image = rxe->has_image || vm_image_prepare(&rxe->image, stderr, error);
    if (!rxe->has_image || !check_memory(rxe, error))
        return NULL;
    return qemu_start(guests->pacer->loop, &rxe->image, config, error);
}

static bool prepare(struct error *error)
{
    struct vm_image image;
    return vm_image_prepare(&image, stderr, error);
}

static bool is_prepared(const void *state)
{
    return ((const struct rxe *)state)->has_image;
}

static bool create(const struct datapath_context *context, void **state, struct error *error)
{
    struct rxe *rxe = calloc(1, sizeof *rxe);
    if (rxe ? guests_open(&rxe->guests, context, rxe_datapath.sends_frames, start_guest, error)
            : error_out_of_memory(error))
        *state = rxe;
    else
        free(rxe);
    return *state != NULL;
}

const struct datapath rxe_datapath = {
    .name = "rxe",
    .rate_divisor = RATE_DIVISOR,
    .sends_frames = true,
    .create = create,
    .prepare = prepare,
    .is_prepared = is_prepared,
    .stop = guests_stop,
    .destroy = guests_destroy,
    .vacate = guests_vacate,
    .node_state = guests_node_state,
    .grow = guests_grow,
    .run = guests_run,
    .write = guests_write,
    .close_input = guests_close_input,
    .pause_output = guests_pause_output,
    .signal = guests_signal,
    .resize = guests_resize,
};
