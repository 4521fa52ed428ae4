#include "fabric-model/formats/format.h"

#include "tests/support/check.h"
#include "tests/support/fabrics.h"

static void expect_printed(const struct fabric *fabric, const char *format, const char *part)
{
    struct text out = fabrics_print(fabric, format);

    assert_contains(text_string(&out), part);
    text_free(&out);
}

static void each_format_shows_the_fabric_and_its_faults(void **state)
{
    struct fabric *fabric =
        fabrics_build((struct fabric_design){.nodes = 8, .nodes_per_su = 4, .oversubscription = 4});

    (void)state;
    expect_printed(fabric, "text", " 4.00:1\n");
    fabric_link_set_width(fabric, fabrics_port(fabric, "node0005"), 1);
    fabric_link_enable(fabric, fabrics_port(fabric, "node0002"), false);
    expect_printed(fabric, "text", "8 nodes with 8 NICs, in 2 SUs and 1 POD; 3 switches, 10 cables");
    expect_printed(fabric, "text", "node[0005-0008]\n");
    expect_printed(fabric, "text", "Down\nlink node0002/0 to leaf001/2\n");
    expect_printed(fabric, "JSON", "{\"name\": \"node0005\", \"path\": [\"test\", \"pod01\", \"su002\"]");
    expect_printed(fabric, "json", "{\"ends\": [\"node0005/0\", \"leaf002/1\"], \"gbps\": 100,");
    expect_printed(fabric, "dot", "\"leaf001\" -- \"node0002\" [tooltip=\"4xNDR\", color=red");
    fabric_destroy(fabric);
}

static void odd_names_stay_text(void **state)
{
    struct fabric *fabric = fabrics_import("Ca 1 \"H-1\" # \"<a&\"\\ mlx5_0\"\n[1] \"H-2\"[1] # 4xEDR\n"
                                           "Ca 1 \"H-2\" # \"\xc3\xa9\x7f mlx5_0\"\n[1] \"H-1\"[1]\n");

    (void)state;
    expect_printed(fabric, "json", "\"<a&\\\"\\\\\"");
    expect_printed(fabric, "json", "\"\xc3\xa9\\u007f\"");
    expect_printed(fabric, "dot", "\"<a&#38;\\\"\\\\\"");
    fabric_destroy(fabric);
}

static void an_unknown_format_gets_a_suggestion(void **state)
{
    struct error error = {0};

    (void)state;
    assert_null(fabric_format_find("ibnetdiscovr", &error));
    assert_contains(error.message, "did you mean \"ibnetdiscover\"?");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_format_shows_the_fabric_and_its_faults),
        cmocka_unit_test(odd_names_stay_text),
        cmocka_unit_test(an_unknown_format_gets_a_suggestion),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
