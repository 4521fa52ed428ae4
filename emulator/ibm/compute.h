/*
 * Instances, what is attached to them, and the templates and groups that make them. The record of an instance
 * has "status", "profile", "vpc", "zone", "_vni" (the id of its primary virtual network interface), "_order"
 * (the ids of its cluster network attachments) and, while it has any of those, "cluster_network".
 */
#ifndef EMULATOR_IBM_COMPUTE_H
#define EMULATOR_IBM_COMPUTE_H

#include "emulator/cloud/cloud.h"
#include "emulator/ibm/profiles.h"
#include "emulator/ibm/resource.h"
#include "fabric-model/topology/fabric.h"

enum {
    IBM_THREADS_PER_CORE = 2, /* the default, and the most */
    IBM_SHARE_MIN_MBPS = 500, /* the least that volumes, and the network, get of the bandwidth */
};

/* Where an instance holds its group; spelled as the filter on lists of instances is. */
#define IBM_INSTANCE_GROUP_KEY "instance_group_membership.instance_group"

extern const struct ibm_kind ibm_instance_profile_kind;
extern const struct ibm_kind ibm_instance_kind;
extern const struct ibm_kind ibm_network_attachment_kind;
extern const struct ibm_kind ibm_cluster_attachment_kind;
extern const struct ibm_kind ibm_volume_kind;
extern const struct ibm_kind ibm_volume_attachment_kind;
extern const struct ibm_kind ibm_instance_template_kind;
extern const struct ibm_kind ibm_instance_group_kind;
extern const struct ibm_kind ibm_membership_kind;

/* Has the security groups and ACLs of running instances filter their frames. */
extern const struct cloud_part ibm_filter_part;

/* instance_boot.c */

/* Tells the machines their keys, user data and floating IPs. */
extern const struct cloud_part ibm_boot_part;
/* Copies into a new instance the public halves of its "_keys", which it keeps if they are deleted. */
bool ibm_remember_public_keys(struct ibm_call *call, json_t *instance);

/* instance_profile.c */

const struct ibm_instance_profile *ibm_profile_of(const json_t *instance);
/* What an instance keeps for its volumes unless it asks for another share. */
int64_t ibm_default_volume_mbps(const struct ibm_instance_profile *profile);
/* Adds the processors, memory, GPUs, disks and bandwidth that the instance's profile gives it. */
struct instance_gpus ibm_instance_gpus(const json_t *instance);
bool ibm_render_hardware(struct ibm_call *call, json_t *instance, json_t *shown);

/* instance_disk.c */

const char *ibm_disk_interface(const struct ibm_instance_profile *profile);
json_t *ibm_render_disks(struct ibm_call *call, const json_t *instance);
bool ibm_list_disks(struct ibm_call *call, json_t *instance);
bool ibm_get_disk(struct ibm_call *call, json_t *instance);
bool ibm_rename_disk(struct ibm_call *call, json_t *instance);

/* instance_power.c */

/* Takes a new instance from `pending` to `running` or `failed`. */
bool ibm_instance_boot(struct ibm_call *call, json_t *instance);
bool ibm_instance_step(struct ibm_call *call, json_t *instance, const char *step);
bool ibm_instance_act(struct ibm_call *call, json_t *instance);
bool ibm_instance_startable(struct ibm_call *call, json_t *instance);
/* Refuses unless it is stopped or stopping; `what` is what would change. */
bool ibm_instance_require_stopped(struct ibm_call *call, const json_t *instance, const char *what);
bool ibm_instance_free_node(struct ibm_call *call, const json_t *instance);

/* network_attachment.c */

/* Turns the VPC interfaces of a new instance's request, in either style, into attachments. */
bool ibm_attach_vpc_interfaces(struct ibm_call *call, json_t *instance);
/* The attachment made for a network interface's prototype, which is at `path` in the request or, for NULL, is
 * all of it. */
json_t *ibm_attach_older_interface(struct ibm_call *call, json_t *instance, const char *path,
                                   const json_t *request);

/* network_interface.c */

bool ibm_render_vpc_interfaces(struct ibm_call *call, json_t *instance, json_t *shown);
bool ibm_list_network_interfaces(struct ibm_call *call, json_t *instance);
bool ibm_get_network_interface(struct ibm_call *call, json_t *instance);
bool ibm_create_network_interface(struct ibm_call *call, json_t *instance);
bool ibm_patch_network_interface(struct ibm_call *call, json_t *instance);
bool ibm_delete_network_interface(struct ibm_call *call, json_t *instance);
bool ibm_list_interface_floating_ips(struct ibm_call *call, json_t *instance);
bool ibm_get_interface_floating_ip(struct ibm_call *call, json_t *instance);
bool ibm_put_interface_floating_ip(struct ibm_call *call, json_t *instance);
bool ibm_delete_interface_floating_ip(struct ibm_call *call, json_t *instance);

/* cluster_attachment.c: both give records in the instance's order, the second without those being deleted. */

json_t *ibm_cluster_attachments(struct ibm_call *call, json_t *instance);
json_t *ibm_lasting_cluster_attachments(struct ibm_call *call, json_t *instance);

/* volume.c */

/* Turns the volumes of a new instance's request into attachments. */
bool ibm_attach_volumes(struct ibm_call *call, json_t *instance);
bool ibm_render_volumes(struct ibm_call *call, json_t *instance, json_t *shown);

/* instance_template.c */

/* A copy of the request that a template holds, without its name. */
json_t *ibm_template_request(struct ibm_call *call, const json_t *template);
/* The request with what its "source_template", if it has one, adds. */
json_t *ibm_apply_source_template(struct ibm_call *call, json_t *body);

/* instance.c */

/* The rules that a checked request follows, whether it makes an instance or a template. */
bool ibm_check_instance_request(struct ibm_call *call, const json_t *request);
/* Refuses a request for an instance that has no primary VPC interface, or mixes the two styles. */
bool ibm_check_interface_style(struct ibm_call *call, const json_t *request);

#endif
