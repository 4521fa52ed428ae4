/* Running out of memory in a run on either engine, and in its diagnosis. */
#include <stdlib.h>
#include <string.h>

#include "fabric-model/diagnosis/diagnosis.h"
#include "fabric-model/llm/layout.h"
#include "fabric-model/network/network.h"
#include "tests/support/fabrics.h"
#include "tests/support/rig.h"
#include "tests/support/shortage.h"

enum {
    NODES = 6,
    MAX_FAULTS = 8,
    MAX_ADVANCES = 1000,
    FRAMES = 40,
};

struct script {
    struct rig rig;
    struct fault faults[MAX_FAULTS];
    uint32_t fault_count;
};

struct play {
    const char *engine;
    void (*write)(struct script *script, const struct play *play);
    const char *kind;
    enum algorithm algorithm;
};

/* Two rails under leaves that have half as much uplink as downlink. */
static struct fabric *small_fabric(void)
{
    return fabrics_build((struct fabric_design){.nodes = NODES,
                                                .rails = 2,
                                                .radix = 8,
                                                .nodes_per_su = 4,
                                                .oversubscription = 2,
                                                .link_bps = NDR_BPS});
}

static uint32_t nic_of(uint32_t node)
{
    return 2 * node;
}

static struct fault *add_fault(struct script *script, uint64_t at_us, const char *link, uint32_t changes)
{
    assert_true(script->fault_count < MAX_FAULTS);

    struct fault *fault = &script->faults[script->fault_count++];

    *fault = (struct fault){.at_ps = at_us * PS_PER_US,
                            .port = link ? fabrics_port(script->rig.fabric, link) : NO_INDEX,
                            .device = NO_INDEX,
                            .node = NO_INDEX,
                            .changes = changes,
                            .settings = script->rig.fabric->settings};
    return fault;
}

/* A small mixture of experts on eight GPUs. */
static void give_model(struct job_spec *spec)
{
    struct model_shape *shape = rig_setting(spec, "model");
    struct error error;

    *shape = (struct model_shape){
        .layers = 2, .hidden = 64, .heads = 2, .vocab = 64, .ffn = 64, .experts = 2, .top_k = 1};
    assert_true(shape_complete(shape, &error));
    *(struct parallelism *)rig_setting(spec, "parallel") =
        (struct parallelism){.tp = 2, .pp = 2, .cp = 1, .vp = 1, .ep = 2};
    rig_set(spec, "sequence", 64);
    rig_set(spec, "global_batch", 4);
    rig_set(spec, "gpus_per_node", 2);
    assert_true(index_list_add(&spec->nodes, 5));
}

static void one_job(struct script *script, const struct play *play)
{
    struct job_spec *spec = rig_job(&script->rig, play->kind, 16 * KIB);

    rig_set(spec, "count", 2);
    if (spec->kind->ends == JOB_BETWEEN_NICS) {
        assert_true(index_list_add(&spec->from, nic_of(0)) && index_list_add(&spec->from, nic_of(1)) &&
                    index_list_add(&spec->to, nic_of(5)));
        return;
    }
    if (rig_key(spec, "algorithm")) {
        rig_set(spec, "algorithm", play->algorithm);
        rig_set(spec, "gpus_per_node", 2);
    }
    for (uint32_t node = 2; node < 5; node++)
        assert_true(index_list_add(&spec->nodes, node));
    if (rig_key(spec, "model"))
        give_model(spec);
    if (rig_key(spec, "collectives")) {
        rig_set(spec, "compute", PS_PER_US);
        rig_set_calls(
            spec,
            (struct collective_call[]){{COLLECTIVE_ALL_REDUCE, ALGORITHM_AUTO, .size_bytes = 16 * KIB},
                                       {COLLECTIVE_ALLTOALL, ALGORITHM_AUTO, .size_bytes = 16 * KIB}},
            2);
    }
}

/* An incast, a flow that shares its uplink, one that follows it, and one that is timed out. */
static void add_traffic(struct rig *rig)
{
    for (uint32_t node = 0; node < 3; node++)
        rig_set(rig_write(rig, nic_of(node), nic_of(4), 256 * KIB), "qps", 1 + node % 2);
    rig_write(rig, nic_of(3), nic_of(5), 256 * KIB)->sl = 1;
    assert_true(index_list_add(&rig_write(rig, nic_of(5), nic_of(0), 8 * KIB)->after, 0));
    rig_write(rig, nic_of(0) + 1, nic_of(5) + 1, GIB)->timeout_ps = 8 * PS_PER_US;
    rig->fabric->settings.reroute_delay_ps = 2 * PS_PER_US;
}

