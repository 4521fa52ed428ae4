/* Diagnoses the testbed from its counters as perfquery shows them: since they were last cleared. */
#include "scenarios/live/diagnosis.h"

#include <stdlib.h>

#include "scenarios/metrics/findings.h"

json_t *diagnose_testbed(const struct nodes *nodes)
{
    struct simulation *simulation = nodes->pacer->simulation;
    const size_t bytes = simulation->fabric->port_count * sizeof(struct port_counters);
    struct port_counters *counters = malloc(bytes);
    json_t *result = NULL;

    if (counters) {
        const uint64_t interval_ps = nodes_read_counters(nodes, counters);

        result = json_pack("{so}", "findings", findings_observe(simulation, NULL, counters, interval_ps));
    }
    free(counters);
    return result;
}

static json_t *answer(const struct control_call *call, struct error *error)
{
    json_t *result = diagnose_testbed(call->target.nodes);

    if (!result)
        (void)error_out_of_memory(error);
    return result;
}

const struct control_handler diagnose_request = {.name = "diagnose", .answer = answer};
