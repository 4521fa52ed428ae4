#include "fabric-model/formats/slurm.h"

#include <string.h>

#include "fabric-model/formats/format.h"
#include "tests/support/check.h"
#include "tests/support/fabrics.h"

#define SIXTY "abcdefghijabcdefghijabcdefghijabcdefghijabcdefghijabcdefghij"

static struct fabric *import(const char *conf, uint32_t rails)
{
    const struct fabric_settings settings = fabric_settings_default(LINK_LAYER_INFINIBAND);
    struct hierarchy hierarchy = {0};
    struct error error = {0};

    assert_true(slurm_sniff(conf));
    assert_ok(slurm_read(conf, "t.conf", &hierarchy, &error), &error);

    struct fabric *fabric =
        fabric_build_hierarchy(&hierarchy, &(struct fabric_design){.rails = rails}, &settings, &error);

    assert_ok(fabric != NULL, &error);
    return fabric;
}

/* Each expect_ function destroys the fabric. */
static void expect_printed(struct fabric *fabric, const char *format, const char *part)
{
    struct text out = fabrics_print(fabric, format);

    assert_contains(text_string(&out), part);
    text_free(&out);
    fabric_destroy(fabric);
}

static void expect_unprintable(struct fabric *fabric, const struct fabric_format *format, const char *part)
{
    struct text out = {0};
    struct text notes = {0};
    struct error error = {0};

    assert_false(fabric_format_write(format, fabric, &out, &notes, &error));
    assert_contains(error.message, part);
    text_free(&out);
    text_free(&notes);
    fabric_destroy(fabric);
}

static void expect_tree(struct fabric *fabric, const char *lines)
{
    struct text out = fabrics_print(fabric, "slurm");

    assert_string_equal(text_string(&out) + strlen("# Switch configuration\n"), lines);
    text_free(&out);
    fabric_destroy(fabric);
}

static struct fabric *build(uint32_t nodes, uint32_t sus_per_pod)
{
    return fabrics_build((struct fabric_design){.nodes = nodes, .rails = 8, .sus_per_pod = sus_per_pod});
}

static void a_node_with_eight_rails_is_on_one_leaf(void **state)
{
    (void)state;
    expect_tree(build(70, 2), "SwitchName=test Switches=pod[01-02]\n"
                              "SwitchName=pod01 Switches=su[001-002]\n"
                              "SwitchName=pod02 Switches=su003\n"
                              "SwitchName=su001 Nodes=node[0001-0032]\n"
                              "SwitchName=su002 Nodes=node[0033-0064]\n"
                              "SwitchName=su003 Nodes=node[0065-0070]\n");
    expect_tree(
        import("SwitchName=r0 Nodes=n[1-2]\nSwitchName=r1 Nodes=n[1-2]\nSwitchName=top Switches=r[0-1]", 1),
        "SwitchName=top Switches=r0\nSwitchName=r0 Nodes=n[1-2]\n");
}

static void a_pod_with_no_nodes_yet_is_not_named(void **state)
{
    (void)state;
    expect_tree(fabrics_build((struct fabric_design){.nodes = 2, .rails = 8, .grow_to = 1024}),
                "SwitchName=test Switches=pod01\nSwitchName=pod01 Switches=su001\nSwitchName=su001 "
                "Nodes=node[0001-0002]\n");
}

static void separate_fabrics_get_no_common_root(void **state)
{
    static const char conf[] = "SwitchName=a Nodes=n1\nSwitchName=b Nodes=n2\n";

    (void)state;
    expect_tree(import(conf, 8), conf);
    expect_unprintable(import(conf, 1), &fabric_format_slurm_block, "2 separate fabrics");
    expect_printed(fabrics_import("Ca 1 \"H-1\" # \"a mlx5_0\"\n[1] \"H-2\"[1] # 4xEDR\n"
                                  "Ca 1 \"H-2\" # \"b mlx5_0\"\n[1] \"H-1\"[1]\n"
                                  "Ca 1 \"H-3\" # \"c mlx5_0\"\n[1] \"H-4\"[1] # 4xEDR\n"
                                  "Ca 1 \"H-4\" # \"d mlx5_0\"\n[1] \"H-3\"[1]\n"),
                   "slurm", "SwitchName=test Switches=pod01\nSwitchName=test-part3 Switches=pod02\n");
}