static void faults(struct script *script, const struct play *play)
{
    (void)play;
    add_traffic(&script->rig);
    add_fault(script, 0, "node0001/0", FAULT_WIDTH)->width = 1;
    add_fault(script, 1, "node0002/0", FAULT_LOSS)->loss = 0.05;
    add_fault(script, 3, "leaf001/5", FAULT_STATE);
    add_fault(script, 4, "node0003/0", FAULT_FLAP)->flap = (struct flap){4 * PS_PER_US, PS_PER_US, 2};
    add_fault(script, 5, "node0004/0", FAULT_PCIE)->pcie = (struct pcie_slot){3, 4};
    add_fault(script, 6, "node0006/0", FAULT_DELAY)->delay_ps = PS_PER_US;
}

static void settings(struct script *script, const struct play *play)
{
    (void)play;
    fabric_settings_use_lanes(&script->rig.fabric->settings, 1);
    add_traffic(&script->rig);
    add_fault(script, 1, NULL, FAULT_CONGESTION_CONTROL)->settings.congestion_control = true;
    add_fault(script, 2, NULL, FAULT_ROUTING)->settings.routing = ROUTING_ADAPTIVE;
    fabric_settings_use_lanes(&add_fault(script, 4, NULL, FAULT_LANES)->settings, MAX_LANES);
    add_fault(script, 6, NULL, FAULT_ROUTING)->settings.routing = ROUTING_ECMP;
}

static void lossy_ethernet(struct script *script, const struct play *play)
{
    struct fabric_settings *changed = &script->rig.fabric->settings;

    (void)play;
    *changed = fabric_settings_default(LINK_LAYER_ROCE);
    changed->lossy = changed->congestion_control = true;
    changed->buffer_bytes = 64 * KIB;
    add_traffic(&script->rig);
}

static void growth(struct script *script, const struct play *play)
{
    struct fault *fault = add_fault(script, 3, NULL, FAULT_GROW);

    (void)play;
    add_traffic(&script->rig);
    fault->node_count = 10;
    fault->recabling_ps = 2 * PS_PER_US;
}

static bool drain(struct simulation *simulation, struct error *error)
{
    struct port_reading readings[256];

    /* An advance that fails may leave nothing to do, so it comes before the question. */
    for (uint32_t i = 0; i == 0 || simulation_next_ps(simulation) != TIME_NEVER; i++) {
        assert_true(i < MAX_ADVANCES);
        if (!simulation_advance(simulation, i < 4 ? 2 * PS_PER_US * (i + 1) : TIME_NEVER, error))
            return false;
        assert_true(simulation->fabric->port_count <= ARRAY_LENGTH(readings));
        if (!simulation_peek(simulation, readings))
            return error_out_of_memory(error);
        shortage_note_bytes(readings, simulation->fabric->port_count * sizeof *readings);
    }
    return true;
}

static void note_run(struct simulation *simulation, const struct job_batch *batch)
{
    for (const struct job *job = batch->jobs; job < batch->jobs + batch->count; job++) {
        shortage_note(job->status);
        shortage_note((double)job->finished_ps);
        shortage_note_string(job->reason);
        for (uint32_t i = 0; i < job->metric_count; i++)
            shortage_note(job->metrics[i].value);
        for (uint32_t i = 0; i < job->row_count; i++)
            shortage_note(job->rows[i].time_us);
    }
    shortage_note_bytes(simulation_counters(simulation),
                        simulation->fabric->port_count * sizeof(struct port_counters));
    shortage_note_bytes(&simulation->growth, sizeof simulation->growth);
}

static bool note_findings(struct simulation *simulation, const struct job_batch *batch, struct error *error)
{
    struct observation observation;
    struct findings findings = {0};
    const bool ok = observation_of_simulation(&observation, simulation, batch, error) &&
                    diagnose(&observation, &findings, error);

    for (uint32_t i = 0; ok && i < findings.count; i++) {
        const struct finding *finding = &findings.items[i];

        shortage_note_bytes(finding->places, finding->place_count * sizeof *finding->places);
        shortage_note_string(text_string(&finding->evidence));
        shortage_note_string(text_string(&finding->command));
        shortage_note_string(text_string(&finding->advice));
        shortage_note(finding->remedy_count);
    }
    findings_free(&findings);
    observation_close(&observation);
    return ok;
}

