#ifndef CLI_USER_DATA_H
#define CLI_USER_DATA_H

#include <jansson.h>

#include "fabric-model/base/text.h"

/* Appends what became of user data, such as "failed with exit status 3", from user_data_describe(). */
void user_data_print_outcome(const json_t *outcome, struct text *out);

#endif
