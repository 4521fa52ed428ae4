/* Guests on demand, and the programs in them. A guest stays up until its node is vacated or it fails. */
#include "emulator/node/guests.h"

#include <assert.h>
#include <signal.h>
#include <stdlib.h>

#include "emulator/node/boot.h"

enum {
    /* A sweep of a network's addresses leaves no more nodes up than this. */
    MOST_WOKEN_GUESTS = 64,
};

struct guest_entry {
    struct guests *guests;
    uint32_t node;
    struct guest *guest;
    bool ready;
    bool is_only_woken;      /* traffic started it, and it has run no program */
    const char *stop_reason; /* set once the node is vacated; another guest may then start there */
    bool no_carrier[GUEST_MAX_INTERFACES];
    LIST_HEAD(, program_entry) lost; /* programs that are reported once the guest's failure is known */
    LIST_ENTRY(guest_entry) link;
};

struct program_entry {
    struct program *program;
    struct guest_entry *entry;
    struct guest_program *running; /* NULL once it has ended */
    LIST_ENTRY(program_entry) link;
};

static struct guest_entry *find_entry(const struct guests *guests, uint32_t node)
{
    struct guest_entry *entry = LIST_FIRST(&guests->all);
    while (entry && (entry->node != node || entry->stop_reason))
        entry = LIST_NEXT(entry, link);
    return entry;
}

struct guest *guests_find(const struct guests *guests, uint32_t node)
{
    const struct guest_entry *entry = find_entry(guests, node);
    return entry ? entry->guest : NULL;
}

/* A guest sees its own link go down, as a real adapter does. */
static void follow_carriers(const struct guests *guests, struct guest_entry *entry)
{
    const struct fabric *fabric = guests->fabric;
    const struct interface *interface;
    for (uint32_t i = 0; (interface = networks_attachment(guests->networks, entry->node, i)); i++) {
        bool active = fabric->ports[fabric->nics[interface->nic].port].active;
        if (entry->no_carrier[i] == active)
            guest_set_carrier(entry->guest, i, active);
        entry->no_carrier[i] = !active;
    }
}

/* False when memory runs out. */
static bool follow_names(const struct guests *guests, struct guest_entry *entry)
{
    struct text hosts = {0};
    boot_write_hosts(guests, entry->node, &hosts);
    bool ok = !hosts.failed;
    if (ok)
        guest_set_hosts(entry->guest, text_string(&hosts));
    text_free(&hosts);
    return ok;
}

static void on_changed(void *context)
{
    struct guests *guests = context;
    const bool renamed = guests->names_revision != guests->tenancy->revision;
    bool ok = true;
    for (struct guest_entry *entry = LIST_FIRST(&guests->all); entry; entry = LIST_NEXT(entry, link)) {
        if (entry->stop_reason)
            continue;
        follow_carriers(guests, entry);
        if (renamed && tenancy_vpc_interface(guests->tenancy, entry->node))
            ok &= follow_names(guests, entry);
    }
    if (ok)
        guests->names_revision = guests->tenancy->revision;
    else
        changes_publish(&guests->pacer->changes); /* to try again */
}

bool guests_grow(void *state, const struct fabric *before)
{
    struct guests *guests = state;
    bool ok = vswitch_grow(guests->vswitch, before);
    for (struct guest_entry *entry = LIST_FIRST(&guests->all); ok && entry; entry = LIST_NEXT(entry, link))
        ok = entry->stop_reason || follow_names(guests, entry);
    return ok;
}

void guests_vacate(void *state, uint32_t node, const char *reason)
{
    struct guest_entry *entry = find_entry(state, node);
    if (!entry)
        return;
    entry->stop_reason = reason;
    vswitch_disconnect(entry->guests->vswitch, node);
    guest_stop(entry->guest);
}

static void on_guest_ready(void *context)
{
    struct guest_entry *entry = context;
    entry->ready = true;
    if (!entry->stop_reason)
        vswitch_resume(entry->guests->vswitch, entry->node);
}

static void end_program(struct program_entry *ended, int32_t code, const struct error *failure)
{
    program_report_end(ended->program, code, failure);
    free(ended);
}

static void on_guest_exit(void *context, const struct error *failure)
{
    struct guest_entry *entry = context;
    struct guests *guests = entry->guests;
    LIST_REMOVE(entry, link);
    guests->count--;

    struct error cause = failure ? *failure : (struct error){ERROR_FAILED, "the testbed was stopped"};
    if (entry->stop_reason)
        error_format(&cause, ERROR_FAILED, "%s", entry->stop_reason);
    else
        vswitch_disconnect(guests->vswitch, entry->node);
    error_format_prefix(&cause, "%s: ", guests->fabric->nodes[entry->node].name);
    for (struct program_entry *lost = LIST_FIRST(&entry->lost), *next; lost; lost = next) {
        next = LIST_NEXT(lost, link);
        end_program(lost, SIGNALLED_EXIT_BASE + SIGKILL, &cause);
    }
    free(entry);
}

static struct guest_entry *start_guest(struct guests *guests, uint32_t node, struct error *error)
{
    struct guest_entry *entry = malloc(sizeof *entry);
    if (!entry) {
        (void)error_out_of_memory(error);
        return NULL;
    }
    *entry = (struct guest_entry){.guests = guests, .node = node};
    struct guest_config callbacks = {.on_ready = on_guest_ready, .on_exit = on_guest_exit, .context = entry};
    entry->guest = boot_node(guests, node, &callbacks, error);
    if (!entry->guest) {
        error_format_prefix(error, "cannot start %s: ", guests->fabric->nodes[node].name);
        free(entry);
        return NULL;
    }
    LIST_INSERT_HEAD(&guests->all, entry, link);
    guests->count++;
    follow_carriers(guests, entry);
    return entry;
}