static void names_are_made_safe_and_stay_apart(void **state)
{
    (void)state;
    expect_tree(import("SwitchName=s1234567890123456789 Nodes=n123456789012345678,m1234567890123456789", 1),
                "SwitchName=s1234567890123456789_ Nodes=n123456789012345678,m1234567890123456789_\n");
    expect_tree(import("SwitchName=s;1 Nodes=a:b,a_b,Default", 1),
                "SwitchName=s_1 Nodes=a_b_1,a_b,Default_\n");
    expect_printed(import("SwitchName=" SIXTY "wxyzA Nodes=a\nSwitchName=" SIXTY "wxyzB Nodes=b", 1), "slurm",
                   "SwitchName=" SIXTY
                   "wxyz Nodes=a\nSwitchName=abcdefghijabcdefghijabcdefghijabcdefghijabcdefghijabc_1 ");
}

static void nothing_follows_a_bracket(void **state)
{
    (void)state;
    expect_tree(import("SwitchName=s Nodes=n1-ib,n2-ib,r[1-2]n[08-10]", 1),
                "SwitchName=s Nodes=n1-ib,n2-ib,r1n[08-10],r2n[08-10]\n");
}

static void block_sizes_fit_every_block_and_never_straddle_pods(void **state)
{
    (void)state;
    expect_printed(build(512, 4), "slurm-block",
                   "BlockName=su016 Nodes=node[0481-0512]\nBlockSizes=32,128,512\n");
    expect_printed(build(500, 4), "slurm-block", "BlockSizes=20,80,320\n");
    expect_printed(build(192, 3), "slurm-block", "BlockSizes=32\n");
    expect_printed(build(64, 0), "slurm-yaml",
                   "      - switch: \"su002\"\n        nodes: \"node[0033-0064]\"\n"
                   "- topology: block\n  cluster_default: false\n  block:\n"
                   "    block_sizes:\n      - 32\n      - 64\n    blocks:\n      - block: \"su001\"\n");
}

/* NULL for no note. */
static void expect_note(struct fabric *fabric, const struct fabric_format *format, const char *part)
{
    struct text out = {0};
    struct text notes = {0};
    struct error error = {0};

    assert_ok(fabric_format_write(format, fabric, &out, &notes, &error), &error);
    if (part)
        assert_contains(text_string(&notes), part);
    else
        assert_string_equal(text_string(&notes), "");
    text_free(&out);
    text_free(&notes);
    fabric_destroy(fabric);
}

static void blocks_that_may_split_a_job_come_with_a_note(void **state)
{
    (void)state;
    expect_note(build(100, 4), &fabric_format_slurm_block, "start at 4, since su004 has only 4 nodes");
    expect_note(build(100, 4), &fabric_format_slurm_yaml, "split a job of up to 32 nodes");
    expect_note(build(192, 3), &fabric_format_slurm_block, "fits in one POD");
    expect_note(build(100, 4), &fabric_format_slurm, NULL);
    expect_note(build(160, 4), &fabric_format_slurm_block, NULL);
    expect_note(build(4, 4), &fabric_format_slurm_block, NULL);
}

