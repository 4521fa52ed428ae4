/* Reading scenarios: what each key becomes, and what each mistake is told. */
#include "scenarios/sections/load.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scenarios/input/file.h"
#include "scenarios/run/run.h"
#include "scenarios/spec/snapshot.h"
#include "tests/support/rig.h"

#define FABRIC "fabric: {preset: superpod, nodes: 4}\n"
#define COPY "{name: copy, kind: write, from: node0001, to: node0002, size: 1MiB"
#define WITH_JOB FABRIC "jobs: [" COPY "}]\n"

static struct scenario *parse(const char *text)
{
    struct error error = {0};
    struct scenario *scenario = scenario_parse(text, "lab.yaml", ".", NULL, &error);

    assert_ok(scenario != NULL, &error);
    return scenario;
}

static void keys_reach_their_fields(void **state)
{
    struct scenario *scenario = parse(
        "seed: 9\n"
        "fabric: {switch_latency: 1us, preset: SuperPOD, nodes: 4, link: hdr, link_layer: RoCE, lanes: 2}\n"
        "jobs:\n"
        "- {kind: Write, from: \"node[0001-0002]/3\", to: [node0003, node0004/1], size: 2M, sl: 3}\n"
        "- {kind: write, from: node0001, to: node0002, size: 2MB, after: write, start: 1ms, qps: 4}\n"
        "events: [{at: 2ms, link: \"node[0001-0002]\", width: 1x, loss: 1%}]\n");
    const struct fabric *fabric = scenario->fabric;

    (void)state;
    assert_int_equal(scenario->seed, 9);
    assert_int_equal(fabric->nic_count, 32);
    assert_int_equal(fabric->ports[fabric->nics[0].port].rate_bps, 200000000000);
    assert_int_equal(fabric->settings.link_layer, LINK_LAYER_ROCE);
    assert_int_equal(fabric->settings.switch_latency_ps, PS_PER_US);
    assert_int_equal(fabric->settings.lane_of_sl[3], 1);
    assert_int_equal(scenario->jobs[0].from.items[1], 8 + 3);
    assert_int_equal(scenario->jobs[0].to.items[1], 24 + 1);
    assert_int_equal(*(uint64_t *)rig_setting(&scenario->jobs[0], "size"), 2 << 20);
    assert_int_equal(scenario->jobs[0].sl, 3);
    assert_string_equal(scenario->jobs[1].name, "write-2");
    assert_int_equal(*(uint64_t *)rig_setting(&scenario->jobs[1], "size"), 2000000);
    assert_int_equal(scenario->jobs[1].after.count, 1);
    assert_int_equal(scenario->jobs[1].start_ps, PS_PER_MS);
    assert_int_equal(scenario->fault_count, 2);
    assert_int_equal(scenario->faults[1].port, fabric->nics[8].port);
    assert_int_equal(scenario->faults[1].changes, FAULT_WIDTH | FAULT_LOSS);
    assert_false(scenario_has_commands(scenario));
    scenario_destroy(scenario);
}

