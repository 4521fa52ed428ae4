#include "fabric-model/hardware/pci.h"

#include <assert.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define ADDRESS_FORM "xxxx:xx:00.0"

enum {
    FIRST_SPARE_DOMAIN = 0x1000,
    SPARE_NIC_BUS = PCI_ENDPOINT,
    MOST_NUMA_NODE = UINT8_MAX,
};

const struct key_spec pci_keys[] = {
    {"nic_addresses", KEY_NAME, KEY_FIELD(struct pci_layout, nic_addresses)},
    {"gpu_addresses", KEY_NAME, KEY_FIELD(struct pci_layout, gpu_addresses)},
    {"numa_nodes", KEY_NAME, KEY_FIELD(struct pci_layout, numa_nodes)},
    {0},
};

struct word {
    const char *start;
    int32_t length; /* 0 past the end of the list */
};

static struct word word_at(const char *list, uint32_t number)
{
    struct word word = {list, 0};

    for (uint32_t i = 0; i <= number; i++) {
        word.start += word.length;
        word.start += strspn(word.start, " \n");
        word.length = (int32_t)strcspn(word.start, " \n");
    }
    return word;
}

static uint32_t word_count(const char *list)
{
    uint32_t count = 0;

    while (word_at(list, count).length)
        count++;
    return count;
}

static struct pci_address address_in(struct word word)
{
    char *colon = NULL;
    const uint16_t domain = (uint16_t)strtoul(word.start, &colon, 16);

    return (struct pci_address){domain, (uint8_t)strtoul(colon + 1, NULL, 16), 0};
}

struct pci_place pci_place_of(const struct pci_layout *layout, enum pci_endpoint endpoint, uint32_t number)
{
    struct pci_address nic = {(uint16_t)(FIRST_SPARE_DOMAIN + number), SPARE_NIC_BUS, 0};
    struct pci_address gpu = {nic.domain, SPARE_NIC_BUS + 1, 0};
    uint8_t numa_node = 0;

    if (word_at(layout->nic_addresses, number).length) {
        nic = address_in(word_at(layout->nic_addresses, number));
        gpu = address_in(word_at(layout->gpu_addresses, number));
        numa_node = (uint8_t)strtoul(word_at(layout->numa_nodes, number).start, NULL, 10);
    }
    assert(MIN(nic.bus, gpu.bus) >= PCI_ENDPOINT);

    const uint8_t root_bus = (uint8_t)(MIN(nic.bus, gpu.bus) - PCI_ENDPOINT);

    return (struct pci_place){
        .path = {{nic.domain, root_bus, 1},
                 {nic.domain, (uint8_t)(root_bus + PCI_UPSTREAM_PORT), 0},
                 {nic.domain, (uint8_t)(root_bus + PCI_DOWNSTREAM_PORT), (uint8_t)endpoint},
                 endpoint == PCI_NIC ? nic : gpu},
        .last_bus = MAX(nic.bus, gpu.bus),
        .numa_node = numa_node,
    };
}

struct pci_name pci_name_of(struct pci_address address)
{
    struct pci_name name;

    (void)snprintf(name.text, sizeof name.text, "%04x:%02x:%02x.0", address.domain, address.bus,
                   address.device);
    return name;
}

static bool check_address(struct word word, struct error *error)
{
    bool sound = word.length == (int32_t)strlen(ADDRESS_FORM);

    for (int32_t i = 0; sound && i < word.length; i++)
        sound = ADDRESS_FORM[i] == 'x' ? isxdigit((unsigned char)word.start[i]) != 0
                                       : word.start[i] == ADDRESS_FORM[i];
    if (!sound)
        return error_set(error, ERROR_INPUT,
                         "\"%.*s\" is not a PCI address such as 0000:18:00.0, ending in :00.0",
                         MIN(word.length, 80), word.start);

    const struct pci_address address = address_in(word);

    return (address.domain < FIRST_SPARE_DOMAIN && address.bus >= PCI_ENDPOINT) ||
           error_set(error, ERROR_INPUT, "%.*s needs a domain below %x and a bus of at least %02x",
                     word.length, word.start, FIRST_SPARE_DOMAIN, PCI_ENDPOINT);
}

static bool check_switch(const struct pci_layout *layout, uint32_t number, struct error *error)
{
    const struct word nic = word_at(layout->nic_addresses, number);
    const struct word gpu = word_at(layout->gpu_addresses, number);
    const struct word numa = word_at(layout->numa_nodes, number);

    if (!check_address(nic, error) || !check_address(gpu, error))
        return false;
    if ((int32_t)strspn(numa.start, "0123456789") != numa.length ||
        strtoul(numa.start, NULL, 10) > MOST_NUMA_NODE)
        return error_set(error, ERROR_INPUT, "\"%.*s\" is not a NUMA node from 0 to %d", MIN(numa.length, 80),
                         numa.start, MOST_NUMA_NODE);
    if (address_in(nic).domain != address_in(gpu).domain || address_in(nic).bus == address_in(gpu).bus)
        return error_set(error, ERROR_INPUT,
                         "%.*s and %.*s share a switch, so they need one domain and two buses", nic.length,
                         nic.start, gpu.length, gpu.start);

    const struct pci_place place = pci_place_of(layout, PCI_NIC, number);

    for (uint32_t earlier = 0; earlier < number; earlier++) {
        const struct pci_place other = pci_place_of(layout, PCI_NIC, earlier);

        if (other.path->domain == place.path->domain && other.path->bus <= place.last_bus &&
            place.path->bus <= other.last_bus)
            return error_set(
                error, ERROR_INPUT,
                "the switches of %s and %.*s overlap; each takes the buses from %d below the lower of "
                "its NIC and GPU to the higher",
                pci_name_of(other.path[PCI_ENDPOINT]).text, nic.length, nic.start, PCI_ENDPOINT);
    }
    return true;
}

bool pci_check(const struct pci_layout *layout, struct error *error)
{
    const uint32_t nics = word_count(layout->nic_addresses);
    const uint32_t gpus = word_count(layout->gpu_addresses);
    const uint32_t numa_nodes = word_count(layout->numa_nodes);

    if (gpus != nics || numa_nodes != nics)
        return error_set(
            error, ERROR_INPUT,
            "nic_addresses, gpu_addresses and numa_nodes must be equally long, not %u, %u and %u", nics, gpus,
            numa_nodes);
    for (uint32_t number = 0; number < nics; number++)
        if (!check_switch(layout, number, error))
            return false;
    return true;
}
