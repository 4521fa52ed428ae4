/*
 * The cases. What each expects is from the InfiniBand Architecture Specification, volume 1 (chapter 9 for the
 * transport and its errors, 10 for states and queues, 11 for the verbs), and from libibverbs's manual pages.
 */
#ifndef TESTS_CONFORMANCE_CASES_H
#define TESTS_CONFORMANCE_CASES_H

#include "tests/conformance/expect.h"

/* `a` makes the requests and `b` answers them. Rows that share a function differ in `opcode` and `length`. */
struct verbs_case {
    const char *name;
    void (*run)(struct side *a, struct side *b, const struct verbs_case *row);
    unsigned options;
    enum ibv_wr_opcode opcode;
    uint32_t length;
};

/* Each ends with a row that has no name. */
extern const struct verbs_case transfer_cases[];
extern const struct verbs_case datagram_cases[];
extern const struct verbs_case queue_cases[];
extern const struct verbs_case protection_cases[];
extern const struct verbs_case state_cases[];
extern const struct verbs_case unreliable_cases[];
extern const struct verbs_case window_cases[];

/* These hold on the soft data path only, and those of the last table need a script's help. */
extern const struct verbs_case process_cases[];
extern const struct verbs_case unmapped_cases[];
extern const struct verbs_case cued_cases[];

#endif
