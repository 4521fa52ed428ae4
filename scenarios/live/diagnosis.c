/* Diagnoses the testbed from its counters as perfquery shows them: since they were last cleared. */
#include "scenarios/live/diagnosis.h"

#include <stdlib.h>
#include <string.h>

#include "emulator/mad/mad.h"
#include "emulator/soft/soft.h"
#include "scenarios/metrics/findings.h"

json_t *diagnose_testbed(struct testbed *testbed)
{
    struct simulation *simulation = testbed->simulation;
    const size_t bytes = testbed->fabric->port_count * sizeof(struct port_counters);
    struct port_counters *counters = malloc(bytes);
    json_t *result = NULL;

    if (counters) {
        uint64_t interval_ps = simulation->timeline.now_ps;

        /* Only the soft data path has a management plane that could clear them. */
        if (testbed->datapath == &soft_datapath)
            interval_ps = mad_read_counters(service_state(testbed, &mad_service), counters);
        else
            memcpy(counters, simulation_counters(simulation), bytes);
        result = json_pack("{so}", "findings", findings_observe(simulation, NULL, counters, interval_ps));
    }
    free(counters);
    return result;
}

static json_t *answer(const struct control_call *call, struct error *error)
{
    json_t *result = diagnose_testbed(call->testbed);

    if (!result)
        (void)error_out_of_memory(error);
    return result;
}

const struct control_handler diagnose_request = {.name = "diagnose", .answer = answer};
