/*
 * All that crosses the edge of a node's network namespace: frames between its TAP interfaces and the
 * emulator's plugs, and the clients of services. It may block on the emulator, which never blocks.
 */
#include "emulator/inside/holder/holder.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <linux/if_tun.h>

#include "emulator/inside/dropin/common/connect.h"

/* As on a plug. */
struct plug_frame {
    uint32_t big_endian_length;
    uint8_t bytes[ETH_HLEN + ETH_MAX_MTU];
};

int porter_open_tap(uint32_t position, const struct agent_interface *interface)
{
    struct ifreq request = {.ifr_flags = IFF_TAP | IFF_NO_PI};
    (void)snprintf(request.ifr_name, sizeof request.ifr_name, "eth%u", position);
    int tap = open(TAP_DEVICE, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    must(tap >= 0, "open " TAP_DEVICE);
    must(ioctl(tap, TUNSETIFF, &request) == 0, "make an interface in a user namespace");
    request.ifr_hwaddr.sa_family = ARPHRD_ETHER;
    memcpy(request.ifr_hwaddr.sa_data, interface->mac, sizeof interface->mac);
    must(ioctl(tap, SIOCSIFHWADDR, &request) == 0, "give %s its MAC", interface->name);
    return tap;
}

void porter_set_carrier(int tap, bool up)
{
    ioctl(tap, TUNSETCARRIER, &(int){up});
}

int porter_listen(const char *service)
{
    struct sockaddr_un address;
    socklen_t length = dropin_address(service, &address);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    must(listener >= 0 && bind(listener, (const struct sockaddr *)&address, length) == 0 &&
             listen(listener, SOMAXCONN) == 0,
         "listen for %s", service);
    return listener;
}

static void pass_client(const struct porter *porter, uint32_t service)
{
    int client = accept4(porter->listeners[service], NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (client < 0)
        return;
    struct arrival arrival;
    arrival_init(&arrival);
    arrival.service = service;
    struct cmsghdr *rights = CMSG_FIRSTHDR(&arrival.message);
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof client), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &client, sizeof client);
    sendmsg(porter->door, &arrival.message, MSG_NOSIGNAL);
    close(client);
}

/* Each of these two is false once its source is gone. */
static bool send_frame(int tap, int plug)
{
    struct plug_frame frame;
    ssize_t length = read(tap, frame.bytes, sizeof frame.bytes);
    if (length <= 0)
        return errno == EAGAIN;
    frame.big_endian_length = htonl((uint32_t)length);
    send(plug, &frame, sizeof frame.big_endian_length + (size_t)length, MSG_NOSIGNAL);
    return true;
}

static bool receive_frame(int plug, int tap)
{
    struct plug_frame frame;
    if (recv(plug, &frame, sizeof frame.big_endian_length, MSG_WAITALL) != sizeof frame.big_endian_length)
        return false;
    uint32_t length = ntohl(frame.big_endian_length);
    if (length > sizeof frame.bytes || recv(plug, frame.bytes, length, MSG_WAITALL) != (ssize_t)length)
        return false;
    /* An interface that is down refuses it. */
    return write(tap, frame.bytes, length) >= 0 || errno != EBADFD;
}

void porter_serve(const struct porter *porter, int lifeline)
{
    struct pollfd watches[1 + KEEPER_MAX_SERVICES + 2 * AGENT_MAX_INTERFACES] = {{lifeline, POLLIN, 0}};
    struct pollfd *listeners = watches + 1;
    struct pollfd *taps = listeners + porter->service_count;
    struct pollfd *plugs = taps + porter->interface_count;
    for (uint32_t i = 0; i < porter->service_count; i++)
        listeners[i] = (struct pollfd){porter->listeners[i], POLLIN, 0};
    for (uint32_t i = 0; i < porter->interface_count; i++) {
        taps[i] = (struct pollfd){porter->taps[i], POLLIN, 0};
        plugs[i] = (struct pollfd){porter->plugs[i], POLLIN, 0};
    }
    while (watches[0].revents == 0) {
        must(poll(watches, (nfds_t)(plugs + porter->interface_count - watches), -1) >= 0, "wait for frames");
        for (uint32_t i = 0; i < porter->service_count; i++)
            if (listeners[i].revents != 0)
                pass_client(porter, i);
        for (uint32_t i = 0; i < porter->interface_count; i++)
            if ((taps[i].revents != 0 && !send_frame(taps[i].fd, plugs[i].fd)) ||
                (plugs[i].revents != 0 && !receive_frame(plugs[i].fd, taps[i].fd)))
                taps[i].fd = plugs[i].fd = -1;
    }
}
