/* A pcap file of Ethernet frames. Each frame is flushed, so the file can be read while it grows. */
#ifndef EMULATOR_HOST_CAPTURE_FILE_H
#define EMULATOR_HOST_CAPTURE_FILE_H

#include <stdbool.h>
#include <stdint.h>

#include "fabric-model/base/error.h"

struct capture_file;

/* "-" is standard output. */
struct capture_file *capture_file_create(const char *path, struct error *error);
/* `time_ns` counts from 1970. False once any write has failed; closing the file then says why. */
bool capture_file_add(struct capture_file *file, uint64_t time_ns, const uint8_t *frame, uint32_t length);
bool capture_file_close(struct capture_file *file, struct error *error);

#endif
