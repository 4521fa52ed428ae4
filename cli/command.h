/*
 * The frame that every command stands in. A command is one file that defines a `struct command`, and one line
 * in commands.c to declare it and one to list it. The frame reads the arguments, answers --help, prints
 * errors and turns them into exit codes.
 */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include <stdbool.h>
#include <stdint.h>

#include "fabric-model/base/error.h"
#include "fabric-model/base/text.h"

#define ANY_OPERANDS UINT32_MAX

struct command_option {
    const char *name;       /* without its dashes */
    const char *value_name; /* as --help shows it; NULL for an option that takes no value */
    const char *help;
};

struct given_option {
    const char *name;
    const char *value; /* "" for an option that takes none */
};

struct invocation {
    const struct command *command;
    char **operands; /* ends in NULL; all that follows "--" is an operand */
    uint32_t operand_count;
    const char *file_text;        /* of the first operand, if the command has read it already */
    struct given_option *options; /* in the order given */
    uint32_t option_count;
    const char *format;  /* one of the command's; its first unless --format chose another */
    int32_t exit_status; /* set it to end with a status other than 0 and no message */
};

struct command {
    const char *name;
    const char *summary;  /* one line, with no full stop */
    const char *operands; /* as the usage line shows them, such as "[FILE]"; may be NULL */
    const char *details;  /* paragraphs for --help; may be NULL */
    const char *example;  /* whole command lines */
    uint32_t min_operands, max_operands;
    /* When above 0, the operand of this number (from 1) starts a command line whose options are its own. */
    uint32_t program_operand;
    /* It takes every argument as an operand, and is the whole program when that is started as NAME or as
     * railyard-NAME. */
    bool stands_alone;
    const struct command_option *options; /* ends in a zeroed row; may be NULL */
    /* The values of --format by index, then NULL. A command with no --format leaves it NULL. */
    const char *(*format_name)(uint32_t index);
    bool (*run)(struct invocation *invocation, struct error *error);
};

/* Ends in NULL. */
extern const struct command *const commands[];

/* The whole program; returns its exit status. */
int32_t command_main(int32_t argument_count, char **arguments);

/* The value last given for an option; NULL when it is absent. */
const char *invocation_option(const struct invocation *invocation, const char *name);
/* Leaves `value` as it is when the option is absent. */
bool invocation_number(const struct invocation *invocation, const char *name, uint64_t least, uint64_t most,
                       uint64_t *value, struct error *error);
bool invocation_wants_json(const struct invocation *invocation);

/* Writes the text to standard output, unless making it ran out of memory, and frees it. */
bool command_print(struct text *text, struct error *error);

/* A `format_name` for the commands that print text or JSON. */
const char *format_text_or_json(uint32_t index);

#endif
