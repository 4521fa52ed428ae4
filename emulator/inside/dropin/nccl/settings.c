/* A value that NCCL would misread in silence is refused, or the reading is said. */
#include "emulator/inside/dropin/nccl/settings.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "emulator/inside/dropin/nccl/debug.h"
#include "emulator/inside/dropin/nccl/environment.h"
#include "fabric-model/base/array.h"
#include "fabric-model/collectives/collective.h"

enum {
    VALUE_BYTES = 1024,
    TIMEOUT_EXPONENTS = 32,
    RETRY_COUNTS = 8,
    SERVICE_LEVELS = 16,
    WAIT_LIMIT_S = 600
};

enum algorithm_word {
    RING,
    TREE,
    NVLS,
    NVLS_TREE,
    COLLNET_DIRECT,
    COLLNET_CHAIN
};

static const char *const algorithm_words[] = {"Ring",          "Tree",         "NVLS", "NVLSTree",
                                              "CollnetDirect", "CollnetChain", "PAT"};
/* In the order of enum nccl_protocol_bit. */
static const char *const protocol_words[] = {"LL", "LL128", "Simple"};

const char *const collective_titles[NCCL_COLLECTIVES] = {
    [NCCL_ALL_REDUCE] = "AllReduce", [NCCL_ALL_GATHER] = "AllGather", [NCCL_REDUCE_SCATTER] = "ReduceScatter",
    [NCCL_ALLTOALL] = "AlltoAll",    [NCCL_BROADCAST] = "Broadcast",  [NCCL_REDUCE] = "Reduce",
    [NCCL_GATHER] = "Gather",        [NCCL_SCATTER] = "Scatter",      [NCCL_BARRIER] = "Barrier",
};

static const char *const modelled[] = {
    "NCCL_ALGO",        "NCCL_PROTO",      "NCCL_IB_HCA",         "NCCL_IB_SL",
    "NCCL_IB_TC",       "NCCL_IB_TIMEOUT", "NCCL_IB_RETRY_CNT",   "NCCL_IB_QPS_PER_CONNECTION",
    "NCCL_NVLS_ENABLE", "NCCL_COMM_ID",    "NCCL_CONF_FILE",      "NCCL_COMM_BLOCKING",
    "NCCL_DEBUG",       "NCCL_DEBUG_FILE", "NCCL_COLLNET_ENABLE",
};

/* On a cluster these take the traffic off the path that is modelled, or narrow it. A bare name is any value.
 */
static const char *const diversions[] = {
    "NCCL_IB_DISABLE=1",  "NCCL_P2P_DISABLE=1",   "NCCL_NET=Socket",        "NCCL_P2P_LEVEL=0",
    "NCCL_P2P_LEVEL=LOC", "NCCL_NET_GDR_LEVEL=0", "NCCL_NET_GDR_LEVEL=LOC", "NCCL_MNNVL_ENABLE=0",
    "NCCL_MAX_NCHANNELS", "NCCL_MAX_CTAS",        "NCCL_PXN_DISABLE=1"};

static uint32_t find_word(const char *word, size_t length, const char *const *words, size_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (strlen(words[i]) == length && strncasecmp(word, words[i], length) == 0)
            return i;
    return NO_INDEX;
}

static bool skip(char **text, char mark)
{
    const bool found = **text == mark;

    *text += found;
    return found;
}

static bool copy_value(const char *name, char value[VALUE_BYTES])
{
    const char *text = environment_get(name);

    if (snprintf(value, VALUE_BYTES, "%s", text ? text : "") < VALUE_BYTES)
        return true;
    debug_fail(ncclInvalidUsage, "%s is longer than %d characters", name, VALUE_BYTES - 1);
    return false;
}

static bool refuse(const char *name, const char *part, const char *problem)
{
    debug_fail(ncclInvalidUsage, "%s=%s: \"%s\" %s", name, environment_get(name), part, problem);
    return false;
}

