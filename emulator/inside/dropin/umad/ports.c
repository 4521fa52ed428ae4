/*
 * Open ports, their agents, and sending and receiving. A port's id is its socket, which a program may poll.
 * The emulator matches responses and times requests out. Threads may share a port, and be cancelled as they
 * wait.
 */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "emulator/inside/dropin/umad/channel.h"

struct open_port {
    bool in_use;
    int socket;
    uint32_t rail;
    uint32_t agents;                    /* a bit for each */
    pthread_mutex_t sending, receiving; /* the first also guards `agents` */
};

static struct open_port ports[UMAD_MAX_PORTS];
static pthread_mutex_t ports_lock = PTHREAD_MUTEX_INITIALIZER;

int open_smi_port(const char *ca_name, int portnum) __asm__("umad_open_smi_port");

/* Returns what unlock() needs. */
static int lock(pthread_mutex_t *mutex)
{
    int cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(mutex);
    return cancel_state;
}

static void unlock(pthread_mutex_t *mutex, int cancel_state)
{
    pthread_mutex_unlock(mutex);
    pthread_setcancelstate(cancel_state, NULL);
}

static struct open_port *find_port(int id)
{
    struct open_port *found = NULL;

    pthread_mutex_lock(&ports_lock);
    for (size_t i = 0; !found && i < UMAD_MAX_PORTS; i++)
        if (ports[i].in_use && ports[i].socket == id)
            found = &ports[i];
    pthread_mutex_unlock(&ports_lock);
    return found;
}

