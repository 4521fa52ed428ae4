/*
 * librdmacm's calls, as a program sees them. It runs on a node with two rails, whose names are its arguments,
 * and connects from the first to the second. What it expects comes from the manual pages and from Linux.
 */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <time.h>

#include <rdma/rdma_verbs.h>
#include <rdma/rsocket.h>

#include "tests/support/check.h"

enum {
    PORT = 7000,
    PATIENCE_MS = 20000,
    GRH_BYTES = 40,
    NO_LISTENER = 8,
    REJECTED_BY_PROGRAM = 28,
};

#define assert_done(call) assert_int_equal((call) == 0 ? 0 : errno, 0)
#define assert_refused(call, expected) assert_int_equal((call) == -1 ? errno : 0, expected)

static struct sockaddr_in near, far;
static struct rdma_event_channel *channel, *server_channel;
static struct rdma_cm_id *listener, *active, *passive;
static uint8_t type_of_service; /* of the next active id */

/* The last event, and its private data. */
static struct rdma_cm_event got;
static char got_data[UINT8_MAX];

static bool is_readable(const struct rdma_event_channel *which, int wait_ms)
{
    return rpoll(&(struct pollfd){.fd = which->fd, .events = POLLIN}, 1, wait_ms) == 1;
}

static void expect_event(struct rdma_event_channel *which, enum rdma_cm_event_type type, int status)
{
    struct rdma_cm_event *event = NULL;

    assert_true(is_readable(which, PATIENCE_MS));
    assert_done(rdma_get_cm_event(which, &event));
    got = *event;
    memset(got_data, 0, sizeof got_data);
    if (got.param.conn.private_data)
        memcpy(got_data, got.param.conn.private_data, got.param.conn.private_data_len);
    assert_done(rdma_ack_cm_event(event));
    assert_string_equal(rdma_event_str(got.event), rdma_event_str(type));
    assert_int_equal(got.status, status);
}

static void give_qp(struct rdma_cm_id *id)
{
    struct ibv_qp_init_attr attr = {
        .qp_type = id->qp_type,
        .sq_sig_all = 1,
        .cap = {.max_send_wr = 2, .max_recv_wr = 2, .max_send_sge = 1, .max_recv_sge = 1}};

    assert_done(rdma_create_qp(id, NULL, &attr));
}

static void prepare(enum rdma_port_space space)
{
    assert_done(rdma_create_id(server_channel, &listener, &listener, space));
    assert_done(rdma_bind_addr(listener, (struct sockaddr *)&far));
    assert_done(rdma_listen(listener, 1));
    assert_done(rdma_create_id(channel, &active, NULL, space));
    assert_done(rdma_set_option(active, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &type_of_service, 1));
    assert_done(rdma_resolve_addr(active, (struct sockaddr *)&near, (struct sockaddr *)&far, PATIENCE_MS));
    expect_event(channel, RDMA_CM_EVENT_ADDR_RESOLVED, 0);
    assert_done(rdma_resolve_route(active, PATIENCE_MS));
    expect_event(channel, RDMA_CM_EVENT_ROUTE_RESOLVED, 0);
    give_qp(active);
}

static void take_request(void)
{
    expect_event(server_channel, RDMA_CM_EVENT_CONNECT_REQUEST, 0);
    passive = got.id;
    assert_ptr_equal(got.listen_id, listener);
    assert_ptr_equal(passive->context, &listener);
}

static void connect_both(void)
{
    assert_done(rdma_connect(active, NULL));
    take_request();
    give_qp(passive);
    assert_done(rdma_accept(passive, NULL));
    expect_event(channel, RDMA_CM_EVENT_ESTABLISHED, 0);
    expect_event(server_channel, RDMA_CM_EVENT_ESTABLISHED, 0);
}

static void destroy(struct rdma_cm_id **id)
{
    if (*id)
        rdma_destroy_ep(*id);
    *id = NULL;
}

static int open_channels(void **state)
{
    (void)state;
    type_of_service = 0;
    channel = rdma_create_event_channel();
    server_channel = rdma_create_event_channel();
    return channel && server_channel ? 0 : -1;
}

static int close_all(void **state)
{
    (void)state;
    destroy(&active);
    destroy(&passive);
    destroy(&listener);
    rdma_destroy_event_channel(channel);
    rdma_destroy_event_channel(server_channel);
    return 0;
}

