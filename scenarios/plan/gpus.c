/* The plan's GPUs: what they are, which of them NVLink joins, and whether the switches reduce for them. */
#include "scenarios/input/utf8.h"
#include "scenarios/plan/section.h"

static bool make(struct plan_subject *subject, json_t *plan, struct error *error)
{
    const struct fabric *fabric = subject->fabric;
    const struct hardware *hardware = &fabric->hardware;
    const json_int_t per_node = hardware->gpu.per_node;
    const json_int_t domains =
        fabric->node_count ? hardware_domain_of(hardware, fabric->node_count - 1) + 1 : 0;
    json_t *gpus = json_pack("{so sI sI sI sb}", "name", utf8_json_string(hardware->gpu.name), "count",
                             per_node * fabric->node_count, "nvlink_domains", domains, "nodes_per_domain",
                             (json_int_t)hardware->nvlink.domain_nodes, "sharp", fabric->settings.sharp);

    return plan_put(plan, "gpus", gpus, error);
}

static void print(const json_t *plan, struct text *out)
{
    if (plan_number(plan, "gpus.nodes_per_domain") > 1)
        text_print(out, "\nGPUs %s (%s), racks %s; NVLink joins the %s nodes of a rack\n",
                   plan_count(plan, "gpus.count").text, plan_text(plan, "gpus.name"),
                   plan_count(plan, "gpus.nvlink_domains").text,
                   plan_count(plan, "gpus.nodes_per_domain").text);
    if (json_is_true(json_object_get(json_object_get(plan, "gpus"), "sharp")))
        text_print(out, "\nSHARP is on: the switches add up all-reduces. Its model is unchecked.\n");
}

const struct plan_section gpus_section = {.make = make, .print = print};