static bool add_port(int socket, uint32_t rail)
{
    size_t i = 0;

    pthread_mutex_lock(&ports_lock);
    while (i < UMAD_MAX_PORTS && ports[i].in_use)
        i++;
    if (i < UMAD_MAX_PORTS)
        ports[i] =
            (struct open_port){true, socket, rail, 0, PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
    pthread_mutex_unlock(&ports_lock);
    return i < UMAD_MAX_PORTS;
}

int umad_init(void)
{
    return 0;
}

int umad_done(void)
{
    return 0;
}

int umad_open_port(const char *ca_name, int portnum)
{
    struct mad_message open = {.kind = MAD_OPEN};
    struct mad_adapter adapter;
    int socket = -1;
    int failure = adapter_find(ca_name, portnum, &open.rail, &adapter);

    if (!failure)
        failure = channel_ask(open, NULL, NULL, &socket);
    if (failure)
        return umad_result(failure);
    if (add_port(socket, open.rail))
        return socket;
    close(socket);
    return umad_result(EMFILE);
}

int open_smi_port(const char *ca_name, int portnum)
{
    return umad_open_port(ca_name, portnum);
}

int umad_close_port(int portid)
{
    struct open_port *port = find_port(portid);

    if (!port)
        return umad_result(EINVAL);
    pthread_mutex_lock(&ports_lock);
    port->in_use = false;
    pthread_mutex_unlock(&ports_lock);
    close(portid);
    return 0;
}

int umad_get_fd(int portid)
{
    return portid;
}

/* Returns the agent's id, or a negated errno. */
static int add_agent(int id, const struct mad_registration *registration)
{
    struct open_port *port = find_port(id);
    struct mad_message message = {.kind = MAD_REGISTER};
    int failure = port ? 0 : EINVAL;

    if (port && (registration->methods[0] || registration->methods[1]))
        failure = channel_ask((struct mad_message){.kind = MAD_ASK_METHODS, .rail = port->rail}, registration,
                              NULL, NULL);
    if (failure == ENOTSUP)
        (void)fputs("railyard: a real subnet manager is not modelled on a rail-only fabric or one of several "
                    "planes; each plane keeps its built-in manager\n",
                    stderr);
    if (failure)
        return umad_result(failure);

    const int held = lock(&port->sending);

    while (message.agent < UMAD_CA_MAX_AGENTS && port->agents >> message.agent & 1)
        message.agent++;
    failure = message.agent < UMAD_CA_MAX_AGENTS
                  ? channel_send(id, &message, registration, sizeof *registration)
                  : ENOMEM;
    if (!failure)
        port->agents |= 1U << message.agent;
    unlock(&port->sending, held);
    return failure ? umad_result(failure) : (int)message.agent;
}

static int add_masked_agent(int id, struct mad_registration registration, const long *method_mask)
{
    if (method_mask)
        memcpy(registration.methods, method_mask, sizeof registration.methods);
    return add_agent(id, &registration);
}

int umad_register(int portid, int mgmt_class, int mgmt_version, uint8_t rmpp_version,
                  long method_mask[16 / sizeof(long)])
{
    const struct mad_registration registration = {.class_id = (uint8_t)mgmt_class,
                                                  .class_version = (uint8_t)mgmt_version,
                                                  .oui = mad_class_has_oui(mgmt_class) ? UMAD_OPENIB_OUI : 0};

    (void)rmpp_version;
    return add_masked_agent(portid, registration, method_mask);
}

int umad_register_oui(int portid, int mgmt_class, uint8_t rmpp_version, uint8_t oui[3],
                      long method_mask[16 / sizeof(long)])
{
    const struct mad_registration registration = {
        .class_id = (uint8_t)mgmt_class, .class_version = 1, .oui = mad_oui(oui)};

    (void)rmpp_version;
    return mad_class_has_oui(mgmt_class) ? add_masked_agent(portid, registration, method_mask)
                                         : umad_result(EINVAL);
}

/* Unlike the others, it returns a positive errno. Messages travel whole, so no program can do its own RMPP.
 */
int umad_register2(int port_fd, struct umad_reg_attr *attr, uint32_t *agent_id)
{
    if (!attr || !agent_id)
        return EINVAL;
    if (attr->flags) {
        attr->flags = 0;
        return EINVAL;
    }

    const struct mad_registration registration = {.methods = {attr->method_mask[0], attr->method_mask[1]},
                                                  .oui = mad_class_has_oui(attr->mgmt_class) ? attr->oui : 0,
                                                  .class_id = attr->mgmt_class,
                                                  .class_version = attr->mgmt_class_version};
    const int agent = add_agent(port_fd, &registration);

    if (agent < 0)
        return -agent;
    *agent_id = (uint32_t)agent;
    return 0;
}

static int send_for_agent(int id, const struct mad_message *message, const void *body, size_t body_bytes)
{
    struct open_port *port = find_port(id);

    if (!port || message->agent >= UMAD_CA_MAX_AGENTS)
        return umad_result(EINVAL);

    const int held = lock(&port->sending);
    const int failure =
        port->agents >> message->agent & 1 ? channel_send(id, message, body, body_bytes) : EINVAL;

    if (message->kind == MAD_UNREGISTER)
        port->agents &= ~(1U << message->agent);
    unlock(&port->sending, held);
    return umad_result(failure);
}

int umad_unregister(int portid, int agentid)
{
    return send_for_agent(portid, &(struct mad_message){.kind = MAD_UNREGISTER, .agent = (uint32_t)agentid},
                          NULL, 0);
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
    struct ib_user_mad *mad = umad;

    if (!mad || length < (int)sizeof(struct umad_hdr))
        return umad_result(EINVAL);
    mad->agent_id = (uint32_t)agentid;
    mad->timeout_ms = (uint32_t)timeout_ms;
    mad->retries = (uint32_t)retries;

    const struct mad_message message = {.kind = MAD_DATAGRAM,
                                        .agent = mad->agent_id,
                                        .timeout_ms = mad->timeout_ms,
                                        .retries = mad->retries,
                                        .address = mad->addr};

    errno = 0;
    return send_for_agent(portid, &message, umad_get_mad(mad), (size_t)length);
}

int umad_poll(int portid, int timeout_ms)
{
    const int ready = poll(&(struct pollfd){.fd = portid, .events = POLLIN}, 1, timeout_ms);

    if (ready < 0)
        return -EIO;
    return umad_result(ready ? 0 : ETIMEDOUT);
}

static int take_datagram(struct open_port *port, struct ib_user_mad *mad, int *length)
{
    struct mad_message message;
    size_t bytes = (size_t)*length;
    const int held = lock(&port->receiving);
    const int failure = umad_poll(port->socket, 0)
                            ? EWOULDBLOCK
                            : channel_receive(port->socket, &message, umad_get_mad(mad), &bytes);

    unlock(&port->receiving, held);
    if (failure && failure != ENOSPC)
        return failure;
    *mad = (struct ib_user_mad){.agent_id = message.agent,
                                .status = message.status,
                                .timeout_ms = message.timeout_ms,
                                .retries = message.retries,
                                .length = (uint32_t)(sizeof *mad + bytes),
                                .addr = message.address};
    *length = (int)bytes;
    return failure;
}

/* With too small a buffer it gives ENOSPC and the length that is needed, and keeps the message. */
int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
    struct open_port *port = find_port(portid);
    struct ib_user_mad *mad = umad;

    if (!port || !mad || !length || *length < 0)
        return umad_result(EINVAL);
    errno = 0;

    const int waited = timeout_ms ? umad_poll(portid, timeout_ms) : 0;

    if (waited < 0)
        return waited;

    const int failure = take_datagram(port, mad, length);

    return failure ? umad_result(failure) : (int)mad->agent_id;
}
