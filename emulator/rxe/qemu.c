/*
 * Everything reaches QEMU as an inherited descriptor, so no socket has a path that could be too long, and no
 * path stands in an option where a comma would split it. A guest's only network devices are the caller's
 * sockets.
 */
#include "emulator/rxe/qemu.h"

#include <stdlib.h>
#include <string.h>

#include "emulator/guest/launcher.h"
#include "emulator/host/files.h"
#include "emulator/host/process.h"
#include "emulator/inside/protocol/agent.h"
#include "fabric-model/base/array.h"

/* A guest takes the host's memory only as it touches it. */
enum {
    DEFAULT_MEMORY_MIB = 1024,
    LEAST_MEMORY_MIB = 256,
    MOST_MEMORY_MIB = 1024 * 1024
};

/* The PCI bus has too few slots for an interface in each. */
enum {
    FIRST_NIC_SLOT = 8,
    FUNCTIONS_PER_SLOT = 8
};

/* A panic, as when the agent exits, becomes a reset, which ends QEMU. The rest saves time. */
#define KERNEL_OPTIONS                                                                                       \
    "console=ttyS0 quiet panic=-1 reboot=t mitigations=off tsc=reliable no_timer_check random.trust_cpu=on " \
    "cryptomgr.notests init_on_alloc=0 audit=0 rodata=off noreplace-smp"

/* x86-64-v2, which some distributions need. Emulating wider vectors than that makes programs slower. */
#define EMULATED_CPU "Nehalem,+rdrand"

/* The id of an interface's network device, from its index. */
#define QEMU_NIC_ID "nic%u"

#define EXPORT_OPTIONS "path=/,security_model=none,multidevs=remap"

/* Arguments are gathered in a text, one a line. */
static void add_machine(struct text *lines, const struct vm_image *image, uint64_t memory_mib)
{
    text_print(lines, "-nodefaults\n-no-user-config\n-no-reboot\n-display\nnone\n-nic\nnone\n");
    text_print(lines, "-machine\npc,smm=off\n-m\n%llu\n", (unsigned long long)memory_mib);
    text_print(lines, "-append\n" KERNEL_OPTIONS "\n");
    if (image->kvm)
        text_print(lines, "-accel\nkvm\n-cpu\nhost\n-smp\n2\n");
    else
        text_print(lines, "-accel\ntcg,tb-size=128\n-cpu\n" EMULATED_CPU "\n");
}

/* The agent's port comes before any other virtio device, which fixes its name in the guest. */
static void add_channels(struct text *lines, const int sockets[GUEST_SOCKETS])
{
    text_print(lines, "-chardev\nsocket,id=console,fd=%d\n-serial\nchardev:console\n",
               sockets[GUEST_CONSOLE]);
    text_print(lines, "-chardev\nsocket,id=monitor,fd=%d\n-mon\nmonitor,mode=control\n",
               sockets[GUEST_MONITOR]);
    text_print(lines, "-chardev\nsocket,id=agent,fd=%d\n", sockets[GUEST_AGENT]);
    text_print(lines, "-device\nvirtio-serial-pci,max_ports=2\n-device\nvirtserialport,chardev=agent\n");
}

static void add_export(struct text *lines, const char *tag, const char *read_only)
{
    text_print(lines, "-fsdev\nlocal,id=%s," EXPORT_OPTIONS ",readonly=%s\n", tag, read_only);
    text_print(lines, "-device\nvirtio-9p-pci,fsdev=%s,mount_tag=%s\n", tag, tag);
}

static void add_interface(struct text *lines, uint32_t index, const struct guest_interface *interface)
{
    const uint8_t *mac = interface->mac;
    text_print(lines, "-netdev\nsocket,id=cable%u,fd=%d\n", index, interface->socket);
    text_print(lines,
               "-device\nvirtio-net-pci,id=" QEMU_NIC_ID
               ",addr=%x.%u,multifunction=on,netdev=cable%u,romfile=,mac=%02x:%02x:%02x:%02x:%02x:%02x\n",
               index, FIRST_NIC_SLOT + index / FUNCTIONS_PER_SLOT, index % FUNCTIONS_PER_SLOT, index, mac[0],
               mac[1], mac[2], mac[3], mac[4], mac[5]);
}

