/* Walks protobuf-c's structures by their descriptors, in both directions. */
#include "emulator/nebius/grpc/mapping.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "emulator/nebius/ids.h"
#include "emulator/nebius/message.h"

enum {
    MAX_UNPACKED_BYTES = 16 << 20, /* two bytes on the wire can unpack to a hundred */
    NS_PER_S = 1000000000,
    NS_PER_US = 1000,
};

#define TIMESTAMP "google.protobuf.Timestamp"
#define YEAR_10000_S INT64_C(253402300800)

struct block {
    struct block *next;
    size_t size;
    max_align_t bytes[];
};

/* The memory of one message, which is freed all at once. */
struct arena {
    struct block *blocks;
    size_t room;
    struct nebius_error *error;
};

static void *arena_take(void *context, size_t size)
{
    struct arena *arena = context;
    const size_t whole = sizeof(struct block) + size;
    if (whole > arena->room) {
        arena->room = 0;
        return NULL;
    }
    struct block *block = calloc(1, whole);
    if (!block)
        return NULL;
    block->next = arena->blocks;
    block->size = size;
    arena->blocks = block;
    arena->room -= whole;
    return block->bytes;
}

static void arena_keep(void *context, void *bytes)
{
    (void)context;
    (void)bytes;
}

static void arena_free(struct arena *arena)
{
    while (arena->blocks) {
        struct block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
}

/* protobuf-c keeps no length with a string, but it asks for just the room that the string needs. */
static size_t unpacked_length(const char *string)
{
    if (string == protobuf_c_empty_string)
        return 0;
    return ((const struct block *)(string - offsetof(struct block, bytes)))->size - 1;
}

static void *member(const void *message, size_t offset)
{
    return (char *)message + offset;
}

static size_t item_size(const ProtobufCFieldDescriptor *field)
{
    if (field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_MESSAGE)
        return sizeof(void *);
    if (field->type == PROTOBUF_C_TYPE_BYTES)
        return sizeof(ProtobufCBinaryData);
    return field->type == PROTOBUF_C_TYPE_INT64 ? sizeof(int64_t) : sizeof(int32_t);
}

/* A map is a list of messages that the compiler names after the field. */
static bool is_map(const ProtobufCFieldDescriptor *field)
{
    const ProtobufCMessageDescriptor *type = field->descriptor;
    return field->type == PROTOBUF_C_TYPE_MESSAGE && fnmatch("*Entry", type->name, 0) == 0;
}

static json_t *made(json_t *value, struct nebius_error *error)
{
    if (!value)
        (void)nebius_out_of_memory(error);
    return value;
}

static json_t *read_message(const ProtobufCMessage *message, const char *path, struct nebius_error *error);

static json_t *read_string(const char *string, const char *path, struct nebius_error *error)
{
    json_t *value = strlen(string) == unpacked_length(string) ? json_string(string) : NULL;
    if (!value)
        (void)nebius_refuse(error, NEBIUS_INVALID_ARGUMENT, "%s must be UTF-8 text without a NUL", path);
    return value;
}

static json_t *read_enum(const ProtobufCEnumDescriptor *type, int32_t number, const char *path,
                         struct nebius_error *error)
{
    const ProtobufCEnumValue *value = protobuf_c_enum_descriptor_get_value(type, number);
    if (value)
        return made(json_string(value->name), error);
    (void)nebius_refuse(error, NEBIUS_INVALID_ARGUMENT, "%s: %" PRId32 " is not a value of %s", path, number,
                        type->name);
    return NULL;
}

static json_t *read_timestamp(const ProtobufCMessage *message, const char *path, struct nebius_error *error)
{
    const ProtobufCFieldDescriptor *fields = message->descriptor->fields;
    const int64_t seconds = *(const int64_t *)member(message, fields[0].offset);
    const int32_t nanos = *(const int32_t *)member(message, fields[1].offset);
    if (seconds >= 0 && seconds < YEAR_10000_S && nanos >= 0 && nanos < NS_PER_S)
        return made(nebius_timestamp((seconds * (NS_PER_S / NS_PER_US)) + (nanos / NS_PER_US)), error);
    (void)nebius_refuse(error, NEBIUS_INVALID_ARGUMENT, "%s must be a time from 1970 to 9999", path);
    return NULL;
}

static json_t *read_value(const ProtobufCFieldDescriptor *field, const void *place, const char *path,
                          struct nebius_error *error)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_INT32:
        return made(json_integer(*(const int32_t *)place), error);
    case PROTOBUF_C_TYPE_INT64:
        return made(json_integer(*(const int64_t *)place), error);
    case PROTOBUF_C_TYPE_BOOL:
        return json_boolean(*(const protobuf_c_boolean *)place);
    case PROTOBUF_C_TYPE_ENUM:
        return read_enum(field->descriptor, *(const int32_t *)place, path, error);
    case PROTOBUF_C_TYPE_STRING:
        return read_string(*(const char *const *)place, path, error);
    case PROTOBUF_C_TYPE_MESSAGE:
        return read_message(*(const ProtobufCMessage *const *)place, path, error);
    default:
        (void)nebius_refuse(error, NEBIUS_UNIMPLEMENTED, "Railyard cannot read the type of %s", path);
        return NULL;
    }
}

