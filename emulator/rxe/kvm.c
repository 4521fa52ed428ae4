/*
 * Inside another virtual machine /dev/kvm may open and still not run a guest, or run it slower than software
 * does. So the test is a real boot against the clock, and its verdict is kept until the host restarts.
 */
#include "emulator/rxe/kvm.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "emulator/host/files.h"

#define KVM_DEVICE "/dev/kvm"

/* A guest boots in about a second on KVM that works. */
enum {
    TRIAL_LIMIT_MS = 5000
};

struct trial {
    struct guest *guest;
    uv_timer_t limit;
    bool booted;
};

static void trial_ready(void *context)
{
    struct trial *trial = context;
    trial->booted = true;
    guest_stop(trial->guest);
}

static void trial_over(void *context, const struct error *failure)
{
    (void)failure;
    struct trial *trial = context;
    uv_close((uv_handle_t *)&trial->limit, NULL);
}

static void trial_too_slow(uv_timer_t *limit)
{
    struct trial *trial = limit->data;
    guest_stop(trial->guest);
}

static bool try_boot(const struct vm_image *image, bool *booted, struct error *error)
{
    uv_loop_t loop;
    int status = uv_loop_init(&loop);
    if (status != 0)
        return error_set(error, ERROR_MACHINE, "cannot try KVM: %s", uv_strerror(status));
    struct trial trial = {0};
    const struct guest_config config = {
        .host_name = "trial", .hosts = "", .on_ready = trial_ready, .on_exit = trial_over, .context = &trial};
    trial.guest = qemu_start(&loop, image, &config, error);
    if (trial.guest != NULL) {
        uv_timer_init(&loop, &trial.limit);
        trial.limit.data = &trial;
        uv_timer_start(&trial.limit, trial_too_slow, TRIAL_LIMIT_MS, 0);
    }
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    *booted = trial.booted;
    return trial.guest != NULL;
}

static void describe_verdict(struct text *record, bool works)
{
    struct error ignored;
    host_read_file("/proc/sys/kernel/random/boot_id", record, &ignored);
    text_print(record, "%s\n", works ? "works" : "fails");
}

static bool is_recorded(const char *cache, bool works)
{
    char path[PATH_MAX];
    host_path(path, "%s/kvm", cache);
    struct text found = {0};
    struct text wanted = {0};
    struct error absent;
    describe_verdict(&wanted, works);
    bool same =
        host_read_file(path, &found, &absent) && strcmp(text_string(&found), text_string(&wanted)) == 0;
    text_free(&found);
    text_free(&wanted);
    return same;
}

static bool processor_virtualises(void)
{
    struct text features = {0};
    struct error unknown;
    bool offered = !host_read_file("/proc/cpuinfo", &features, &unknown) ||
                   strstr(text_string(&features), " vmx") != NULL ||
                   strstr(text_string(&features), " svm") != NULL;
    text_free(&features);
    return offered;
}

static struct kvm_status inspect_machine(const char *cache)
{
    if (access(KVM_DEVICE, F_OK) != 0)
        return (struct kvm_status){KVM_UNUSED, "there is no " KVM_DEVICE};
    if (!processor_virtualises())
        return (struct kvm_status){KVM_UNUSED, "the processor offers neither VT-x nor AMD-V"};
    if (access(KVM_DEVICE, R_OK | W_OK) != 0)
        return (struct kvm_status){KVM_UNUSED, "you may not use " KVM_DEVICE "; join the group kvm"};
    if (is_recorded(cache, true))
        return (struct kvm_status){KVM_WORKS, "a trial guest booted on it"};
    if (is_recorded(cache, false))
        return (struct kvm_status){KVM_UNUSED, "a trial guest did not boot on " KVM_DEVICE " in time"};
    return (struct kvm_status){KVM_UNTRIED, KVM_DEVICE " is there, and the first guest will try it"};
}

bool kvm_inspect(const char *cache, struct kvm_status *status, struct error *error)
{
    const char *wish = host_setting("RAILYARD_ACCEL");
    if (wish == NULL || strcasecmp(wish, "auto") == 0)
        *status = inspect_machine(cache);
    else if (strcasecmp(wish, "tcg") == 0)
        *status = (struct kvm_status){KVM_UNUSED, "RAILYARD_ACCEL is tcg"};
    else if (strcasecmp(wish, "kvm") != 0)
        return error_set(error, ERROR_INPUT, "RAILYARD_ACCEL is \"%s\"; use auto, kvm or tcg", wish);
    else if (access(KVM_DEVICE, R_OK | W_OK) != 0)
        return error_set(error, ERROR_MACHINE, "RAILYARD_ACCEL is kvm, but " KVM_DEVICE ": %s; unset it",
                         strerror(errno));
    else
        *status = (struct kvm_status){KVM_WORKS, "RAILYARD_ACCEL is kvm"};
    return true;
}

bool kvm_decide(struct vm_image *image, const char *cache, struct error *error)
{
    struct kvm_status status;
    if (!kvm_inspect(cache, &status, error))
        return false;
    image->kvm = status.verdict != KVM_UNUSED;
    if (status.verdict != KVM_UNTRIED)
        return true;
    if (!try_boot(image, &image->kvm, error))
        return false;
    char path[PATH_MAX];
    host_path(path, "%s/kvm", cache);
    struct text record = {0};
    describe_verdict(&record, image->kvm);
    bool ok = host_replace_file(path, &record, error);
    text_free(&record);
    return ok;
}