static bool read_memory_mib(uint64_t *memory_mib, struct error *error)
{
    const char *setting = host_setting("RAILYARD_GUEST_MEMORY_MIB");
    char *end = NULL;
    *memory_mib = setting != NULL ? strtoull(setting, &end, 10) : DEFAULT_MEMORY_MIB;
    if (setting != NULL && (*end != '\0' || *memory_mib < LEAST_MEMORY_MIB || *memory_mib > MOST_MEMORY_MIB))
        return error_set(error, ERROR_INPUT,
                         "RAILYARD_GUEST_MEMORY_MIB is \"%s\"; use a number from %d to %d", setting,
                         LEAST_MEMORY_MIB, MOST_MEMORY_MIB);
    return true;
}

static pid_t spawn_lines(const struct vm_image *image, struct text *lines, struct host_child child,
                         struct error *error)
{
    const char *fixed[] = {image->qemu, "-kernel", image->kernel, "-initrd", image->initrd};
    size_t count = ARRAY_LENGTH(fixed);
    /* No line is empty, so half the length bounds their number. */
    const char **arguments = lines->failed ? NULL : calloc(count + lines->length / 2 + 1, sizeof *arguments);
    if (arguments == NULL) {
        (void)error_out_of_memory(error);
        return -1;
    }
    memcpy(arguments, fixed, sizeof fixed);
    for (char *rest = lines->bytes; *rest != '\0';)
        arguments[count++] = strsep(&rest, "\n");
    child.arguments = arguments;
    pid_t pid = host_spawn(&child, error);
    free(arguments);
    return pid;
}

static pid_t spawn(const void *source, const struct guest_config *config, const int sockets[GUEST_SOCKETS],
                   struct error *error)
{
    const struct vm_image *image = source;
    uint64_t memory_mib = 0;
    if (!read_memory_mib(&memory_mib, error))
        return -1;
    int shared[GUEST_SOCKETS + GUEST_MAX_INTERFACES];
    memcpy(shared, sockets, GUEST_SOCKETS * sizeof *sockets);
    struct text lines = {0};
    add_machine(&lines, image, memory_mib);
    add_channels(&lines, sockets);
    add_export(&lines, EXPORT_LIVE, "off");
    add_export(&lines, EXPORT_CACHED, "on");
    for (uint32_t i = 0; i < config->interface_count; i++) {
        add_interface(&lines, i, &config->interfaces[i]);
        shared[GUEST_SOCKETS + i] = config->interfaces[i].socket;
    }
    const struct host_child child = {.output = sockets[GUEST_CONSOLE],
                                     .shared = shared,
                                     .shared_count = GUEST_SOCKETS + config->interface_count};
    pid_t pid = spawn_lines(image, &lines, child, error);
    text_free(&lines);
    return pid;
}

static void set_carrier(struct guest *guest, uint32_t interface, bool up)
{
    char command[128];
    snprintf(command, sizeof command,
             "{\"execute\": \"set_link\", \"arguments\": {\"name\": \"" QEMU_NIC_ID "\", \"up\": %s}}\n",
             interface, up ? "true" : "false");
    guest_tell_monitor(guest, command);
}

struct guest *qemu_start(uv_loop_t *loop, const struct vm_image *image, const struct guest_config *config,
                         struct error *error)
{
    static const struct guest_launcher qemu = {spawn, set_carrier, "QEMU"};
    struct guest *guest = guest_launch(loop, &qemu, image, config, error);
    if (guest != NULL)
        guest_tell_monitor(guest, "{\"execute\": \"qmp_capabilities\"}\n");
    return guest;
}
