/* nccl-conformance CASE PROCESS PROCESSES GPUS [ARGUMENT...] */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/conformance/nccl/job.h"

void fail(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    (void)vfprintf(stderr, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "\nFAILED; NCCL's last words: %s\n", ncclGetLastError(NULL));
    exit(EXIT_FAILURE);
}

void must(ncclResult_t result)
{
    if (result == ncclSuccess)
        return;
    printf("error %d (%s): %s\n", result, ncclGetErrorString(result), ncclGetLastError(NULL));
    exit(EXIT_NCCL_ERROR);
}

void await_file(const char *name)
{
    while (access(name, F_OK) != 0)
        usleep(2000);
}

ncclUniqueId share_id(const struct job *job, const char *name)
{
    ncclUniqueId id;

    if (getenv("NCCL_COMM_ID")) {
        must(ncclGetUniqueId(&id));
        return id;
    }
    if (job->process == 0) {
        FILE *draft = fopen("draft", "we");

        must(ncclGetUniqueId(&id));
        EXPECT(draft && fwrite(&id, sizeof id, 1, draft) == 1 && fclose(draft) == 0 &&
               rename("draft", name) == 0);
    }
    await_file(name);

    FILE *file = fopen(name, "re");

    EXPECT(file && fread(&id, sizeof id, 1, file) == 1 && fclose(file) == 0);
    return id;
}

void job_join(struct job *job)
{
    const ncclUniqueId id = share_id(job, "id");

    must(ncclGroupStart());
    EACH_RANK (rank, job)
        must(ncclCommInitRank(&rank->comm, job->ranks, id, rank->number));
    must(ncclGroupEnd());
}

void job_wait(struct job *job)
{
    EACH_RANK (rank, job) {
        const cudaError_t waited = cudaStreamSynchronize(rank->stream);
        ncclResult_t state;

        must(ncclCommGetAsyncError(rank->comm, &state));
        must(state);
        CUDA(waited);
    }
}

void job_leave(struct job *job)
{
    EACH_RANK (rank, job)
        must(ncclCommDestroy(rank->comm));
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(struct job *job);
    } cases[] = {
        {"sums", case_sums},         {"communicators", case_communicators},
        {"misuse", case_misuse},     {"timed", case_timed},
        {"mismatch", case_mismatch}, {"abort", case_abort},
        {"large", case_large},       {"watch", case_watch},
        {"survive", case_survive},
    };

    EXPECT(count >= 5 && setvbuf(stdout, NULL, _IOLBF, 0) == 0);

    struct job job = {.process = (int32_t)strtol(words[2], NULL, 10),
                      .local_count = (int32_t)strtol(words[4], NULL, 10),
                      .arguments = words + 5};

    job.ranks = (int32_t)strtol(words[3], NULL, 10) * job.local_count;
    EXPECT(job.ranks <= MOST_RANKS);
    for (int32_t device = 0; device < job.local_count; device++) {
        job.local[device].number = job.process * job.local_count + device;
        CUDA(cudaSetDevice(device));
        CUDA(cudaStreamCreateWithFlags(&job.local[device].stream, cudaStreamNonBlocking));
    }
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        if (strcmp(words[1], cases[i].name) == 0) {
            cases[i].run(&job);
            return EXIT_SUCCESS;
        }
    }
    fail("no case is named %s", words[1]);
}
