/* The commands of Nebius's CLI that are emulated. */
#ifndef EMULATOR_NEBIUS_COMMANDS_H
#define EMULATOR_NEBIUS_COMMANDS_H

#include "emulator/nebius/message.h"

enum nebius_noun {
    NEBIUS_CLUSTER,
    NEBIUS_INSTANCE,
    NEBIUS_DISK,
    NEBIUS_FILESYSTEM,
    NEBIUS_IMAGE,
    NEBIUS_ALLOCATION,
    NEBIUS_PROJECT,
    NEBIUS_PROJECT_V2,
    NEBIUS_NETWORK,
    NEBIUS_SUBNET,
    NEBIUS_PROFILE,
};

enum nebius_verb {
    NEBIUS_CREATE,
    NEBIUS_GET,
    NEBIUS_GET_BY_NAME,
    NEBIUS_LIST,
    NEBIUS_UPDATE,
    NEBIUS_DELETE,
    NEBIUS_START,
    NEBIUS_STOP,
    NEBIUS_LATEST_BY_FAMILY,
    NEBIUS_LIST_PUBLIC,
    NEBIUS_LIST_BY_NETWORK,
    NEBIUS_LIST_BY_SUBNET,
    NEBIUS_OPERATION_GET,
    NEBIUS_OPERATION_WAIT,
    NEBIUS_OPERATION_LIST,
    NEBIUS_OPERATIONS_BY_PARENT,
    NEBIUS_CONFIG_GET,
    NEBIUS_CONFIG_SET,
    NEBIUS_CONFIG_LIST,
    NEBIUS_PROFILE_NAME,
    NEBIUS_ACCESS_TOKEN,
    NEBIUS_WHOAMI,
    NEBIUS_VERSION,
    NEBIUS_VERB_COUNT,
};

struct nebius_command {
    const char *route; /* "compute instance create" */
    enum nebius_noun noun;
    enum nebius_verb verb;
    const struct nebius_field *fields;
    const char *example; /* what follows the route */
};

struct nebius_usage {
    const char *summary;
    const char *operands[2]; /* the paths of the fields that bare arguments set */
};

/* Ends in a zeroed row. Commands that share their first words stand together. */
extern const struct nebius_command nebius_commands[];
extern const struct nebius_usage nebius_usages[NEBIUS_VERB_COUNT];

/* What follows a group such as "compute" or "" in the command's route; NULL when it is not in the group. */
const char *nebius_command_below(const struct nebius_command *command, const char *group);
/* Whether the route names a part of the real CLI that is left out. */
bool nebius_route_is_left_out(const char *route);

#endif
