/* Observes completions, events, states and memory, and words them alike on every device. */
#include "tests/conformance/expect.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "fabric-model/base/array.h"

enum {
    LINE_BYTES = 160,
};

static const char *case_name;
static bool any_missed;

void expect_begin_case(const char *name)
{
    case_name = name;
}

bool expect_all_held(void)
{
    return !any_missed;
}

static void report(const char *subject, const char *seen, const char *due)
{
    if (strcmp(seen, due) == 0) {
        printf("%s: %s: %s\n", case_name, subject, seen);
        return;
    }
    printf("%s: %s: %s; EXPECTED %s\n", case_name, subject, seen, due);
    any_missed = true;
}

void expect_number(const char *what, uint64_t seen, uint64_t due)
{
    char seen_text[LINE_BYTES];
    char due_text[LINE_BYTES];
    snprintf(seen_text, sizeof seen_text, "%" PRIu64, seen);
    snprintf(due_text, sizeof due_text, "%" PRIu64, due);
    report(what, seen_text, due_text);
}

void expect_true(const char *what, bool seen)
{
    report(what, seen ? "yes" : "no", "yes");
}

void expect_errno(const char *call, int seen, int due)
{
    report(call, seen < 0 ? "a negative number" : strerror(seen), strerror(due));
}

void expect_refusal(const char *call, bool refused)
{
    report(call, refused ? "refused" : "accepted", "refused");
}

static bool next_completion(struct side *side, int patience_ms, struct ibv_wc *wc)
{
    for (int waited_ms = 0; waited_ms < patience_ms; waited_ms++) {
        int count = ibv_poll_cq(side->cq, 1, wc);
        require(count >= 0, "ibv_poll_cq");
        if (count > 0)
            return true;
        poll(NULL, 0, 1);
    }
    return false;
}

static const char *opcode_name(enum ibv_wc_opcode opcode)
{
    static const char *const names[] = {
        [IBV_WC_SEND] = "sent",
        [IBV_WC_RDMA_WRITE] = "written",
        [IBV_WC_RDMA_READ] = "read",
        [IBV_WC_COMP_SWAP] = "compared and swapped",
        [IBV_WC_FETCH_ADD] = "fetched and added",
        [IBV_WC_BIND_MW] = "bound",
        [IBV_WC_LOCAL_INV] = "invalidated",
        [IBV_WC_RECV] = "received",
        [IBV_WC_RECV_RDMA_WITH_IMM] = "received a write",
    };
    return opcode < ARRAY_LENGTH(names) && names[opcode] != NULL ? names[opcode] : "unknown opcode";
}

/* Only the fields that ibv_poll_cq(3) calls valid for this status and opcode. */
static void describe(const struct side *side, const struct ibv_wc *wc, char text[LINE_BYTES])
{
    char detail[LINE_BYTES / 2] = "";
    bool succeeded = wc->status == IBV_WC_SUCCESS;
    if (succeeded && (wc->opcode & IBV_WC_RECV)) {
        int used = snprintf(detail, sizeof detail, ", %" PRIu32 " bytes%s", wc->byte_len,
                            wc->wc_flags & IBV_WC_GRH && side->options & PAIR_DATAGRAM ? " with GRH" : "");
        if (wc->wc_flags & IBV_WC_WITH_IMM)
            snprintf(detail + used, sizeof detail - (size_t)used, ", immediate %#" PRIx32,
                     ntohl(wc->imm_data));
    }
    snprintf(text, LINE_BYTES, "request %" PRIu64 "%s %s%s", wc->wr_id,
             wc->qp_num == side->qp->qp_num ? "" : " of another queue pair",
             succeeded ? opcode_name(wc->opcode) : ibv_wc_status_str(wc->status), detail);
}

/* `due` is NULL when nothing should complete. */
static struct ibv_wc expect_completion(struct side *side, struct ibv_wc *due)
{
    char seen_text[LINE_BYTES] = "no completion";
    char due_text[LINE_BYTES] = "no completion";
    struct ibv_wc seen = {0};
    if (next_completion(side, due != NULL ? PATIENCE_MS : QUIET_MS, &seen))
        describe(side, &seen, seen_text);
    if (due != NULL) {
        due->qp_num = side->qp->qp_num;
        describe(side, due, due_text);
    }
    report(side->name, seen_text, due_text);
    return seen;
}

