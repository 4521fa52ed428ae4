/*
 * All that crosses the edge of a node's network namespace: frames between its TAP interfaces and the ports of
 * the emulator's virtual switch, and the clients of services. It may block on the emulator, which never
 * blocks.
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

/* As on a port of the virtual switch. */
struct port_frame {
    uint32_t big_endian_length;
    uint8_t bytes[ETH_HLEN + ETH_MAX_MTU];
};

int forwarder_open_tap(uint32_t position, const struct agent_interface *interface)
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

void forwarder_set_carrier(int tap, bool up)
{
    ioctl(tap, TUNSETCARRIER, &(int){up});
}

int forwarder_listen(const char *service)
{
    struct sockaddr_un address;
    socklen_t length = dropin_address(service, &address);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    must(listener >= 0 && bind(listener, (const struct sockaddr *)&address, length) == 0 &&
             listen(listener, SOMAXCONN) == 0,
         "listen for %s", service);
    return listener;
}

void forwarder_hand_over(int acceptor, uint32_t service, int socket)
{
    struct handover handover;
    handover_init(&handover);
    handover.service = service;
    struct cmsghdr *rights = CMSG_FIRSTHDR(&handover.message);
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof socket), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &socket, sizeof socket);
    sendmsg(acceptor, &handover.message, MSG_NOSIGNAL);
    close(socket);
}

static void pass_client(const struct forwarder *forwarder, uint32_t service)
{
    int client = accept4(forwarder->listeners[service], NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (client >= 0)
        forwarder_hand_over(forwarder->acceptor, service, client);
}

/* A port that the fabric holds back must not hold up the node's other interfaces, so its tap waits. */
static bool await_room(struct pollfd *tap, struct pollfd *port)
{
    const bool is_full = poll(&(struct pollfd){port->fd, POLLOUT, 0}, 1, 0) == 0;
    tap->events = is_full ? 0 : POLLIN;
    port->events = is_full ? POLLIN | POLLOUT : POLLIN;
    return is_full;
}

/* Each of these two is false once its source is gone. */
static bool send_frame(int tap, int port)
{
    struct port_frame frame;
    ssize_t length = read(tap, frame.bytes, sizeof frame.bytes);
    if (length <= 0)
        return errno == EAGAIN;
    frame.big_endian_length = htonl((uint32_t)length);
    send(port, &frame, sizeof frame.big_endian_length + (size_t)length, MSG_NOSIGNAL);
    return true;
}

static bool receive_frame(int port, int tap)
{
    struct port_frame frame;
    if (recv(port, &frame, sizeof frame.big_endian_length, MSG_WAITALL) != sizeof frame.big_endian_length)
        return false;
    uint32_t length = ntohl(frame.big_endian_length);
    if (length > sizeof frame.bytes || recv(port, frame.bytes, length, MSG_WAITALL) != (ssize_t)length)
        return false;
    /* An interface that is down refuses it. */
    return write(tap, frame.bytes, length) >= 0 || errno != EBADFD;
}

void forwarder_serve(const struct forwarder *forwarder, int peer_socket)
{
    struct pollfd watches[1 + HOLDER_MAX_SERVICES + 2 * AGENT_MAX_INTERFACES] = {{peer_socket, POLLIN, 0}};
    struct pollfd *listeners = watches + 1;
    struct pollfd *taps = listeners + forwarder->service_count;
    struct pollfd *ports = taps + forwarder->interface_count;
    for (uint32_t i = 0; i < forwarder->service_count; i++)
        listeners[i] = (struct pollfd){forwarder->listeners[i], POLLIN, 0};
    for (uint32_t i = 0; i < forwarder->interface_count; i++) {
        taps[i] = (struct pollfd){forwarder->taps[i], POLLIN, 0};
        ports[i] = (struct pollfd){forwarder->ports[i], POLLIN, 0};
    }
    while (watches[0].revents == 0) {
        must(poll(watches, (nfds_t)(ports + forwarder->interface_count - watches), -1) >= 0,
             "wait for frames");
        for (uint32_t i = 0; i < forwarder->service_count; i++)
            if (listeners[i].revents != 0)
                pass_client(forwarder, i);
        for (uint32_t i = 0; i < forwarder->interface_count; i++) {
            const bool may_send =
                (taps[i].revents != 0 || (ports[i].revents & POLLOUT)) && !await_room(&taps[i], &ports[i]);
            if ((may_send && !send_frame(taps[i].fd, ports[i].fd)) ||
                ((ports[i].revents & ~POLLOUT) != 0 && !receive_frame(ports[i].fd, taps[i].fd)))
                taps[i].fd = ports[i].fd = -1;
        }
    }
}
