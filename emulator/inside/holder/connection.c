/* The instance's end of `railyard ssh-proxy`. */
#include "emulator/inside/holder/login.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "emulator/inside/protocol/holder.h"

static bool copy(int from, int to)
{
    char bytes[AGENT_CHUNK_BYTES];
    ssize_t got;
    while ((got = read(from, bytes, sizeof bytes)) > 0)
        if (write(to, bytes, (size_t)got) != got)
            return false;
    return got == 0;
}

static void *send_input(void *context)
{
    const int *connection = context;
    copy(STDIN_FILENO, *connection);
    shutdown(*connection, SHUT_WR);
    return NULL;
}

static int report_failure(uint16_t port)
{
    const char *cause = strerror(errno);
    if (errno == ECONNREFUSED)
        cause = port == SSH_PORT ? sshd_absence() : "nothing listens there";
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host);
    dprintf(STDERR_FILENO, FATAL_PREFIX "no connection to port %u of %s: %s\n", port, host, cause);
    return ERROR_FAILED;
}

int connection_relay(const char *address, uint16_t port)
{
    static int connection;
    struct sockaddr_in peer = {.sin_family = AF_INET, .sin_port = htons(port)};
    connection = socket(AF_INET, SOCK_STREAM, 0);
    if (connection < 0 || inet_pton(AF_INET, address, &peer.sin_addr) != 1 ||
        setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) != 0 ||
        connect(connection, (const struct sockaddr *)&peer, sizeof peer) != 0)
        return report_failure(port);
    (void)signal(SIGPIPE, SIG_IGN);
    pthread_t sender;
    errno = pthread_create(&sender, NULL, send_input, &connection);
    return errno == 0 && copy(connection, STDOUT_FILENO) ? EXIT_SUCCESS : report_failure(port);
}
