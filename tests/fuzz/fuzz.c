/* The list of targets, and how they take their input apart. */
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

const struct fuzz_target fuzz_targets[] = {
    {"agent", .run = fuzz_agent},
    {"cloud", .run = fuzz_cloud},
    {"cm", .run = fuzz_cm},
    {"control", .run = fuzz_control},
    {"dump", .run_text = fuzz_import},
    {"evidence", .run_text = fuzz_evidence},
    {"expectation", .run_text = fuzz_expectation},
    {"file", .run = fuzz_file},
    {"filter", .run = fuzz_filter},
    {"frame", .run = fuzz_frame},
    {"hierarchy", .run_text = fuzz_import},
    {"hostlist", .run_text = fuzz_hostlist},
    {"http2", .run = fuzz_http2},
    {"identity", .run = fuzz_identity},
    {"jsonpath", .run_text = fuzz_jsonpath},
    {"libibumad", .run = fuzz_libibumad},
    {"libibverbs", .run = fuzz_libibverbs},
    {"librdmacm", .run = fuzz_librdmacm},
    {"mad", .run = fuzz_mad},
    {"nccl", .run = fuzz_nccl},
    {"nccl-log", .run = fuzz_nccl_log},
    {"override", .run_text = fuzz_override},
    {"protobuf", .run = fuzz_protobuf},
    {"vswitch", .run = fuzz_vswitch},
    {"relay", .run = fuzz_relay},
    {"scenario", .run_text = fuzz_scenario},
    {"ssh-key", .run_text = fuzz_ssh_key},
    {"steps", .run_text = fuzz_steps},
    {"token", .run = fuzz_token},
    {"units", .run_text = fuzz_units},
    {"user-data", .run_text = fuzz_user_data},
    {0},
};

void fuzz_run(const struct fuzz_target *target, struct fuzz_input input)
{
    if (target->run) {
        uint8_t *bytes = fuzz_copy(input);
        target->run((struct fuzz_input){bytes, input.length});
        free(bytes);
    } else {
        char *text = fuzz_copy_text(input);
        target->run_text(text);
        free(text);
    }
}

static void pass_over(struct fuzz_input *input, size_t length)
{
    input->bytes += length;
    input->length -= length;
}

bool fuzz_next(struct fuzz_input *conversation, struct fuzz_input *message)
{
    if (conversation->length == 0)
        return false;

    const size_t separator_bytes = strlen(FUZZ_SEPARATOR);
    const uint8_t *end = memmem(conversation->bytes, conversation->length, FUZZ_SEPARATOR, separator_bytes);

    message->bytes = conversation->bytes;
    message->length = end ? (size_t)(end - conversation->bytes) : conversation->length;
    pass_over(conversation, message->length + (end ? separator_bytes : 0));
    return true;
}

void fuzz_take(struct fuzz_input *input, void *into, size_t length)
{
    const size_t present = length < input->length ? length : input->length;

    memset(into, 0, length);
    memcpy(into, input->bytes, present);
    pass_over(input, present);
}

uint8_t fuzz_take_byte(struct fuzz_input *input)
{
    uint8_t byte;

    fuzz_take(input, &byte, 1);
    return byte;
}

uint8_t *fuzz_copy(struct fuzz_input input)
{
    uint8_t *copy = malloc(input.length);

    assert_non_null(copy);
    return memcpy(copy, input.bytes, input.length);
}

char *fuzz_copy_text(struct fuzz_input input)
{
    char *copy = strndup((const char *)input.bytes, input.length);

    assert_non_null(copy);
    return copy;
}

void fuzz_check_refusal(const struct error *error)
{
    assert_ok(error->kind == ERROR_INPUT, error);
    assert_true(error->message[0] != '\0');
}
