/* How a drop-in library reaches its service in the emulator (emulator/node/service.h). */
#ifndef EMULATOR_INSIDE_DROPIN_COMMON_CONNECT_H
#define EMULATOR_INSIDE_DROPIN_COMMON_CONNECT_H

#include <stdbool.h>
#include <sys/socket.h>
#include <sys/un.h>

/* A blocking unix stream socket that closes on exec. -1 sets errno, to ENODEV outside a node. */
int dropin_connect(const char *service);

/* Waits for exactly `size` bytes. False when the service has gone. */
bool dropin_receive(int socket, void *bytes, size_t size);
/* The same, for bytes that may come with a descriptor, which closes on exec. It is -1 if there is none. */
bool dropin_receive_descriptor(int socket, void *bytes, size_t size, int *descriptor);
/* Fills in where a service listens, and returns the length. The name is abstract, so each network namespace,
 * and with it each node, has its own. */
socklen_t dropin_address(const char *service, struct sockaddr_un *address);

#endif
