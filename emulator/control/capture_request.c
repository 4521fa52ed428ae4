/* Streams a link's frames to a client. A slow client misses frames; it never slows the fabric. */
#include <stdlib.h>

#include "emulator/control/requests.h"
#include "emulator/core/tap.h"

enum {
    CAPTURE_BACKLOG_BYTES = 16 * 1024 * 1024,
};

struct capture {
    struct tap tap;
    uint64_t missed;
};

static void on_seen(void *context, uint64_t time_ns, const uint8_t *frame, uint32_t length)
{
    struct control_call *call = context;
    struct capture *capture = call->state;
    struct text message = {0};
    text_append(&message, &(struct control_frame){time_ns, capture->missed}, sizeof(struct control_frame));
    text_append(&message, frame, length);
    if (message.failed || control_backlog_bytes(call) > CAPTURE_BACKLOG_BYTES)
        capture->missed++;
    else
        control_send(call, CONTROL_FRAME, message.bytes, message.length);
    text_free(&message);
}

static void announce(struct control_call *call, uint32_t port)
{
    const struct fabric *fabric = control_simulation(call)->fabric;
    char near[PORT_NAME_BYTES];
    char far[PORT_NAME_BYTES];
    struct text notice = {0};
    text_print(&notice, "capturing the link between %s and %s", fabric_port_name(fabric, port, near),
               fabric_port_name(fabric, fabric->ports[port].peer, far));
    if (!call->target.nodes->datapath->sends_frames)
        text_print(&notice,
                   "; over %s it holds only a node's own IP traffic, so use --datapath rxe to see RDMA",
                   call->target.nodes->datapath->name);
    control_send(call, CONTROL_NOTICE, notice.bytes, notice.length);
    text_free(&notice);
}

static bool begin(struct control_call *call, struct error *error)
{
    uint32_t port = fabric_find_port(control_simulation(call)->fabric, control_argument(call, "link"), error);
    if (port == NO_INDEX)
        return false;
    struct capture *capture = malloc(sizeof *capture);
    if (!capture)
        return error_out_of_memory(error);
    *capture = (struct capture){.tap = {.port = port, .seen = on_seen, .context = call}};
    call->state = capture;
    tap_attach(&capture->tap, call->target.taps);
    announce(call, port);
    return true;
}

static void end(struct control_call *call)
{
    struct capture *capture = call->state;
    tap_detach(&capture->tap);
    free(capture);
}

const struct control_handler capture_request = {.name = "capture", .begin = begin, .end = end};
