/* Netlink by hand: the agent is linked statically, and Debian has no static libmnl. */
#include "emulator/inside/agent/netlink.h"

#include <assert.h>
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static void append(struct netlink_request *request, const void *bytes, size_t length)
{
    size_t used = request->header.nlmsg_len - sizeof request->header;
    assert(used + length <= sizeof request->body);
    if (length > 0)
        memcpy(request->body + used, bytes, length);
    request->header.nlmsg_len += NLMSG_ALIGN((uint32_t)length);
}

void netlink_begin(struct netlink_request *request, uint16_t type, uint16_t flags, const void *fixed_part,
                   size_t length)
{
    *request = (struct netlink_request){.header = {
                                            .nlmsg_len = sizeof request->header,
                                            .nlmsg_type = type,
                                            .nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags,
                                        }};
    append(request, fixed_part, length);
}

static void put(struct netlink_request *request, uint16_t type, const void *value, size_t length)
{
    const struct nlattr attribute = {.nla_len = (uint16_t)(sizeof attribute + length), .nla_type = type};
    append(request, &attribute, sizeof attribute);
    append(request, value, length);
}

void netlink_put_u32(struct netlink_request *request, uint16_t attribute, uint32_t value)
{
    put(request, attribute, &value, sizeof value);
}

void netlink_put_string(struct netlink_request *request, uint16_t attribute, const char *value)
{
    put(request, attribute, value, strlen(value) + 1);
}

bool netlink_send(int protocol, const struct netlink_request *request)
{
    int kernel = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol);
    if (kernel < 0)
        return false;
    struct {
        struct nlmsghdr header;
        struct nlmsgerr result;
    } reply;
    bool answered = send(kernel, request, request->header.nlmsg_len, 0) > 0 &&
                    recv(kernel, &reply, sizeof reply, 0) == (ssize_t)sizeof reply;
    int cause = answered ? -reply.result.error : errno;
    close(kernel);
    errno = cause;
    return cause == 0;
}