/* Takes over the item. */
static bool add_item(json_t *items, json_t *item)
{
    if (json_is_array(items))
        return json_array_append_new(items, item) == 0;
    const bool ok =
        json_object_set_new(items, nebius_text(item, "key"), json_string(nebius_text(item, "value"))) == 0;
    json_decref(item);
    return ok;
}

static json_t *read_items(const ProtobufCFieldDescriptor *field, const ProtobufCMessage *message,
                          const char *path, struct nebius_error *error)
{
    const size_t count = *(const size_t *)member(message, field->quantifier_offset);
    const void *first = *(void *const *)member(message, field->offset);
    json_t *items = made(is_map(field) ? json_object() : json_array(), error);
    for (size_t i = 0; items && i < count; i++) {
        json_t *item = read_value(field, member(first, i * item_size(field)), path, error);
        if (!item || !(add_item(items, item) || nebius_out_of_memory(error))) {
            json_decref(items);
            return NULL;
        }
    }
    return items;
}

static bool is_set(const ProtobufCFieldDescriptor *field, const ProtobufCMessage *message)
{
    static const ProtobufCBinaryData zero;
    const void *place = member(message, field->offset);
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return *(const size_t *)member(message, field->quantifier_offset) > 0;
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        return *(const uint32_t *)member(message, field->quantifier_offset) == field->id;
    if (field->type == PROTOBUF_C_TYPE_STRING)
        return unpacked_length(*(const char *const *)place) > 0;
    return memcmp(place, &zero, item_size(field)) != 0;
}

static json_t *read_message(const ProtobufCMessage *message, const char *path, struct nebius_error *error)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    if (message->n_unknown_fields > 0) {
        (void)nebius_refuse(error, NEBIUS_INVALID_ARGUMENT,
                            "%s sets field number %" PRIu32 " of %s, which Railyard does not know",
                            path[0] ? path : "the request", message->unknown_fields[0].tag, type->name);
        return NULL;
    }
    if (strcmp(type->name, TIMESTAMP) == 0)
        return read_timestamp(message, path, error);
    json_t *object = made(json_object(), error);
    for (uint32_t i = 0; object && i < type->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &type->fields[i];
        char below[NEBIUS_PATH_BYTES];
        if (!is_set(field, message))
            continue;
        (void)snprintf(below, sizeof below, "%s%s%s", path, path[0] ? "." : "", field->name);
        json_t *value = field->label == PROTOBUF_C_LABEL_REPEATED
                            ? read_items(field, message, below, error)
                            : read_value(field, member(message, field->offset), below, error);
        if (!value || (json_object_set_new(object, field->name, value) != 0 && !made(NULL, error))) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}

json_t *nebius_unpack(const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t length,
                      struct nebius_error *error)
{
    struct arena arena = {.room = MAX_UNPACKED_BYTES};
    ProtobufCAllocator allocator = {arena_take, arena_keep, &arena};
    const ProtobufCMessage *message = protobuf_c_message_unpack(type, &allocator, length, bytes);
    json_t *object = message ? read_message(message, "", error) : NULL;
    if (!message)
        (void)nebius_refuse(error, NEBIUS_INVALID_ARGUMENT, "the request %s %s",
                            arena.room ? "does not parse as a" : "has too many fields for a", type->name);
    arena_free(&arena);
    return object;
}

static void *take(struct arena *arena, size_t size)
{
    void *bytes = arena_take(arena, size);
    if (!bytes)
        (void)nebius_out_of_memory(arena->error);
    return bytes;
}

static bool misfit(struct arena *arena, const char *name, const char *type)
{
    return nebius_refuse(arena->error, NEBIUS_INTERNAL, "the answer's %s does not fit %s", name, type);
}

static ProtobufCMessage *build_message(struct arena *arena, const ProtobufCMessageDescriptor *type,
                                       json_t *object);

/* Takes over the object, which must borrow its strings from something that outlasts the message. */
static ProtobufCMessage *build_from(struct arena *arena, const ProtobufCMessageDescriptor *type,
                                    json_t *object)
{
    ProtobufCMessage *message = made(object, arena->error) ? build_message(arena, type, object) : NULL;
    json_decref(object);
    return message;
}

