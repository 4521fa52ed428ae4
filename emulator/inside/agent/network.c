/*
 * A guest's interfaces, routes and Soft-RoCE devices. Each interface has a routing table of its own, chosen
 * by source address ahead of even the local table, so that a rail's traffic always leaves by that rail: also
 * when it is bound for another rail's subnet, or for another rail of this same node.
 */
#include "emulator/inside/agent/agent.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>
#include <rdma/rdma_netlink.h>

#include "emulator/inside/agent/netlink.h"
#include "fabric-model/base/array.h"

enum {
    FIRST_TABLE = 100,
    CREATE = NLM_F_CREATE | NLM_F_EXCL
};

enum rule_priority {
    PRIORITY_STOCK_LOCAL = 0,
    PRIORITY_TO_ITSELF = 10,
    PRIORITY_BY_SOURCE = 20,
    PRIORITY_LOCAL = 30,
};

struct route {
    uint32_t address;
    uint32_t prefix_length;
    uint32_t gateway;
    uint32_t metric;
};

struct rule {
    enum rule_priority priority;
    uint32_t source;      /* 0 for any; otherwise only what this guest sends matches */
    uint32_t destination; /* 0 for any */
    uint8_t table;
};

/* A kernel without IPv6 lacks some of these, and a container may keep them read-only. */
static void apply_settings(uint32_t group)
{
    static const char *const settings[][2] = {
        {"/proc/sys/net/ipv4/conf/all/arp_ignore", "1"},
        {"/proc/sys/net/ipv4/conf/all/arp_announce", "2"},
        {"/proc/sys/net/ipv4/conf/all/accept_local", "1"},
        {"/proc/sys/net/ipv4/conf/all/rp_filter", "0"},
        {"/proc/sys/net/ipv4/ip_unprivileged_port_start", "0"},
        {"/proc/sys/net/ipv6/conf/all/disable_ipv6", "1"},
        {"/proc/sys/net/ipv6/conf/lo/disable_ipv6", "0"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(settings); i++)
        setting_write(settings[i][0], settings[i][1]);
    char groups[32];
    (void)snprintf(groups, sizeof groups, "%u %u", group, group);
    setting_write("/proc/sys/net/ipv4/ping_group_range", groups);
    /* The user owns the node, so a server of theirs may take its usual port. */
    setting_write("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
}

/* Returns the interface's index. */
static uint32_t raise_link(const char *kernel_name, const struct agent_interface *interface)
{
    uint32_t index = if_nametoindex(kernel_name);
    must(index != 0, "find %s", kernel_name);
    const struct ifinfomsg link = {.ifi_index = (int)index, .ifi_flags = IFF_UP, .ifi_change = IFF_UP};
    struct netlink_request request;
    netlink_begin(&request, RTM_SETLINK, 0, &link, sizeof link);
    if (interface != NULL) {
        netlink_put_string(&request, IFLA_IFNAME, interface->name);
        netlink_put_u32(&request, IFLA_MTU, interface->mtu);
    }
    must(netlink_send(NETLINK_ROUTE, &request), "bring %s up", interface ? interface->name : kernel_name);
    return index;
}

static void add_address(uint32_t index, const struct agent_interface *interface)
{
    const struct ifaddrmsg address = {
        .ifa_family = AF_INET, .ifa_prefixlen = (uint8_t)interface->prefix_length, .ifa_index = index};
    struct netlink_request request;
    netlink_begin(&request, RTM_NEWADDR, CREATE, &address, sizeof address);
    netlink_put_u32(&request, IFA_LOCAL, htonl(interface->address));
    must(netlink_send(NETLINK_ROUTE, &request), "give %s its address", interface->name);
}

static void add_route(uint32_t index, uint8_t table, struct route route)
{
    const struct rtmsg fixed = {
        .rtm_family = AF_INET,
        .rtm_dst_len = (uint8_t)route.prefix_length,
        .rtm_table = table,
        .rtm_protocol = RTPROT_STATIC,
        .rtm_scope = route.gateway != 0 ? RT_SCOPE_UNIVERSE : RT_SCOPE_LINK,
        .rtm_type = RTN_UNICAST,
        .rtm_flags = route.gateway != 0 ? RTNH_F_ONLINK : 0,
    };
    struct netlink_request request;
    netlink_begin(&request, RTM_NEWROUTE, NLM_F_CREATE | NLM_F_APPEND, &fixed, sizeof fixed);
    netlink_put_u32(&request, RTA_DST, htonl(route.address & prefix_length_mask(route.prefix_length)));
    netlink_put_u32(&request, RTA_OIF, index);
    netlink_put_u32(&request, RTA_PRIORITY, route.metric);
    if (route.gateway != 0)
        netlink_put_u32(&request, RTA_GATEWAY, htonl(route.gateway));
    must(netlink_send(NETLINK_ROUTE, &request), "add a route");
}

static void change_rule(uint16_t change, struct rule rule)
{
    const struct fib_rule_hdr fixed = {
        .family = AF_INET,
        .src_len = rule.source != 0 ? 32 : 0,
        .dst_len = rule.destination != 0 ? 32 : 0,
        .table = rule.table,
        .action = FR_ACT_TO_TBL,
    };
    struct netlink_request request;
    netlink_begin(&request, change, 0, &fixed, sizeof fixed);
    netlink_put_u32(&request, FRA_PRIORITY, rule.priority);
    if (rule.source != 0) {
        netlink_put_u32(&request, FRA_SRC, htonl(rule.source));
        netlink_put_string(&request, FRA_IIFNAME, "lo");
    }
    if (rule.destination != 0)
        netlink_put_u32(&request, FRA_DST, htonl(rule.destination));
    must(netlink_send(NETLINK_ROUTE, &request), "change a routing rule");
}

static void add_routes(uint32_t index, uint32_t position, const struct agent_interface *interface)
{
    uint8_t table = (uint8_t)(FIRST_TABLE + position);
    uint32_t own = interface->address;
    change_rule(RTM_NEWRULE, (struct rule){PRIORITY_TO_ITSELF, own, own, RT_TABLE_LOCAL});
    change_rule(RTM_NEWRULE, (struct rule){PRIORITY_BY_SOURCE, own, 0, table});
    add_route(index, table, (struct route){.address = own, .prefix_length = interface->prefix_length});
    if (interface->gateway == 0)
        return;
    add_route(index, table, (struct route){.gateway = interface->gateway});
    add_route(index, RT_TABLE_MAIN,
              (struct route){interface->route_address, interface->route_prefix_length, interface->gateway,
                             position + 1});
}

static void add_rdma_device(const struct agent_interface *interface)
{
    struct netlink_request request;
    netlink_begin(&request, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_NEWLINK), 0, NULL, 0);
    netlink_put_string(&request, RDMA_NLDEV_ATTR_DEV_NAME, interface->rdma_device);
    netlink_put_string(&request, RDMA_NLDEV_ATTR_LINK_TYPE, "rxe");
    netlink_put_string(&request, RDMA_NLDEV_ATTR_NDEV_NAME, interface->name);
    must(netlink_send(NETLINK_RDMA, &request), "add the rxe device %s", interface->rdma_device);
}

void network_configure(const struct agent_setup *setup)
{
    must(sethostname(setup->host_name, strlen(setup->host_name)) == 0, "set the host name");
    apply_settings(setup->group);
    raise_link("lo", NULL);
    change_rule(RTM_NEWRULE, (struct rule){.priority = PRIORITY_LOCAL, .table = RT_TABLE_LOCAL});
    change_rule(RTM_DELRULE, (struct rule){.priority = PRIORITY_STOCK_LOCAL, .table = RT_TABLE_LOCAL});
    for (uint32_t i = 0; i < setup->interface_count; i++) {
        const struct agent_interface *interface = &setup->interfaces[i];
        /* The kernel numbers the devices in the order in which they were made. */
        char kernel_name[AGENT_NAME_BYTES];
        (void)snprintf(kernel_name, sizeof kernel_name, "eth%u", i);
        uint32_t index = raise_link(kernel_name, interface);
        add_address(index, interface);
        add_routes(index, i, interface);
    }
}

void network_add_rdma_devices(const struct agent_setup *setup)
{
    for (uint32_t i = 0; i < setup->interface_count; i++)
        if (setup->interfaces[i].rdma_device[0] != '\0')
            add_rdma_device(&setup->interfaces[i]);
}
