/* Writes captures with libpcap. */
#include "emulator/host/capture_file.h"

#include <errno.h>
#include <pcap/pcap.h>
#include <stdlib.h>
#include <string.h>

#include "fabric-model/base/time.h"

struct capture_file {
    pcap_t *format;
    pcap_dumper_t *dumper;
    int32_t first_errno;
    char path[];
};

static bool flush(struct capture_file *file)
{
    if (pcap_dump_flush(file->dumper) != 0 || ferror(pcap_dump_file(file->dumper)))
        file->first_errno = errno ? errno : EIO;
    return file->first_errno == 0;
}

struct capture_file *capture_file_create(const char *path, struct error *error)
{
    struct capture_file *file = calloc(1, sizeof *file + strlen(path) + 1);
    if (file)
        file->format =
            pcap_open_dead_with_tstamp_precision(DLT_EN10MB, UINT16_MAX, PCAP_TSTAMP_PRECISION_NANO);
    if (!file || !file->format) {
        free(file);
        (void)error_out_of_memory(error);
        return NULL;
    }
    memcpy(file->path, path, strlen(path) + 1);
    file->dumper = pcap_dump_open(file->format, path);
    if (!file->dumper) {
        error_format(error, ERROR_INPUT, "cannot write %s", pcap_geterr(file->format));
        pcap_close(file->format);
        free(file);
        return NULL;
    }
    if (flush(file))
        return file;
    capture_file_close(file, error);
    return NULL;
}

bool capture_file_add(struct capture_file *file, uint64_t time_ns, const uint8_t *frame, uint32_t length)
{
    if (file->first_errno)
        return false;
    /* At nanosecond precision libpcap keeps nanoseconds in tv_usec. */
    struct pcap_pkthdr header = {
        .ts = {.tv_sec = (time_t)(time_ns / NS_PER_S), .tv_usec = (suseconds_t)(time_ns % NS_PER_S)},
        .caplen = length,
        .len = length,
    };
    pcap_dump((uint8_t *)file->dumper, &header, frame);
    return flush(file);
}

bool capture_file_close(struct capture_file *file, struct error *error)
{
    bool ok = file->first_errno == 0 ||
              error_set(error, ERROR_MACHINE, "cannot write %s: %s", file->path, strerror(file->first_errno));
    pcap_dump_close(file->dumper);
    pcap_close(file->format);
    free(file);
    return ok;
}
