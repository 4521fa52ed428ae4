/*
 * Reads what `iblinkinfo` prints, with headers or a line for each port (-l). A link that "Could be" faster
 * has a nominal rate above its rate, as after a fault. One that is trained but not Active is cabled and down.
 */
#ifndef FABRIC_MODEL_FORMATS_IBLINKINFO_H
#define FABRIC_MODEL_FORMATS_IBLINKINFO_H

#include <stdbool.h>
#include <stddef.h>

#include "fabric-model/topology/fabric.h"

/* Whether a text is such output, whole or not, rather than a scenario. It need not end in NUL. */
bool iblinkinfo_sniff(const char *bytes, size_t length);
/* Whether one line, without its line end, is a device's header or a port's row. */
bool iblinkinfo_is_line(const char *line);
/* Whether the reader made the GUID up for a device with no row. It means nothing in another listing. */
bool iblinkinfo_made_up(uint64_t guid);

/* The output for a whole fabric, also with --switches-only. Errors start with `file_name` and the line. */
struct fabric *iblinkinfo_read(const char *bytes, size_t length, const char *file_name,
                               const struct fabric_settings *settings, struct error *error);
/*
 * Also takes some of the rows, as from -S or grep. Then it sets `is_partial`, and the fabric has only the
 * links that they show, and perhaps no nodes.
 */
struct fabric *iblinkinfo_read_part(const char *bytes, size_t length, const char *file_name,
                                    const struct fabric_settings *settings, bool *is_partial,
                                    struct error *error);

#endif