static void test_each_side_gets_the_others_data_and_limits(void **state)
{
    (void)state;
    prepare(RDMA_PS_TCP);
    struct rdma_conn_param ask = {.private_data = "hello",
                                  .private_data_len = sizeof "hello",
                                  .initiator_depth = 2,
                                  .responder_resources = 1,
                                  .retry_count = 5,
                                  .rnr_retry_count = 3};
    assert_done(rdma_connect(active, &ask));
    take_request();
    assert_string_equal(got_data, "hello");
    assert_int_equal(got.param.conn.private_data_len, 56);
    assert_int_equal(got.param.conn.responder_resources, 2);
    assert_int_equal(got.param.conn.initiator_depth, 1);
    assert_int_equal(rdma_get_dst_port(passive), rdma_get_src_port(active));
    assert_int_equal(passive->route.addr.dst_sin.sin_addr.s_addr, near.sin_addr.s_addr);
    assert_ptr_not_equal(passive->verbs, active->verbs);

    give_qp(passive);
    assert_done(rdma_accept(passive, &(struct rdma_conn_param){.private_data = "welcome",
                                                               .private_data_len = sizeof "welcome",
                                                               .responder_resources = 2}));
    expect_event(channel, RDMA_CM_EVENT_ESTABLISHED, 0);
    assert_string_equal(got_data, "welcome");
    assert_int_equal(got.param.conn.private_data_len, 196);

    struct ibv_qp_attr attr;
    struct ibv_qp_init_attr init;
    assert_done(ibv_query_qp(passive->qp, &attr, IBV_QP_STATE | IBV_QP_DEST_QPN | IBV_QP_RETRY_CNT, &init));
    assert_int_equal(attr.qp_state, IBV_QPS_RTS);
    assert_int_equal(attr.dest_qp_num, active->qp->qp_num);
    assert_int_equal(attr.retry_cnt, 5);
    assert_int_equal(attr.rnr_retry, 3);
}

static void test_disconnect_flushes_receives_and_tells_both(void **state)
{
    struct ibv_wc completion;

    (void)state;
    prepare(RDMA_PS_TCP);
    connect_both();
    assert_done(rdma_post_recvv(active, NULL, NULL, 0));
    assert_done(rdma_disconnect(active));
    assert_int_equal(rdma_get_recv_comp(active, &completion), 1);
    assert_int_equal(completion.status, IBV_WC_WR_FLUSH_ERR);
    expect_event(server_channel, RDMA_CM_EVENT_DISCONNECTED, 0);
    assert_done(rdma_disconnect(passive));
    expect_event(channel, RDMA_CM_EVENT_DISCONNECTED, 0);
}

static void test_a_rejection_carries_its_data(void **state)
{
    (void)state;
    prepare(RDMA_PS_TCP);
    assert_done(rdma_connect(active, NULL));
    take_request();
    assert_refused(rdma_reject(passive, got_data, 149), EINVAL);
    assert_done(rdma_reject(passive, "busy", sizeof "busy"));
    expect_event(channel, RDMA_CM_EVENT_REJECTED, REJECTED_BY_PROGRAM);
    assert_string_equal(got_data, "busy");
}

static void test_a_listener_takes_its_unseen_requests_with_it(void **state)
{
    (void)state;
    prepare(RDMA_PS_TCP);
    assert_done(rdma_connect(active, NULL));
    assert_true(is_readable(server_channel, PATIENCE_MS));
    destroy(&listener);
    assert_false(is_readable(server_channel, 0));
    expect_event(channel, RDMA_CM_EVENT_REJECTED, REJECTED_BY_PROGRAM);
}

static void test_a_synchronous_id_reports_through_errno(void **state)
{
    (void)state;
    prepare(RDMA_PS_TCP);
    destroy(&listener);
    assert_done(rdma_migrate_id(active, NULL));
    assert_refused(rdma_connect(active, NULL), ECONNREFUSED);
    assert_int_equal(active->event->status, NO_LISTENER);
}

static void test_pending_events_follow_an_id_to_its_new_channel(void **state)
{
    struct rdma_cm_event *event = NULL;

    (void)state;
    prepare(RDMA_PS_TCP);
    connect_both();
    destroy(&passive);
    assert_true(is_readable(channel, PATIENCE_MS));
    assert_done(rdma_migrate_id(active, server_channel));
    assert_done(fcntl(channel->fd, F_SETFL, O_NONBLOCK));
    assert_refused(rdma_get_cm_event(channel, &event), EAGAIN);
    expect_event(server_channel, RDMA_CM_EVENT_DISCONNECTED, 0);
    assert_ptr_equal(got.id, active);
}

