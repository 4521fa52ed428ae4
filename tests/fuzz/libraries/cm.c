/* librdmacm against any events. Its ids are 1, which is reliable, and 2, which is for datagrams. */
#include <fcntl.h>

#include "tests/fuzz/libraries/stand_in.h"

enum {
    FIRST_IDS = 2,
    MOST_IDS = 64,
};

/* The reply comes after every event that was sent before. */
static void await_events(struct rdma_cm_id *id)
{
    assert_int_equal(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, &(int){0}, sizeof(int)),
                     0);
}

/* Returns the id that a connection request brings, or NULL. */
static struct rdma_cm_id *take(struct rdma_cm_event *event)
{
    struct rdma_cm_id *id = event->id;
    const bool is_request = event->listen_id != NULL;
    const struct rdma_conn_param *offer = &event->param.conn;
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_RTR};

    if (event->event <= RDMA_CM_EVENT_TIMEWAIT_EXIT)
        assert_in_range(offer->private_data_len, 0, CM_RESPONSE_DATA_BYTES);
    rdma_init_qp_attr(id, &attr, &(int){0});
    assert_int_equal(rdma_ack_cm_event(event), 0);
    return is_request ? id : NULL;
}

void fuzz_librdmacm(struct fuzz_input input)
{
    struct rdma_event_channel *channel = rdma_create_event_channel();
    struct rdma_cm_id *ids[MOST_IDS];
    uint32_t count = 0;

    assert_non_null(channel);
    fcntl(channel->fd, F_SETFL, O_NONBLOCK);
    stand_in_reset_cm();
    for (; count < FIRST_IDS; count++)
        assert_int_equal(rdma_create_id(channel, &ids[count], NULL, count ? RDMA_PS_UDP : RDMA_PS_TCP), 0);
    for (struct fuzz_input bytes; count < MOST_IDS && fuzz_next(&input, &bytes);) {
        struct cm_message message;
        struct rdma_cm_event *event;

        fuzz_take(&bytes, &message, sizeof message);
        message.kind = CM_EVENT;
        stand_in_send_cm(&message);
        await_events(ids[0]);
        if (rdma_get_cm_event(channel, &event) == 0 && (ids[count] = take(event)))
            count++;
    }
    while (count > 0)
        assert_int_equal(rdma_destroy_id(ids[--count]), 0);
    rdma_destroy_event_channel(channel);
}
