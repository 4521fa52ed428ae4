#include "fabric-model/base/keys.h"

#include <stdlib.h>

void keys_free(const struct key_spec *keys, void *settings)
{
    for (const struct key_spec *key = keys; key->name; key++) {
        void *field = (char *)settings + key->offset;

        if (key->type == KEY_TEXT) {
            free(*(char **)field);
        } else if (key->type == KEY_MAP) {
            keys_free(key->keys, field);
        } else if (key->type == KEY_LIST) {
            const struct key_list *list = field;

            for (uint32_t i = 0; i < list->count; i++)
                keys_free(key->keys, (char *)list->entries + i * key->entry_bytes);
            free(list->entries);
        }
    }
}
