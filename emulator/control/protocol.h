/*
 * The control protocol. A connection carries one request, as messages of conduit.h whose first byte is their
 * kind. It ends with a result or an error, and closing it early cancels the request.
 */
#ifndef EMULATOR_CONTROL_PROTOCOL_H
#define EMULATOR_CONTROL_PROTOCOL_H

#include <stdint.h>

/* A testbed refuses any other. Releases may share a version, so raise the number when a message changes. */
#define CONTROL_VERSION RAILYARD_VERSION " (protocol 2)"

enum {
    CONTROL_MAX_MESSAGE_BYTES = 1 << 30,
};

enum control_kind {
    /* To the testbed. A request is {"request", "version", "arguments"} and then, each after a NUL, strings
     * that need not be UTF-8: the client's folder, its environment, an empty one, and the words of a command.
     */
    CONTROL_REQUEST,
    CONTROL_INPUT,  /* for a program; empty at its end. One follows each CONTROL_INPUT_WANTED. */
    CONTROL_SIGNAL, /* its number, in one byte */
    CONTROL_PREPARED,

    /* From the testbed. */
    CONTROL_RESULT, /* JSON */
    CONTROL_ERROR,  /* the error's kind in one byte, then its message */
    CONTROL_NOTICE, /* a line for the user */
    CONTROL_OUTPUT,
    CONTROL_ERROR_OUTPUT,
    CONTROL_INPUT_WANTED,
    CONTROL_PREPARE, /* the name of a data path; CONTROL_PREPARED follows once the client has prepared it */
    CONTROL_FRAME,   /* a struct control_frame, then the frame */

    /* For a program on a terminal. */
    CONTROL_RESIZE,  /* to the testbed: a struct terminal_size */
    CONTROL_STOPPED, /* from it: the program has stopped, and waits for SIGCONT */
};

struct control_frame {
    uint64_t time_ns;
    uint64_t missed; /* frames left out so far because the client was slow */
};

#endif