static void test_a_datagram_reaches_the_queue_pair_that_answered(void **state)
{
    char buffer[GRH_BYTES + sizeof "ping"] = "ping";
    struct ibv_wc completion;

    (void)state;
    prepare(RDMA_PS_UDP);
    assert_done(rdma_connect(active, &(struct rdma_conn_param){0}));
    take_request();
    give_qp(passive);
    struct ibv_mr *inbox = rdma_reg_msgs(passive, buffer, sizeof buffer);
    struct ibv_mr *outbox = rdma_reg_msgs(active, buffer, sizeof buffer);
    assert_done(rdma_post_recv(passive, NULL, buffer, sizeof buffer, inbox));
    assert_done(rdma_accept(passive, NULL));
    expect_event(channel, RDMA_CM_EVENT_ESTABLISHED, 0);
    struct ibv_ah *ah = ibv_create_ah(active->pd, &got.param.ud.ah_attr);
    assert_non_null(ah);
    assert_done(rdma_post_ud_send(active, NULL, buffer, sizeof "ping", outbox, 0, ah, got.param.ud.qp_num));
    assert_int_equal(rdma_get_recv_comp(passive, &completion), 1);
    assert_int_equal(completion.status, IBV_WC_SUCCESS);
    assert_string_equal(buffer + GRH_BYTES, "ping");
    assert_done(ibv_destroy_ah(ah) | rdma_dereg_mr(inbox) | rdma_dereg_mr(outbox));
}

/* Eight tries of 4.096 us * 2^12 are 134 ms. Those of a path's own timeout take 4 s or more. */
static void test_the_options_for_timeout_and_service_reach_the_queue_pair(void **state)
{
    struct ibv_qp_attr attr;
    struct ibv_port_attr port;
    struct ibv_wc completion;
    struct timespec began;
    struct timespec ended;

    (void)state;
    type_of_service = 106;
    prepare(RDMA_PS_TCP);
    assert_done(rdma_set_option(active, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &(uint8_t){12}, 1));
    connect_both();
    assert_done(ibv_query_qp(passive->qp, &attr, IBV_QP_AV, &(struct ibv_qp_init_attr){0}));
    assert_done(ibv_query_port(passive->verbs, passive->port_num, &port));
    assert_int_equal(attr.ah_attr.grh.traffic_class,
                     port.link_layer == IBV_LINK_LAYER_ETHERNET ? type_of_service : 0);
    rdma_destroy_qp(passive);
    clock_gettime(CLOCK_MONOTONIC, &began);
    assert_done(rdma_post_sendv(active, NULL, NULL, 0, 0));
    assert_int_equal(rdma_get_send_comp(active, &completion), 1);
    clock_gettime(CLOCK_MONOTONIC, &ended);
    assert_int_equal(completion.status, IBV_WC_RETRY_EXC_ERR);
    assert_in_range((ended.tv_sec - began.tv_sec) * 1000 + (ended.tv_nsec - began.tv_nsec) / 1000000, 30,
                    3000);
}

static void test_calls_out_of_turn_are_refused(void **state)
{
    struct sockaddr_in any = {.sin_family = AF_INET, .sin_port = far.sin_port};
    struct sockaddr_in foreign = {.sin_family = AF_INET,
                                  .sin_addr.s_addr = htobe32(0xc0000201)}; /* RFC 5737 */

    (void)state;
    prepare(RDMA_PS_TCP);
    assert_done(rdma_create_id(channel, &passive, NULL, RDMA_PS_TCP));
    assert_refused(rdma_bind_addr(passive, (struct sockaddr *)&any), EADDRINUSE);
    assert_refused(rdma_bind_addr(passive, (struct sockaddr *)&foreign), EADDRNOTAVAIL);
    assert_refused(rdma_resolve_route(passive, PATIENCE_MS), EINVAL);
    assert_refused(rdma_disconnect(passive), EINVAL);
    destroy(&passive);
    assert_refused(rdma_listen(active, 1), EINVAL);
    assert_refused(rdma_accept(active, NULL), EINVAL);
    assert_refused(
        rdma_connect(active, &(struct rdma_conn_param){.private_data = got_data, .private_data_len = 57}),
        EINVAL);
    connect_both();
}