static ProtobufCMessage *build_timestamp(struct arena *arena, const ProtobufCMessageDescriptor *type,
                                         const char *text)
{
    struct tm utc = {0};
    const char *rest = strcmp(type->name, TIMESTAMP) == 0 ? strptime(text, "%Y-%m-%dT%H:%M:%S", &utc) : NULL;
    json_int_t nanos = 0;
    if (!rest) {
        (void)misfit(arena, text, type->name);
        return NULL;
    }
    rest += *rest == '.';
    for (json_int_t unit = NS_PER_S / 10; *rest >= '0' && *rest <= '9'; unit /= 10)
        nanos += unit * (*rest++ - '0');
    return build_from(arena, type, json_pack("{sI sI}", "seconds", (json_int_t)timegm(&utc), "nanos", nanos));
}

static bool write_value(struct arena *arena, const ProtobufCFieldDescriptor *field, json_t *value,
                        void *place)
{
    const char *text = json_string_value(value);
    const int64_t number = text ? strtoll(text, NULL, 10) : json_integer_value(value);
    const ProtobufCEnumValue *named =
        text && field->type == PROTOBUF_C_TYPE_ENUM
            ? protobuf_c_enum_descriptor_get_value_by_name(field->descriptor, text)
            : NULL;
    if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
        ProtobufCMessage *message = text ? build_timestamp(arena, field->descriptor, text)
                                         : build_message(arena, field->descriptor, value);
        *(ProtobufCMessage **)place = message;
        return message != NULL;
    }
    if (field->type == PROTOBUF_C_TYPE_INT64)
        *(int64_t *)place = number;
    else if (field->type == PROTOBUF_C_TYPE_INT32 && number >= INT32_MIN && number <= INT32_MAX)
        *(int32_t *)place = (int32_t)number;
    else if (field->type == PROTOBUF_C_TYPE_BOOL && json_is_boolean(value))
        *(protobuf_c_boolean *)place = json_is_true(value);
    else if (field->type == PROTOBUF_C_TYPE_STRING && text)
        *(const char **)place = text;
    else if (field->type == PROTOBUF_C_TYPE_BYTES && text)
        *(ProtobufCBinaryData *)place = (ProtobufCBinaryData){json_string_length(value), (uint8_t *)text};
    else if (named)
        *(int32_t *)place = named->value;
    else
        return misfit(arena, field->name, "its declared type");
    return true;
}

static bool write_entries(struct arena *arena, const ProtobufCMessageDescriptor *type, json_t *map,
                          ProtobufCMessage **entries)
{
    for (void *entry = json_object_iter(map); entry; entry = json_object_iter_next(map, entry)) {
        *entries = build_from(arena, type, json_pack("{sO}", "value", json_object_iter_value(entry)));
        if (!*entries)
            return false;
        *(const char **)member(*entries++, type->fields[0].offset) = json_object_iter_key(entry);
    }
    return true;
}

static bool write_field(struct arena *arena, const ProtobufCFieldDescriptor *field, json_t *value,
                        ProtobufCMessage *message)
{
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        *(uint32_t *)member(message, field->quantifier_offset) = field->id;
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return write_value(arena, field, value, member(message, field->offset));
    if (is_map(field) ? !json_is_object(value) : !json_is_array(value))
        return misfit(arena, field->name, message->descriptor->name);
    const size_t count = is_map(field) ? json_object_size(value) : json_array_size(value);
    void *items = take(arena, count * item_size(field));
    if (!items)
        return false;
    *(size_t *)member(message, field->quantifier_offset) = count;
    *(void **)member(message, field->offset) = items;
    if (is_map(field))
        return write_entries(arena, field->descriptor, value, items);
    for (size_t i = 0; i < count; i++) {
        if (!write_value(arena, field, json_array_get(value, i), member(items, i * item_size(field))))
            return false;
    }
    return true;
}

static ProtobufCMessage *build_message(struct arena *arena, const ProtobufCMessageDescriptor *type,
                                       json_t *object)
{
    ProtobufCMessage *message = take(arena, type->sizeof_message);
    if (!message || !(json_is_object(object) || misfit(arena, "value", type->name)))
        return NULL;
    protobuf_c_message_init(type, message);
    for (void *entry = json_object_iter(object); entry; entry = json_object_iter_next(object, entry)) {
        const char *name = json_object_iter_key(entry);
        const ProtobufCFieldDescriptor *field = protobuf_c_message_descriptor_get_field_by_name(type, name);
        if (field ? !write_field(arena, field, json_object_iter_value(entry), message)
                  : !misfit(arena, name, type->name))
            return NULL;
    }
    return message;
}

bool nebius_pack(const ProtobufCMessageDescriptor *type, json_t *message, struct text *packed,
                 struct nebius_error *error)
{
    struct arena arena = {.room = SIZE_MAX, .error = error};
    const ProtobufCMessage *built = build_message(&arena, type, message);
    uint8_t *bytes = built ? take(&arena, protobuf_c_message_get_packed_size(built)) : NULL;
    if (bytes)
        text_append(packed, bytes, protobuf_c_message_pack(built, bytes));
    arena_free(&arena);
    return bytes && (!packed->failed || nebius_out_of_memory(error));
}
