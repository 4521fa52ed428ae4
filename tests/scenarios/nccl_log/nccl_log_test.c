/* Logs are written here as nccl-tests prints them, from published times or from what the cables carry. */
#include "scenarios/nccl_log/nccl_log.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "scenarios/json/fields.h"
#include "scenarios/nccl_log/reader.h"
#include "tests/support/check.h"

#define H100 "NVIDIA H100 80GB HBM3"
#define GIB (UINT64_C(1) << 30)
/* About what ok-309a gets on four nodes. */
#define HEALTHY_GBS 330

struct shape {
    const char *collective;
    uint32_t nodes, gpus;
    const char *gpu; /* NULL leaves the header out */
};

static const struct shape four_nodes = {"all_reduce", 4, 8, H100};

static bool is_one_of(const char *word, const char *words)
{
    char spaced[64];

    (void)snprintf(spaced, sizeof spaced, " %s ", word);
    return strstr(words, spaced) != NULL;
}

/* From nccl-tests' doc/PERFORMANCE.md. */
static double bus_factor(struct shape shape)
{
    const double ranks = shape.nodes * shape.gpus;

    if (is_one_of(shape.collective, " broadcast reduce sendrecv "))
        return 1;
    return (is_one_of(shape.collective, " all_reduce ") ? 2 : 1) * (ranks - 1) / ranks;
}

static void write_header(struct text *log, struct shape shape)
{
    if (!shape.gpu)
        return;
    text_print(log, "# nThread 1 nGpus 1 minBytes 8 maxBytes 8589934592 step: 2(factor)\n# Using devices\n");
    for (uint32_t rank = 0; rank < shape.nodes * shape.gpus; rank++)
        text_print(log, "#  Rank %2u Group  0 Pid %6u on   node%04u device %2u [0000:1b:00] %s\n", rank,
                   100 + rank, rank / shape.gpus + 1, rank % shape.gpus, shape.gpu);
}

static void write_row(struct text *log, struct shape shape, uint64_t bytes, double busbw_gbs)
{
    const bool divides = is_one_of(shape.collective, " all_gather reduce_scatter alltoall ");
    const double algbw_gbs = busbw_gbs / bus_factor(shape);

    text_print(log, "%12" PRIu64 "  %12" PRIu64 "  float  %6s  %6d", bytes,
               bytes / 4 / (divides ? shape.nodes * shape.gpus : 1),
               is_one_of(shape.collective, " all_gather alltoall broadcast ") ? "none" : "sum",
               is_one_of(shape.collective, " broadcast reduce ") ? 0 : -1);
    for (uint32_t pass = 0; pass < 2; pass++)
        text_print(log, "  %7.2f  %6.2f  %6.2f  %6s", (double)bytes / algbw_gbs / 1e3, algbw_gbs, busbw_gbs,
                   pass && is_one_of(shape.collective, " alltoall sendrecv ") ? "N/A" : "0");
    text_print(log, "\n");
}

static void write_run(struct text *log, struct shape shape, double busbw_gbs)
{
    write_header(log, shape);
    write_row(log, shape, 8 * GIB, busbw_gbs);
    text_print(log, "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : %g\n", busbw_gbs);
}

/* What the last diagnosis gave. */
static json_t *runs;
static struct text printed;

static int forget(void **state)
{
    (void)state;
    json_decref(runs);
    text_free(&printed);
    runs = NULL;
    return 0;
}

/* Frees the log, and returns its first run. */
static const json_t *diagnose(struct text *log, const char *path, const char *setting)
{
    const struct scenario_override override = {"set", setting};
    const struct scenario_options options = {.overrides = &override, .override_count = setting != NULL};
    struct error error = {0};

    (void)forget(NULL);
    runs = nccl_log_diagnose("log", log->bytes, log->length, &(struct nccl_log_fabric){path, &options, NULL},
                             &error);
    assert_ok(runs != NULL, &error);
    nccl_log_write(runs, &printed);
    text_free(log);
    *log = (struct text){0};
    return json_array_get(runs, 0);
}

static const json_t *diagnose_one(struct shape shape, double busbw_gbs, const char *setting)
{
    struct text log = {0};

    write_run(&log, shape, busbw_gbs);
    return diagnose(&log, NULL, setting);
}