static bool start(struct script *script, struct networks *networks, const char *engine, struct error *error)
{
    struct rig *rig = &script->rig;

    for (const struct job_spec *spec = rig->specs; spec < rig->specs + rig->job_count; spec++)
        if (spec->kind->check && !spec->kind->check(spec, rig->fabric, error))
            return false;
    rig->simulation = simulation_create(rig->fabric, networks, engine, 7, error);
    if (rig->simulation && simulation_add_faults(rig->simulation, script->faults, script->fault_count, error))
        rig->batch = job_batch_start(rig->simulation, rig->specs, rig->job_count, error);
    return rig->batch != NULL;
}

static bool run_play(const void *context, struct error *error)
{
    const struct play *play = context;
    struct script script = {.rig.fabric = small_fabric()};
    struct rig *rig = &script.rig;
    struct networks *networks = networks_create(rig->fabric, error);

    assert_ok(networks && networks_add_default(networks, error), error);
    play->write(&script, play);
    shortage_begin();

    bool ok = start(&script, networks, play->engine, error) && drain(rig->simulation, error);

    if (ok) {
        assert_int_equal(rig->batch->unfinished, 0);
        note_run(rig->simulation, rig->batch);
    }
    ok = ok && note_findings(rig->simulation, rig->batch, error);
    rig_close(rig);
    networks_destroy(networks);
    return ok;
}

static void test_every_job_kind(void **engine)
{
    for (size_t i = 0; job_kinds[i]; i++)
        shortage_try_each(job_kinds[i]->name, run_play,
                          &(struct play){*engine, one_job, job_kinds[i]->name, ALGORITHM_AUTO});
}

static void test_every_algorithm(void **engine)
{
    for (enum algorithm algorithm = ALGORITHM_RING; algorithm <= ALGORITHM_NVLS; algorithm++)
        shortage_try_each(algorithm_choices[algorithm], run_play,
                          &(struct play){*engine, one_job, "all_reduce", algorithm});
}

static void test_events(void **engine)
{
    shortage_try_each("faults", run_play, &(struct play){.engine = *engine, .write = faults});
    shortage_try_each("settings", run_play, &(struct play){.engine = *engine, .write = settings});
    shortage_try_each("lossy Ethernet", run_play, &(struct play){.engine = *engine, .write = lossy_ethernet});
    shortage_try_each("growth", run_play, &(struct play){.engine = *engine, .write = growth});
}

static void frame_departed(void *context, void *payload)
{
    (void)context, (void)payload;
}

static void frame_arrived(void *context, void *payload, bool marked)
{
    (void)marked;
    shortage_note((double)((const struct simulation *)context)->timeline.now_ps);
    free(payload);
}

static void frame_dropped(void *context, void *payload)
{
    (void)context;
    free(payload);
}

/* A payload that is never handed back shows as a leak. */
static bool send_frames(const void *unused, struct error *error)
{
    struct fabric *fabric = small_fabric();
    struct rig rig;
    bool ok = true;

    (void)unused;
    fabric->settings.congestion_control = true;
    rig_open(&rig, fabric, "packet", 7);
    simulation_listen(rig.simulation, &(struct frame_listener){rig.simulation, frame_departed, NULL,
                                                               frame_arrived, frame_dropped});
    shortage_begin();
    for (uint32_t i = 0; ok && i < FRAMES; i++) {
        const struct frame frame = {.from_nic = nic_of(i % 4),
                                    .to_nic = nic_of(5),
                                    .bytes = 1024,
                                    .entropy = i,
                                    .payload = malloc(1)};

        ok = (frame.payload && simulation_send_frame(rig.simulation, &frame)) || error_out_of_memory(error);
        if (!ok)
            free(frame.payload);
    }
    ok = ok && drain(rig.simulation, error);
    rig_close(&rig);
    return ok;
}

static void test_frames(void **state)
{
    (void)state;
    shortage_try_each("frames", send_frames, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_job_kind),
        cmocka_unit_test(test_every_algorithm),
        cmocka_unit_test(test_events),
    };
    const struct CMUnitTest packet_tests[] = {cmocka_unit_test(test_frames)};

    /* The hardware file is read once, before any allocation is counted. */
    (void)fabrics_equip(&(struct fabric){0});
    return rig_on_each_engine(tests, ARRAY_LENGTH(tests)) + cmocka_run_group_tests(packet_tests, NULL, NULL);
}
