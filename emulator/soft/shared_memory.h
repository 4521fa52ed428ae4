/* Memory that the emulator shares with a program on a node, by passing a descriptor over its socket. */
#ifndef EMULATOR_SOFT_SHARED_MEMORY_H
#define EMULATOR_SOFT_SHARED_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Its size is sealed, because memory that a program could shrink would fault in others. -1 on failure. */
int shared_memory_create(const char *name, uint64_t bytes);
/* Another descriptor of the same memory, which can only read. -1 on failure. */
int shared_memory_read_only(int memory);
/* Like send(), with the descriptor unless it is -1. It never blocks. */
ssize_t shared_memory_write(int socket, int memory, const void *bytes, size_t length);
/* Sends it with one byte, and never blocks. False with errno set. */
bool shared_memory_send(int socket, int memory);
/* Creates, sends and maps. NULL on failure. */
void *shared_memory_offer(int socket, const char *name, size_t bytes);

#endif