static const struct mistake {
    const char *text;
    const char *place;
    const char *cause;
} mistakes[] = {
    {"", "1:1", "empty"},
    {"jobs: []", "1:1", "needs a fabric"},
    {"future: 1\nversion: 2", "2:10", "upgrade Railyard"},
    {"fabric:\n  routng: static", "2:3", "unknown key \"routng\" in fabric; did you mean \"routing\"?"},
    {"fabric: {preset: suprpod}", "1:18", "did you mean \"superpod\"?"},
    {"fabric: {preset: superpod, link: NDX}", "1:34", "unknown link speed"},
    {"fabric: {preset: superpod, nodes: 0}", "1:35", "nodes: "},
    {"fabric: {preset: superpod, nodes: [1]}", "1:35", "takes a single value"},
    {"fabric: {preset: superpod, mtu: 1500}", "1:33", "not an RDMA MTU"},
    {"fabric: {preset: superpod, nodes_per_su: 60}", "1:9", "nodes_per_su"},
    {"fabric: {import: site.dump, nodes: 4}", "1:29", "this one is imported"},
    {"fabric: {import: no-such.dump}", "1:18", "cannot read no-such.dump"},
    {FABRIC "engine: pakcet", "2:9", "did you mean \"packet\"?"},
    {FABRIC "networks: [{name: a, nodes: node0001, prefix: 10.0.0.0}]", "2:47", "prefix: "},
    {FABRIC "networks: [{name: a, nodes: node0001},\n {name: b, nodes: node0001}]", "3:2", "node0001"},
    {FABRIC "jobs: {kind: write}", "2:7", "expected a list"},
    {FABRIC "jobs: [{kind: wrte}]", "2:15", "did you mean \"write\"?"},
    {FABRIC "jobs: [{knid: write}]", "2:9", "did you mean \"kind\"?"},
    {FABRIC "jobs: [{kind: write, to: node0001}]", "2:8", "needs the key \"from\""},
    {FABRIC "jobs: [{kind: write, run: ls}]", "2:22", "unknown key \"run\" in a job of kind write"},
    {FABRIC "jobs: [{kind: write, from: nod0001}]", "2:28", "did you mean \"node0001\"?"},
    {FABRIC "jobs: [{kind: write, size: 3 parsecs}]", "2:28", "size: "},
    {FABRIC "jobs: [{kind: write, size: 0}]", "2:28", "is not from 1 B"},
    {FABRIC "jobs: [{kind: write, sl: 16}]", "2:26", "15"},
    {FABRIC "jobs: [{kind: permutation, nodes: \"node0001,node0001\"}]", "2:35", "listed twice"},
    {FABRIC "jobs: [{kind: command, node: \"node[0001-0002]\"}]", "2:30", "name one node"},
    {FABRIC "jobs: [" COPY "},\n" COPY "}]", "3:8", "the job on line 2 is already named \"copy\""},
    {FABRIC "jobs: [" COPY ",\n after: cpy}]", "3:9", "did you mean \"copy\"?"},
    {FABRIC "jobs: [" COPY ", after: b},\n{name: b, after: copy, kind: permutation, size: 1}]", "3:18",
     "circle"},
    {FABRIC "events: [{state: down}]", "2:10", "either \"link\" or \"switch\""},
    {FABRIC "events: [{link: node0001}]", "2:10", "changes nothing"},
    {FABRIC "events: [{link: node0001, at: 5}]", "2:31", "at: "},
    {WITH_JOB "expect: [cpy.gbps > 1]", "3:10", "unknown job \"cpy\"; did you mean \"copy\"?"},
    {WITH_JOB "expect: [copy.gpbs > 1]", "3:10", "did you mean \"gbps\"?"},
    {WITH_JOB "expect: [copy.gbps]", "3:10", "write JOB.METRIC"},
    {WITH_JOB "expect: [copy.gbps > nan]", "3:10", "nan"},
    {WITH_JOB "expect: [copy.gbps > copy.status]", "3:10", "not a number"},
    {WITH_JOB "expect: [copy.status == splendid]", "3:10", "choose from ok, unreachable"},
    {WITH_JOB "expect: [copy.status > ok]", "3:10", "== or !="},
    {WITH_JOB "expect: [copy.output contains x]", "3:10", "only a command"},
    {WITH_JOB "expect: [node0001/0.discard == 0]", "3:10", "did you mean \"discards\"?"},
};

static void each_mistake_is_told_its_place_and_cause(void **state)
{
    (void)state;
    for (const struct mistake *mistake = mistakes; mistake < mistakes + ARRAY_LENGTH(mistakes); mistake++) {
        struct error error = {0};
        char place[32];

        (void)snprintf(place, sizeof place, "lab.yaml:%s: ", mistake->place);
        if (scenario_parse(mistake->text, "lab.yaml", ".", NULL, &error))
            fail_msg("accepted: %s", mistake->text);
        assert_int_equal(error.kind, ERROR_INPUT);
        assert_contains(error.message, place);
        assert_contains(error.message, mistake->cause);
    }
}

