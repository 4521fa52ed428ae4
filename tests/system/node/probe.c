/*
 * Says how many RDMA devices it finds, and which clock it is on. It loads the library that its argument
 * names, or with -DLINKED calls the libibverbs that it was linked with.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

#include <infiniband/verbs.h>

typedef struct ibv_device **list_devices(int *count);

static double now_us(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

/* The model's time stands still while a program computes, for up to 0.5 ms. The wall clock does not. */
static double time_a_computation_us(void)
{
    double start_us = now_us(CLOCK_MONOTONIC);
    for (double cpu_us = now_us(CLOCK_THREAD_CPUTIME_ID); now_us(CLOCK_THREAD_CPUTIME_ID) < cpu_us + 200;) {
    }
    return now_us(CLOCK_MONOTONIC) - start_us;
}

static list_devices *find_list_devices(const char *library)
{
#ifdef LINKED
    (void)library;
    return ibv_get_device_list;
#else
    void *handle = dlopen(library, RTLD_NOW);
    return handle ? __extension__(list_devices *) dlsym(handle, "ibv_get_device_list") : NULL;
#endif
}

int main(int count, char **arguments)
{
    list_devices *list = find_list_devices(arguments[count - 1]);
    if (!list)
        return 1;
    static struct ibv_device **devices;
    int device_count = 0;
    devices = list(&device_count);
    double shortest_us = time_a_computation_us();
    for (int i = 0; i < 20; i++) {
        double took_us = time_a_computation_us();
        shortest_us = took_us < shortest_us ? took_us : shortest_us;
    }
    printf("%d devices, %s clock\n", devices ? device_count : 0, shortest_us < 100 ? "model" : "wall");
    return 0;
}
