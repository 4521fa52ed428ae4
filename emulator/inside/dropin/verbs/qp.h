/* Queue pairs and shared receive queues, as the library's exported calls and operation tables see them.
 *
 * Each function has the meaning of the verb it is named for. Those that return a pointer set errno; the
 * others return an errno value. All may be called from any thread. */
#ifndef RAILYARD_DROPIN_VERBS_QP_H
#define RAILYARD_DROPIN_VERBS_QP_H

#include <infiniband/verbs.h>
#include <stdbool.h>

struct hca;

/* Connects an open device to the emulator and starts its progress thread. `device` is its place in the node.
 */
int transport_open(struct hca *hca, uint32_t device);
void transport_close(struct hca *hca);

/* Takes the protection domain from attr->pd, and writes the capacities granted to attr->cap. */
struct ibv_qp *qp_create(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr);
int qp_modify(struct ibv_qp *verbs_qp, struct ibv_qp_attr *attr, int mask);
int qp_query(struct ibv_qp *verbs_qp, struct ibv_qp_attr *attr, int mask, struct ibv_qp_init_attr *init);
int qp_destroy(struct ibv_qp *verbs_qp);

int qp_post_send(struct ibv_qp *verbs_qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
/* Posts the whole list or none of it, as ibv_wr_complete() does. */
int qp_post_send_all(struct ibv_qp *verbs_qp, const struct ibv_send_wr *wr);
int qp_post_recv(struct ibv_qp *verbs_qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);

struct ibv_srq *srq_create(struct ibv_pd *pd, struct ibv_srq_init_attr *init);
int srq_modify(struct ibv_srq *verbs_srq, struct ibv_srq_attr *attr, int mask);
int srq_query(struct ibv_srq *verbs_srq, struct ibv_srq_attr *attr);
int srq_destroy(struct ibv_srq *verbs_srq);
int srq_post_recv(struct ibv_srq *verbs_srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);

#endif
