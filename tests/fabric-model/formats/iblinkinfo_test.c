#include "fabric-model/formats/iblinkinfo.h"

#include <string.h>

#include "fabric-model/analysis/tiers.h"
#include "tests/support/check.h"
#include "tests/support/fabrics.h"

#define UP(link) " ==( " link " Active/  LinkUp)==> "
#define NDR UP("4X 106.25 Gbps")
#define DOWN " ==(        Down/ Polling)==>    [  ] \"\" ( )\n"
#define GBPS UINT64_C(1000000000)

#define ADAPTER_A "CA: a mlx5_0:\n 0x0000000000000a01 3 1[  ]" NDR "1 1[  ] \"MF0;left:MQM9700/U1\" ( )\n"
#define LEFT                                                                                                 \
    "Switch: 0x0000000000000100 MF0;left:MQM9700/U1:\n"                                                      \
    " 1 1[  ]" NDR "3 1[  ] \"a mlx5_0\" ( )\n"                                                              \
    " 1 2[  ]" DOWN " 1 3[12]" UP("1X 53.125 Gbps") "2 2[  ] \"right\" (Could be 4X Could be 106.25 Gbps)\n"
#define RIGHT                                                                                                \
    "Switch: 0x0000000000000200 right:\n"                                                                    \
    " 2 1[  ]" NDR "4 2[  ] \"b mlx4_0\" ( )\n"                                                              \
    " 2 2[  ]" UP("1X 53.125 Gbps") "1 3[12] \"MF0;left:MQM9700/U1\" (Could be 4X Could be 106.25 Gbps)\n"
#define ADAPTER_B "CA: b mlx4_0:\n 0x0000000000000b02 4 2[  ]" NDR "2 1[  ] \"right\" ( )\n"

static const char whole[] = "# iblinkinfo\r\n" ADAPTER_A "ibwarn: [7] mad_rpc: failed\n" LEFT RIGHT ADAPTER_B;

static struct fabric *try_read(const char *text, bool *is_partial, struct error *error)
{
    const struct fabric_settings settings = fabric_settings_default(LINK_LAYER_INFINIBAND);

    return is_partial ? iblinkinfo_read_part(text, strlen(text), "links", &settings, is_partial, error)
                      : iblinkinfo_read(text, strlen(text), "links", &settings, error);
}

static struct fabric *read_links(const char *text, bool *is_partial)
{
    struct error error = {0};
    struct fabric *fabric = try_read(text, is_partial, &error);

    assert_ok(fabric != NULL, &error);
    return fabric;
}

static void expect_refusal(const char *text, const char *cause)
{
    struct error error = {0};

    assert_null(try_read(text, NULL, &error));
    assert_contains(error.message, cause);
}

static void expect_link(const struct fabric *fabric, const char *near, const char *far, uint64_t gbps,
                        uint64_t full_gbps)
{
    const struct port *port = &fabric->ports[fabrics_port(fabric, near)];

    assert_int_equal(port->peer, fabrics_port(fabric, far));
    assert_int_equal(port->rate_bps, gbps * GBPS);
    assert_int_equal(port->nominal_bps, full_gbps * GBPS);
    assert_int_equal(fabric->ports[port->peer].nominal_bps, full_gbps * GBPS);
}

static void switches_give_the_same_cables_with_or_without_adapters(void **state)
{
    static const char *const texts[] = {whole, LEFT RIGHT};

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
        struct fabric *fabric = read_links(texts[i], NULL);

        assert_int_equal(fabric_cable_count(fabric), 3);
        expect_link(fabric, "a", "left/1", 400, 400);
        expect_link(fabric, "b", "right/1", 400, 400);
        expect_link(fabric, "left/3", "right/2", 50, 400);
        assert_int_equal(strstr(text_string(&fabric->import_notes), "lists only switches") != NULL, i);
        fabric_destroy(fabric);
    }
}

static void guids_pair_lines_that_have_no_lids(void **state)
{
    struct fabric *fabric = read_links("0x0a01 \"   a mlx5_0\" 0 1[  ] ==( 4X 10.0 Gbps (FDR10) Initialize/  "
                                       "LinkUp)==> 0x0100 0 1[  ] \"s\" ( )\n"
                                       "0x0100 \"          s\" 0 1[  ] ==( 4X 10.0 Gbps (FDR10) Initialize/  "
                                       "LinkUp)==> 0x0a01 0 1[  ] \"a mlx5_0\" ( )\n"
                                       "0x0100 \"          s\" 0 2[  ]" DOWN,
                                       NULL);

    (void)state;
    expect_link(fabric, "a", "s/1", 40, 40);
    assert_false(fabric->ports[fabrics_port(fabric, "a")].active);
    assert_contains(text_string(&fabric->import_notes), "took 1 link as down");
    fabric_destroy(fabric);
}

