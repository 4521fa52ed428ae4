/* Stock images and their operating systems. They are names to choose from: every instance boots alike. */
#include "emulator/ibm/vpc.h"

enum {
    IMAGE_FILE_GB = 2,
    IMAGE_VOLUME_GB = 10,
};

static const struct operating_system {
    const char *name, *family, *vendor, *version;
} systems[] = {
    {"ubuntu-24-04-amd64", "Ubuntu Linux", "Canonical", "24.04 LTS"},
    {"ubuntu-22-04-amd64", "Ubuntu Linux", "Canonical", "22.04 LTS"},
    {"red-9-amd64", "Red Hat Enterprise Linux", "Red Hat", "9.x"},
    {"centos-stream-9-amd64", "CentOS Stream", "CentOS", "9"},
    {"debian-12-amd64", "Debian GNU/Linux", "Debian", "12.x"},
    {"ubuntu-20-04-amd64", "Ubuntu Linux", "Canonical", "20.04 LTS"},
    {"red-8-amd64", "Red Hat Enterprise Linux", "Red Hat", "8.x"},
    {0},
};

/* The names appear in IBM's documentation and in its Terraform provider's examples. The ids are ours and
 * follow from the position, so a new image goes last. */
static const struct stock_image {
    const char *name, *system;
} stock_images[] = {
    {"ibm-ubuntu-24-04-6-minimal-amd64-3", "ubuntu-24-04-amd64"},
    {"ibm-ubuntu-22-04-5-minimal-amd64-4", "ubuntu-22-04-amd64"},
    {"ibm-redhat-9-6-minimal-amd64-5", "red-9-amd64"},
    {"ibm-centos-stream-9-amd64-9", "centos-stream-9-amd64"},
    {"ibm-debian-12-0-minimal-amd64-1", "debian-12-amd64"},
    {"ibm-ubuntu-24-04-6-minimal-amd64-1", "ubuntu-24-04-amd64"},
    {"ibm-ubuntu-22-04-5-minimal-amd64-13", "ubuntu-22-04-amd64"},
    {"ibm-ubuntu-22-04-1-minimal-amd64-4", "ubuntu-22-04-amd64"},
    {"ibm-ubuntu-20-04-6-minimal-amd64-5", "ubuntu-20-04-amd64"},
    {"ibm-ubuntu-20-04-6-minimal-amd64-6", "ubuntu-20-04-amd64"},
    {"ibm-centos-stream-9-amd64-17", "centos-stream-9-amd64"},
    {"ibm-redhat-8-8-minimal-amd64-2", "red-8-amd64"},
    {"ibm-redhat-8-8-minimal-amd64-3", "red-8-amd64"},
    {0},
};

static json_t *operating_system_catalog(struct ibm_call *call)
{
    json_t *records = ibm_json(call, "[]");
    for (const struct operating_system *os = systems; os->name; os++)
        ibm_append(call, records,
                   ibm_json(call, "{s:s, s:s, s:s, s:s, s:s, s:s, s:s, s:b, s:b}", "name", os->name,
                            "display_name", ibm_print(call, "%s %s (amd64)", os->family, os->version),
                            "family", os->family, "vendor", os->vendor, "version", os->version,
                            "architecture", "amd64", "user_data_format", "cloud_init",
                            "allow_user_image_creation", true, "dedicated_host_only", false));
    return records;
}

static json_t *image_record(struct ibm_call *call, uint32_t index)
{
    json_t *image = ibm_parse(call, "{\"created_at\": \"2026-01-01T00:00:00Z\", \"status\": \"available\","
                                    " \"status_reasons\": [], \"visibility\": \"public\","
                                    " \"encryption\": \"none\", \"user_data_format\": \"cloud_init\","
                                    " \"catalog_offering\": {\"managed\": false},"
                                    " \"allowed_use\": {\"api_version\": \"2024-11-28\","
                                    " \"bare_metal_server\": \"true\", \"instance\": \"true\"}}");
    ibm_set_string(call, image, "id", ibm_print(call, "r006-00000000-0000-4000-8000-%012x", index + 1));
    ibm_set_string(call, image, "name", stock_images[index].name);
    ibm_set_string(call, image, "operating_system", stock_images[index].system);
    ibm_set(call, image, "file", ibm_json(call, "{s:i}", "size", IMAGE_FILE_GB));
    ibm_set_integer(call, image, "minimum_provisioned_size", IMAGE_VOLUME_GB);
    return image;
}

static json_t *image_catalog(struct ibm_call *call)
{
    json_t *records = ibm_json(call, "[]");
    for (uint32_t i = 0; stock_images[i].name; i++)
        ibm_append(call, records, image_record(call, i));
    return records;
}

static bool image_render(struct ibm_call *call, json_t *image, json_t *shown)
{
    return ibm_set(call, shown, "operating_system",
                   ibm_render(call, ibm_follow(call, image, "operating_system")));
}

const struct ibm_kind ibm_operating_system_kind = {
    .type = "operating_system",
    .path = "operating_systems",
    .id_style = IBM_ID_NAME,
    .flags = IBM_NO_CREATED_AT | IBM_UNTYPED,
    .fields = (const struct ibm_field[]){{0}},
    .catalog = operating_system_catalog,
};

static const struct ibm_field image_fields[] = {
    {"operating_system", IBM_REFERENCE, .flags = IBM_HIDDEN, .kind = &ibm_operating_system_kind},
    {"status", IBM_STRING, .flags = IBM_FILTER},
    {"user_data_format", IBM_STRING, .flags = IBM_FILTER},
    {"visibility", IBM_STRING, .flags = IBM_FILTER},
    {0},
};

const struct ibm_kind ibm_image_kind = {
    .type = "image",
    .path = "images",
    .id_style = IBM_ID_REGIONAL,
    .crn_type = "image",
    .flags = IBM_RESOURCE_GROUP,
    .fields = image_fields,
    .catalog = image_catalog,
    .render = image_render,
};