static void labels_keep_to_kubernetes_limits(void **state)
{
    (void)state;
    expect_printed(build(33, 0), "k8s-labels",
                   "kubectl label node node0033 --overwrite topology.nebius.com/tier-2=pod01 "
                   "topology.nebius.com/tier-1=su002 ");
    expect_printed(import("SwitchName=" SIXTY "abc Nodes=n", 1), "k8s-labels", "/leaf=" SIXTY "abc\n");
    expect_printed(import("SwitchName=" SIXTY "abcd Nodes=n", 1), "k8s-labels", "/leaf=x");
    expect_printed(import("SwitchName=s_ Nodes=n", 1), "k8s-labels", "/leaf=x");
    expect_printed(import("SwitchName=s Nodes=GPU_1;a.b", 1), "k8s-labels", "node gpu-1-a.b --overwrite");
    expect_unprintable(import("SwitchName=s Nodes=A,a", 1), &fabric_format_k8s_labels, "both \"a\"");
}

static void files_are_read_as_people_write_them(void **state)
{
    (void)state;
    expect_tree(import("# site\n\n switchname = top\tSWITCHES=\"s[1-2]\" LinkSpeed=9 # root\n"
                       "SwitchName=s1 Nodes=a1,\\ \na2\nSwitchName=s2 \\\n  Nodes=b1",
                       1),
                "SwitchName=top Switches=s[1-2]\nSwitchName=s1 Nodes=a[1-2]\nSwitchName=s2 Nodes=b1\n");
    expect_printed(import("BlockName=b1 Nodes=a\nBlockName=b2\nBlockName=b3 Nodes=c\nBlockSizes=1,2", 1),
                   "json", "\"c\", \"path\": [\"fabric\", \"pod02\", \"b3\"]");
    assert_false(slurm_sniff("jobs:\n  - run: |\n      SwitchName=s Nodes=n\n"));
}

/* The form is that of Slurm 24.11. A last block on its own is in no aggregate of two. */
static void scontrols_blocks_give_the_fabric_of_their_topology_conf(void **state)
{
    static const char tree[] = "SwitchName=fabric Switches=pod[01-02]\nSwitchName=pod01 Switches=b[1-2]\n"
                               "SwitchName=pod02 Switches=b3\nSwitchName=b1 Nodes=n[1-2]\n"
                               "SwitchName=b2 Nodes=n[3-4]\nSwitchName=b3 Nodes=n[5-6]\n";

    (void)state;
    expect_tree(import("BlockName=b1 Nodes=n[1-2]\nBlockName=b2 Nodes=n[3-4]\nBlockName=b3 Nodes=n[5-6]\n"
                       "BlockSizes=2,4,8",
                       1),
                tree);
    expect_tree(import("BlockName=b1 BlockIndex=0 Nodes=n[1-2] BlockSize=2\n"
                       "BlockName=b2 BlockIndex=1 Nodes=n[3-4] BlockSize=2\n"
                       "BlockName=b3 BlockIndex=2 Nodes=n[5-6] BlockSize=2\n"
                       "AggregatedBlock=b[1-2] BlockIndex=3 Nodes=n[1-4] BlockSize=4\n"
                       "AggregatedBlock=b[1-3] BlockIndex=4 Nodes=n[1-6] BlockSize=8\n",
                       1),
                tree);
    expect_printed(import("AggregatedBlock=c,b BlockIndex=3 Nodes=n[2-3] BlockSize=2\n"
                          "BlockName=a BlockIndex=2 Nodes=n1 BlockSize=1\n"
                          "BlockName=b BlockIndex=1 Nodes=n2 BlockSize=1\n"
                          "BlockName=c BlockIndex=0 Nodes=n3 BlockSize=1\n",
                          1),
                   "slurm", " Switches=b,c\n");
}

static void an_su_larger_than_a_switch_stays_one_su(void **state)
{
    static const char conf[] =
        "SwitchName=top Switches=big,small\nSwitchName=big Nodes=n[001-300]\nSwitchName=small Nodes=m1\n";
    struct fabric *fabric = import(conf, 1);

    (void)state;
    assert_int_equal(fabrics_count_tier(fabric, 1), 4);
    for (uint32_t nic = 0; nic < fabric->nic_count; nic++)
        assert_true(fabric->ports[fabric->nics[nic].port].active);
    expect_tree(fabric, conf);
}

