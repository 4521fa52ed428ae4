#include "scenarios/plan/plan.h"

#include "scenarios/input/utf8.h"
#include "scenarios/plan/cables.h"
#include "scenarios/plan/checks.h"
#include "scenarios/plan/section.h"

enum {
    PLAN_VERSION = 1,
};

/* Those that read the fabric and its networks come before those that run the steps. */
static const struct plan_section *const sections[] = {
    &structure_section, &gpus_section, &growth_section, &quota_section, &security_section, NULL,
};

static json_t *make(struct plan_subject subject, struct text *cables, struct error *error)
{
    json_t *plan = json_pack("{si}", "version", PLAN_VERSION);
    bool ok = plan || error_out_of_memory(error);

    if (cables)
        cables_write_csv(subject.fabric, cables);
    for (uint32_t i = 0; ok && sections[i]; i++)
        ok = sections[i]->make(&subject, plan, error);
    rehearsal_close(&subject.rehearsal);
    if (ok)
        return plan;
    json_decref(plan);
    return NULL;
}

json_t *plan_make(struct scenario *scenario, struct text *cables, struct error *error)
{
    return make((struct plan_subject){.fabric = scenario->fabric, .scenario = scenario}, cables, error);
}

static json_t *answer(const struct control_call *call, struct error *error)
{
    struct text cables = {0};
    json_t *plan =
        make((struct plan_subject){.fabric = control_simulation(call)->fabric, .cloud = call->target.cloud},
             json_is_true(json_object_get(call->arguments, "with_cables")) ? &cables : NULL, error);
    json_t *reply = plan ? json_pack("{so so}", "plan", plan, "cables_csv", utf8_json_text(&cables)) : NULL;

    if (plan && !reply)
        (void)error_out_of_memory(error);
    text_free(&cables);
    return reply;
}

const struct control_handler plan_request = {.name = "plan", .answer = answer};

void plan_print(const json_t *plan, struct text *out)
{
    for (uint32_t i = 0; sections[i]; i++)
        sections[i]->print(plan, out);
    plan_print_checks(plan, out);
}
