/* A program that knows only NCCL's and CUDA's public calls. Each process holds one or several ranks of a job.
 */
#ifndef TESTS_CONFORMANCE_NCCL_JOB_H
#define TESTS_CONFORMANCE_NCCL_JOB_H

#include <cuda_runtime.h>
#include <nccl.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    MOST_RANKS = 8,
    EXIT_NCCL_ERROR = 3
};

struct rank {
    int32_t number;
    ncclComm_t comm;
    cudaStream_t stream;
};

struct job {
    int32_t process, ranks, local_count;
    struct rank local[MOST_RANKS]; /* by device */
    char **arguments;              /* the case's own */
};

#define EACH_RANK(rank, job)                                                                                 \
    for (struct rank * (rank) = (job)->local; (rank) < (job)->local + (job)->local_count &&                  \
                                              cudaSetDevice((int)((rank) - (job)->local)) == cudaSuccess;    \
         (rank)++)

_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define EXPECT(condition) ((condition) ? (void)0 : fail("%s:%d: %s", __FILE__, __LINE__, #condition))
#define CUDA(call) EXPECT((call) == cudaSuccess)
/* Unless it is ncclSuccess, prints it with NCCL's words and exits with EXIT_NCCL_ERROR. */
void must(ncclResult_t result);

/* The ranks meet, and are cued, through files in the working folder. */
void await_file(const char *name);
ncclUniqueId share_id(const struct job *job, const char *name);
void job_join(struct job *job);
/* Waits for every stream, and passes each communicator's state to must(). */
void job_wait(struct job *job);
void job_leave(struct job *job);

void case_sums(struct job *job);
void case_communicators(struct job *job);
void case_misuse(struct job *job);
void case_timed(struct job *job);
void case_watch(struct job *job);
void case_survive(struct job *job);
void case_mismatch(struct job *job);
void case_abort(struct job *job);
void case_large(struct job *job);

#endif