static void the_old_layout_reads_from_a_mail(void **state)
{
    struct fabric *fabric =
        read_links("> Switch 0x0000000000000100 old switch:\n"
                   ">  7 1[  ]  ==( 4X 2.5 Gbps Active /   LinkUp) (HOQ:16 VL_Stall:7)==> 8 1[  ] \"a "
                   "HCA-1\" ( Could be 5.0 Gbps)\n"
                   ">  7 2[  ]  ==( 4X 2.5 Gbps   Down /  Polling)==>    [  ] \"\" ( )\n"
                   ">  7 3[  ]  ==( 4X 10.0 Gbps Active/ LinkUp)==> 9 1[  ] \"b HCA-1\" ( Could be FDR10 "
                   "(Found link at QDR))\n"
                   ">  7 4[  ]  ==( 4X 10.0 Gbps Active/ LinkUp)==>   \"Port not available\"\n",
                   NULL);

    (void)state;
    expect_link(fabric, "a", "old_switch/1", 8, 16);
    expect_link(fabric, "b", "old_switch/3", 32, 40);
    assert_contains(text_string(&fabric->import_notes),
                    "links:5: this port is up, but its far end did not answer");
    fabric_destroy(fabric);
}

static void some_rows_are_no_fabric_but_show_their_links(void **state)
{
    static const char *const parts[] = {LEFT, RIGHT, ADAPTER_A LEFT RIGHT, LEFT ADAPTER_B};

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
        bool is_partial = false;
        struct fabric *fabric = read_links(parts[i], &is_partial);

        assert_true(is_partial);
        expect_link(fabric, "left/3", "right/2", 50, 400);
        fabric_destroy(fabric);
        expect_refusal(parts[i], "is partial");
    }
}

static void output_that_is_cut_anywhere_is_refused_or_noted(void **state)
{
    char text[sizeof whole];

    (void)state;
    for (size_t length = 0; length < sizeof whole - strlen(" ( )\n") - 1; length++) {
        memcpy(text, whole, length);
        text[length] = '\0';

        struct error error = {0};
        struct fabric *fabric = try_read(text, NULL, &error);

        assert_contains(fabric ? text_string(&fabric->import_notes) : error.message,
                        fabric ? "rows after this are lost" : "links");
        fabric_destroy(fabric);
    }
}

static void refusals_name_the_line_and_the_cause(void **state)
{
    (void)state;
    expect_refusal(LEFT RIGHT LEFT, "keep one run of iblinkinfo to a file");
    expect_refusal(LEFT " 1 4[  ]" NDR "5 1[\n ] \"c mlx5_0\" ( )\n",
                   "links:5: this row of iblinkinfo's output is wrapped");
    expect_refusal(" 1 4[  ]" UP("4X 400 Gbps") "5 1[  ] \"c\" ( )\n",
                   "links:1: expected a link's width and the speed of one lane");
    expect_refusal("Switch: 0x01 s:\n 1 1[  ]" DOWN, "shows no link that is up");
}

static void a_link_of_ibqueryerrors_is_not_a_row(void **state)
{
    static const char line[] = "   Link info: 1 1[  ]" NDR "0x0a01 3 1[  ] \"a mlx5_0\" ( )";

    (void)state;
    assert_false(iblinkinfo_sniff(line, strlen(line)));
    assert_true(iblinkinfo_sniff(whole, strlen(whole)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(switches_give_the_same_cables_with_or_without_adapters),
        cmocka_unit_test(guids_pair_lines_that_have_no_lids),
        cmocka_unit_test(the_old_layout_reads_from_a_mail),
        cmocka_unit_test(some_rows_are_no_fabric_but_show_their_links),
        cmocka_unit_test(output_that_is_cut_anywhere_is_refused_or_noted),
        cmocka_unit_test(refusals_name_the_line_and_the_cause),
        cmocka_unit_test(a_link_of_ibqueryerrors_is_not_a_row),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