static bool fits(const json_t *run, const char *kind)
{
    const json_t *causes = json_object_get(run, "causes");

    for (size_t i = 0; i < json_array_size(causes); i++) {
        if (strcmp(string_at(json_array_get(causes, i), "kind"), kind) == 0)
            return json_is_true(json_object_get(json_array_get(causes, i), "fits"));
    }
    return false;
}

static void published_healthy_runs_have_no_gap(void **state)
{
    char line[512];
    char last[256] = "";
    struct text log = {0};
    size_t rows = 0;

    (void)state;
    (void)snprintf(line, sizeof line, "%s/bench/published/nccl.csv", getenv("RAILYARD_SOURCE"));

    FILE *file = fopen(line, "r");

    assert_non_null(file);
    while (fgets(line, sizeof line, file)) {
        char *rest = line;
        const char *cells[12];
        char key[256];

        for (size_t i = 0; i < ARRAY_LENGTH(cells); i++)
            cells[i] = strsep(&rest, ",");
        if (strncmp(cells[0], "ok-", 3) != 0)
            continue;

        const struct shape shape = {cells[8], (uint32_t)strtoul(cells[2], NULL, 10),
                                    (uint32_t)strtoul(cells[3], NULL, 10),
                                    strcmp(cells[1], "H100") == 0 ? H100 : "NVIDIA H200"};
        const uint64_t bytes = strtoull(cells[9], NULL, 10);

        (void)snprintf(key, sizeof key, "%s %s %s %s %s", cells[0], cells[2], cells[3], cells[7], cells[8]);
        if (strcmp(key, last) != 0) {
            text_print(&log, "# Avg bus bandwidth : 1\n%s\n",
                       strcmp(cells[7], "none") ? "" : "NCCL_ALGO=Ring");
            write_header(&log, shape);
            memcpy(last, key, sizeof last);
        }
        write_row(&log, shape, bytes,
                  *cells[10] ? (double)bytes / strtod(cells[10], NULL) / 1e3 * bus_factor(shape)
                             : strtod(cells[11], NULL));
        rows++;
    }
    (void)fclose(file);
    text_print(&log, "# Avg bus bandwidth : 1\n");
    (void)diagnose(&log, NULL, NULL);
    assert_true(rows > 300);
    for (size_t i = 0; i < json_array_size(runs); i++) {
        assert_string_equal(string_at(json_array_get(runs, i), "verdict"), "ok");
        rows -= json_array_size(json_object_get(json_array_get(runs, i), "rows"));
    }
    assert_int_equal(rows, 0);
    assert_null(strstr(text_string(&printed), "short"));
}

static void causes_are_ranked_by_what_the_cables_carry(void **state)
{
    (void)state;

    /* Eight rings at the pace of a 100 Gb/s link. Staging halves a slot's 55 GB/s, which leaves twice that.
     */
    const json_t *run = diagnose_one(four_nodes, 98, NULL);

    assert_string_equal(string_at(run, "verdict"), "gap");
    assert_int_equal(nccl_log_gaps(runs), 1);
    assert_true(fits(run, "slow_nic") && fits(run, "missing_nic") && fits(run, "narrow_pcie"));
    assert_false(fits(run, "no_gpudirect"));
    assert_contains(text_string(&printed), "One NIC's link runs at 100 Gb/s");
    assert_contains(text_string(&printed), "cannot tell them apart");
    assert_true(fits(diagnose_one(four_nodes, 220, NULL), "no_gpudirect"));
    /* Four nodes a leaf share one uplink. */
    assert_true(fits(diagnose_one((struct shape){"all_gather", 8, 8, H100}, 98, NULL), "oversubscribed"));
    assert_string_equal(string_at(diagnose_one(four_nodes, 3, NULL), "verdict"), "gap");
    assert_contains(text_string(&printed), "No known cause reproduces");
}

