/* The profile and its projects. Any well-formed project exists, and comes with a network and a subnet. */
#ifndef EMULATOR_NEBIUS_PROJECT_H
#define EMULATOR_NEBIUS_PROJECT_H

#include "emulator/nebius/resource.h"
#include "fabric-model/network/ipv4.h"

#define NEBIUS_TOKEN "railyard-nebius-access-token"

/* Clear of the prefixes that rails get by default. */
#define NEBIUS_SUBNET_PREFIX ((struct ipv4_prefix){IPV4(10, 128, 0, 0), 13})

#define NEBIUS_FIRST_PROJECT "project-e00x4gq7m2ph9rdk5w"
#define NEBIUS_FIRST_TENANT "tenant-e00b8tn3vc6ze1sfjy"

/* The profile's. */
const char *nebius_tenant(struct nebius_call *call);
/* Gives a project, whose id has been checked, its network and subnet unless it has them. */
bool nebius_project_furnish(struct nebius_call *call, const char *project);
/* The project at a path of the request, or else the profile's. NULL on failure. */
const char *nebius_project(struct nebius_call *call, const char *path);
/* Stores what a testbed starts with, unless that is there. */
bool nebius_profile_prepare(struct nebius_call *call);

bool nebius_subnet_list_by_network(struct nebius_call *call);
bool nebius_config_get(struct nebius_call *call);
bool nebius_config_set(struct nebius_call *call);
bool nebius_config_list(struct nebius_call *call);
bool nebius_profile_name(struct nebius_call *call);
bool nebius_access_token(struct nebius_call *call);

#endif
