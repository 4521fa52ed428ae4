/*
 * The cycle counter under the model clock. On x86-64 the kernel can make rdtsc fault, and the handler here
 * answers in its place. That needs SIGSEGV to stay ours and unblocked, and the trap lifted for any new
 * program, whose loader would die of it; hence the stand-ins.
 */
#include "emulator/inside/dropin/common/clock_parts.h"

#ifdef __x86_64__

#include <alloca.h>
#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <ucontext.h>
#include <unistd.h>

/* 10 GHz. perftest prefers /proc/cpuinfo to its own measurement when they nearly agree, so they must not. */
#define CYCLE_PS 100

STAND_IN(sigaction);
STAND_IN(signal);
STAND_IN(sigprocmask);
STAND_IN(pthread_sigmask);

static bool trapping;
static struct sigaction programs_action;

static void set_trap(bool set)
{
    int saved_errno = errno;
    if (trapping)
        prctl(PR_SET_TSC, set ? PR_TSC_SIGSEGV : PR_TSC_ENABLE);
    errno = saved_errno;
}

/* Of rdtsc or rdtscp; 0 for any other instruction. */
static uint32_t instruction_bytes(const uint8_t *code)
{
    if (code[0] != 0x0f)
        return 0;
    if (code[1] == 0x31)
        return 2;
    return code[1] == 0x01 && code[2] == 0xf9 ? 3 : 0;
}

/* The kernel's own clock code in the process, the vDSO, must see the real counter. */
static uint64_t cycles_for(const uint8_t *code)
{
    const Elf64_Ehdr *vdso = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!vdso || (uintptr_t)code - (uintptr_t)vdso >= vdso->e_shoff)
        return clock_age_ps() / CYCLE_PS;
    set_trap(false);
    uint64_t cycles = __builtin_ia32_rdtsc();
    set_trap(true);
    return cycles;
}

static void pass_on(int number, siginfo_t *information, void *context)
{
    struct sigaction action = programs_action;
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
        HIDDEN(sigaction)(number, &action, NULL);
        if (information->si_code <= SI_USER)
            raise(number);
        return;
    }
    if ((uint32_t)action.sa_flags & SA_RESETHAND)
        programs_action.sa_handler = SIG_DFL;
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, information, context);
    else
        action.sa_handler(number);
}

static void on_fault(int number, siginfo_t *information, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const uint8_t *code = (const uint8_t *)registers[REG_RIP];
    uint32_t length = information->si_code == SI_KERNEL ? instruction_bytes(code) : 0;
    if (length == 0) {
        pass_on(number, information, context);
        return;
    }
    uint64_t cycles = cycles_for(code);
    registers[REG_RAX] = (uint32_t)cycles;
    registers[REG_RDX] = (uint32_t)(cycles >> 32);
    if (length == 3)
        registers[REG_RCX] = 0;
    registers[REG_RIP] += length;
}

bool clock_trap_start(void)
{
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK};
    HIDDEN(sigaction)(SIGSEGV, &action, &programs_action);
    trapping = prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0;
    if (!trapping)
        HIDDEN(sigaction)(SIGSEGV, &programs_action, NULL);
    return trapping;
}

int own_sigaction(int number, const struct sigaction *restrict action, struct sigaction *restrict before)
{
    if (!trapping || number != SIGSEGV)
        return HIDDEN(sigaction)(number, action, before);
    struct sigaction earlier = programs_action;
    if (action)
        programs_action = *action;
    if (before)
        *before = earlier;
    return 0;
}

sighandler_t own_signal(int number, sighandler_t handler)
{
    struct sigaction before;
    if (!trapping || number != SIGSEGV)
        return HIDDEN(signal)(number, handler);
    own_sigaction(number, &(struct sigaction){.sa_handler = handler}, &before);
    return before.sa_handler;
}

static const sigset_t *sparing_the_trap(const sigset_t *signals, sigset_t *copy)
{
    if (!trapping || !signals)
        return signals;
    *copy = *signals;
    sigdelset(copy, SIGSEGV);
    return copy;
}

