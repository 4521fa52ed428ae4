/*
 * There are two ways. The kernel copies and reports a bad address, which is always safe, and a third as fast
 * as memcpy(). Or memcpy() runs under a handler of faults, which is set only where the program has none.
 * Seeing that it is still in force takes three system calls, so a lone short read asks instead whether its
 * page is there.
 */
#include "emulator/inside/dropin/verbs/guard.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    SHORT_COPY_BYTES = 4096, /* the smallest page */
};

enum way {
    WAY_UNKNOWN,
    WAY_UNKNOWN_AFTER_ONE_COPY,
    WAY_HANDLER,
    WAY_KERNEL,
};

/* In this model a signal handler's first use of the variable allocates nothing. */
static _Thread_local __attribute__((tls_model("initial-exec"))) sigjmp_buf *volatile escape;
static _Thread_local enum way way;
static _Thread_local bool has_looked; /* and so has set the handler, if it may */
static _Atomic pid_t own_pid;

/* A fault that is not ours happens again on return, and then ends the program as if there were no handler. */
static void on_fault(int number, siginfo_t *information, void *context)
{
    (void)context;
    bool sent = information->si_code <= SI_USER;
    if (escape && !sent)
        siglongjmp(*escape, 1);
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (sent)
        raise(number);
}

static bool catches(int number, const sigset_t *blocked)
{
    const struct sigaction ours = {.sa_sigaction = on_fault,
                                   .sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK};
    struct sigaction present;
    if (sigismember(blocked, number) || sigaction(number, NULL, &present) != 0)
        return false;
    if (present.sa_handler == SIG_DFL)
        return sigaction(number, &ours, NULL) == 0;
    return present.sa_sigaction == on_fault && (present.sa_flags & SA_SIGINFO);
}

static bool uses_handler(uint32_t bytes)
{
    if (way == WAY_UNKNOWN && has_looked && bytes < SHORT_COPY_BYTES) {
        way = WAY_UNKNOWN_AFTER_ONE_COPY;
    } else if (way < WAY_HANDLER) {
        sigset_t blocked;
        pthread_sigmask(SIG_BLOCK, NULL, &blocked);
        way = catches(SIGSEGV, &blocked) && catches(SIGBUS, &blocked) ? WAY_HANDLER : WAY_KERNEL;
        has_looked = true;
    }
    return way == WAY_HANDLER;
}

void guard_forget(void)
{
    way = WAY_UNKNOWN;
}

void guard_forked(void)
{
    own_pid = 0;
}

struct access {
    uint8_t *to;
    const uint8_t *from;
    uint32_t bytes;
    uint64_t *word, *value;
    uint64_t swap;
};

static bool survives(void (*perform)(const struct access *), const struct access *access)
{
    sigjmp_buf here;
    if (sigsetjmp(here, 0)) {
        escape = NULL;
        return false;
    }
    escape = &here;
    atomic_signal_fence(memory_order_seq_cst);
    perform(access);
    atomic_signal_fence(memory_order_seq_cst);
    escape = NULL;
    return true;
}

static void copy(const struct access *access)
{
    memcpy(access->to, access->from, access->bytes);
}

static void copy_in_order(const struct access *access)
{
    uint32_t last = access->bytes - 1;
    memcpy(access->to, access->from, last);
    /* A full fence, as memcpy() may use stores that a release does not order. */
    atomic_thread_fence(memory_order_seq_cst);
    __atomic_store_n(&access->to[last], access->from[last], __ATOMIC_RELEASE);
}

/* `call` is process_vm_readv or process_vm_writev, whose local side is the program's memory. */
static bool kernel_copies(long call, const uint8_t *registered, const uint8_t *ours, uint32_t bytes)
{
    struct iovec local = {(void *)(uintptr_t)registered, bytes};
    struct iovec remote = {(void *)(uintptr_t)ours, bytes};
    int saved_errno = errno;
    if (!own_pid)
        own_pid = getpid();
    bool whole = bytes == 0 || syscall(call, (long)own_pid, &local, 1L, &remote, 1L, 0L) == (long)bytes;
    errno = saved_errno;
    return whole;
}

/* Of the calls that read a word and report a bad address, a requeue that moves nobody is the cheapest. */
static bool is_readable(const uint8_t *byte)
{
    uint32_t nobody = 0;
    int saved_errno = errno;
    uintptr_t word = (uintptr_t)byte / sizeof nobody * sizeof nobody;
    bool readable =
        syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, &nobody, 0) >= 0 || errno == EAGAIN;
    errno = saved_errno;
    return readable;
}

/* For a lone short read, which spans two pages at most. */
static bool passes_probe(const uint8_t *registered, uint32_t bytes)
{
    const uint8_t *last = registered + bytes - 1;
    bool is_one_page = (uintptr_t)registered / SHORT_COPY_BYTES == (uintptr_t)last / SHORT_COPY_BYTES;
    return way == WAY_UNKNOWN_AFTER_ONE_COPY && is_readable(registered) && (is_one_page || is_readable(last));
}

bool guard_read(uint8_t *to, const uint8_t *registered, uint32_t bytes)
{
    if (bytes == 0)
        return true;
    if (uses_handler(bytes) || passes_probe(registered, bytes))
        return survives(copy, &(struct access){.to = to, .from = registered, .bytes = bytes});
    return kernel_copies(SYS_process_vm_writev, registered, to, bytes);
}

bool guard_write(uint8_t *registered, const uint8_t *from, uint32_t bytes)
{
    if (bytes == 0)
        return true;
    /* The kernel needs two calls for the order, so no write counts as short. */
    if (uses_handler(SHORT_COPY_BYTES))
        return survives(copy_in_order, &(struct access){.to = registered, .from = from, .bytes = bytes});
    uint32_t last = bytes - 1;
    if (!kernel_copies(SYS_process_vm_readv, registered, from, last))
        return false;
    atomic_thread_fence(memory_order_seq_cst);
    return kernel_copies(SYS_process_vm_readv, registered + last, from + last, 1);
}

static void fetch_add(const struct access *access)
{
    *access->value = __atomic_fetch_add(access->word, *access->value, __ATOMIC_SEQ_CST);
}

static void compare_swap(const struct access *access)
{
    __atomic_compare_exchange_n(access->word, access->value, access->swap, false, __ATOMIC_SEQ_CST,
                                __ATOMIC_SEQ_CST);
}

/* The kernel has no 64-bit atomics to offer. It adds 0 to half the word, which shows that this can be
 * written. */
static bool change_word(void (*perform)(const struct access *), const struct access *access)
{
    uint32_t nobody = 0;
    bool writable = uses_handler(SHORT_COPY_BYTES) ||
                    syscall(SYS_futex, &nobody, FUTEX_WAKE_OP_PRIVATE, 0, 0L, access->word,
                            FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) >= 0;
    return writable && survives(perform, access);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): written through the access */
bool guard_fetch_add(uint64_t *registered, uint64_t *value)
{
    return change_word(fetch_add, &(struct access){.word = registered, .value = value});
}

/* NOLINTNEXTLINE(readability-non-const-parameter): written through the access */
bool guard_compare_swap(uint64_t *registered, uint64_t *value, uint64_t swap)
{
    return change_word(compare_swap, &(struct access){.word = registered, .value = value, .swap = swap});
}
