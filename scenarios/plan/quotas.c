/* The plan's instances, and what they and the resources around them count against IBM's quotas. */
#include "emulator/ibm/compute.h"
#include "emulator/ibm/profiles.h"
#include "scenarios/json/fields.h"
#include "scenarios/plan/section.h"

struct demand {
    uint64_t amounts[QUOTA_COUNT];
    json_t *instances; /* a count for each profile's name */
};

static bool count_instances(struct demand *demand, const char *profile, uint32_t count)
{
    const json_int_t before = json_integer_value(json_object_get(demand->instances, profile));

    return json_object_set_new(demand->instances, profile, json_integer(before + count)) == 0;
}

/* All share one VPC and one cluster network, which has a subnet for each attachment, as IBM recommends. */
static bool add_instances(struct demand *demand, const struct planned_instances *planned)
{
    const struct ibm_instance_profile *profile = planned->profile;
    const uint64_t count = planned->count;
    uint64_t *amounts = demand->amounts;

    amounts[QUOTA_VCPUS] += count * profile->vcpus;
    amounts[QUOTA_MEMORY_GB] += count * profile->memory_gib;
    amounts[QUOTA_GPUS] += count * profile->gpus;
    amounts[QUOTA_INSTANCE_STORAGE_GB] += count * profile->disks * profile->disk_gb;
    amounts[QUOTA_VOLUMES] += count;
    amounts[QUOTA_RESERVED_IPS] += count;
    amounts[QUOTA_CLUSTER_RESERVED_IPS] += count * planned->attachments;
    amounts[QUOTA_VPCS] = amounts[QUOTA_SUBNETS] = 1;
    if (planned->attachments > amounts[QUOTA_CLUSTER_SUBNETS]) {
        amounts[QUOTA_CLUSTER_SUBNETS] = planned->attachments;
        amounts[QUOTA_CLUSTER_NETWORKS] = 1;
    }
    return count_instances(demand, profile->name, planned->count);
}

static bool count_stored_instances(struct ibm_call *call, void *demand)
{
    const json_t *instances = ibm_list(call, &ibm_instance_kind, NULL);
    struct error error;

    for (size_t i = 0; i < json_array_size(instances); i++) {
        if (!count_instances(demand, ibm_string(json_array_get(instances, i), "profile"), 1)) {
            (void)error_out_of_memory(&error);
            return ibm_fail(call, &error);
        }
    }
    return instances != NULL;
}

/* The most that the steps held at once. */
static bool measure_steps(struct demand *demand, struct plan_subject *subject, struct error *error)
{
    if (!plan_provision(subject, error) || !ibm_run(subject->cloud, count_stored_instances, demand, error))
        return false;
    for (uint32_t i = 0; i < QUOTA_COUNT; i++)
        demand->amounts[i] = quota_peak(subject->cloud, (enum quota)i);
    return true;
}

/* NULL when no profile has the fabric's GPUs. */
static const struct ibm_instance_profile *node_profile(const struct hardware *hardware)
{
    for (size_t i = 0; i < ibm_instance_profile_count; i++) {
        const struct ibm_instance_profile *profile = &ibm_instance_profiles[i];

        if (profile->joins_cluster_networks && hardware_is_model(hardware, profile->gpu_model))
            return profile;
    }
    return NULL;
}

static bool measure(struct demand *demand, struct plan_subject *subject, struct error *error)
{
    const struct scenario *scenario = subject->scenario;
    const struct planned_instances nodes = {node_profile(&scenario->fabric->hardware),
                                            scenario->fabric->node_count, USUAL_ATTACHMENTS};
    bool ok = true;

    if (scenario->planned_count == 0 && scenario->steps.count > 0)
        return measure_steps(demand, subject, error);
    if (scenario->planned_count == 0)
        ok = add_instances(demand, &nodes);
    for (uint32_t i = 0; ok && i < scenario->planned_count; i++)
        ok = add_instances(demand, &scenario->planned[i]);
    return ok || error_out_of_memory(error);
}

/* A limit that the scenario sets stands for one that the account has already been granted. */
static json_t *compare(const struct demand *demand, const struct cloud_settings *settings)
{
    json_t *quotas = json_object();

    for (uint32_t i = 0; quotas && i < QUOTA_COUNT; i++) {
        const struct quota_kind *kind = &quota_kinds[i];
        const uint64_t limit = settings->quotas[i] == QUOTA_UNLIMITED ? kind->ibm_limit : settings->quotas[i];
        const uint64_t needed = demand->amounts[i];

        if (needed)
            put(&quotas, kind->name,
                json_pack("{ss sI sI sb}", "per", kind->scope, "needed", (json_int_t)needed, "limit",
                          (json_int_t)limit, "must_rise", needed > limit));
    }
    return quotas;
}

static json_t *count_rising(const json_t *plan)
{
    const char *name = NULL;
    json_t *quota = NULL;
    json_int_t count = 0;

    json_object_foreach (json_object_get(plan, "quotas"), name, quota)
        count += json_is_true(json_object_get(quota, "must_rise"));
    return json_integer(count);
}

static bool make(struct plan_subject *subject, json_t *plan, struct error *error)
{
    const struct scenario *scenario = subject->scenario;

    if (!scenario || (scenario->planned_count == 0 && scenario->steps.count == 0 &&
                      !node_profile(&scenario->fabric->hardware)))
        return true;

    struct demand demand = {.instances = json_object()};

    return plan_put(plan, "instances", demand.instances, error) && measure(&demand, subject, error) &&
           plan_put(plan, "quotas", compare(&demand, &subject->scenario->cloud), error) &&
           plan_put(plan, "quotas_to_raise", count_rising(plan), error);
}

static struct quantity show(const json_t *number)
{
    return units_count((uint64_t)json_integer_value(number));
}

static void print(const json_t *plan, struct text *out)
{
    json_t *instances = json_object_get(plan, "instances");
    json_t *quotas = json_object_get(plan, "quotas");
    const char *name = NULL;
    json_t *item = NULL;
    const uint32_t rising = (uint32_t)json_integer_value(json_object_get(plan, "quotas_to_raise"));

    if (!instances)
        return;
    text_print(out, "\nInstances on IBM Cloud\n%s", json_object_size(instances) ? "" : "  none\n");
    json_object_foreach (instances, name, item)
        text_print(out, "  %s x %s\n", show(item).text, name);
    if (json_object_size(quotas))
        text_print(out, "\n%-20s  %-17s  %11s  %7s\n", "QUOTA", "PER", "NEEDED", "LIMIT");
    json_object_foreach (quotas, name, item) {
        const struct quantity needed = show(json_object_get(item, "needed"));
        const bool must_rise = json_is_true(json_object_get(item, "must_rise"));

        text_print(out, "%-20s  %-17s  %11s  %7s%s%s\n", name,
                   json_string_value(json_object_get(item, "per")), needed.text,
                   show(json_object_get(item, "limit")).text, must_rise ? "  raise to " : "",
                   must_rise ? needed.text : "");
    }
    if (rising)
        text_print(out, "\n%u quota%s must rise.\n", rising, plural(rising));
    else
        text_print(out, "\nNo quota must rise.\n");
}

const struct plan_section quota_section = {.make = make, .print = print};
