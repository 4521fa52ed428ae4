#include "fabric-model/engine/engine.h"

#include "fabric-model/routing/path.h"

uint64_t engine_start_delay_ps(const struct engine *engine, const struct flow_spec *spec)
{
    const struct nic_model *nic = engine_nic(engine);
    struct path back;

    if (spec->verb != VERB_READ ||
        !path_find(&back, engine->fabric, engine->routes, spec->to_nic, spec->from_nic, spec->entropy))
        return nic->send_latency_ps;
    return nic->turnaround_ps - nic->receive_latency_ps + path_latency_ps(&back, engine->fabric);
}

void engine_count_timeouts(const struct engine *engine, const struct flow_spec *spec, uint64_t timeouts)
{
    const uint32_t nic = spec->verb == VERB_READ || spec->replies ? spec->to_nic : spec->from_nic;

    if (!spec->claim_timer || spec->claim_timer(spec->context))
        engine->counters[engine->fabric->nics[nic].port].ack_timeouts += timeouts;
}

void engine_note_lost_path(struct engine *engine, struct flow_spec *spec)
{
    if (!engine->watch || spec->interrupted_in == engine->watch)
        return;
    spec->interrupted_in = engine->watch;
    engine->interrupted_flows++;
    if (spec->interrupted)
        *spec->interrupted = true;
}
