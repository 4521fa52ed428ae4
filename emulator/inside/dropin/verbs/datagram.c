/*
 * Unreliable datagrams: one packet each, complete once the relay has done with it, and dropped without notice
 * when the Q_Key is wrong or no receive is posted. The first 40 bytes of every receive are kept for the
 * routing header. An unreliable connection sends each piece of its work in the same way.
 */
#include "emulator/inside/dropin/verbs/queue_pair.h"

#include <arpa/inet.h>
#include <netinet/ip.h>
#include <string.h>
#include <sys/param.h>

#include "fabric-model/base/array.h"

enum {
    GRH_BYTES = sizeof(struct ibv_grh),
    GRH_VERSION = 6,
    GRH_NEXT_HEADER_IBA = 0x1b,
    FLOW_LABEL_MASK = 0xfffff,
    TRANSPORT_BYTES = 12 + 8 + 4, /* base and datagram transport headers, and the invariant CRC */
    UDP_BYTES = 8,
    IPV4_IN_GID = 12,
};

/* On RoCE a ConnectX reports this in place of a service level, and UCX goes by it to read the header. */
enum header_type {
    HEADER_GRH = 0x0,
    HEADER_IPV6_UDP = 0x9,
    HEADER_IPV4_UDP = 0xa,
};

/* Both are false when the work's memory is no longer mapped. */
static bool send_datagram(struct qp *qp, const struct work *work)
{
    struct packet packet = work->packet;
    packet.piece_bytes = packet.total_bytes;
    if (work->destination.is_global) {
        const struct ibv_global_route *route = &work->destination.grh;
        packet.flags |= PACKET_GLOBAL;
        if (hca_port_gid_is_roce_v2(qp->hca, route->sgid_index))
            packet.flags |= PACKET_ROCE_V2;
        memcpy(packet.route.dgid, route->dgid.raw, sizeof packet.route.dgid);
        packet.route.flow_label = route->flow_label & FLOW_LABEL_MASK;
        packet.route.traffic_class = route->traffic_class;
        packet.route.hop_limit = route->hop_limit;
    }
    struct wire_frame frame = qp_frame(qp, &work->destination, work->destination_qpn);
    frame.traffic = WIRE_DATAGRAM;
    if (!work_transmit(qp, work, frame, &packet))
        return false;
    qp->attr.sq_psn = (qp->attr.sq_psn + 1) & PSN_MASK;
    qp->requester.sent_works++;
    return true;
}

static bool send_connected(struct qp *qp, const struct work *work)
{
    struct requester *requester = &qp->requester;
    struct packet packet = work->packet;
    packet.flags |= PACKET_CONNECTED;
    packet.psn = qp->attr.sq_psn;
    packet.offset = requester->sent_bytes;
    packet.piece_bytes = MIN(packet.total_bytes - packet.offset, PIECE_BYTES);
    struct wire_frame frame = qp_frame(qp, &qp->attr.ah_attr, qp->attr.dest_qp_num);
    frame.traffic = WIRE_DATAGRAM;
    frame.flags = WIRE_CONNECTED;
    if (!work_transmit(qp, work, frame, &packet))
        return false;
    requester->unreliable_bytes += packet.piece_bytes + REQUEST_COST_BYTES;
    qp->attr.sq_psn = psn_after(qp, packet.psn, packet.piece_bytes);
    requester->sent_bytes += packet.piece_bytes;
    if (requester->sent_bytes == packet.total_bytes) {
        requester->sent_works++;
        requester->sent_bytes = 0;
    }
    return true;
}

static bool is_sending(const struct requester *requester)
{
    return requester->sent_works > 0 || requester->sent_bytes > requester->answered_bytes;
}

void datagram_advance(struct qp *qp)
{
    struct requester *requester = &qp->requester;
    bool connected = qp_verbs(qp)->qp_type == IBV_QPT_UC;
    uint32_t max_bytes = connected ? HCA_MAX_MESSAGE_BYTES : mtu_bytes(hca_port_attr(qp->hca)->active_mtu);
    while ((qp->attr.qp_state == IBV_QPS_RTS || requester->sent_bytes > 0) &&
           requester->sent_works < qp->sends.count && requester->unreliable_bytes < WINDOW_BYTES) {
        const struct work *work = send_queue_at(qp, requester->sent_works);
        enum ibv_wc_status status = work_check(work, max_bytes);
        if (status == IBV_WC_SUCCESS && !work_is_local(work)) {
            if ((connected ? send_connected : send_datagram)(qp, work))
                continue;
            status = IBV_WC_LOC_PROT_ERR;
        }
        if (is_sending(requester))
            return; /* what is ahead of it completes first */
        if (work_is_local(work))
            status = work_perform_local(qp, work);
        if (status != IBV_WC_SUCCESS)
            qp->attr.qp_state = IBV_QPS_SQE;
        requester->sent_bytes = requester->answered_bytes = 0;
        send_queue_complete(qp, status);
    }
}

void datagram_complete(struct qp *qp)
{
    if (!qp || qp_verbs(qp)->qp_type == IBV_QPT_RC || !is_sending(&qp->requester))
        return;
    struct requester *requester = &qp->requester;
    uint32_t left_bytes = send_queue_at(qp, 0)->packet.total_bytes - requester->answered_bytes;
    if (qp_verbs(qp)->qp_type == IBV_QPT_UC)
        requester->unreliable_bytes -= MIN(left_bytes, PIECE_BYTES) + REQUEST_COST_BYTES;
    requester->answered_bytes += PIECE_BYTES;
    if (left_bytes <= PIECE_BYTES) {
        requester->answered_bytes = 0;
        requester->sent_works--;
        send_queue_complete(qp, IBV_WC_SUCCESS);
    }
    qp_advance(qp);
}

