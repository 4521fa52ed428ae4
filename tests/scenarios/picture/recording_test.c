/* Sampling a run on each engine, and what is written from it. */
#include <stdlib.h>
#include <string.h>

#include "fabric-model/formats/format.h"
#include "scenarios/metrics/ports.h"
#include "scenarios/picture/html.h"
#include "tests/support/rig.h"

static struct recording *record(struct rig *rig)
{
    struct error error;

    rig->batch = job_batch_start(rig->simulation, rig->specs, rig->job_count, &error);
    assert_ok(rig->batch, &error);

    struct recording *recording = recording_start(rig->simulation, rig->batch);

    assert_non_null(recording);
    while (rig->batch->unfinished > 0)
        assert_ok(simulation_advance(rig->simulation, TIME_NEVER, &error), &error);
    recording_catch_up(recording);
    assert_false(recording->failed);
    return recording;
}

static void finish(struct rig *rig, struct recording *recording)
{
    recording_destroy(recording);
    rig_close(rig);
}

static const struct stretch *stretch_at(const struct recording *recording, uint64_t time_ps)
{
    const struct stretch *stretch = recording->stretches;

    assert_true(time_ps < recording->stretches[recording->count - 1].end_ps);
    while (stretch->end_ps <= time_ps)
        stretch++;
    return stretch;
}

static void two_senders_into_one_port_each_send_and_wait_half_the_time(void **state)
{
    struct rig rig;

    rig_open(&rig, rig_two_switches(3, NULL), *state, 1);
    rig_write(&rig, 0, 2, 16 * MIB);
    rig_write(&rig, 1, 2, 16 * MIB);

    struct recording *recording = record(&rig);
    const struct stretch *stretch = stretch_at(recording, 300 * PS_PER_US);

    assert_between(stretch->ports[rig_nic_port(&rig, 0)].load, 0.45, 0.55);
    assert_between(stretch->ports[rig_nic_port(&rig, 0)].waiting, 0.45, 0.55);
    assert_between(stretch->ports[rig.fabric->ports[rig_nic_port(&rig, 2)].peer].load, 0.97, 1.03);
    assert_true(stretch->ports[rig_nic_port(&rig, 3)].load == 0);
    finish(&rig, recording);
}

/* More bursts than there are stretches, so that many are joined. */
static void the_stretches_add_up_to_the_counters(void **state)
{
    struct rig rig;

    rig_open(&rig, rig_two_switches(2, NULL), *state, 1);
    for (uint32_t i = 0; i < RIG_JOBS; i++)
        rig_write(&rig, i % 2, 2, MIB)->start_ps = (i / 2 * 100 + i % 2 * 9) * PS_PER_US;

    struct recording *recording = record(&rig);
    const struct port_counters *counters = simulation_counters(rig.simulation);
    double job_bytes = 0;

    assert_in_range(recording->count, MOST_STRETCHES / 2, MOST_STRETCHES);
    for (uint32_t port = 0; port < rig.fabric->port_count; port++) {
        double bytes = 0;
        double ticks = 0;

        for (const struct stretch *at = recording->stretches; at < recording->stretches + recording->count;
             at++) {
            bytes += at->ports[port].load * (double)(at->end_ps - at->start_ps) * NDR_BPS / 8e12;
            ticks += at->ports[port].waiting * (double)(at->end_ps - at->start_ps) / XMIT_WAIT_TICK_PS;
        }
        assert_between(bytes - (double)counters[port].xmit_bytes, -1000, 1000);
        assert_between(ticks, 0.99 * (double)counters[port].xmit_wait,
                       1.01 * (double)counters[port].xmit_wait + 1);
    }
    for (uint32_t i = 0; i < recording->count; i++)
        job_bytes += recording->stretches[i].job_bytes[7];
    assert_true(job_bytes == MIB);
    finish(&rig, recording);
}

