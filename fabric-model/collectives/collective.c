#include "fabric-model/collectives/collective.h"

#include <stddef.h>

const char *const collective_names[] = {
    [COLLECTIVE_ALL_REDUCE] = "all_reduce",
    [COLLECTIVE_ALL_GATHER] = "all_gather",
    [COLLECTIVE_REDUCE_SCATTER] = "reduce_scatter",
    [COLLECTIVE_ALLTOALL] = "alltoall",
    [COLLECTIVE_BROADCAST] = "broadcast",
    [COLLECTIVE_SENDRECV] = "sendrecv",
    [COLLECTIVE_REDUCE] = "reduce",
    [COLLECTIVE_GATHER] = "gather",
    [COLLECTIVE_SCATTER] = "scatter",
    [COLLECTIVE_COUNT] = NULL,
};

const char *const algorithm_choices[] = {
    [ALGORITHM_AUTO] = "auto", [ALGORITHM_RING] = "ring",   [ALGORITHM_TREE] = "tree",
    [ALGORITHM_NVLS] = "nvls", [ALGORITHM_SHARP] = "sharp", [ALGORITHM_P2P] = NULL,
};

const char *const protocol_names[] = {
    [PROTOCOL_LL] = "LL",
    [PROTOCOL_LL128] = "LL128",
    [PROTOCOL_SIMPLE] = "Simple",
    [PROTOCOL_COUNT] = NULL,
};

double protocol_payload_share(enum protocol protocol)
{
    static const double shares[] = {
        [PROTOCOL_LL] = 4.0 / 8, [PROTOCOL_LL128] = 120.0 / 128, [PROTOCOL_SIMPLE] = 1};

    return shares[protocol];
}

bool collective_has_root(enum collective collective)
{
    return collective == COLLECTIVE_BROADCAST || collective == COLLECTIVE_REDUCE ||
           collective == COLLECTIVE_GATHER || collective == COLLECTIVE_SCATTER;
}

bool collective_is_sends(enum collective collective)
{
    return collective == COLLECTIVE_ALLTOALL || collective == COLLECTIVE_SENDRECV ||
           collective == COLLECTIVE_GATHER || collective == COLLECTIVE_SCATTER;
}

double collective_bus_factor(enum collective collective, uint32_t ranks)
{
    if (collective == COLLECTIVE_BROADCAST || collective == COLLECTIVE_REDUCE ||
        collective == COLLECTIVE_SENDRECV)
        return 1;
    return (collective == COLLECTIVE_ALL_REDUCE ? 2.0 : 1.0) * (ranks - 1) / ranks;
}
