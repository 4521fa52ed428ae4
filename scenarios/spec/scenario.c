#include "scenarios/spec/scenario.h"

#include <stdlib.h>

#include "emulator/core/command_job.h"
#include "fabric-model/network/network.h"
#include "scenarios/spec/expectation.h"

static void expectation_free(struct expectation *expectation)
{
    free(expectation->text);
    free(expectation->path);
    free(expectation->word);
}

void scenario_clear_work(struct scenario *scenario)
{
    for (uint32_t i = 0; i < scenario->job_count; i++)
        job_spec_free(&scenario->jobs[i]);
    for (uint32_t i = 0; i < scenario->expectation_count; i++)
        expectation_free(&scenario->expectations[i]);
    free(scenario->jobs);
    free(scenario->faults);
    free(scenario->expectations);
    index_list_free(&scenario->fault_entries);
    fabric_destroy(scenario->grown);
    scenario->grown = NULL;
    scenario->growth_count = 0;
    scenario->jobs = NULL;
    scenario->faults = NULL;
    scenario->expectations = NULL;
    scenario->job_count = scenario->fault_count = scenario->fault_capacity = scenario->expectation_count = 0;
}

void scenario_destroy(struct scenario *scenario)
{
    if (!scenario)
        return;
    scenario_clear_work(scenario);
    steps_free(&scenario->steps);
    networks_destroy(scenario->networks);
    if (!scenario->borrows_fabric)
        fabric_destroy(scenario->fabric);
    json_decref(scenario->snapshot);
    json_decref(scenario->requirements);
    free(scenario->planned);
    free(scenario->description);
    free(scenario);
}

bool scenario_has_commands(const struct scenario *scenario)
{
    for (uint32_t i = 0; i < scenario->job_count; i++) {
        if (scenario->jobs[i].kind == &command_job_kind)
            return true;
    }
    return false;
}