static void test_what_is_not_supported_says_so(void **state)
{
    (void)state;
    prepare(RDMA_PS_UDP);
    assert_refused(rdma_join_multicast(active, (struct sockaddr *)&far, NULL), EOPNOTSUPP);
    assert_refused(rsocket(AF_INET, SOCK_STREAM, 0), EOPNOTSUPP);
}

static bool look_up(const char *name, uint16_t port, struct sockaddr_in *address)
{
    struct rdma_addrinfo *found = NULL;

    if (rdma_getaddrinfo(name, NULL, NULL, &found) != 0)
        return false;
    memcpy(address, found->ai_dst_addr, sizeof *address);
    address->sin_port = htobe16(port);
    rdma_freeaddrinfo(found);
    return true;
}

static void test_a_loopback_address_binds_to_no_device(void **state)
{
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr.s_addr = htobe32(INADDR_LOOPBACK)};

    (void)state;
    assert_done(rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP));
    assert_done(rdma_bind_addr(listener, (struct sockaddr *)&loopback));
    assert_done(rdma_listen(listener, 1));
    assert_null(listener->verbs);
    assert_int_equal(listener->route.addr.src_sin.sin_addr.s_addr, loopback.sin_addr.s_addr);
}

/* The calls and events of version 1.4, which the build machine's library and headers may lack. */
static void test_look_ups_and_a_programs_own_events_reach_the_channel(void **state)
{
    const enum rdma_cm_event_type resolved = RDMA_CM_EVENT_TIMEWAIT_EXIT + 1;
    const enum rdma_cm_event_type own = RDMA_CM_EVENT_TIMEWAIT_EXIT + 3;
    const uint64_t argument = 0x0123456789abcdef;
    int (*resolve)(struct rdma_cm_id *, const char *, const char *, const struct rdma_addrinfo *);
    int (*query)(struct rdma_cm_id *, struct rdma_addrinfo **);
    int (*write_event)(struct rdma_cm_id *, enum rdma_cm_event_type, int, uint64_t);
    struct rdma_addrinfo *found = NULL;

    (void)state;
    *(void **)&resolve = dlvsym(RTLD_DEFAULT, "rdma_resolve_addrinfo", "RDMACM_1.4");
    *(void **)&query = dlvsym(RTLD_DEFAULT, "rdma_query_addrinfo", "RDMACM_1.4");
    *(void **)&write_event = dlvsym(RTLD_DEFAULT, "rdma_write_cm_event", "RDMACM_1.4");
    assert_done(rdma_create_id(channel, &active, NULL, RDMA_PS_TCP));
    assert_done(resolve(active, inet_ntoa(far.sin_addr), "7000", NULL));
    expect_event(channel, resolved, 0);
    assert_done(query(active, &found));
    assert_memory_equal(found->ai_dst_addr, &far, sizeof far);
    rdma_freeaddrinfo(found);
    assert_refused(query(active, &found), ENOENT);

    struct rdma_cm_event *event = NULL;
    assert_refused(write_event(active, resolved, 0, argument), EINVAL);
    assert_done(write_event(active, own, 1, argument));
    assert_done(rdma_get_cm_event(channel, &event));
    assert_string_equal(rdma_event_str(event->event), "RDMA_CM_EVENT_USER");
    assert_int_equal(event->status, 1);
    assert_memory_equal(&event->param, &argument, sizeof argument);
    assert_done(rdma_ack_cm_event(event));
}

#define CASE(test) cmocka_unit_test_setup_teardown(test, open_channels, close_all)

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        CASE(test_each_side_gets_the_others_data_and_limits),
        CASE(test_disconnect_flushes_receives_and_tells_both),
        CASE(test_a_rejection_carries_its_data),
        CASE(test_a_listener_takes_its_unseen_requests_with_it),
        CASE(test_a_synchronous_id_reports_through_errno),
        CASE(test_pending_events_follow_an_id_to_its_new_channel),
        CASE(test_a_datagram_reaches_the_queue_pair_that_answered),
        CASE(test_the_options_for_timeout_and_service_reach_the_queue_pair),
        CASE(test_calls_out_of_turn_are_refused),
        CASE(test_a_loopback_address_binds_to_no_device),
        CASE(test_look_ups_and_a_programs_own_events_reach_the_channel),
        CASE(test_what_is_not_supported_says_so),
    };

    if (count != 3 || !look_up(arguments[1], 0, &near) || !look_up(arguments[2], PORT, &far)) {
        print_error("usage: cm-conformance RAIL OTHER_RAIL\n");
        return 2;
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
