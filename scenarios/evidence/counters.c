#include "scenarios/evidence/counters.h"

#include <stdbool.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name, *old_name;
    uint8_t bits;
} counters[COUNTER_KINDS] = {
    [COUNTER_SYMBOL_ERRORS] = {"SymbolErrorCounter", "SymbolErrors", 16},
    [COUNTER_RCV_ERRORS] = {"PortRcvErrors", "RcvErrors", 16},
    [COUNTER_RECOVERIES] = {"LinkErrorRecoveryCounter", "LinkRecovers", 8},
    [COUNTER_INTEGRITY_ERRORS] = {"LocalLinkIntegrityErrors", "LinkIntegrityErrors", 4},
    [COUNTER_LINK_DOWNED] = {"LinkDownedCounter", "LinkDowned", 8},
    [COUNTER_XMIT_DISCARDS] = {"PortXmitDiscards", "XmtDiscards", 16},
    [COUNTER_XMIT_WAIT] = {"PortXmitWait", "XmtWait", 32},
    [COUNTER_XMIT_DATA] = {"PortXmitData", "XmtData", 32},
    [COUNTER_RCV_DATA] = {"PortRcvData", "RcvData", 32},
    [COUNTER_XMIT_PACKETS] = {"PortXmitPkts", "XmtPkts", 32},
    [COUNTER_RCV_PACKETS] = {"PortRcvPkts", "RcvPkts", 32},
};

static bool is_named(const char *name, size_t length, const char *known)
{
    return strlen(known) == length && strncasecmp(name, known, length) == 0;
}

enum counter counter_find(const char *name, size_t length)
{
    uint32_t i = 0;

    while (i < COUNTER_KINDS && !is_named(name, length, counters[i].name) &&
           !is_named(name, length, counters[i].old_name))
        i++;
    return (enum counter)i;
}

const char *counter_name(enum counter counter)
{
    return counters[counter].name;
}

uint64_t counter_limit(enum counter counter)
{
    return (UINT64_C(1) << counters[counter].bits) - 1;
}
