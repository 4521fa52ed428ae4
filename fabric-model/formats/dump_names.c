/* Names for the switches and nodes of a dump, from descriptions that may be odd, shared or missing. */
#include "fabric-model/formats/dump.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A switch takes the first of these that nothing else shares. */
enum switch_naming {
    BY_HOST_NAME, /* "MF0;leaf-7:MQM9700/U1" is a managed switch called leaf-7 */
    BY_DESCRIPTION,
    BY_GUID,
};

static void name_by_guid(struct dump_device *device)
{
    device->is_named_by_guid = true;
    (void)snprintf(device->name, sizeof device->name, "%c-%016" PRIx64,
                   device->key.kind == DEVICE_SWITCH ? 'S' : 'H', device->guid);
}

/* Each run of characters that a hostlist or Slurm would misread becomes one underscore. */
static void copy_safely(char name[MAX_NAME_BYTES], const char *text, size_t length)
{
    size_t used = 0;
    bool skipped = false;

    for (size_t i = 0; i < length; i++) {
        if ((uint8_t)text[i] > '~' || (!isalnum((uint8_t)text[i]) && !strchr("-_.", text[i]))) {
            skipped = used > 0;
            continue;
        }
        if (skipped)
            name[used++] = '_';
        name[used++] = text[i];
        skipped = false;
    }
    name[used] = '\0';
}

static void name_switch(struct dump_device *device, enum switch_naming naming)
{
    const char *text = device->description;
    const bool managed = strncmp(text, "MF", 2) == 0 && strchr(text, ';');

    if (managed)
        text = strchr(text, ';') + 1;
    copy_safely(device->name, text, managed && naming == BY_HOST_NAME ? strcspn(text, ":") : strlen(text));
    if (naming == BY_GUID || !device->name[0])
        name_by_guid(device);
}

/* "HOST DEVICE" is two words, and a device has a number; factory descriptions are longer or have none. */
static void name_adapter(struct dump_device *adapter)
{
    const char *host = adapter->description + strspn(adapter->description, " ");
    const size_t host_length = strcspn(host, " ");
    const char *device = host + host_length + strspn(host + host_length, " ");
    const char *rest = device + strcspn(device, " ");

    if (strcasestr(adapter->description, "Aggregation Node"))
        return; /* SHARP's engine, inside a switch */
    if (rest[strspn(rest, " ")] == '\0' && strpbrk(device, "0123456789"))
        memcpy(adapter->name, host, host_length);
    else if (adapter->is_described_by_name)
        copy_safely(adapter->name, host, strlen(host));
    if (!adapter->name[0])
        name_by_guid(adapter);
}

/* Hosts without a name all report localhost; a repeated device name shows that there are several. */
static const char *claim_of(const struct dump_device *device)
{
    const bool unnamed =
        strcmp(device->name, "localhost") == 0 || strcmp(device->name, "localhost.localdomain") == 0;

    return device->key.kind == DEVICE_ADAPTER && unnamed ? device->description : device->name;
}

static bool find_clashes(const struct dump *dump, bool *clashes)
{
    struct name_map claims = {0};
    bool ok = true;

    for (uint32_t i = 0; ok && i < dump->device_count; i++) {
        const char *claim = claim_of(&dump->devices[i]);
        const uint32_t other = name_map_get(&claims, claim);

        clashes[i] = other != NO_INDEX;
        if (clashes[i])
            clashes[other] = true;
        else
            ok = name_map_put(&claims, claim, i);
    }
    name_map_free(&claims);
    return ok;
}

bool dump_name_devices(struct dump *dump, struct error *error)
{
    bool *clashes = calloc(dump->device_count + 1, sizeof *clashes);
    bool ok = clashes != NULL;

    for (uint32_t i = 0; i < dump->device_count; i++) {
        if (dump->devices[i].key.kind == DEVICE_SWITCH)
            name_switch(&dump->devices[i], BY_HOST_NAME);
        else
            name_adapter(&dump->devices[i]);
    }
    for (enum switch_naming naming = BY_DESCRIPTION; ok && naming <= BY_GUID; naming++) {
        ok = find_clashes(dump, clashes);
        for (uint32_t i = 0; ok && i < dump->device_count; i++) {
            struct dump_device *device = &dump->devices[i];

            if (clashes[i] && device->key.kind == DEVICE_SWITCH)
                name_switch(device, naming);
            else if (clashes[i] && claim_of(device) == device->description)
                name_by_guid(device);
        }
    }
    free(clashes);
    return ok || error_out_of_memory(error);
}
