/* Starting, stopping and rebooting an instance. While it runs it is a machine on a node of the fabric, whose
 * VPC traffic its rules filter. */
#include <stdlib.h>
#include <string.h>

#include "emulator/cloud/cloud.h"
#include "emulator/cloud/machine.h"
#include "emulator/cloud/settings.h"
#include "emulator/ibm/cluster.h"
#include "emulator/ibm/compute.h"
#include "emulator/ibm/vpc.h"

static bool has_status(const json_t *instance, const char *status)
{
    return ibm_is(instance, "status", status);
}

static bool set_status(struct ibm_call *call, json_t *instance, const char *status)
{
    return ibm_set_string(call, instance, "status", status) &&
           ibm_set(call, instance, "status_reasons", ibm_json(call, "[]"));
}

static bool set_failed(struct ibm_call *call, json_t *instance, const char *code, const char *message)
{
    return ibm_set_string(call, instance, "status", "failed") &&
           ibm_set(call, instance, "status_reasons",
                   ibm_json(call, "[{ss ss}]", "code", code, "message", message));
}

/* The instance has `status` for as long as the verb takes; then comes the step. */
static bool begin(struct ibm_call *call, json_t *instance, enum cloud_verb verb, const char *status,
                  const char *step)
{
    uint64_t delay_ms = cloud_transition_ms(ibm_cloud(call)->settings, ibm_instance_kind.type, verb);
    return set_status(call, instance, status) && ibm_schedule(call, instance, step, delay_ms);
}

/* A VNI and a cluster network interface have the same fields. */
static bool read_interface(struct ibm_call *call, const json_t *record, struct machine_interface *interface)
{
    const json_t *subnet = ibm_follow(call, record, "subnet");
    const json_t *ip = ibm_follow(call, record, "primary_ip");
    if (!subnet || !ip)
        return false;
    interface->subnet = ibm_prefix(subnet, "ipv4_cidr_block");
    interface->address = ibm_address(ip, "address");
    const char *mac = ibm_string(record, "mac_address");
    for (size_t i = 0; i < MAC_BYTES; i++)
        interface->mac[i] = (uint8_t)strtoul(mac + i * strlen("00:"), NULL, 16);
    return true;
}

/* The smallest prefix that holds all of the network's own. */
static struct ipv4_prefix covering_prefix(const json_t *network)
{
    const json_t *prefixes = json_object_get(network, "subnet_prefixes");
    struct ipv4_prefix cover = ibm_prefix(json_array_get(prefixes, 0), "cidr");
    for (size_t i = 1; i < json_array_size(prefixes); i++) {
        struct ipv4_prefix other = ibm_prefix(json_array_get(prefixes, i), "cidr");
        while (cover.length > other.length || !ipv4_prefix_contains(cover, other.address)) {
            cover.length--;
            cover.address &= ~(uint32_t)(ipv4_prefix_size(cover) - 1);
        }
    }
    return cover;
}

/* Names the instances without GPUs that hold nodes: at IBM they would leave the GPU servers free. */
static const char *explain_no_capacity(struct ibm_call *call, const char *cause)
{
    const json_t *instances = ibm_list(call, &ibm_instance_kind, NULL);
    const char *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(instances); i++) {
        const json_t *other = json_array_get(instances, i);
        if (ibm_profile_of(other)->gpus == 0 &&
            (has_status(other, "running") || has_status(other, "restarting")) && count++ == 0)
            first = ibm_string(other, "name");
    }
    if (!first)
        return cause;
    return ibm_print(
        call,
        "%s. Instances without GPUs, such as %s, hold %zu of the nodes: each takes a whole one, so "
        "give the fabric that many more.",
        cause, first, count);
}

static bool run_on_node(struct ibm_call *call, json_t *instance)
{
    struct machine_interface interfaces[IBM_CLUSTER_ATTACHMENTS_MAX];
    struct machine_spec spec = {.provider = MACHINE_IBM,
                                .id = ibm_id(instance),
                                .name = ibm_string(instance, "name"),
                                .vpc = ibm_string(instance, "vpc"),
                                .attachments = interfaces,
                                .gpus = ibm_instance_gpus(instance)};
    if (!read_interface(call, ibm_find(call, &ibm_vni_kind, ibm_string(instance, "_vni")),
                        &spec.vpc_interface))
        return false;
    const json_t *attachments = ibm_lasting_cluster_attachments(call, instance);
    for (; spec.attachment_count < json_array_size(attachments); spec.attachment_count++) {
        const json_t *attachment = json_array_get(attachments, spec.attachment_count);
        if (!read_interface(call, ibm_follow(call, attachment, "cluster_network_interface"),
                            &interfaces[spec.attachment_count]))
            return false;
    }
    if (spec.attachment_count > 0) {
        const json_t *network = ibm_follow(call, instance, "cluster_network");
        if (!network)
            return false;
        spec.cluster = ibm_id(network);
        spec.cluster_prefix = covering_prefix(network);
    }

    struct error error;
    enum machine_outcome outcome = machine_start(ibm_cloud(call)->machines, &spec, &error);
    if (outcome == MACHINE_NO_CAPACITY)
        return set_failed(call, instance, "cannot_start_capacity", explain_no_capacity(call, error.message));
    return outcome == MACHINE_STARTED ? set_status(call, instance, "running") : ibm_fail(call, &error);
}

/* Decided in the request, not when the start ends, so that a replay fails the same one. */
static bool decide_injection(struct ibm_call *call, json_t *instance)
{
    struct error error;
    bool fails = false;
    if (!injection_for_start(ibm_cloud(call), ibm_string(instance, "name"), &fails, &error))
        return ibm_fail(call, &error);
    return ibm_set(call, instance, "_start_fails", json_boolean(fails));
}

