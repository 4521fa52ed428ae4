#include "scenarios/evidence/remarks.h"

#include "fabric-model/base/units.h"
#include "scenarios/evidence/loose.h"

/* A remark picks the counters of a port that it is about. */
struct remark {
    uint32_t (*pick)(const struct port_growth *port);
    bool unless_reported;
    const char *what, *meaning;
};

static uint32_t tolerated(const struct port_growth *port)
{
    return growth_gains(port, LINK_ERROR_COUNTERS);
}

static uint32_t old(const struct port_growth *port)
{
    uint32_t counters = 0;

    for (uint32_t i = 0; i <= COUNTER_LINK_DOWNED; i++)
        counters |= port->most[i] && !port->gained[i] ? 1U << i : 0;
    return counters & ~port->cleared;
}

static uint32_t cleared(const struct port_growth *port)
{
    return port->cleared;
}

static uint32_t wrapped(const struct port_growth *port)
{
    return port->wrapped;
}

static uint32_t saturated(const struct port_growth *port)
{
    return port->saturated;
}

static uint32_t waited(const struct port_growth *port)
{
    return growth_gains(port, 1U << COUNTER_XMIT_WAIT);
}

static uint32_t discarded(const struct port_growth *port)
{
    return growth_gains(port, 1U << COUNTER_XMIT_DISCARDS);
}

static uint32_t unlisted(const struct port_growth *port)
{
    return port->port == NO_INDEX && port->address.number ? growth_gains(port, UINT32_MAX) : 0;
}

static const struct remark remarks[] = {
    {cleared, false, "Counters fell",
     "They are taken to have been cleared, so only their later values count. If they were not, give the "
     "earlier snapshot first."},
    {wrapped, false, "Counters wrapped", "Each is taken to have wrapped once."},
    {saturated, false, "Counters have stopped at their limits",
     "They say nothing of what has happened since; `ibqueryerrors -k -K` clears them."},
    {old, false, "Old errors did not rise", "They are no finding."},
    {tolerated, true, "Errors were counted", "They are within the allowed bit error rate for the traffic."},
    {waited, false, "Waiting was counted",
     "Alone it is no fault, and it is judged only beside the fabric and the traffic of the same time."},
    {discarded, false, "Packets were discarded", "Congestion and links that are down both cause that."},
};

static void make_remark(const struct remark *remark, const struct growth *growth,
                        const struct listing *listed, const bool *reported, struct text *notes)
{
    const struct port_growth *example = NULL;
    uint32_t counter = 0;
    uint32_t count = 0;
    char name[PORT_NAME_BYTES];

    for (uint32_t i = 0; i < growth->count; i++) {
        const struct port_growth *port = &growth->ports[i];
        const uint32_t picked = remark->pick(port);

        if (!picked || port->address.number == ALL_PORTS || (remark->unless_reported && reported[i]))
            continue;

        const uint32_t first = (uint32_t)__builtin_ctz(picked);

        count++;
        if (!example || first < counter || (first == counter && port->most[first] > example->most[first])) {
            example = port;
            counter = first;
        }
    }
    if (example)
        text_print(notes, "%s at %s port%s, such as %s, whose %s read %s. %s\n", remark->what,
                   units_count(count).text, plural(count), loose_port_name(example, listed, name),
                   counter_name((enum counter)counter), units_count(example->most[counter]).text,
                   remark->meaning);
}

void remark_on_counters(const struct growth *growth, const struct listing *listed, const bool *reported,
                        struct text *notes)
{
    static const struct remark of_listing = {unlisted, false, "The listing has no place for what was counted",
                                             "Each was judged by itself. Are the files of one fabric?"};

    for (size_t i = 0; i < ARRAY_LENGTH(remarks); i++)
        make_remark(&remarks[i], growth, listed, reported, notes);
    if (listed && !listed->is_partial)
        make_remark(&of_listing, growth, listed, reported, notes);
}
