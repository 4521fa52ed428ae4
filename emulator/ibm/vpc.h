/*
 * VPCs, what they hold, and the catalogues around them. The record of a virtual network interface (VNI) has
 * "vpc", "zone", "subnet" (whose record has "ipv4_cidr_block"), "primary_ip" (whose record has "address"),
 * "mac_address", "security_groups", "allow_ip_spoofing" and, while attached, "target".
 */
#ifndef EMULATOR_IBM_VPC_H
#define EMULATOR_IBM_VPC_H

#include "emulator/cloud/filter.h"
#include "emulator/ibm/address.h"
#include "emulator/ibm/resource.h"

extern const struct ibm_kind ibm_region_kind;
extern const struct ibm_kind ibm_zone_kind;
extern const struct ibm_kind ibm_operating_system_kind;
extern const struct ibm_kind ibm_image_kind;
extern const struct ibm_kind ibm_key_kind;
extern const struct ibm_kind ibm_vpc_kind;
extern const struct ibm_kind ibm_address_prefix_kind;
extern const struct ibm_kind ibm_routing_table_kind;
extern const struct ibm_kind ibm_subnet_kind;
extern const struct ibm_kind ibm_reserved_ip_kind;
extern const struct ibm_kind ibm_vni_kind;
extern const struct ibm_kind ibm_security_group_kind;
extern const struct ibm_kind ibm_security_group_rule_kind;
extern const struct ibm_kind ibm_network_acl_kind;
extern const struct ibm_kind ibm_network_acl_rule_kind;
extern const struct ibm_kind ibm_floating_ip_kind; /* its "target" is a VNI or a public gateway */
extern const struct ibm_kind ibm_public_gateway_kind;

/* The calls that Terraform's provider makes to IBM's other services. */
extern const struct ibm_route ibm_platform_routes[];

/* Refuses a record whose "zone" is in another region than the one served. */
bool ibm_zone_check(struct ibm_call *call, const json_t *record);
/* Makes `attachment` the target of the VNI in its IBM_INLINE field "virtual_network_interface", which is
 * created if it is a prototype, and returns the VNI. Deleting the attachment undoes this, and deletes a VNI
 * whose auto_delete is true, as a prototype's is by default. */
json_t *ibm_vni_bind(struct ibm_call *call, json_t *attachment);
/* These change the VNI's "security_groups"; it then needs ibm_save(). It may leave any group but its last. */
bool ibm_vni_join(struct ibm_call *call, json_t *vni, const json_t *group);
bool ibm_vni_leave(struct ibm_call *call, json_t *vni, const json_t *group);
/* NULL when no floating IP has the address. */
json_t *ibm_floating_ip_at(struct ibm_call *call, uint32_t address);
/* Binds a free floating IP to a VNI or a public gateway in its zone. */
bool ibm_floating_ip_bind(struct ibm_call *call, json_t *ip, const json_t *target);

/* Adds the rules of a VNI's security groups, and of its subnet's ACL, as they stand in the store. */
bool ibm_vni_rules(struct ibm_call *call, const json_t *vni, struct filter_rules *rules);

#endif
