#include <stddef.h>

#include "fabric-model/jobs/job.h"

/* A kind is a file that defines NAME_job_kind, and a line here. */
#define EACH_KIND(KIND)                                                                                      \
    KIND(write)                                                                                              \
    KIND(read)                                                                                               \
    KIND(send)                                                                                               \
    KIND(permutation)                                                                                        \
    KIND(storage)                                                                                            \
    KIND(all_reduce)                                                                                         \
    KIND(all_gather)                                                                                         \
    KIND(reduce_scatter)                                                                                     \
    KIND(alltoall)                                                                                           \
    KIND(broadcast)                                                                                          \
    KIND(reduce)                                                                                             \
    KIND(gather)                                                                                             \
    KIND(scatter)                                                                                            \
    KIND(sendrecv)                                                                                           \
    KIND(training)                                                                                           \
    KIND(llm)

#define DECLARE(name) extern const struct job_kind name##_job_kind;
#define LIST(name) &name##_job_kind,

EACH_KIND(DECLARE)

const struct job_kind *const job_kinds[] = {EACH_KIND(LIST) NULL};
