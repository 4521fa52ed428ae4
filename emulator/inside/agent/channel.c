/* The agent's end of the serial port to the host. It may block, because the host never does. */
#include "emulator/inside/agent/agent.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The first port of the first virtio device. */
#define PORT_PATH "/dev/vport0p1"

enum {
    PORT_WAIT_US = 2000
};

/* The port appears, and then connects, a moment after its driver loads. The host limits the wait. */
int channel_open(void)
{
    for (;;) {
        int channel = open(PORT_PATH, O_RDWR | O_CLOEXEC);
        if (channel >= 0)
            return channel;
        must(errno == ENOENT || errno == ENXIO, "open " PORT_PATH);
        usleep(PORT_WAIT_US);
    }
}

static void write_all(int channel, const char *bytes, size_t length)
{
    while (length > 0) {
        ssize_t written = write(channel, bytes, length);
        must(written > 0, "write to the host");
        bytes += written;
        length -= (size_t)written;
    }
}

static void read_all(int channel, char *bytes, size_t length)
{
    while (length > 0) {
        ssize_t got = read(channel, bytes, length);
        must(got >= 0, "read from the host");
        if (got == 0)
            usleep(PORT_WAIT_US);
        bytes += got;
        length -= (size_t)got;
    }
}

void channel_send(int channel, struct message message, const void *payload)
{
    write_all(channel, (const char *)&message, sizeof message);
    write_all(channel, payload, message.payload_bytes);
}

char *channel_receive(int channel, struct message *message)
{
    read_all(channel, (char *)message, sizeof *message);
    char *payload = malloc((size_t)message->payload_bytes + 1);
    must(payload != NULL, "hold a message");
    read_all(channel, payload, message->payload_bytes);
    payload[message->payload_bytes] = '\0';
    return payload;
}

char *channel_receive_setup(int channel, struct agent_setup *setup)
{
    struct message message;
    char *payload = channel_receive(channel, &message);
    must(message.kind == MESSAGE_SETUP && message.payload_bytes >= sizeof *setup, "understand the host");
    memcpy(setup, payload, sizeof *setup);
    return memmove(payload, payload + sizeof *setup, message.payload_bytes - sizeof *setup + 1);
}
