/* A running guest, as vm.c, program.c and launchers share it. */
#ifndef EMULATOR_GUEST_LAUNCHER_H
#define EMULATOR_GUEST_LAUNCHER_H

#include "emulator/guest/guest.h"
#include "emulator/inside/protocol/agent.h"
#include "emulator/rxe/qemu.h"

enum {
    CONSOLE_KEPT_BYTES = 16 * 1024
};

/* What a guest runs in. */
struct vm_launcher {
    /* Starts the process that is the guest, with the far ends of its sockets. Returns -1 on failure. */
    pid_t (*spawn)(const void *source, const struct vm_config *config, const int sockets[QEMU_SOCKETS],
                   struct error *error);
    void (*set_carrier)(struct vm *vm, uint32_t interface, bool up);
    const char *process; /* what messages call it */
};

struct vm {
    const struct vm_launcher *launcher;
    char host_name[sizeof((struct agent_setup *)NULL)->host_name];
    void (*on_ready)(void *context);
    void (*on_exit)(void *context, const struct error *failure);
    void *context;

    pid_t pid; /* 0 once it has been waited for */
    uv_pipe_t sockets[QEMU_SOCKETS];
    uv_timer_t boot_limit;
    uint32_t open_handles;
    bool ready;
    bool stopped;      /* by vm_stop() */
    const char *fault; /* why it was killed otherwise */

    char console[CONSOLE_KEPT_BYTES];
    size_t console_bytes;
    /* Room for the agent's longest message. */
    uint8_t inbox[sizeof(struct message) + AGENT_CHUNK_BYTES];
    size_t inbox_bytes;
    char monitor_reply[256];

    struct vm_program *programs;
    uint32_t last_program_id;
};

/* As vm_start(). */
struct vm *vm_launch(uv_loop_t *loop, const struct vm_launcher *launcher, const void *source,
                     const struct vm_config *config, struct error *error);
/* A message that cannot be sent ends the guest, so the caller has nothing to check. */
void vm_send(struct vm *vm, struct message message, const void *payload);

void vm_programs_receive(struct vm *vm, const struct message *message, const uint8_t *payload);
/* Tells every program's owner that the guest has ended. */
void vm_programs_abandon(struct vm *vm);

#endif
