/* What an import makes of net files and odd topology.conf files, and what it calls the files that it refuses.
 */
#include "scenarios/import/import.h"

#include <string.h>

#include "fabric-model/topology/hierarchy.h"
#include "scenarios/input/document.h"
#include "scenarios/input/foreign.h"
#include "tests/support/check.h"
#include "tests/support/fabrics.h"

#define NET                                                                                                  \
    "Switch\t8 \"Switch1\"\n[1]\t\"Hca1\"[1]\n[2]\t\"Hca2\"[2]\n\nHca\t2 "                                   \
    "\"Hca1\"\n[1]\t\"Switch1\"[1]\n\nHca 2 \"Hca2\"\n"

static struct fabric *try_import(const char *text, struct error *error)
{
    const struct fabric_settings settings = fabric_settings_default(LINK_LAYER_INFINIBAND);
    const struct fabric_design design = {.link_bps = UINT64_C(400000000000)};

    return import_read(text, "site", &design, &settings, error);
}

static struct fabric *import(const char *text)
{
    struct error error = {0};
    struct fabric *fabric = try_import(text, &error);

    assert_true(import_sniff(text));
    assert_ok(fabric != NULL, &error);
    return fabric;
}

static void expect_refusal(const char *text, const char *cause)
{
    struct error error = {0};

    assert_null(try_import(text, &error));
    assert_contains(error.message, cause);
}

static void a_net_file_runs_at_the_best_that_both_ends_enable(void **state)
{
    static const struct {
        const char *text;
        uint64_t gbps;
        const char *note;
    } cases[] = {
        {NET, 8, "its links are SDR"},
        {"extspeed=8\n" NET "do Dump\n", 400, "site:10: passed over 1 line"},
        {"width=3\nspeed=7\n" NET "[2] \"Switch1\"[2] w=1 s=3\n", 4, NULL},
        {NET "[2] \"Switch1\"[2] # lid 1 4xEDR\n", 100, NULL},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct fabric *fabric = import(cases[i].text);
        const struct port *port = &fabric->ports[fabrics_port(fabric, "Hca2")];

        assert_int_equal(fabric->node_count, 2);
        assert_int_equal(port->peer, fabrics_port(fabric, "Switch1/2"));
        assert_int_equal(port->guid, 0x100005);
        assert_int_equal(port->rate_bps, cases[i].gbps * 1000000000);
        if (cases[i].note)
            assert_contains(text_string(&fabric->import_notes), cases[i].note);
        else
            assert_int_equal(fabric->import_notes.length, 0);
        fabric_destroy(fabric);
    }
}

static void a_mistake_in_a_net_file_is_placed(void **state)
{
    (void)state;
    expect_refusal(NET "[1] \"Switch2\"[1]\n",
                   "site:9: this cable leads to \"Switch2\", which has no record");
    expect_refusal(NET "[1] \"Switch1\"[9]\n", "site:9: \"Switch1\" has ports 1 to 8, not 9");
    expect_refusal(NET "[1] \"Switch1\"[1]\n", "puts another cable in the far port");
    expect_refusal(NET "[2] \"Switch1\"[2] w=1\n", "no common width");
    expect_refusal(NET "Hca 1 \"Hca1\"\n", "site:9: \"Hca1\" is already on line 5");
    expect_refusal(NET "include \"more\"\n", "site:9: ibsim's includes");
}

static void merged_switches_and_islands_are_noted(void **state)
{
    struct fabric *odd =
        import("SwitchName=a Nodes=n[1-3]\nSwitchName=b Nodes=n[2-4]\nSwitchName=c Nodes=n5\n");
    struct fabric *plain =
        import("SwitchName=a Nodes=n1\nSwitchName=b Nodes=n2\nSwitchName=top Switches=a,b\n");
    const char *notes = text_string(&odd->hierarchy->omissions);

    (void)state;
    assert_contains(
        notes, "site:2: merged switch b into SU a, as node n2 is also under a (line 1); it shares 2 nodes");
    assert_contains(notes, "left 2 fabrics apart");
    assert_contains(notes, "a (4 nodes), c (1 node)\n");
    assert_int_equal(plain->hierarchy->omissions.length, 0);
    fabric_destroy(odd);
    fabric_destroy(plain);
}

