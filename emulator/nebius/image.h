/* Images: the public ones of each region, and those made from disks. They hold no data. */
#ifndef EMULATOR_NEBIUS_IMAGE_H
#define EMULATOR_NEBIUS_IMAGE_H

#include "emulator/nebius/resource.h"

/* Sets `image` to the one that a new disk's spec names, or to NULL for a blank disk or an unlisted public
 * family. */
bool nebius_image_of_disk(struct nebius_call *call, const struct store_record *disk,
                          struct store_record **image);
/* Refuses an instance's platform or preset if the image, which need not exist, lists it as unsupported. */
bool nebius_image_check_resources(struct nebius_call *call, const char *id, const json_t *resources);
bool nebius_is_public_images(const char *project);

bool nebius_image_latest(struct nebius_call *call);
bool nebius_image_list_public(struct nebius_call *call);

#endif
