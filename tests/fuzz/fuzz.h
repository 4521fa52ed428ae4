/*
 * Fuzz targets. Each takes any bytes to one parser, and asserts what must hold whatever they are. libFuzzer
 * drives them in scripts/fuzz, and replay_test.c runs the files of inputs/TARGET in every test build.
 */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include "tests/support/check.h"

/* Parts the messages of a conversation. Unlike a length, it survives a mutation that inserts or erases. */
#define FUZZ_SEPARATOR "\n--\n"

struct fuzz_input {
    const uint8_t *bytes;
    size_t length;
};

/* It has one of the two functions, and its input has a heap block of its own. */
struct fuzz_target {
    const char *name;
    void (*run)(struct fuzz_input input);
    void (*run_text)(const char *text);
};

/* Ends in a row without a name. */
extern const struct fuzz_target fuzz_targets[];

void fuzz_run(const struct fuzz_target *target, struct fuzz_input input);

/* Takes the next message off a conversation. False at its end. */
bool fuzz_next(struct fuzz_input *conversation, struct fuzz_input *message);
/* Takes bytes off the front; those that the input lacks are zero. */
void fuzz_take(struct fuzz_input *input, void *into, size_t length);
uint8_t fuzz_take_byte(struct fuzz_input *input);
/* Copies in blocks of just their size, so that reading past the end is caught. The caller frees them. */
uint8_t *fuzz_copy(struct fuzz_input input);
char *fuzz_copy_text(struct fuzz_input input);

/* A refusal blames the input, and says why. */
void fuzz_check_refusal(const struct error *error);

void fuzz_agent(struct fuzz_input input);
void fuzz_cloud(struct fuzz_input input);
void fuzz_cm(struct fuzz_input input);
void fuzz_nccl(struct fuzz_input input);
void fuzz_nccl_log(struct fuzz_input input);
void fuzz_control(struct fuzz_input input);
void fuzz_evidence(const char *text);
void fuzz_expectation(const char *text);
void fuzz_file(struct fuzz_input input);
void fuzz_filter(struct fuzz_input input);
void fuzz_frame(struct fuzz_input input);
void fuzz_hostlist(const char *text);
void fuzz_http2(struct fuzz_input input);
void fuzz_identity(struct fuzz_input input);
void fuzz_import(const char *text);
void fuzz_jsonpath(const char *text);
void fuzz_libibumad(struct fuzz_input input);
void fuzz_libibverbs(struct fuzz_input input);
void fuzz_librdmacm(struct fuzz_input input);
void fuzz_mad(struct fuzz_input input);
void fuzz_override(const char *text);
void fuzz_protobuf(struct fuzz_input input);
void fuzz_vswitch(struct fuzz_input input);
void fuzz_relay(struct fuzz_input input);
void fuzz_scenario(const char *text);
void fuzz_ssh_key(const char *text);
void fuzz_steps(const char *text);
void fuzz_token(struct fuzz_input input);
void fuzz_units(const char *text);
void fuzz_user_data(const char *text);

#endif