/* [COLLECTIVE:][^]WORD,...;COLLECTIVE:[^]WORD,... */
static bool read_choices(const char *name, const char *const *words, size_t count, uint16_t *allowed)
{
    const uint16_t every = (uint16_t)((1U << count) - 1);
    char value[VALUE_BYTES], *entries, *items;

    if (!copy_value(name, value))
        return false;
    for (size_t i = 0; i < NCCL_COLLECTIVES; i++)
        allowed[i] = every;
    for (char *entry = strtok_r(value, ";", &entries); entry; entry = strtok_r(NULL, ";", &entries)) {
        char *list = entry;
        uint32_t only = NO_INDEX;
        uint16_t listed = 0;

        if (strchr(entry, ':')) {
            strsep(&list, ":");
            only = find_word(entry, strlen(entry), collective_titles, NCCL_BARRIER);
            if (only == NO_INDEX)
                return refuse(name, entry, "is not a collective, such as allreduce");
        } else if (entry != value) {
            return refuse(name, entry,
                          "needs a collective and a colon before it; only the first list has none");
        }

        const bool excludes = skip(&list, '^');

        for (char *item = strtok_r(list, ",", &items); item; item = strtok_r(NULL, ",", &items)) {
            const uint32_t word = find_word(item, strlen(item), words, count);

            if (word == NO_INDEX)
                return refuse(name, item,
                              words == protocol_words
                                  ? "is not LL, LL128 or Simple"
                                  : "is not Ring, Tree, NVLS, NVLSTree, CollnetDirect, CollnetChain or PAT");
            listed |= (uint16_t)(1U << word);
        }
        for (size_t i = 0; i < NCCL_COLLECTIVES; i++)
            if (only == NO_INDEX || only == i)
                allowed[i] = excludes ? every ^ listed : listed;
    }
    return true;
}

/* [^][=]NAME[:PORT],... Without the equals sign a name is a prefix, so mlx5_1 takes in mlx5_10. */
static bool read_hcas(uint64_t *hcas)
{
    char value[VALUE_BYTES], *list = value, *items;

    *hcas = NCCL_EVERY_HCA;
    if (!copy_value("NCCL_IB_HCA", value))
        return false;

    const bool excludes = skip(&list, '^'), is_exact = skip(&list, '=');
    uint64_t listed = *list ? 0 : NCCL_EVERY_HCA;

    for (char *item = strtok_r(list, ",", &items); item; item = strtok_r(NULL, ",", &items)) {
        const char *prefix = strsep(&item, ":"), *port = strsep(&item, ":");

        if (!*prefix || (port && *port && strtol(port, NULL, 10) != 1))
            continue;
        for (uint32_t number = 0; number < sizeof listed * CHAR_BIT; number++) {
            char device[NCCL_NAME_BYTES];

            (void)snprintf(device, sizeof device, "mlx5_%u", number);
            if (strncmp(device, prefix, strlen(prefix) + is_exact) == 0)
                listed |= UINT64_C(1) << number;
        }
    }
    *hcas = excludes ? ~listed : listed;
    return true;
}

/* Leaves `number` alone if the variable is unset. */
static bool read_number(const char *name, int64_t least, int64_t most, int64_t *number)
{
    const char *text = environment_get(name);
    char *end;

    if (!text)
        return true;
    errno = 0;
    *number = strtoll(text, &end, 0);
    if (errno == 0 && end != text && !end[strspn(end, " \t\r\n")] && *number >= least && *number <= most)
        return true;
    debug_fail(ncclInvalidUsage, "%s=%s: it must be a whole number from %" PRId64 " to %" PRId64, name, text,
               least, most);
    return false;
}

