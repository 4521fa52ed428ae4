/* Connects to a service of the node that this process runs on, and reads from it. */
#include "emulator/inside/dropin/common/connect.h"

#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

socklen_t dropin_address(const char *service, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    char *name = address->sun_path + 1;
    (void)snprintf(name, sizeof address->sun_path - 1, "railyard/%s", service);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name));
}

int dropin_connect(const char *service)
{
    struct sockaddr_un address;
    socklen_t length = dropin_address(service, &address);
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return -1;
    while (connect(connection, (const struct sockaddr *)&address, length) != 0) {
        int cause = errno;
        if (cause == EINTR)
            continue;
        close(connection);
        errno = cause == ECONNREFUSED ? ENODEV : cause;
        return -1;
    }
    return connection;
}

bool dropin_receive(int socket, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = recv(socket, (char *)bytes + done, size - done, 0);
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || errno != EINTR)
            return false;
    }
    return true;
}

bool dropin_receive_descriptor(int socket, void *bytes, size_t size, int *descriptor)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof *descriptor)];
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, size},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    const ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));

    *descriptor = -1;
    if (got > 0 && CMSG_FIRSTHDR(&message))
        memcpy(descriptor, CMSG_DATA((struct cmsghdr *)(void *)control), sizeof *descriptor);
    return got > 0 && dropin_receive(socket, (char *)bytes + got, size - (size_t)got);
}
