/* Lines in NCCL's form, so that what searches its logs finds them. */
#include "emulator/inside/dropin/nccl/debug.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "emulator/inside/dropin/gpu/gpu.h"
#include "emulator/inside/dropin/nccl/environment.h"

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static FILE *output;
static bool wants_info;
static char host[HOST_NAME_MAX + 1], last_error[DEBUG_LINE_BYTES];
static _Thread_local char thread_error[DEBUG_LINE_BYTES];

static void open_file(const char *pattern)
{
    char path[PATH_MAX + sizeof host] = "";
    int length = 0;

    for (const char *at = pattern; *at && length < PATH_MAX; at++) {
        if (at[0] != '%' || (at[1] != 'h' && at[1] != 'p'))
            path[length++] = *at;
        else if (*++at == 'h')
            length += snprintf(path + length, sizeof host, "%s", host);
        else
            length += snprintf(path + length, sizeof host, "%d", getpid());
    }

    FILE *file = fopen(path, "we");

    if (file)
        output = file;
    else
        (void)fprintf(stderr, "NCCL WARN cannot write NCCL_DEBUG_FILE %s: %s\n", path, strerror(errno));
}

static void start(void)
{
    const char *level = environment_get("NCCL_DEBUG"), *file = environment_get("NCCL_DEBUG_FILE");

    gethostname(host, sizeof host - 1);
    host[strcspn(host, ".")] = '\0';
    wants_info = level && (strcasecmp(level, "INFO") == 0 || strcasecmp(level, "TRACE") == 0);
    /* NCCL is silent unless asked, so a program's own output is kept clear of what it did not ask for. */
    output = level ? stdout : stderr;
    if (level && file)
        open_file(file);
}

/* A line is one write, so that no other output lands within it. It goes ahead of a line that the program has
 * begun, such as a row of nccl-tests. */
static void say(const char *level, const char *words)
{
    pthread_once(&once, start);
    if (!__flbf(output))
        (void)fflush(output);
    (void)dprintf(fileno(output), "%s:%d:%d [%d] NCCL %s %s\n", host, getpid(), gettid(),
                  gpu_device_current(), level, words);
}

#define FORMAT(words, format)                                                                                \
    char words[DEBUG_LINE_BYTES];                                                                            \
    va_list arguments;                                                                                       \
    va_start(arguments, format);                                                                             \
    (void)vsnprintf(words, sizeof(words), format, arguments);                                                \
    va_end(arguments)

ncclResult_t debug_fail(ncclResult_t result, const char *format, ...)
{
    FORMAT(words, format);
    memcpy(thread_error, words, strlen(words) + 1);
    debug_recall(words);
    say("WARN", words);
    return result;
}

ncclResult_t debug_unsupported(const char *call)
{
    return debug_fail(ncclInvalidUsage, "%s is not supported on Railyard's emulated GPUs", call);
}

const char *debug_thread_error(void)
{
    return thread_error;
}

void debug_recall(const char *words)
{
    pthread_mutex_lock(&lock);
    memcpy(last_error, words, strlen(words) + 1);
    pthread_mutex_unlock(&lock);
}

void debug_notice(const char *format, ...)
{
    FORMAT(words, format);
    say("INFO", words);
}

void debug_info(const char *format, ...)
{
    pthread_once(&once, start);
    if (!wants_info)
        return;
    FORMAT(words, format);
    say("INFO", words);
}

const char *ncclGetLastError(ncclComm_t comm)
{
    (void)comm;
    return last_error;
}

/* Scripts search logs for these words, so they are NCCL's. */
const char *ncclGetErrorString(ncclResult_t result)
{
    static const char *const names[ncclNumResults] = {
        [ncclSuccess] = "no error",
        [ncclUnhandledCudaError] = "unhandled cuda error",
        [ncclSystemError] = "unhandled system error",
        [ncclInternalError] = "internal error",
        [ncclInvalidArgument] = "invalid argument",
        [ncclInvalidUsage] = "invalid usage",
        [ncclRemoteError] = "remote process exited or there was a network error",
        [ncclInProgress] = "NCCL operation in progress",
    };

    return (unsigned)result < ncclNumResults ? names[result] : "unknown result code";
}
