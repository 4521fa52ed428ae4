/* How a function that a node's libraries put before the C library's calls the one that it hides. */
#ifndef EMULATOR_INSIDE_DROPIN_COMMON_HIDDEN_H
#define EMULATOR_INSIDE_DROPIN_COMMON_HIDDEN_H

#include <dlfcn.h>
#include <stdatomic.h>

static inline void *find_hidden(void *_Atomic *cache, const char *name)
{
    if (!*cache)
        *cache = dlsym(RTLD_NEXT, name);
    return *cache;
}

/* Finds it as the library is loaded: dlsym() may not be called in a signal handler, nor after vfork(). */
#define HIDES(name)                                                                                          \
    static void *_Atomic next_##name;                                                                        \
    __attribute__((constructor)) static void find_##name(void)                                               \
    {                                                                                                        \
        find_hidden(&next_##name, #name);                                                                    \
    }

/* The function that HIDES(name) is about. Another library's constructor may need it first. */
#define HIDDEN(name) (__extension__(__typeof__(name) *) find_hidden(&next_##name, #name))

#endif