static void a_short_burst_and_a_fault_stay_sharp_in_a_long_run(void **state)
{
    const uint64_t fault_ps = 50 * PS_PER_US;
    struct rig rig;

    rig_open(&rig, rig_two_switches(1, NULL), *state, 1);

    const uint32_t port = rig_nic_port(&rig, 0);

    rig_fault(&rig, (struct fault){.at_ps = fault_ps, .port = port, .changes = FAULT_WIDTH, .width = 1});
    rig_write(&rig, 0, 1, 4 * MIB);
    rig_write(&rig, 0, 1, KIB)->start_ps = 3600 * PS_PER_S;

    struct recording *recording = record(&rig);
    const struct port_sample before = stretch_at(recording, fault_ps - 1)->ports[port];
    const struct port_sample after = stretch_at(recording, 2 * fault_ps)->ports[port];

    assert_int_equal(stretch_at(recording, fault_ps)->start_ps, fault_ps);
    assert_true(before.state == LINK_HEALTHY && before.gbps == 400);
    assert_true(after.state == LINK_DEGRADED && after.gbps == 100);
    assert_between(after.load, 0.75, 1.35); /* a microsecond holds three packets, give or take one */
    assert_true(stretch_at(recording, PS_PER_S)->idle);
    finish(&rig, recording);
}

static void open_lossy_incast(struct rig *rig, const char *engine)
{
    rig_open(rig, rig_fat_tree(4, NULL), engine, 5);
    rig_fault(rig, (struct fault){.port = rig_nic_port(rig, 9), .changes = FAULT_LOSS, .loss = 0.001});
    for (uint32_t i = 0; i < 6; i++)
        rig_write(rig, i, 9, (i + 1) * MIB)->start_ps = 7 * PS_PER_US * i;
}

static void recording_changes_no_counter_and_draws_no_random_number(void **state)
{
    struct rig plain;
    struct rig recorded;

    open_lossy_incast(&plain, *state);
    open_lossy_incast(&recorded, *state);
    rig_run(&plain);

    struct recording *recording = record(&recorded);

    assert_true(recording->count > 5);
    assert_int_equal(plain.simulation->timeline.now_ps, recorded.simulation->timeline.now_ps);
    assert_memory_equal(simulation_counters(plain.simulation), simulation_counters(recorded.simulation),
                        plain.fabric->port_count * sizeof(struct port_counters));
    assert_memory_equal(&plain.simulation->random, &recorded.simulation->random, sizeof(struct random));
    rig_close(&plain);
    finish(&recorded, recording);
}

/* Importers tame such names, so they are put in by hand. */
static void rename_node(struct fabric *fabric, uint32_t node, const char *name)
{
    free(fabric->nodes[node].name);
    fabric->nodes[node].name = strdup(name);
}

static void hostile_node_names_stay_text_in_html_dot_and_csv(void **state)
{
    struct text html = {0};
    struct text dot = {0};
    struct text csv = {0};
    struct error error;
    struct rig rig;

    rig_open(&rig, rig_two_switches(2, NULL), *state, 1);
    rename_node(rig.fabric, 0, "<script>");
    rename_node(rig.fabric, 1, "=1+1");
    rename_node(rig.fabric, 2, "\"];</script><!--");
    rig_write(&rig, 0, 2, KIB);

    struct recording *recording = record(&rig);

    picture_write_html(&(struct picture){.recording = recording}, &html);
    assert_ok(fabric_format_dot.write(rig.fabric, &dot, &error), &error);
    ports_write_csv(rig.fabric, simulation_counters(rig.simulation), &csv);

    const char *data = strstr(html.bytes, "id=\"data\">") + strlen("id=\"data\">");
    json_t *parsed = json_loadb(data, strcspn(data, "<"), 0, NULL);

    assert_non_null(parsed);
    for (uint32_t i = 0; i < rig.fabric->node_count; i++)
        assert_string_equal(
            json_string_value(json_array_get(json_array_get(json_object_get(parsed, "nodes"), i), 0)),
            rig.fabric->nodes[i].name);
    assert_contains(dot.bytes, "\"<script>\"");
    assert_contains(dot.bytes, "\"=1+1\"");
    assert_contains(dot.bytes, "\"\\\"];</script><!--\"");
    assert_contains(csv.bytes, "\n<script>/0,");
    assert_contains(csv.bytes, "\n\"'=1+1/0\",");
    assert_null(strstr(csv.bytes, ",="));
    json_decref(parsed);
    text_free(&html);
    text_free(&dot);
    text_free(&csv);
    finish(&rig, recording);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_senders_into_one_port_each_send_and_wait_half_the_time),
        cmocka_unit_test(the_stretches_add_up_to_the_counters),
        cmocka_unit_test(a_short_burst_and_a_fault_stay_sharp_in_a_long_run),
        cmocka_unit_test(recording_changes_no_counter_and_draws_no_random_number),
        cmocka_unit_test(hostile_node_names_stay_text_in_html_dot_and_csv),
    };

    return rig_on_each_engine(tests, ARRAY_LENGTH(tests));
}