static void other_output_is_named_with_a_command(void **state)
{
    static const struct {
        const char *text, *name;
    } cases[] = {
        {"CA 'mlx5_0'\n\tCA type: MT4129\n", "ibstat,"},
        {"ibwarn: [7] umad_init: no ABI\nCA 'mlx5_0'\n", "ibstat,"},
        {"Infiniband device 'mlx5_0' port 1 status:\n\tstate:\t\t 4: ACTIVE\n", "ibstatus"},
        {"hca_id:\tmlx5_0\n\ttransport:\t\t\tInfiniBand (0)\n", "ibv_devinfo"},
        {"Ca\t: 0x0000000000000a00 ports 1 \"a mlx5_0\"\n", "ibhosts"},
        {"Switch\t: 0x0000000000000100 ports 64 \"s\" base port 0 lid 1 lmc 0\n", "ibswitches"},
        {"START_NODES\nNodeDesc,NumPorts\n", "ibdiagnet"},
        {"Unicast lids [0x0-0x4] of switch Lid 1 guid 0x0000000000000100 (s):\n", "ibroute"},
        {"NodeRecord dump:\n\t\tlid.....2\n", "saquery"},
        {"+------+\n| NVIDIA-SMI 550.1   Driver Version: 550.1 |\n", "of nvidia-smi"},
        {"\tGPU0\tNIC0\tCPU Affinity\nGPU0\t X \tPIX\t0-7\n", "nvidia-smi topo"},
        {"------\n #bytes     #iterations    BW peak[Gb/sec]\n", "perftest"},
        {"a:1:1 [0] NCCL INFO Using network IB\n", "NCCL's debug log"},
        {"PARTITION AVAIL  TIMELIMIT  NODES  STATE NODELIST\n", "sinfo"},
        {"Errors for 0x100 \"s\"\n   GUID 0x100 port 1: [SymbolErrorCounter == 67]\n", "ibqueryerrors,"},
        {"note: the cluster is slow\nand nobody knows why\n", "text of no kind"},
        {"bash: ibqueryerrors: command not found\n", "text of no kind"},
        {"node1: up 3 days\nnode2: up 9 days\n", "text of no kind"},
        {"hello:\nit is slow\n", "text of no kind"},
        {"* slow since Monday\n", "text of no kind"},
        {"# Notes\n- slow since Monday\n- Tried: reseating: no change\n", "text of no kind"},
        {"{\"step\": 1, \"loss\": 2.5}\n{\"step\": 2, \"loss\": 2.4}\n", "text of no kind"},
        {"[INFO] job started\n", "text of no kind"},
        {"Subject: slow: very\n", "text of no kind"},
        {"The cluster is slow. Here is why: nobody knows.\n", "text of no kind that Railyard reads"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        assert_false(foreign_is_yaml(cases[i].text));
        expect_refusal(cases[i].text, cases[i].name);
        expect_refusal(cases[i].text, ">FILE`");
    }
}

static void yaml_keeps_its_own_messages(void **state)
{
    static const char *const texts[] = {"",
                                        "fabrik: 1",
                                        "fabrik: # our site\n  nodes: 8 # so far\n",
                                        "steps:\n  - name: two words\n",
                                        "fabric\n  nodes: 2",
                                        "Try this:\n\tjobs: [",
                                        "{\"fabrik\": ",
                                        "- topology: a",
                                        "description: a NCCL INFO line\njobs: [}"};
    const struct place start = {"a.yaml", ".", 1, 1};
    struct document document = {0};
    struct error error = {0};

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
        assert_true(foreign_is_yaml(texts[i]));
    assert_null(document_parse(&document, texts[ARRAY_LENGTH(texts) - 1], start, &error));
    assert_contains(error.message, "a.yaml:2:8: bad YAML");
    assert_null(document_parse(&document, "CA 'mlx5_0'\n\tCA type: MT4129\n", start, &error));
    assert_contains(error.message, "a.yaml is the output of ibstat");
    document_free(&document);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_net_file_runs_at_the_best_that_both_ends_enable),
        cmocka_unit_test(a_mistake_in_a_net_file_is_placed),
        cmocka_unit_test(merged_switches_and_islands_are_noted),
        cmocka_unit_test(other_output_is_named_with_a_command),
        cmocka_unit_test(yaml_keeps_its_own_messages),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