static void what_nccl_says_of_a_slow_run_is_passed_on(void **state)
{
    struct text log = {0};

    (void)state;
    write_header(&log, four_nodes);
    text_print(&log,
               "a:1:1 [0] NCCL INFO NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/IB [RO]; OOB eth0:10.0.0.1<0>\n"
               "a:1:1 [0] NCCL INFO Channel 00/0 : 8[0] -> 0[0] [receive] via NET/IB/0\n");
    write_row(&log, four_nodes, 8 * GIB, 55);
    (void)diagnose(&log, NULL, NULL);
    assert_contains(text_string(&printed), "GPUDirect RDMA was off");
    assert_contains(text_string(&printed), "lists only 2 NICs on some node");
}

static void the_given_fabric_sets_what_is_expected(void **state)
{
    struct text log = {0};

    (void)state;
    assert_string_equal(string_at(diagnose_one(four_nodes, 95, "fabric.rails=2"), "verdict"), "ok");
    assert_string_equal(string_at(diagnose_one(four_nodes, HEALTHY_GBS, "fabric.rails=2"), "verdict"),
                        "unjudged");
    assert_contains(text_string(&printed), "faster than this fabric allows");
    write_run(&log, four_nodes, 95);
    assert_string_equal(string_at(diagnose(&log, "no-gpudirect", NULL), "verdict"), "ok");
    assert_contains(text_string(&printed), "4 NICs of 200 Gb/s");
}

static void hardware_that_railyard_lacks_is_named(void **state)
{
    const struct shape a100 = {"all_reduce", 2, 8, "NVIDIA A100-SXM4-80GB"};
    struct text log = {0};

    (void)state;
    (void)diagnose_one(a100, 92, NULL);
    assert_int_equal(nccl_log_unjudged(runs), 1);
    assert_contains(text_string(&printed),
                    "Not judged: Railyard has no hardware for the NVIDIA A100-SXM4-80GB");
    assert_string_equal(string_at(diagnose_one(a100, 92, "fabric.rails=2"), "verdict"), "ok");
    assert_contains(text_string(&printed), "stands in");
    (void)diagnose_one((struct shape){"all_reduce", 1, 2, "NVIDIA H200 NVL"}, 92, "fabric.rails=2");
    assert_int_equal(nccl_log_unjudged(runs), 1);
    text_print(&log, "a:1:1 [0] NCCL INFO Using network AWS Libfabric\n");
    write_run(&log, four_nodes, HEALTHY_GBS);
    assert_contains(string_at(diagnose(&log, NULL, NULL), "reason"), "AWS Libfabric");
}

static void a_bare_table_gives_its_collective_and_ranks(void **state)
{
    static const char *const collectives[] = {"all_reduce", "all_gather", "reduce_scatter", "alltoall"};

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(collectives); i++) {
        const json_t *run =
            diagnose_one((struct shape){collectives[i], 4, 8, NULL}, i < 3 ? HEALTHY_GBS : 60, NULL);

        assert_string_equal(string_at(run, "collective"), collectives[i]);
        assert_int_equal(number_at(run, "ranks"), 32);
        assert_contains(text_string(&printed), "does not name its collective");
        assert_contains(text_string(&printed), "does not name its GPUs");
    }
    assert_contains(string_at(diagnose_one((struct shape){"broadcast", 4, 8, NULL}, 300, NULL), "reason"),
                    "how many ranks");
}

static void rows_are_read_in_every_layout(void **state)
{
    static const char *const logs[] = {
        "1073741824 268435456 float sum  5000.0 214.75 402.65 5e-07  4000.0 268.44 503.32 5e-07\r\n",
        "[1,0]<stdout>:1073741824 268435456 float sum -1[1,0]<stdout>: 5000.0 214.75 402.65 0[1,0]<stdout>: "
        "4000.0 "
        "268.44 503.32 0",
        " 0: 1073741824 268435456 float sum -1 5000.0 214.75 402.65 0 4000.0 268.44 503.32 0 2025-01-01 "
        "10:00:00",
        "(head) 1073741824 268435456 float sum -1 5000 214.75 402.65 N/A 4000 268.44 "
        "503.32 N/A",
        "1073741824 268435456 float sum -1n1:7:7 [0] NCCL INFO Connected 8 8 8\nn2:9:9 [1] NCCL INFO 1 2 3\n"
        " 5000.0 214.75 402.65 09a4:7:7 [0] NCCL INFO done\n 4000.0 268.44 503.32 0\n",
        "1073741824 268435456 float sum -1 5000.0 214.75 402.65 0 4900.0 5100.0 5090.0 1.00 4000.0 268.44 "
        "503.32 0 "
        "3900.0 4100.0 4090.0 1.00",
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(logs); i++) {
        struct logged_runs read = {0};
        struct error error = {0};

        assert_ok(logged_runs_read(&read, logs[i], strlen(logs[i]), &error), &error);
        assert_int_equal(read.count, 1);
        assert_int_equal(read.items[0].row_count, 1);
        assert_int_equal(read.items[0].wrong_line, 0);
        assert_between(read.items[0].rows[0].first_time_us, 5000, 5000);
        assert_between(read.items[0].rows[0].time_us, 4000, 4000);
        logged_runs_free(&read);
    }

    struct logged_runs none = {0};
    struct error error = {0};

    assert_ok(logged_runs_read(&none, "size: 8 2 float\n", strlen("size: 8 2 float\n"), &error), &error);
    assert_int_equal(none.count, 0);
    logged_runs_free(&none);
}

