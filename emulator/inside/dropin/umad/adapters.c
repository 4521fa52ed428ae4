/* The node's adapters, which the real library reads from sysfs. Each is mlx5_N and has one port. */
#include <stdio.h>
#include <string.h>

#include "emulator/inside/dropin/common/sysfs.h"
#include "emulator/inside/dropin/umad/channel.h"

#define NAME_FORMAT "mlx5_%u"

enum {
    ONLY_PORT = 1,
    CHANNEL_ADAPTER = 1,
    PORT_ACTIVE = 4,
    MAX_ADAPTERS = 256,
};

/* rdma-core's own from IBUMAD_1.4 on, under another name since older headers lack it. */
struct adapter_pair {
    char smi_name[UMAD_CA_NAME_LEN];
    uint32_t smi_preferred_port;
    char gsi_name[UMAD_CA_NAME_LEN];
    uint32_t gsi_preferred_port;
};

int list_pairs(struct adapter_pair *pairs, size_t max) __asm__("umad_get_smi_gsi_pairs");
int find_pair(const char *name, uint8_t port_number, struct adapter_pair *pair,
              unsigned needs_smi) __asm__("umad_get_smi_gsi_pair_by_ca_name");

static void name_adapter(uint32_t rail, char name[UMAD_CA_NAME_LEN])
{
    (void)snprintf(name, UMAD_CA_NAME_LEN, NAME_FORMAT, rail);
}

static int ask(uint32_t rail, struct mad_adapter *adapter)
{
    return channel_ask((struct mad_message){.kind = MAD_ASK_ADAPTER, .rail = rail}, NULL, adapter, NULL);
}

static uint32_t count_adapters(size_t most)
{
    struct mad_adapter adapter;
    uint32_t count = 0;

    while (count < most && ask(count, &adapter) == 0)
        count++;
    return count;
}

/* With no name it is the first that is active, or else the first. */
int adapter_find(const char *name, int port_number, uint32_t *rail, struct mad_adapter *adapter)
{
    if (port_number != UMAD_ANY_PORT && port_number != ONLY_PORT)
        return ENODEV;
    if (!name) {
        for (*rail = 0; ask(*rail, adapter) == 0; ++*rail)
            if (adapter->state == PORT_ACTIVE)
                return 0;
        *rail = 0;
        return ask(0, adapter);
    }
    for (*rail = 0; *rail < MAX_ADAPTERS; ++*rail) {
        char candidate[UMAD_CA_NAME_LEN];

        name_adapter(*rail, candidate);
        if (strcmp(name, candidate) == 0)
            return ask(*rail, adapter);
    }
    return ENODEV;
}

static int fill_port(uint32_t rail, const struct mad_adapter *adapter, umad_port_t *port)
{
    *port = (umad_port_t){
        .portnum = ONLY_PORT,
        .base_lid = adapter->lid,
        .lmc = adapter->lmc,
        .sm_lid = adapter->manager_lid,
        .sm_sl = adapter->manager_sl,
        .state = adapter->state,
        .phys_state = adapter->physical_state,
        .rate = adapter->rate_gbps,
        .capmask = htobe32(adapter->capabilities),
        .gid_prefix = htobe64(adapter->gid_prefix),
        .port_guid = htobe64(adapter->port_guid),
        .pkeys_size = MAD_PARTITION_KEYS,
        .pkeys = malloc(sizeof adapter->partition_keys),
    };
    if (!port->pkeys)
        return ENOMEM;
    memcpy(port->pkeys, adapter->partition_keys, sizeof adapter->partition_keys);
    name_adapter(rail, port->ca_name);
    (void)snprintf(port->link_layer, sizeof port->link_layer,
                   adapter->is_ethernet ? "Ethernet" : "InfiniBand");
    return 0;
}

int umad_get_port(const char *ca_name, int portnum, umad_port_t *port)
{
    struct mad_adapter adapter;
    uint32_t rail;
    const int failure = adapter_find(ca_name, portnum, &rail, &adapter);

    return umad_result(failure ? failure : fill_port(rail, &adapter, port));
}

int umad_release_port(umad_port_t *port)
{
    if (!port)
        return umad_result(ENODEV);
    free(port->pkeys);
    port->pkeys = NULL;
    port->pkeys_size = 0;
    return 0;
}

