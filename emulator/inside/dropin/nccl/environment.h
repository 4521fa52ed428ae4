/* NCCL's variables: the environment's, then those of NCCL_CONF_FILE or ~/.nccl.conf, then /etc/nccl.conf's.
 */
#ifndef EMULATOR_INSIDE_DROPIN_NCCL_ENVIRONMENT_H
#define EMULATOR_INSIDE_DROPIN_NCCL_ENVIRONMENT_H

/* NULL if it is unset or empty. */
const char *environment_get(const char *name);

#endif