int own_sigprocmask(int how, const sigset_t *restrict signals, sigset_t *restrict before)
{
    sigset_t copy;
    return HIDDEN(sigprocmask)(how, sparing_the_trap(signals, &copy), before);
}

int own_pthread_sigmask(int how, const sigset_t *restrict signals, sigset_t *restrict before)
{
    sigset_t copy;
    return HIDDEN(pthread_sigmask)(how, sparing_the_trap(signals, &copy), before);
}

/* AddressSanitizer's allocator times the release of memory by the vDSO, even while it blocks every signal. */
const char *own_asan_default_options(void);
__asm__(".symver own_asan_default_options, __asan_default_options@@");

const char *own_asan_default_options(void)
{
    return "allocator_release_to_os_interval_ms=-1";
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists */
#define WITHOUT_TRAP(type, name, parameters, ...)                                                            \
    STAND_IN(name);                                                                                          \
    type own_##name parameters                                                                               \
    {                                                                                                        \
        set_trap(false);                                                                                     \
        type result = HIDDEN(name)(__VA_ARGS__);                                                             \
        set_trap(true);                                                                                      \
        return result;                                                                                       \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#define SPAWN_PARAMETERS                                                                                     \
    (pid_t * pid, const char *path, const posix_spawn_file_actions_t *actions,                               \
     const posix_spawnattr_t *attributes, char *const words[], char *const variables[])

WITHOUT_TRAP(int, execve, (const char *path, char *const words[], char *const variables[]), path, words,
             variables)
WITHOUT_TRAP(int, execvpe, (const char *path, char *const words[], char *const variables[]), path, words,
             variables)
WITHOUT_TRAP(int, fexecve, (int file, char *const words[], char *const variables[]), file, words, variables)
WITHOUT_TRAP(int, execveat,
             (int folder, const char *path, char *const words[], char *const variables[], int flags), folder,
             path, words, variables, flags)
WITHOUT_TRAP(int, execv, (const char *path, char *const words[]), path, words)
WITHOUT_TRAP(int, execvp, (const char *path, char *const words[]), path, words)
WITHOUT_TRAP(int, posix_spawn, SPAWN_PARAMETERS, pid, path, actions, attributes, words, variables)
WITHOUT_TRAP(int, posix_spawnp, SPAWN_PARAMETERS, pid, path, actions, attributes, words, variables)
WITHOUT_TRAP(int, system, (const char *command), command)
WITHOUT_TRAP(FILE *, popen, (const char *command, const char *mode), command, mode)

/* The words go on the stack, because the caller may be the child of a vfork(). */
static int execute_list(__typeof__(execve) *execute, bool lists_variables, const char *path,
                        const char *first, va_list rest)
{
    size_t count = 0;
    va_list counter;
    va_copy(counter, rest);
    for (const char *word = first; word; word = va_arg(counter, const char *))
        count++;
    va_end(counter);
    char **words = alloca((count + 1) * sizeof *words);
    words[0] = (char *)(uintptr_t)first;
    for (size_t i = 1; i <= count; i++)
        words[i] = va_arg(rest, char *);
    return execute(path, words, lists_variables ? va_arg(rest, char **) : environ);
}

#define WITH_LIST(name, execute, lists_variables)                                                            \
    EXPORT_AS(name);                                                                                         \
    int own_##name(const char *path, const char *first, ...)                                                 \
    {                                                                                                        \
        va_list rest;                                                                                        \
        va_start(rest, first);                                                                               \
        int result = execute_list(execute, lists_variables, path, first, rest);                              \
        va_end(rest);                                                                                        \
        return result;                                                                                       \
    }

WITH_LIST(execl, own_execve, false)
WITH_LIST(execle, own_execve, true)
WITH_LIST(execlp, own_execvpe, false)

#else

bool clock_trap_start(void)
{
    return false;
}

#endif
