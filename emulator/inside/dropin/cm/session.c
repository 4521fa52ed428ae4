/* The process's one connection to the emulator, and the thread that hands out what comes over it. */
#include <pthread.h>
#include <unistd.h>

#include "emulator/inside/dropin/cm/cm.h"
#include "emulator/inside/dropin/common/connect.h"
#include "emulator/inside/dropin/common/thread.h"

struct frame {
    uint32_t length; /* big-endian */
    struct cm_message message;
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int socket;
    bool lost;
    bool calling;              /* one call is made at a time */
    struct cm_message *answer; /* where its reply goes; NULL once that has come */
} session = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER, .socket = -1};

static _Thread_local int cancel_state;

/* Programs cancel their event threads, and one that was cancelled here would never release the lock. */
void session_lock(void)
{
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&session.lock);
}

void session_unlock(void)
{
    pthread_mutex_unlock(&session.lock);
    pthread_setcancelstate(cancel_state, NULL);
}

void session_wait(void)
{
    pthread_cond_wait(&session.changed, &session.lock);
}

void session_wake(void)
{
    pthread_cond_broadcast(&session.changed);
}

bool session_is_lost(void)
{
    return session.lost;
}

static bool receive_frame(struct frame *frame)
{
    return dropin_receive(session.socket, frame, sizeof *frame) &&
           be32toh(frame->length) == sizeof frame->message;
}

static bool hand_out(const struct cm_message *message)
{
    bool handled = true;

    session_lock();
    if (message->kind == CM_EVENT) {
        handled = channels_post(message);
    } else if (session.answer) {
        *session.answer = *message;
        session.answer = NULL;
        session_wake();
    }
    session_unlock();
    return handled;
}

static void *read_messages(void *unused)
{
    struct frame frame;

    while (receive_frame(&frame) && hand_out(&frame.message))
        continue;
    shutdown(session.socket, SHUT_RDWR);
    session_lock();
    session.lost = true;
    channels_report_loss();
    session_wake();
    session_unlock();
    return unused;
}

static int start_reader(void)
{
    pthread_t thread;
    const int failure = dropin_start_thread(&thread, read_messages, NULL);
    return failure ? failure : pthread_detach(thread);
}

static int connect_to_emulator(void)
{
    session.socket = dropin_connect(CM_SERVICE);
    if (session.socket < 0)
        return ENODEV;
    const int failure = start_reader();
    if (failure) {
        close(session.socket);
        session.socket = -1;
    }
    return failure;
}

int session_open(void)
{
    session_lock();
    int failure = session.lost ? ENODEV : 0;
    if (session.socket < 0)
        failure = connect_to_emulator();
    session_unlock();
    return failure;
}

/* With one request at a time the socket always has room, so this does not wait. */
static bool send_frame(const struct cm_message *message)
{
    const struct frame frame = {.length = htobe32(sizeof *message), .message = *message};

    return send(session.socket, &frame, sizeof frame, MSG_NOSIGNAL) == sizeof frame;
}

int session_call(struct cm_message *message)
{
    session_lock();
    while (session.calling)
        session_wait();
    session.calling = true;
    session.answer = message;
    if (send_frame(message))
        while (session.answer && !session.lost)
            session_wait();
    const int failure = session.answer ? ENODEV : message->status;
    session.answer = NULL;
    session.calling = false;
    session_wake();
    session_unlock();
    return failure;
}
