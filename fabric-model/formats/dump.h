/* What the lines of a dump say, before they are checked against each other. */
#ifndef FABRIC_MODEL_FORMATS_DUMP_H
#define FABRIC_MODEL_FORMATS_DUMP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "fabric-model/base/text.h"
#include "fabric-model/topology/fabric.h"

#define DUMP_CUT_OFF "the dump is cut off or damaged, so save it again"

enum {
    MAX_DEVICE_LINES = 1 << 19, /* a subnet has 49,151 LIDs */
    MAX_CABLE_LINES = 1 << 20,
};

/* How lines refer to a device: by its GUID or, in a port list, by the GUID of an adapter's first port. */
struct dump_key {
    enum device_kind kind;
    uint64_t guid;
};

struct dump_device {
    struct dump_key key;
    uint64_t guid;
    struct product product; /* zeros where the dump is silent */
    uint32_t port_count;
    uint32_t lid;
    uint32_t line;
    bool is_named_by_guid;
    bool is_described_by_name; /* someone chose the description to tell the device from the others */
    char description[MAX_NAME_BYTES];
    char name[MAX_NAME_BYTES]; /* of the switch, or of the adapter's node; empty when it has none */
};

/* One end of a cable. A whole dump has both. */
struct dump_end {
    struct dump_key near, far;
    uint32_t near_port, far_port;
    uint64_t guid; /* with the LID, of an adapter's port */
    uint32_t lid;
    uint32_t line;
    enum link_speed speed;
    uint8_t width;         /* 0 when the line gives no known width and speed */
    bool is_inactive;      /* trained, but not brought up by a subnet manager */
    uint64_t possible_bps; /* what both ports support; 0 when the line does not say */
};

struct dump {
    const char *file_name;
    bool is_port_list; /* then a device appears once for each of its ports */
    bool is_partial;   /* then it may have no nodes */
    uint32_t line;     /* being read */
    uint32_t port_count;
    struct text notes; /* become the fabric's import_notes */
    struct dump_device *devices;
    struct dump_end *ends;
    uint32_t device_count, device_capacity;
    uint32_t end_count, end_capacity;
};

/* These stamp what they add, and their errors, with the line being read. */
bool dump_add_device(struct dump *dump, struct dump_device *device, struct error *error);
bool dump_add_end(struct dump *dump, struct dump_end *end, struct error *error);
bool dump_describe(const struct dump *dump, char description[MAX_NAME_BYTES], const char *start,
                   const char *end, struct error *error);
bool dump_refuse_size(const struct dump *dump, uint32_t limit, const char *what, struct error *error);
void dump_free(struct dump *dump);

/* Needs a device or more. The fabric is named after the file, without folder or suffix. */
struct fabric *dump_build(struct dump *dump, const struct fabric_settings *settings, struct error *error);
/* Gives each switch a unique name that Slurm accepts, and each adapter the name of its node. */
bool dump_name_devices(struct dump *dump, struct error *error);

#endif
