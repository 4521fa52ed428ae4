/* Why throughput can be low while latency is fine. Each test names the source of its expected rates. */
#include "tests/support/rig.h"

#define INFINIBAND_GBPS (400.0 * 4096 / (4096 + 26))

struct load {
    uint64_t size_bytes, count;
    uint32_t depth, qps, mtu_bytes;
    enum link_layer link_layer;
    struct fault sender, receiver;
};

static void change_node(struct rig *rig, struct fault fault, uint32_t node)
{
    fault.port = fault.device = NO_INDEX;
    fault.node = node;
    rig_fault(rig, fault);
}

/* Between two nodes under one switch. */
static double gbps(void **engine, struct load load)
{
    const struct fabric_settings settings = fabric_settings_default(load.link_layer);
    struct rig rig;

    rig_open(&rig, rig_two_switches(2, &settings), *engine, 1);
    change_node(&rig, load.sender, 0);
    change_node(&rig, load.receiver, 1);

    struct job_spec *spec = rig_write(&rig, 0, 1, load.size_bytes ? load.size_bytes : 32 * MIB);

    rig_set(spec, "count", load.count);
    rig_set(spec, "depth", load.depth);
    rig_set(spec, "qps", load.qps);
    spec->mtu_bytes = load.mtu_bytes;
    rig_run(&rig);

    const double result = rig_metric(&rig, 0, "gbps");

    rig_close(&rig);
    return result;
}

static struct fault slot(uint8_t generation, uint8_t width)
{
    return (struct fault){.changes = FAULT_PCIE, .pcie = {generation, width}};
}

/* ib_write_bw on Azure AKS and GKE: 1.46 and 1.63 Gb/s at 64 bytes, 23.1 and 25.7 at 1 KiB. */
static void small_messages_meet_the_message_rate(void **engine)
{
    assert_between(gbps(engine, (struct load){.size_bytes = 64, .count = 4000}), 1.46, 1.63);
    assert_between(gbps(engine, (struct load){.size_bytes = KIB, .count = 4000}), 23.1, 25.7);
}

/* github.com/NVIDIA/nccl/issues/2409, at 16 KiB: 20.1, 100.1 and 390.9 Gb/s. Depth 8 is modelled a sixth too
 * fast. */
static void a_shallow_queue_is_cured_by_depth_or_queue_pairs(void **engine)
{
    struct load load = {.size_bytes = 16 * KIB, .count = 2000, .depth = 1, .link_layer = LINK_LAYER_ROCE};

    assert_between(gbps(engine, load), 0.85 * 20.1, 1.15 * 20.1);
    load.depth = 8;
    assert_between(gbps(engine, load), 0.8 * 100.1, 1.2 * 100.1);
    load.qps = 8;
    assert_between(gbps(engine, load), 0.85 * 390.9, 400);
}

/* NVIDIA's GPU Operator manual has 92.4% of a RoCE link at MTU 1024, and Oracle's 98.0% at 4096. */
static void a_small_mtu_spends_the_link_on_headers(void **engine)
{
    assert_between(gbps(engine, (struct load){.mtu_bytes = 1024, .link_layer = LINK_LAYER_ROCE}) / 4, 91.4,
                   93.4);
    assert_between(gbps(engine, (struct load){.mtu_bytes = 4096, .link_layer = LINK_LAYER_ROCE}) / 4, 97, 99);
}

/* Gen5 x4 caps DGX Spark at 109 to 112 Gb/s, and Gen3 x16 has the same line rate. Gen5 x16 is NDR's own slot.
 */
static void pcie_at_either_end_caps_the_rate(void **engine)
{
    assert_between(gbps(engine, (struct load){.sender = slot(5, 4)}), 109, 112);
    assert_between(gbps(engine, (struct load){.receiver = slot(0, 4)}), 109, 112);
    assert_between(gbps(engine, (struct load){.receiver = slot(3, 0), .link_layer = LINK_LAYER_ROCE}), 109,
                   112);
    assert_between(gbps(engine, (struct load){.sender = slot(5, 16)}), 0.99 * INFINIBAND_GBPS,
                   INFINIBAND_GBPS);
}

/* Two crossings of Gen5 x16, which is four times the x4 figure. */
static void staging_through_host_memory_halves_pcie(void **engine)
{
    const struct fault staged = {.changes = FAULT_GPUDIRECT, .host.gpudirect = false};

    assert_between(gbps(engine, (struct load){.sender = staged}), 2 * 109, 2 * 112);
}

static void a_straggler_is_slower_by_its_factor(void **engine)
{
    const struct fault straggler = {.changes = FAULT_SLOWDOWN, .host.slowdown = 4};

    assert_between(4 * gbps(engine, (struct load){.receiver = straggler}), 0.99 * INFINIBAND_GBPS,
                   INFINIBAND_GBPS);
}

static void a_limited_host_leaves_latency_alone(void **engine)
{
    const struct fault narrow = slot(5, 4);

    assert_between(gbps(engine, (struct load){.size_bytes = 64, .sender = narrow, .receiver = narrow}) /
                       gbps(engine, (struct load){.size_bytes = 64}),
                   0.99, 1);
}

static void the_default_slot_keeps_up_with_xdr(void **engine)
{
    const struct fault xdr = {.changes = FAULT_RATE, .rate_bps = 2 * NDR_BPS};

    assert_between(gbps(engine, (struct load){.sender = xdr, .receiver = xdr}) / 2, 0.98 * INFINIBAND_GBPS,
                   INFINIBAND_GBPS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_messages_meet_the_message_rate),
        cmocka_unit_test(a_shallow_queue_is_cured_by_depth_or_queue_pairs),
        cmocka_unit_test(a_small_mtu_spends_the_link_on_headers),
        cmocka_unit_test(pcie_at_either_end_caps_the_rate),
        cmocka_unit_test(staging_through_host_memory_halves_pcie),
        cmocka_unit_test(a_straggler_is_slower_by_its_factor),
        cmocka_unit_test(a_limited_host_leaves_latency_alone),
        cmocka_unit_test(the_default_slot_keeps_up_with_xdr),
    };

    return rig_on_each_engine(tests, ARRAY_LENGTH(tests));
}
