/* Short texts about a GPU, from its description and from sysfs. */
#include "emulator/inside/tools/nvidia_smi/smi.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void smi_fail(enum smi_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)fputs("nvidia-smi: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
    va_end(arguments);
    exit((int)status);
}

struct word word_of(const char *format, ...)
{
    struct word word;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(word.text, sizeof word.text, format, arguments);
    va_end(arguments);
    return word;
}

struct word now_as(const char *format)
{
    struct word word = {0};
    (void)strftime(word.text, sizeof word.text, format, localtime(&(time_t){time(NULL)}));
    return word;
}

struct word gpu_bus_id(const struct node_gpu *gpu)
{
    return word_of("%08X:%02X:%02X.0", gpu->address.domain, gpu->address.bus, gpu->address.device);
}

struct word gpu_folder(const struct node_gpu *gpu)
{
    return word_of(SYSFS_STAGE "/bus/pci/devices/%s", pci_name_of(gpu->address).text);
}

struct word sysfs_word(struct word folder, const char *name)
{
    const struct word path = word_of("%s/%s", folder.text, name);
    struct word line;
    FILE *file = fopen(path.text, "re");
    if (!file || !fgets(line.text, sizeof line.text, file))
        smi_fail(SMI_OTHER_FAILURE, "cannot read %s: %s", path.text, strerror(errno));
    (void)fclose(file);
    line.text[strcspn(line.text, "\n")] = '\0';
    return line;
}
