/* What a launcher implements and calls, and the state of a running guest. */
#ifndef EMULATOR_GUEST_LAUNCHER_H
#define EMULATOR_GUEST_LAUNCHER_H

#include "emulator/guest/guest.h"
#include "emulator/inside/protocol/agent.h"

enum {
    CONSOLE_KEPT_BYTES = 16 * 1024
};

enum guest_socket {
    GUEST_CONSOLE, /* the standard output and error of its process */
    GUEST_AGENT,
    GUEST_MONITOR, /* a launcher's own commands to the process; the replies are discarded */
    GUEST_SOCKETS,
};

/* What a guest runs in. */
struct guest_launcher {
    /* Starts the process that is the guest, with the far ends of its sockets. Returns -1 on failure. */
    pid_t (*spawn)(const void *source, const struct guest_config *config, const int sockets[GUEST_SOCKETS],
                   struct error *error);
    void (*set_carrier)(struct guest *guest, uint32_t interface, bool up);
    const char *process; /* what messages call it */
};

struct guest {
    const struct guest_launcher *launcher;
    char host_name[sizeof((struct agent_setup *)NULL)->host_name];
    void (*on_ready)(void *context);
    void (*on_exit)(void *context, const struct error *failure);
    void *context;

    pid_t pid; /* 0 once it has been waited for */
    uv_pipe_t sockets[GUEST_SOCKETS];
    uv_timer_t boot_limit;
    uint32_t open_handles;
    bool ready;
    bool stopped;      /* by guest_stop() */
    const char *fault; /* why it was killed otherwise */

    char console[CONSOLE_KEPT_BYTES];
    size_t console_bytes;
    /* Room for the agent's longest message. */
    uint8_t inbox[sizeof(struct message) + AGENT_CHUNK_BYTES];
    size_t inbox_bytes;
    char monitor_reply[256];

    struct guest_program *programs;
    uint32_t last_program_id;
};

/* NULL on failure: no callback follows, though the loop must run once more to release what was opened. */
struct guest *guest_launch(uv_loop_t *loop, const struct guest_launcher *launcher, const void *source,
                           const struct guest_config *config, struct error *error);
/* A message that cannot be sent ends the guest, so the caller has nothing to check. */
void guest_send(struct guest *guest, struct message message, const void *payload);
void guest_tell_monitor(struct guest *guest, const char *command);

void guest_programs_receive(struct guest *guest, const struct message *message, const uint8_t *payload);
/* Tells every program's owner that the guest has ended. */
void guest_programs_abandon(struct guest *guest);

#endif
