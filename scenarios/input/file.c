/* Text files as people save them: reading them, and replacing them whole. */
#include "scenarios/input/file.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unicode/ucnv.h>
#include <unistd.h>

#include "emulator/host/files.h"
#include "emulator/host/interrupt.h"
#include "scenarios/input/foreign.h"
#include "scenarios/input/pasted.h"
#include "scenarios/input/utf8.h"

#define MAX_FILE_BYTES ((uint32_t)MAX_FILE_MIB << 20)

enum {
    BLOCK_BYTES = 1 << 16
};

static bool read_bytes(const char *path, const char *name, struct text *raw, struct error *error)
{
    const bool is_stdin = strcmp(path, "-") == 0;
    FILE *stream = is_stdin ? stdin : fopen(path, "rbe");
    char block[BLOCK_BYTES];

    if (!stream)
        return error_set(error, ERROR_INPUT, "cannot read %s: %s", name, strerror(errno));
    while (!feof(stream) && !ferror(stream) && !raw->failed && raw->length <= MAX_FILE_BYTES)
        text_append(raw, block, fread(block, 1, sizeof block, stream));

    const int32_t cause = ferror(stream) ? errno : 0;

    if (!is_stdin)
        (void)fclose(stream);
    if (cause)
        return error_set(error, ERROR_INPUT, "cannot read %s: %s", name, strerror(cause));
    if (raw->length > MAX_FILE_BYTES)
        return error_set(error, ERROR_INPUT, "%s is larger than the limit of %d MiB", name, MAX_FILE_MIB);
    return !raw->failed || error_out_of_memory(error);
}

/* A file is UTF-8 unless its byte-order mark says otherwise, as those from a Windows shell do. */
static bool decode(const struct text *raw, const char *name, struct text *text, struct error *error)
{
    UErrorCode status = U_ZERO_ERROR;
    const char *marked = ucnv_detectUnicodeSignature(text_string(raw), (int32_t)raw->length, NULL, &status);

    utf8_convert(text, marked ? marked : "UTF-8", text_string(raw), raw->length);
    if (marked && strstr(marked, "UTF-16") && raw->length % 2)
        return error_set(error, ERROR_INPUT, "%s is UTF-16 that is cut off or damaged; save it again", name);
    return strlen(text_string(text)) == text->length ||
           error_set(
               error, ERROR_INPUT,
               "%s is not a text file, as it holds NUL bytes; if it is compressed, unpack it, and if it is "
               "UTF-16 with no byte-order mark, save it as UTF-8",
               name);
}

bool file_read(const char *path, struct text *text, struct error *error)
{
    const char *name = strcmp(path, "-") == 0 ? "standard input" : path;
    struct text raw = {0};
    const bool ok = read_bytes(path, name, &raw, error) &&
                    foreign_check_bytes(text_string(&raw), raw.length, name, error) &&
                    decode(&raw, name, text, error) &&
                    ((!text->failed && pasted_tidy(text)) || error_out_of_memory(error));

    text_free(&raw);
    if (!ok)
        text_free(text);
    return ok;
}

bool file_write(const char *folder, const char *name, const struct text *text, struct error *error)
{
    char path[PATH_MAX];

    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= PATH_MAX)
        return error_set(error, ERROR_INPUT, "the path of %s is too long", name);

    const sigset_t before = interrupt_hold();
    const bool ok = host_replace_file(path, text, error);

    interrupt_release(&before);
    return ok;
}

bool file_write_text(const char *folder, const char *name, struct text *text, struct error *error)
{
    const bool ok = file_write(folder, name, text, error);

    text_free(text);
    return ok;
}

bool file_make_folder(const char *folder, struct error *error)
{
    char path[PATH_MAX];
    bool ok = true;

    if (!folder[0] || snprintf(path, sizeof path, "%s/", folder) >= PATH_MAX)
        return error_set(error, ERROR_INPUT, "\"%.80s\" cannot name a folder", folder);
    for (char *slash = strchr(path + 1, '/'); ok && slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        ok = mkdir(path, 0777) == 0 || errno == EEXIST;
        *slash = '/';
    }
    return (ok && access(path, W_OK) == 0) ||
           error_set(error, ERROR_INPUT, "cannot write to the folder %s: %s", folder, strerror(errno));
}