int umad_get_ca(const char *ca_name, umad_ca_t *ca)
{
    struct mad_adapter adapter;
    uint32_t rail;
    const int failure = adapter_find(ca_name, UMAD_ANY_PORT, &rail, &adapter);

    if (failure)
        return umad_result(failure);
    *ca = (umad_ca_t){
        .node_type = CHANNEL_ADAPTER,
        .numports = 1,
        .hw_ver = "0",
        .node_guid = htobe64(adapter.node_guid),
        .system_guid = htobe64(adapter.system_guid),
        .ports[ONLY_PORT] = malloc(sizeof(umad_port_t)),
    };
    name_adapter(rail, ca->ca_name);
    dropin_read_firmware(ca->ca_name, ca->fw_ver, sizeof ca->fw_ver);
    (void)snprintf(ca->ca_type, sizeof ca->ca_type, "MT%u", adapter.device_id);
    if (ca->ports[ONLY_PORT] && fill_port(rail, &adapter, ca->ports[ONLY_PORT]) == 0)
        return 0;
    (void)umad_release_ca(ca);
    return umad_result(ENOMEM);
}

int umad_release_ca(umad_ca_t *ca)
{
    if (!ca)
        return umad_result(ENODEV);
    if (ca->ports[ONLY_PORT])
        (void)umad_release_port(ca->ports[ONLY_PORT]);
    free(ca->ports[ONLY_PORT]);
    ca->ports[ONLY_PORT] = NULL;
    return 0;
}

int umad_get_cas_names(char cas[][UMAD_CA_NAME_LEN], int max)
{
    const uint32_t count = count_adapters(max > 0 ? (size_t)max : 0);

    for (uint32_t rail = 0; rail < count; rail++)
        name_adapter(rail, cas[rail]);
    return (int)count;
}

/* Indexed by port number, so the first is 0. */
int umad_get_ca_portguids(const char *ca_name, __be64 *portguids, int max)
{
    struct mad_adapter adapter;
    uint32_t rail;
    const int failure = adapter_find(ca_name, UMAD_ANY_PORT, &rail, &adapter);

    if (failure || !portguids)
        return umad_result(failure);
    if (max <= ONLY_PORT)
        return umad_result(ENOMEM);
    portguids[0] = 0;
    portguids[ONLY_PORT] = htobe64(adapter.port_guid);
    return ONLY_PORT + 1;
}

/* A manager holds this file open to raise IsSM. The emulator knows one by its agents, so any file will do. */
int umad_get_issm_path(const char *ca_name, int portnum, char path[], int max)
{
    struct mad_adapter adapter;
    uint32_t rail;
    const int failure = adapter_find(ca_name, portnum, &rail, &adapter);

    if (!failure && max > 0)
        (void)snprintf(path, (size_t)max, "/dev/null");
    return umad_result(failure);
}

struct umad_device_node *umad_get_ca_device_list(void)
{
    struct umad_device_node *head = NULL;

    for (uint32_t rail = count_adapters(MAX_ADAPTERS); rail > 0; rail--) {
        struct umad_device_node *node = malloc(sizeof *node + UMAD_CA_NAME_LEN);

        if (!node) {
            umad_free_ca_device_list(head);
            errno = ENOMEM;
            return NULL;
        }
        name_adapter(rail - 1, (char *)(node + 1));
        *node = (struct umad_device_node){.next = head, .ca_name = (char *)(node + 1)};
        head = node;
    }
    errno = 0;
    return head;
}

void umad_free_ca_device_list(struct umad_device_node *head)
{
    for (struct umad_device_node *next; head; head = next) {
        next = head->next;
        free(head);
    }
}

int umad_sort_ca_device_list(struct umad_device_node **head, size_t size)
{
    struct umad_device_node *sorted = NULL;

    (void)size;
    for (struct umad_device_node *node = *head, *next; node; node = next) {
        struct umad_device_node **place = &sorted;

        while (*place && strcmp((*place)->ca_name, node->ca_name) < 0)
            place = &(*place)->next;
        next = node->next;
        node->next = *place;
        *place = node;
    }
    *head = sorted;
    return 0;
}

static void fill_pair(uint32_t rail, struct adapter_pair *pair)
{
    *pair = (struct adapter_pair){.smi_preferred_port = ONLY_PORT, .gsi_preferred_port = ONLY_PORT};
    name_adapter(rail, pair->smi_name);
    name_adapter(rail, pair->gsi_name);
}

int list_pairs(struct adapter_pair *pairs, size_t max)
{
    const uint32_t count = count_adapters(max);

    for (uint32_t rail = 0; rail < count; rail++)
        fill_pair(rail, &pairs[rail]);
    return (int)count;
}

int find_pair(const char *name, uint8_t port_number, struct adapter_pair *pair, unsigned needs_smi)
{
    struct mad_adapter adapter;
    uint32_t rail;
    const int failure = adapter_find(name, port_number, &rail, &adapter);

    if (failure)
        return umad_result(failure);
    fill_pair(rail, pair);
    return umad_result(needs_smi && adapter.is_ethernet ? ENODEV : 0);
}
