#include "fabric-model/engine/engine.h"
#include "tests/support/rig.h"

/* The size is 2^53 + 3 bytes, which a double rounds up. */
static void a_huge_burst_delivers_nothing_before_it_starts(void **state)
{
    struct rig rig;

    (void)state;
    rig_open(&rig, rig_two_switches(1, NULL), "flow", 1);

    struct engine *engine = rig.simulation->engine;
    const uint32_t flow = engine->ops->open(engine, &(struct flow_spec){.to_nic = 1, .mtu_bytes = 4096});

    engine->ops->post(engine, flow, &(struct burst){(UINT64_C(1) << 53) + 3, 1, 1});
    assert_int_equal(engine->ops->delivered_bytes(engine, flow), 0);
    engine->ops->close(engine, flow);
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_huge_burst_delivers_nothing_before_it_starts)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