void expect_done(struct side *side, uint64_t id, enum ibv_wr_opcode opcode)
{
    static const enum ibv_wc_opcode completes_as[] = {
        [IBV_WR_RDMA_WRITE] = IBV_WC_RDMA_WRITE,
        [IBV_WR_RDMA_WRITE_WITH_IMM] = IBV_WC_RDMA_WRITE,
        [IBV_WR_SEND] = IBV_WC_SEND,
        [IBV_WR_SEND_WITH_IMM] = IBV_WC_SEND,
        [IBV_WR_RDMA_READ] = IBV_WC_RDMA_READ,
        [IBV_WR_ATOMIC_CMP_AND_SWP] = IBV_WC_COMP_SWAP,
        [IBV_WR_ATOMIC_FETCH_AND_ADD] = IBV_WC_FETCH_ADD,
        [IBV_WR_LOCAL_INV] = IBV_WC_LOCAL_INV,
        [IBV_WR_BIND_MW] = IBV_WC_BIND_MW,
        [IBV_WR_SEND_WITH_INV] = IBV_WC_SEND,
    };
    expect_completion(side, &(struct ibv_wc){.wr_id = id, .opcode = completes_as[opcode]});
}

struct ibv_wc expect_received(struct side *side, uint64_t id, enum ibv_wr_opcode opcode, uint32_t length)
{
    struct ibv_wc due = {
        .wr_id = id,
        .opcode = opcode == IBV_WR_RDMA_WRITE_WITH_IMM ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV,
        .byte_len = length,
        .imm_data = htonl(IMMEDIATE),
        .wc_flags =
            IBV_WC_GRH | (opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_INV ? 0 : IBV_WC_WITH_IMM),
    };
    return expect_completion(side, &due);
}

void expect_failed(struct side *side, uint64_t id, enum ibv_wc_status status)
{
    expect_completion(side, &(struct ibv_wc){.wr_id = id, .status = status});
}

void expect_no_completion(struct side *side)
{
    expect_completion(side, NULL);
}

/* A queue pair may enter the error state a moment after the completion that tells of it. */
void expect_state(struct side *side, enum ibv_qp_state state)
{
    static const char *const names[] = {"in RESET", "in INIT", "in RTR",   "in RTS",
                                        "in SQD",   "in SQE",  "in ERROR", "in no known state"};
    struct ibv_qp_attr attr;
    struct ibv_qp_init_attr initial;
    for (int waited_ms = 0; waited_ms < PATIENCE_MS; waited_ms += QUIET_MS) {
        require(ibv_query_qp(side->qp, &attr, IBV_QP_STATE, &initial) == 0, "ibv_query_qp");
        if (attr.qp_state == state)
            break;
        poll(NULL, 0, QUIET_MS);
    }
    report(side->name, names[attr.qp_state], names[state]);
}

static bool is_readable(int descriptor, int patience_ms)
{
    return poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, patience_ms) == 1;
}

void expect_async_event(struct side *side, enum ibv_event_type type)
{
    const char *seen = "no event";
    for (bool is_awaited = false; !is_awaited && is_readable(side->context->async_fd, PATIENCE_MS);) {
        struct ibv_async_event event;
        require(ibv_get_async_event(side->context, &event) == 0, "ibv_get_async_event");
        seen = ibv_event_type_str(event.event_type);
        /* A guest's port may announce itself after the program has started. */
        is_awaited = event.event_type != IBV_EVENT_PORT_ACTIVE || type == IBV_EVENT_PORT_ACTIVE;
        ibv_ack_async_event(&event);
    }
    report(side->name, seen, ibv_event_type_str(type));
}

void expect_notified(struct side *side, bool due)
{
    const char *seen = "not notified";
    if (is_readable(side->channel->fd, due ? PATIENCE_MS : QUIET_MS)) {
        struct ibv_cq *cq;
        void *context;
        require(ibv_get_cq_event(side->channel, &cq, &context) == 0, "ibv_get_cq_event");
        ibv_ack_cq_events(cq, 1);
        seen = cq == side->cq && context == side ? "notified" : "notified of another queue";
    }
    report(side->name, seen, due ? "notified" : "not notified");
}

static bool holds_pattern(const uint8_t *bytes, const struct side *owner, uint32_t offset, uint32_t length)
{
    for (uint32_t i = 0; i < length; i++)
        if (bytes[i] != side_pattern(owner, offset + i))
            return false;
    return true;
}

void expect_copied(const struct side *side, uint32_t offset, uint32_t peer_offset, uint32_t length)
{
    bool holds = holds_pattern(side->memory + offset, side->peer, peer_offset, length);
    report(side->name, holds ? "holds the data" : "holds other data", "holds the data");
}

void expect_untouched(const struct side *side, uint32_t from_offset)
{
    bool holds = holds_pattern(side->memory + from_offset, side, from_offset, MEMORY_BYTES - from_offset);
    report(side->name, holds ? "no stray bytes" : "stray bytes", "no stray bytes");
}