ncclResult_t settings_read(struct settings *settings, int32_t traffic_class)
{
    int64_t qps = 1, sl = -1, tc = -1, timeout = NCCL_TIMEOUT_EXPONENT, retries = NCCL_RETRY_COUNT;
    int64_t nvls = 1, collnet = 1, wait_limit_s = WAIT_LIMIT_S;
    uint64_t hcas;

    if (!read_choices("NCCL_ALGO", algorithm_words, ARRAY_LENGTH(algorithm_words), settings->algorithms) ||
        !read_choices("NCCL_PROTO", protocol_words, ARRAY_LENGTH(protocol_words), settings->protocols) ||
        !read_hcas(&hcas) || !read_number("NCCL_IB_QPS_PER_CONNECTION", 1, NCCL_MOST_QPS, &qps) ||
        !read_number("NCCL_IB_SL", -1, SERVICE_LEVELS - 1, &sl) ||
        !read_number("NCCL_IB_TC", -1, UINT8_MAX, &tc) ||
        !read_number("NCCL_IB_TIMEOUT", 0, INT32_MAX, &timeout) ||
        !read_number("NCCL_IB_RETRY_CNT", 0, INT32_MAX, &retries) ||
        !read_number("NCCL_NVLS_ENABLE", 0, 2, &nvls) ||
        !read_number("NCCL_COLLNET_ENABLE", 0, 1, &collnet) ||
        !read_number("RAILYARD_NCCL_WAIT_LIMIT", 0, INT32_MAX, &wait_limit_s))
        return ncclInvalidUsage;
    if (retries >= RETRY_COUNTS)
        debug_notice("NCCL_IB_RETRY_CNT=%" PRId64
                     " does not fit a queue pair's three bits, and is taken as %" PRId64,
                     retries, retries % RETRY_COUNTS);
    if (traffic_class < 0)
        traffic_class = 0;
    settings->has_nvls = nvls != 0;
    settings->has_collnet = collnet != 0;
    settings->network = (struct nccl_settings){
        .hcas = hcas,
        .wait_limit_s = (uint32_t)wait_limit_s,
        .qps = (uint16_t)qps,
        .sl = (uint8_t)(sl < 0 ? traffic_class % SERVICE_LEVELS : sl),
        .traffic_class = (uint8_t)(tc < 0 ? traffic_class : tc),
        .timeout = (uint8_t)(timeout < TIMEOUT_EXPONENTS ? timeout : 0),
        .retries = (uint8_t)(retries % RETRY_COUNTS),
    };
    return ncclSuccess;
}

ncclResult_t settings_allow(const struct settings *settings, uint32_t nodes, struct nccl_call *call)
{
    const uint32_t collective = call->collective, words = settings->algorithms[collective];
    const uint32_t plain = (words >> RING & 1 ? NCCL_RING : 0) | (words >> TREE & 1 ? NCCL_TREE : 0);
    /* The model's NVLS is NCCL's NVLSTree between nodes, which also stands in for a lone NVLS there. */
    const bool nvls = (nodes > 1 && words >> NVLS_TREE & 1) || ((nodes == 1 || !plain) && words >> NVLS & 1);
    /* Between nodes, NCCL's NVLS is the NVSwitch with SHARP behind it. */
    const bool sharp = words >> COLLNET_DIRECT & 1 || words >> COLLNET_CHAIN & 1 ||
                       (words >> NVLS & 1 && settings->has_nvls);

    call->algorithms = (uint16_t)(plain | (nvls && settings->has_nvls ? NCCL_NVLS : 0) |
                                  (sharp && settings->has_collnet ? NCCL_SHARP : 0));
    call->protocols = settings->protocols[collective];
    if (collective == NCCL_ALLTOALL || collective == NCCL_GATHER || collective == NCCL_SCATTER) {
        call->algorithms = NCCL_EVERY_ALGORITHM;
        call->protocols = NCCL_EVERY_PROTOCOL;
    }
    if (!call->algorithms)
        return debug_fail(
            ncclInvalidUsage,
            "NCCL_ALGO=%s leaves %s no algorithm that is modelled: Ring, Tree, NVLS or NVLSTree",
            environment_get("NCCL_ALGO"), collective_titles[collective]);
    if (!call->protocols)
        return debug_fail(ncclInvalidUsage, "NCCL_PROTO=%s leaves %s no protocol",
                          environment_get("NCCL_PROTO"), collective_titles[collective]);
    return ncclSuccess;
}

void settings_describe(void)
{
    for (char **entry = environ; *entry; entry++) {
        const size_t length = strcspn(*entry, "=");

        if (strncmp(*entry, "NCCL_", strlen("NCCL_")) != 0)
            continue;
        if (find_word(*entry, length, modelled, ARRAY_LENGTH(modelled)) != NO_INDEX)
            debug_info("%.*s set by environment to %s", (int)length, *entry, *entry + length + 1);
        else if (find_word(*entry, strlen(*entry), diversions, ARRAY_LENGTH(diversions)) != NO_INDEX ||
                 find_word(*entry, length, diversions, ARRAY_LENGTH(diversions)) != NO_INDEX)
            debug_notice("%s is not modelled: the times are still those of NVLink and RDMA at full speed",
                         *entry);
        else
            debug_info("%s is not modelled, and has no effect", *entry);
    }
}
