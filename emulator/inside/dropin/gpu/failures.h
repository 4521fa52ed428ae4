/* The work that has failed, on streams and on whole devices. These calls need the streams' lock. */
#ifndef EMULATOR_INSIDE_DROPIN_GPU_FAILURES_H
#define EMULATOR_INSIDE_DROPIN_GPU_FAILURES_H

#include "emulator/inside/dropin/gpu/stream.h"

void failures_add(struct stream_point point, enum gpu_status status, const void *owner);
/* The result for whoever has waited for this point. */
enum gpu_status failures_take(struct stream_point point);
/* The same for whoever polls, who is first given time to ask the failure's owner. */
enum gpu_status failures_poll(struct stream_point point);
/* Only those that have an owner, since the others are told once. */
void failures_inherit(struct stream_point heir, struct stream_point point);
enum gpu_status failure_of_device(int32_t device);

void failures_forget(const struct gpu_stream *stream);
void failures_reset(int32_t device);

#endif
