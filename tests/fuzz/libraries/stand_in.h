/*
 * The emulator as the drop-in libraries see it, for the targets that fuzz them. Each connection that a
 * library makes gets a thread, which answers its requests; the target supplies what comes unasked.
 */
#ifndef TESTS_FUZZ_LIBRARIES_STAND_IN_H
#define TESTS_FUZZ_LIBRARIES_STAND_IN_H

#include "emulator/inside/protocol/cm.h"
#include "emulator/inside/protocol/ring.h"
#include "tests/fuzz/fuzz.h"

enum {
    STAND_IN_LID = 1, /* of the node's one device */
};

/* The relay's end of an open device. */
struct stand_in_relay {
    int socket;
    struct wire_rings *rings;
    struct ring_end from_client, to_client;
};

/* Opens the device, and hands over the relay's end. */
struct ibv_context *stand_in_open_device(struct stand_in_relay *relay);
/* Requests succeed, and ids are numbered from 1 again. */
void stand_in_reset_cm(void);
void stand_in_send_cm(const struct cm_message *message);
/* The next connections to the management service each get one of these messages, and then end. */
void stand_in_script_mad(struct fuzz_input *conversation);

#endif
