/* Frames messages on a blocking socket. */
#include "emulator/inside/dropin/umad/channel.h"

#include <limits.h>
#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

#include "emulator/inside/dropin/common/connect.h"

struct frame_head {
    uint32_t length; /* big-endian */
    struct mad_message message;
};

/* Moves all of a head and a body, in one system call if it can. */
static int transfer(int socket, bool sending, struct frame_head *head, const void *body, size_t body_bytes)
{
    struct iovec parts[] = {{head, sizeof *head}, {(void *)body, body_bytes}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};

    while (parts[0].iov_len + parts[1].iov_len > 0) {
        const ssize_t count =
            sending ? sendmsg(socket, &message, MSG_NOSIGNAL) : recvmsg(socket, &message, 0);

        if (count == 0 || (count < 0 && errno != EINTR))
            return EIO;

        size_t done = count < 0 ? 0 : (size_t)count;

        for (size_t i = 0; i < 2; i++) {
            const size_t share = MIN(done, parts[i].iov_len);

            if (share)
                parts[i] = (struct iovec){(char *)parts[i].iov_base + share, parts[i].iov_len - share};
            done -= share;
        }
    }
    return 0;
}

int channel_send(int socket, const struct mad_message *message, const void *body, size_t body_bytes)
{
    struct frame_head head = {htonl((uint32_t)(sizeof *message + body_bytes)), *message};

    if (body_bytes > MAD_MAX_MESSAGE_BYTES - sizeof *message)
        return EMSGSIZE;
    return transfer(socket, true, &head, body, body_bytes);
}

int channel_receive(int socket, struct mad_message *message, void *body, size_t *body_bytes)
{
    const size_t room_bytes = *body_bytes;
    struct frame_head head;
    ssize_t count;

    /* A peek at a unix socket does not wait for the rest of a head that was split. */
    for (bool ended = false;; ended = poll(&(struct pollfd){.fd = socket, .events = POLLRDHUP}, 1, 0) > 0) {
        count = TEMP_FAILURE_RETRY(recv(socket, &head, sizeof head, MSG_PEEK));
        if (count <= 0 || (size_t)count == sizeof head || ended)
            break;
    }
    if (count < (ssize_t)sizeof head)
        return EIO;
    *message = head.message;
    *body_bytes = ntohl(head.length) - sizeof *message;
    return *body_bytes > room_bytes ? ENOSPC : transfer(socket, false, &head, body, *body_bytes);
}

int channel_ask(struct mad_message question, const struct mad_registration *registration,
                struct mad_adapter *adapter, int *kept)
{
    const int socket = dropin_connect(MAD_SERVICE);
    size_t answer_bytes = adapter ? sizeof *adapter : 0;

    if (socket < 0)
        return errno;

    int failure = channel_send(socket, &question, registration, registration ? sizeof *registration : 0);

    if (!failure)
        failure = channel_receive(socket, &question, adapter, &answer_bytes);
    if (!failure)
        failure = question.status <= INT_MAX ? (int)question.status : EIO;
    if (!failure && kept)
        *kept = socket;
    else
        close(socket);
    return failure;
}