/* A guest that cannot start leaves the traffic unanswered; the first program there reports why. */
static void wake(void *context, uint32_t node)
{
    struct guests *guests = context;
    struct error error;
    if (guests->is_stopping || find_entry(guests, node))
        return;
    uint32_t woken = 0;
    for (struct guest_entry *entry = LIST_FIRST(&guests->all); entry; entry = LIST_NEXT(entry, link))
        if (entry->is_only_woken && !entry->stop_reason && ++woken >= MOST_WOKEN_GUESTS)
            guests_vacate(guests, entry->node, "it had run no program");
    struct guest_entry *entry = start_guest(guests, node, &error);
    if (!entry)
        return;
    entry->is_only_woken = true;
    vswitch_defer(guests->vswitch, node);
}

static void keep(void *context, uint32_t node)
{
    struct guest_entry *entry = find_entry(context, node);
    if (entry)
        entry->is_only_woken = false;
}

static void on_program_output(void *context, enum guest_stream stream, const uint8_t *bytes, size_t length)
{
    const struct program_entry *source = context;
    program_report_output(source->program, stream == GUEST_STDERR, bytes, length);
}

static void on_program_drain(void *context)
{
    const struct program_entry *drained = context;
    program_report_input_wanted(drained->program);
}

static void on_program_stop(void *context)
{
    const struct program_entry *stopped = context;
    program_report_stop(stopped->program);
}

static void on_program_exit(void *context, const struct guest_exit *exit)
{
    struct program_entry *ended = context;
    ended->running = NULL;
    if (exit->lost)
        LIST_INSERT_HEAD(&ended->entry->lost, ended, link);
    else
        end_program(ended, exit->code, NULL);
}

bool guests_run(void *state, struct program *program, const struct program_request *request,
                struct error *error)
{
    struct guest_entry *entry = find_entry(state, request->node);
    if (!entry)
        entry = start_guest(state, request->node, error);
    if (!entry)
        return false;
    entry->is_only_woken = false;
    struct program_entry *started = malloc(sizeof *started);
    if (!started)
        return error_out_of_memory(error);
    *started = (struct program_entry){.program = program, .entry = entry};
    struct guest_command command = {.arguments = request->arguments,
                                    .environment = request->origin.environment,
                                    .directory = request->origin.directory,
                                    .terminal = request->terminal,
                                    .on_output = on_program_output,
                                    .on_stop = on_program_stop,
                                    .on_drain = on_program_drain,
                                    .on_exit = on_program_exit,
                                    .context = started};
    started->running = guest_run(entry->guest, &command, error);
    if (!started->running) {
        free(started);
        return false;
    }
    program->state = started;
    return true;
}

static struct guest_program *running(const struct program *program)
{
    return ((const struct program_entry *)program->state)->running;
}

bool guests_write(struct program *program, const void *bytes, size_t length)
{
    return running(program) && guest_program_write(running(program), bytes, length);
}

void guests_close_input(struct program *program)
{
    if (running(program))
        guest_program_close_input(running(program));
}

void guests_pause_output(struct program *program, bool paused)
{
    if (running(program))
        guest_program_pause_output(running(program), paused);
}

void guests_resize(struct program *program, struct terminal_size size)
{
    if (running(program))
        guest_program_resize(running(program), size);
}

void guests_signal(struct program *program, int32_t signal)
{
    if (running(program))
        guest_program_signal(running(program), signal);
}

enum node_state guests_node_state(const void *state, uint32_t node)
{
    const struct guest_entry *entry = find_entry(state, node);
    if (!entry || entry->is_only_woken)
        return NODE_OFF;
    return entry->ready ? NODE_UP : NODE_STARTING;
}

bool guests_open(struct guests *guests, const struct datapath_context *context, bool sends_frames,
                 guest_starter *start, struct error *error)
{
    const struct simulation *simulation = context->pacer->simulation;
    /* Guests that send RDMA as frames are virtual machines, too large to start for a ping. */
    const struct vswitch_options options = {sends_frames, sends_frames ? NULL : wake, guests,
                                            sends_frames ? NULL : keep};
    *guests = (struct guests){.pacer = context->pacer,
                              .fabric = simulation->fabric,
                              .networks = simulation->networks,
                              .tenancy = context->tenancy,
                              .start = start,
                              .vswitch = vswitch_create(context, &options, error),
                              .subscription = {.changed = on_changed, .context = guests}};
    if (guests->vswitch)
        changes_subscribe(&guests->pacer->changes, &guests->subscription);
    return guests->vswitch != NULL;
}

void guests_stop(void *state)
{
    struct guests *guests = state;
    guests->is_stopping = true;
    changes_unsubscribe(&guests->subscription);
    for (struct guest_entry *entry = LIST_FIRST(&guests->all); entry; entry = LIST_NEXT(entry, link))
        guest_stop(entry->guest);
}

void guests_destroy(void *state)
{
    struct guests *guests = state;
    assert(LIST_EMPTY(&guests->all) && guests->count == 0);
    vswitch_destroy(guests->vswitch);
    free(guests);
}