bool ibm_instance_step(struct ibm_call *call, json_t *instance, const char *step)
{
    if (has_status(instance, "deleting"))
        return true;
    if (strcmp(step, "provisioned") == 0)
        return begin(call, instance, VERB_START, "starting", "started");
    if (strcmp(step, "started") != 0)
        return set_status(call, instance, step);
    if (ibm_flag(instance, "_start_fails"))
        return set_failed(call, instance, "cannot_start", "The scenario injected a failed start.");
    return run_on_node(call, instance);
}

bool ibm_instance_startable(struct ibm_call *call, json_t *instance)
{
    return ibm_instance_profile_starts_with(ibm_profile_of(instance),
                                            json_array_size(ibm_lasting_cluster_attachments(call, instance)));
}

static bool require_startable(struct ibm_call *call, json_t *instance, uint16_t status, const char *code)
{
    return ibm_instance_startable(call, instance) ||
           ibm_refuse(call, status, code, "cluster_network_attachments",
                      "An instance starts with 0, 8, 16 or 32 cluster network attachments, and %s has %zu.",
                      ibm_string(instance, "name"),
                      json_array_size(ibm_lasting_cluster_attachments(call, instance)));
}

bool ibm_instance_boot(struct ibm_call *call, json_t *instance)
{
    return require_startable(call, instance, 400, "bad_field") && decide_injection(call, instance) &&
           begin(call, instance, VERB_CREATE, "pending", "provisioned");
}

bool ibm_instance_require_stopped(struct ibm_call *call, const json_t *instance, const char *what)
{
    return has_status(instance, "stopped") || has_status(instance, "stopping") ||
           ibm_refuse(call, 409, "invalid_state", NULL, "The instance %s is %s. Stop it to change its %s.",
                      ibm_string(instance, "name"), ibm_string(instance, "status"), what);
}

bool ibm_instance_free_node(struct ibm_call *call, const json_t *instance)
{
    struct error error;
    return machine_stop(ibm_cloud(call)->machines, ibm_id(instance), &error) || ibm_fail(call, &error);
}

static bool refuse_action(struct ibm_call *call, const json_t *instance, const char *action)
{
    return ibm_refuse(call, 409, "invalid_state", NULL, "The instance %s cannot %s while it is %s.",
                      ibm_string(instance, "name"), action, ibm_string(instance, "status"));
}

static bool start(struct ibm_call *call, json_t *instance)
{
    if (has_status(instance, "stopping") || has_status(instance, "deleting"))
        return refuse_action(call, instance, "start");
    if (!has_status(instance, "stopped") && !has_status(instance, "failed"))
        return true;
    return require_startable(call, instance, 409, "invalid_state") && decide_injection(call, instance) &&
           begin(call, instance, VERB_START, "starting", "started");
}

/* The node is freed at once, since a stopping instance may already give up its addresses. */
static bool stop(struct ibm_call *call, json_t *instance)
{
    if (has_status(instance, "pending") || has_status(instance, "deleting"))
        return refuse_action(call, instance, "stop");
    if (has_status(instance, "stopped") || has_status(instance, "stopping"))
        return true;
    return ibm_instance_free_node(call, instance) && begin(call, instance, VERB_STOP, "stopping", "stopped");
}

static bool reboot(struct ibm_call *call, json_t *instance)
{
    struct error error;
    if (!has_status(instance, "running"))
        return refuse_action(call, instance, "reboot");
    if (!machine_reboot(ibm_cloud(call)->machines, ibm_id(instance), &error))
        return ibm_fail(call, &error);
    return begin(call, instance, VERB_REBOOT, "restarting", "running");
}

bool ibm_instance_act(struct ibm_call *call, json_t *instance)
{
    json_t *action = ibm_body(call);
    bool accepted = ibm_is(action, "type", "start")  ? start(call, instance)
                    : ibm_is(action, "type", "stop") ? stop(call, instance)
                                                     : reboot(call, instance);
    if (!accepted)
        return false;
    bool settled = has_status(instance, "running") || has_status(instance, "stopped");
    struct store_uuid id = store_uuid(ibm_cloud(call)->store);
    ibm_set_string(call, action, "id", id.text);
    ibm_set_string(call, action, "href", ibm_print(call, "%s/actions/%s", ibm_href(call, instance), id.text));
    ibm_set_string(call, action, "created_at", ibm_timestamp(call));
    ibm_set_string(call, action, "status",
                   has_status(instance, "failed") ? "failed"
                   : settled                      ? "completed"
                                                  : "running");
    return ibm_reply(call, action);
}

struct rule_request {
    const char *instance_id;
    struct filter_rules *rules;
};

static bool add_rules(struct ibm_call *call, void *context)
{
    const struct rule_request *request = context;
    const json_t *instance = ibm_find(call, &ibm_instance_kind, request->instance_id);
    const json_t *vni = ibm_find(call, &ibm_vni_kind, ibm_string(instance, "_vni"));
    return !vni || ibm_vni_rules(call, vni, request->rules);
}

/* The security groups and the ACL of the instance's primary VPC interface. */
static bool read_rules(void *cloud, const char *id, struct filter_rules *rules, struct error *error)
{
    return ibm_run(cloud, add_rules, &(struct rule_request){id, rules}, error);
}

static bool start_filtering(struct cloud *cloud, struct error *error)
{
    (void)error;
    machines_set_rule_source(cloud->machines, MACHINE_IBM, read_rules, cloud);
    return true;
}

const struct cloud_part ibm_filter_part = {.start = start_filtering};