/* The copy takes 1 MiB at a little under 400 Gb/s, which is about 22 us. */
static const struct claim {
    const char *text;
    bool holds;
} claims[] = {
    {"copy.gbps>300", true},
    {"copy.gbps >= 400", false},
    {"copy.gbps < 0.4Tb/s", true},
    {"jobs.copy.time_us <= 0.03ms", true},
    {"copy.time_us < 20", false},
    {"copy.bytes == 1MiB", true},
    {"copy.bytes != 1048576", false},
    {"copy.gbps > 0.5 * copy.gbps", true},
    {"copy.gbps > copy.gbps * 1.5", false},
    {"copy.status == OK", true},
    {"copy.status != ok", false},
    {"copy.reason not contains retry", true},
    {"copy.reason contains 'retry'", false},
    {"ports.node0002/0.rcv_bytes == node0001/0.xmit_bytes", true},
    {"node0003/0.rcv_packets > 0", false},
};

static void expectations_decide_the_verdict(void **state)
{
    (void)state;
    for (const struct claim *claim = claims; claim < claims + ARRAY_LENGTH(claims); claim++) {
        struct error error = {0};
        char text[256];

        (void)snprintf(text, sizeof text, WITH_JOB "expect:\n- %s", claim->text);

        struct scenario *scenario = parse(text);
        json_t *results = run_modelled(scenario, NULL, NULL, NULL, &error);

        assert_ok(results != NULL, &error);
        if (json_is_true(json_object_get(results, "passed")) != claim->holds)
            fail_msg("wrong verdict on %s", claim->text);
        json_decref(results);
        scenario_destroy(scenario);
    }
}

static void a_snapshot_outlives_its_files(void **state)
{
    static const char preset[] = "preset: superpod\nrails: 2\n";
    const struct scenario_override override = {"set", "fabric.nodes=3"};
    char folder[] = "/tmp/railyard-XXXXXX";
    char path[sizeof folder + sizeof "/site.yaml"];
    struct error error = {0};

    (void)state;
    assert_non_null(mkdtemp(folder));
    struct text text = {0};

    text_print(&text, "%s", preset);
    assert_ok(file_write_text(folder, "site.yaml", &text, &error), &error);

    struct scenario *first = scenario_parse("fabric: {preset: site.yaml}", "lab.yaml", folder,
                                            &(struct scenario_options){.overrides = &override, 1}, &error);

    (void)snprintf(path, sizeof path, "%s/site.yaml", folder);
    assert_int_equal(unlink(path), 0);
    assert_int_equal(rmdir(folder), 0);
    assert_ok(first != NULL, &error);

    struct scenario *second = scenario_restore(first->snapshot, NULL, &error);

    assert_ok(second != NULL, &error);
    assert_int_equal(second->fabric->nic_count, 3 * 2);
    scenario_destroy(first);
    scenario_destroy(second);
}

static void a_live_fabric_replaces_the_scenarios_own(void **state)
{
    struct scenario *live = parse(FABRIC);
    struct error error = {0};
    json_t *snapshot =
        snapshot_create("fabric: {import: gone.dump}\njobs: [" COPY "}]", "lab.yaml", ".", NULL, &error);
    struct scenario *applied = scenario_restore(snapshot, live->fabric, &error);

    (void)state;
    assert_ok(applied != NULL, &error);
    assert_ptr_equal(applied->fabric, live->fabric);
    assert_int_equal(applied->job_count, 1);
    json_decref(snapshot);
    scenario_destroy(applied);
    scenario_destroy(live);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_reach_their_fields),
        cmocka_unit_test(each_mistake_is_told_its_place_and_cause),
        cmocka_unit_test(expectations_decide_the_verdict),
        cmocka_unit_test(a_snapshot_outlives_its_files),
        cmocka_unit_test(a_live_fabric_replaces_the_scenarios_own),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
