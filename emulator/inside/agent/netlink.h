/* One netlink request at a time, built in place and acknowledged before the next. */
#ifndef EMULATOR_INSIDE_AGENT_NETLINK_H
#define EMULATOR_INSIDE_AGENT_NETLINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <linux/netlink.h>

struct netlink_request {
    struct nlmsghdr header;
    char body[256];
};

void netlink_begin(struct netlink_request *request, uint16_t type, uint16_t flags, const void *fixed_part,
                   size_t length);
void netlink_put_u32(struct netlink_request *request, uint16_t attribute, uint32_t value);
void netlink_put_string(struct netlink_request *request, uint16_t attribute, const char *value);
/* False sets errno. */
bool netlink_send(int protocol, const struct netlink_request *request);

#endif