static void a_run_that_failed_or_says_little_does_not_pass(void **state)
{
    struct text log = {0};

    (void)state;
    write_header(&log, four_nodes);
    text_print(&log, "node0001: Test NCCL failure common.cu:1005 'unhandled system error'\n");
    write_header(&log, four_nodes);
    write_row(&log, four_nodes, 8 * GIB, HEALTHY_GBS);
    text_print(&log, "# Out of bounds values : 3 FAILED\n");
    write_header(&log, four_nodes);
    write_row(&log, four_nodes, 1 << 20, 24);
    text_print(&log, "2097152 524288 float sum -1 50.0 1.00 1.94\n");
    (void)diagnose(&log, NULL, NULL);
    assert_int_equal(json_array_size(runs), 3);
    assert_int_equal(nccl_log_gaps(runs), 2);
    assert_int_equal(nccl_log_unjudged(runs), 1);
    assert_contains(text_string(&printed), "Left out: 1 row");
    assert_contains(text_string(&printed), "The log stops before");
}

static void healthy_rows_do_not_pass_a_run_that_went_wrong(void **state)
{
    static const struct {
        const char *ending, *verdict;
    } cases[] = {
        {"# Avg bus bandwidth : 330\n", "ok"},
        {"", "unjudged"},
        {"8589934592 2147483648 float sum -1 9e+09 170.34 330.03 0\n# Avg bus bandwidth : 330\n", "unjudged"},
        {"8589934592 2147483648 float sum -1 50429 170.34 330.03 2e+06\n", "failed"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct text log = {0};

        write_header(&log, four_nodes);
        write_row(&log, four_nodes, 4 * GIB, HEALTHY_GBS);
        text_print(&log, "%s", cases[i].ending);
        assert_string_equal(string_at(diagnose(&log, NULL, NULL), "verdict"), cases[i].verdict);
    }
}

static void a_log_past_the_limits_is_refused(void **state)
{
    struct text log = {0};
    struct error error = {0};

    (void)state;
    for (uint32_t i = 0; i <= LOG_MOST_RUNS; i++)
        write_run(&log, (struct shape){"all_reduce", 1, 8, NULL}, 470);
    assert_null(nccl_log_diagnose("log", log.bytes, log.length, &(struct nccl_log_fabric){0}, &error));
    assert_contains(error.message, "log:769: more than 256 runs");
    text_free(&log);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(published_healthy_runs_have_no_gap),
        cmocka_unit_test(causes_are_ranked_by_what_the_cables_carry),
        cmocka_unit_test(what_nccl_says_of_a_slow_run_is_passed_on),
        cmocka_unit_test(the_given_fabric_sets_what_is_expected),
        cmocka_unit_test(hardware_that_railyard_lacks_is_named),
        cmocka_unit_test(a_bare_table_gives_its_collective_and_ranks),
        cmocka_unit_test(rows_are_read_in_every_layout),
        cmocka_unit_test(a_run_that_failed_or_says_little_does_not_pass),
        cmocka_unit_test(healthy_rows_do_not_pass_a_run_that_went_wrong),
        cmocka_unit_test(a_log_past_the_limits_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, forget);
}