static void faults_are_refused_with_their_line(void **state)
{
    static const char *const cases[][2] = {
        {"SwitchName=a Nodes=n\nSwitchName=b Switches=a,c", "t.conf:2: switch \"c\" is not defined"},
        {"SwitchName=a Nodes=n\nSwitchName=a Nodes=m", "t.conf:2: \"a\" is already defined on line 1"},
        {"SwitchName=a Nodes=n\nSwitchName=b Switches=a,b", "t.conf:2: switch \"b\" lists \"b\""},
        {"SwitchName=a Switches=b\nSwitchName=b Switches=a", "leads back to it"},
        {"SwitchName=a Nodes=n Switches=b",
         "t.conf:1: switch \"a\" needs either Nodes or Switches, and has both"},
        {"SwitchName=a Nodes=", "has neither"},
        {"SwitchName=a Node=n", "did you mean \"Nodes\"?"},
        {"SwitchName=a Nodes=n, m", "a list has no spaces"},
        {"\nSwitchName=a Nodes=n[3-1]", "t.conf:2: bad node list"},
        {"SwitchName=a Nodes=n[1-3", "never closed"},
        {"SwitchName=a Nodes=n[0-70000]", "the limit"},
        {"SwitchName=a Nodes=n\nBlockName=b Nodes=m", "t.conf:2: a file has switches or blocks"},
        {"BlockName=a Nodes=n\nBlockName=b Nodes=n",
         "t.conf:2: node \"n\" is already in the block on line 1"},
        {"BlockName=a Nodes=n\nBlockSizes=4,12", "t.conf:2: each of BlockSizes"},
        {"BlockName=a,Nodes=n", "runs into the next key"},
        {"BlockSizes=4x", "counts of nodes"},
        {"BlockName=a BlockIndex=x Nodes=n", "t.conf:1: BlockIndex takes a number"},
        {"SwitchName=a Nodes=n BlockSize=1", "only a block has"},
        {"BlockName=a Nodes=n BlockSize=1\nAggregatedBlock=a,b BlockSize=2",
         "t.conf:2: block \"b\" is not defined"},
        {"BlockName=a Nodes=n BlockSize=1\nAggregatedBlock=a BlockSize=3", "t.conf:2: BlockSize must be"},
        {"BlockName=a Nodes=n BlockSize=1\nBlockName=b BlockIndex=2 Nodes=m BlockSize=1\nAggregatedBlock=a,b "
         "BlockSize=2",
         "t.conf:3: by its BlockIndex"},
        {"Include more.conf", "Include is not followed"},
        {"BlockName=a", "t.conf: no switch or block has Nodes"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct hierarchy hierarchy = {0};
        struct error error = {0};

        assert_false(slurm_read(cases[i][0], "t.conf", &hierarchy, &error));
        assert_contains(error.message, cases[i][1]);
        hierarchy_free(&hierarchy);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_with_eight_rails_is_on_one_leaf),
        cmocka_unit_test(a_pod_with_no_nodes_yet_is_not_named),
        cmocka_unit_test(separate_fabrics_get_no_common_root),
        cmocka_unit_test(names_are_made_safe_and_stay_apart),
        cmocka_unit_test(nothing_follows_a_bracket),
        cmocka_unit_test(block_sizes_fit_every_block_and_never_straddle_pods),
        cmocka_unit_test(blocks_that_may_split_a_job_come_with_a_note),
        cmocka_unit_test(labels_keep_to_kubernetes_limits),
        cmocka_unit_test(files_are_read_as_people_write_them),
        cmocka_unit_test(scontrols_blocks_give_the_fabric_of_their_topology_conf),
        cmocka_unit_test(an_su_larger_than_a_switch_stays_one_su),
        cmocka_unit_test(faults_are_refused_with_their_line),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
