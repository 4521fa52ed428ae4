/* A real program on a node, whatever the data path. Model time follows the wall clock while it runs. */
#ifndef EMULATOR_CORE_PROGRAM_H
#define EMULATOR_CORE_PROGRAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "emulator/inside/protocol/terminal.h"
#include "fabric-model/base/error.h"

#define MODEL_CLOCK_NOTICE                                                                                   \
    "the program's clocks follow model time, so its times and rates are modelled, not measured"

/* A shell gives a program that a signal ended this plus the signal's number as its exit code. */
enum {
    SIGNALLED_EXIT_BASE = 128
};

struct nodes;

/* What a program inherits from the user who asked for it. */
struct program_origin {
    const char *directory;          /* absolute */
    const char *const *environment; /* NAME=VALUE, ends in NULL */
};

/* No callback is made from inside a call to this interface. All but `ended` may be NULL. */
struct program_listener {
    void (*output)(void *context, bool is_error_stream, const uint8_t *bytes, size_t length);
    /* After program_write() returned false. */
    void (*input_wanted)(void *context);
    /* A signal has stopped a program that is on a terminal. */
    void (*stopped)(void *context);
    /* The last callback. `code` is as a shell gives it; `failure` is NULL unless the node itself failed. */
    void (*ended)(void *context, int32_t code, const struct error *failure);
};

struct program_request {
    uint32_t node;
    const char *const *arguments; /* ends in NULL */
    struct program_origin origin;
    bool model_clock;
    const struct terminal_setup *terminal; /* NULL for pipes. A terminal has no separate error stream. */
    const struct program_listener *listener;
    void *context;
};

struct program {
    struct nodes *nodes;
    const struct program_listener *listener; /* NULL once abandoned */
    void *context;
    void *state; /* the data path's own */
};

/* Fails if the data path has no model clock. */
bool program_check_model_clock(const struct nodes *nodes, struct error *error);
/* Starts the node first if it must. The request is copied. */
struct program *program_start(struct nodes *nodes, const struct program_request *request,
                              struct error *error);
/* Takes all the bytes. False asks the caller to hold further input until `input_wanted`. */
bool program_write(struct program *program, const void *bytes, size_t length);
void program_close_input(struct program *program);
void program_pause_output(struct program *program, bool paused);
void program_signal(struct program *program, int32_t signal);
void program_resize(struct program *program, struct terminal_size size);
/* Kills it. No callback follows. */
void program_abandon(struct program *program);

/* For data paths. The last of these frees the program. */
void program_report_output(struct program *program, bool is_error_stream, const uint8_t *bytes,
                           size_t length);
void program_report_input_wanted(struct program *program);
void program_report_stop(struct program *program);
void program_report_end(struct program *program, int32_t code, const struct error *failure);

#endif
