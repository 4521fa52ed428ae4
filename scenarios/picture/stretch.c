#include "scenarios/picture/stretch.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

static enum link_state state_of(const struct port *port)
{
    if (port->peer == NO_INDEX)
        return LINK_ABSENT;
    if (!port->active)
        return LINK_DOWN;
    if (port->loss > 0)
        return LINK_LOSSY;
    return port->rate_bps < port->nominal_bps || port->width < FULL_WIDTH ? LINK_DEGRADED : LINK_HEALTHY;
}

bool stretch_open(struct stretch *stretch, const struct fabric *fabric, uint32_t job_count, uint64_t now_ps)
{
    *stretch = (struct stretch){
        .start_ps = now_ps,
        .end_ps = now_ps,
        .ports = calloc(fabric->port_count + (size_t)1, sizeof *stretch->ports),
        .job_bytes = calloc(job_count + (size_t)1, sizeof *stretch->job_bytes),
        .port_count = fabric->port_count,
        .job_count = job_count,
        .idle = true,
    };
    if (!stretch->ports || !stretch->job_bytes) {
        stretch_free(stretch);
        return false;
    }
    for (uint32_t i = 0; i < fabric->port_count; i++) {
        stretch->ports[i].gbps = (float)((double)fabric->ports[i].rate_bps / 1e9);
        stretch->ports[i].state = state_of(&fabric->ports[i]);
    }
    return true;
}

void stretch_free(struct stretch *stretch)
{
    free(stretch->ports);
    free(stretch->job_bytes);
    *stretch = (struct stretch){0};
}

struct port_sample stretch_port(const struct stretch *stretch, uint32_t port)
{
    return port < stretch->port_count ? stretch->ports[port] : (struct port_sample){.state = LINK_ABSENT};
}

static double length_ps(const struct stretch *stretch)
{
    return (double)(stretch->end_ps - stretch->start_ps);
}

/* Relative to the larger, since real programs fill only a little of a link and their changes matter too. */
static float squared_difference(float one, float other)
{
    const float least_scale = 0.01F;

    return (one - other) * (one - other) / (one + other + least_scale);
}

struct contrast stretch_contrast(const struct stretch *earlier, const struct stretch *later)
{
    struct contrast contrast = {0};
    float most = earlier->idle == later->idle ? 0 : 1;

    for (uint32_t i = 0; i < later->port_count; i++) {
        const struct port_sample before = stretch_port(earlier, i);
        const struct port_sample *after = &later->ports[i];
        const float difference =
            squared_difference(before.load, after->load) + squared_difference(before.waiting, after->waiting);

        most = MAX(difference, most);
        contrast.states_differ |= before.state != after->state || before.gbps != after->gbps;
    }
    contrast.blur_ps = length_ps(earlier) * length_ps(later) / (length_ps(earlier) + length_ps(later)) * most;
    return contrast;
}

void stretch_absorb(struct stretch *later, struct stretch *earlier)
{
    const float share = (float)(length_ps(earlier) / (length_ps(earlier) + length_ps(later)));

    for (uint32_t i = 0; i < later->port_count; i++) {
        const struct port_sample before = stretch_port(earlier, i);
        struct port_sample *after = &later->ports[i];

        after->load += share * (before.load - after->load);
        after->waiting += share * (before.waiting - after->waiting);
        if (before.state > after->state) {
            after->state = before.state;
            after->gbps = before.gbps;
        }
    }
    for (uint32_t i = 0; i < later->job_count; i++)
        later->job_bytes[i] += earlier->job_bytes[i];
    later->start_ps = earlier->start_ps;
    later->busy_ps += earlier->busy_ps;
    later->nic_bytes += earlier->nic_bytes;
    later->blurred |= earlier->blurred;
    later->idle &= earlier->idle;
    stretch_free(earlier);
}