/* What follows the network header, with the payload padded to whole words. */
static uint32_t transport_bytes(const struct packet *packet)
{
    return TRANSPORT_BYTES + (packet->flags & PACKET_IMMEDIATE ? 4U : 0U) + ((packet->total_bytes + 3) & ~3U);
}

static uint16_t ipv4_checksum(const struct iphdr *header)
{
    uint16_t words[sizeof *header / 2];
    memcpy(words, header, sizeof words);
    uint32_t sum = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
        sum += words[i];
    sum = (sum & 0xffff) + (sum >> 16);
    return (uint16_t) ~(sum + (sum >> 16));
}

/* RoCE v2 over IPv4 puts the IP header in the last 20 of the 40 bytes (annex A17.4.5.2). */
static void write_ipv4_header(const struct message *datagram, uint8_t *area)
{
    const struct packet *packet = &datagram->packet;
    struct iphdr header = {
        .version = IPVERSION,
        .ihl = sizeof header / 4,
        .tos = packet->route.traffic_class,
        .tot_len = htons((uint16_t)(sizeof header + UDP_BYTES + transport_bytes(packet))),
        .frag_off = htons(IP_DF),
        .ttl = packet->route.hop_limit,
        .protocol = IPPROTO_UDP,
    };
    memcpy(&header.saddr, &datagram->frame.peer.gid[IPV4_IN_GID], sizeof header.saddr);
    memcpy(&header.daddr, &packet->route.dgid[IPV4_IN_GID], sizeof header.daddr);
    header.check = ipv4_checksum(&header);
    memcpy(area + GRH_BYTES - sizeof header, &header, sizeof header);
}

static void write_grh(const struct message *datagram, uint8_t *area)
{
    const struct packet *packet = &datagram->packet;
    struct ibv_grh header = {
        .version_tclass_flow = htonl((uint32_t)GRH_VERSION << 28 |
                                     (uint32_t)packet->route.traffic_class << 20 | packet->route.flow_label),
        .paylen = htons((uint16_t)transport_bytes(packet)),
        .next_hdr = GRH_NEXT_HEADER_IBA,
        .hop_limit = packet->route.hop_limit,
    };
    memcpy(header.sgid.raw, datagram->frame.peer.gid, sizeof header.sgid);
    memcpy(header.dgid.raw, packet->route.dgid, sizeof header.dgid);
    memcpy(area, &header, sizeof header);
}

static enum header_type header_type_of(const struct packet *packet)
{
    struct in6_addr destination;
    memcpy(&destination, packet->route.dgid, sizeof destination);
    if (!(packet->flags & PACKET_ROCE_V2))
        return HEADER_GRH;
    return IN6_IS_ADDR_V4MAPPED(&destination) ? HEADER_IPV4_UDP : HEADER_IPV6_UDP;
}

static bool place_header(const struct scatter *list, const struct message *datagram)
{
    uint8_t area[GRH_BYTES] = {0};
    if (header_type_of(&datagram->packet) == HEADER_IPV4_UDP)
        write_ipv4_header(datagram, area);
    else
        write_grh(datagram, area);
    return scatter_write(list, 0, GRH_BYTES, area);
}

static enum ibv_wc_status place(const struct scatter *list, const struct message *datagram)
{
    uint32_t bytes = datagram->frame.payload_bytes;
    if (GRH_BYTES + bytes > scatter_bytes(list->entries, list->count))
        return IBV_WC_LOC_LEN_ERR;
    if ((datagram->packet.flags & PACKET_GLOBAL) && !place_header(list, datagram))
        return IBV_WC_LOC_PROT_ERR;
    return scatter_write(list, GRH_BYTES, bytes, datagram->payload) ? IBV_WC_SUCCESS : IBV_WC_LOC_PROT_ERR;
}

void datagram_take(struct qp *qp, const struct message *datagram)
{
    const struct wire_frame *frame = &datagram->frame;
    if (datagram->packet.flags & PACKET_CONNECTED) {
        responder_take_unreliable(qp, datagram);
        return;
    }
    if (qp_verbs(qp)->qp_type != IBV_QPT_UD || !qp_can_receive(qp) || datagram->packet.key != qp->attr.qkey ||
        !qp_claim_receive(qp))
        return;
    struct ibv_wc wc = {.status = place(&qp->responder.receive.list, datagram)};
    if (wc.status != IBV_WC_SUCCESS) {
        qp_complete_receive(qp, wc, NULL);
        qp_fail(qp);
        return;
    }
    wc.byte_len = GRH_BYTES + frame->payload_bytes;
    wc.src_qp = frame->peer.qpn;
    wc.slid = (uint16_t)frame->peer.lid;
    const bool is_roce = hca_port_attr(qp->hca)->link_layer == IBV_LINK_LAYER_ETHERNET;
    wc.sl = is_roce ? (uint8_t)header_type_of(&datagram->packet) : frame->sl;
    wc.wc_flags = datagram->packet.flags & PACKET_GLOBAL ? IBV_WC_GRH : 0;
    qp_complete_receive(qp, wc, &datagram->packet);
}
