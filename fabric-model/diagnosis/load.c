/* The engines count the time that PFC pauses a port as they count the time without credits. */
#include "fabric-model/diagnosis/load.h"

#include <math.h>

#include "fabric-model/base/time.h"
#include "fabric-model/base/units.h"
#include "fabric-model/engine/wire.h"

/* A port waits if it reaches both: a share of the time it had data, and a total. Brief bursts do not. */
#define LEAST_WAIT_SHARE 0.15
#define LEAST_WAIT_PS (10 * PS_PER_US)

double load_link_ps(const struct inquiry *inquiry, uint32_t port, double bytes)
{
    if (!inquiry->fabric->ports[port].rate_bps)
        return 0;
    return bytes * 8 * (double)PS_PER_S * (double)inquiry->seen->rate_divisor /
           (double)inquiry->fabric->ports[port].rate_bps;
}

double load_busy_ps(const struct inquiry *inquiry, uint32_t port)
{
    const struct port_counters *counters = inquiry_counters(inquiry, port);
    const double bytes =
        (double)counters->xmit_bytes +
        (double)counters->xmit_packets * wire_gap_bytes(inquiry->fabric->settings.link_layer);

    return load_link_ps(inquiry, port, bytes);
}

double load_wait_ps(const struct inquiry *inquiry, uint32_t port)
{
    return (double)inquiry_counters(inquiry, port)->xmit_wait * XMIT_WAIT_TICK_PS;
}

/* Credits go by whole packets, and a packet holds its own until the last of it has left the buffer. */
double load_credit_share(const struct inquiry *inquiry, uint32_t port)
{
    const struct fabric_settings *settings = &inquiry->fabric->settings;
    const struct port *near = &inquiry->fabric->ports[port];
    const double trip_ps = (double)(2 * near->latency_ps + settings->switch_latency_ps);
    const double trip_bytes = (double)near->rate_bps / 8 * trip_ps / (double)PS_PER_S;

    if (!settings->buffer_bytes || settings->lossy)
        return 1;
    return fmin(1, (double)settings->buffer_bytes / (trip_bytes + 2.0 * settings->mtu_bytes));
}

bool load_waits(const struct inquiry *inquiry, uint32_t port)
{
    const double wait_ps = load_wait_ps(inquiry, port);

    return wait_ps >= (double)LEAST_WAIT_PS &&
           wait_ps >= LEAST_WAIT_SHARE * (wait_ps + load_busy_ps(inquiry, port));
}

void load_describe_wait(const struct inquiry *inquiry, uint32_t port, struct text *text)
{
    const struct port_counters *counters = inquiry_counters(inquiry, port);
    const bool roce = inquiry_on_roce(inquiry);
    const double wait_ps = load_wait_ps(inquiry, port);

    text_print(text, "%s %s %s", port_label(inquiry->fabric, port).text,
               roce && counters->rcv_pauses ? "was paused for" : "waited",
               units_time((uint64_t)wait_ps).text);
    if (!roce)
        text_print(text, " (PortXmitWait %s)", units_count(counters->xmit_wait).text);
    else if (counters->rcv_pauses)
        text_print(text, " (rx_prio_pause %s)", units_count(counters->rcv_pauses).text);
    text_print(text, ", %.0f%% of the time it had data",
               100 * wait_ps / (wait_ps + load_busy_ps(inquiry, port)));
}

uint32_t load_exits(const struct inquiry *inquiry, uint32_t device, uint32_t to_nic,
                    uint32_t ports[MAX_DEVICE_PORTS])
{
    if (inquiry->fabric->settings.routing != ROUTING_STATIC)
        return routes_choices(inquiry->seen->routes, device, to_nic, ports);
    ports[0] = routes_port(inquiry->seen->routes, device, to_nic);
    return ports[0] != NO_INDEX;
}

bool load_may_carry(const struct inquiry *inquiry, uint32_t port, uint32_t to_nic)
{
    uint32_t exits[MAX_DEVICE_PORTS];

    if (port_device(inquiry->fabric, port)->kind == DEVICE_ADAPTER)
        return inquiry->fabric->ports[port].nic != to_nic;
    if (!inquiry->seen->routes)
        return true;

    const uint32_t count = load_exits(inquiry, inquiry->fabric->ports[port].device, to_nic, exits);

    for (uint32_t i = 0; i < count; i++)
        if (exits[i] == port)
            return true;
    return false;
}
