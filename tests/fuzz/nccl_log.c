/* The target for nccl-tests' output. Its runs are read and their setups inferred, and none is replayed. */
#include "scenarios/nccl_log/setup.h"
#include "tests/fuzz/fuzz.h"

static void check_run(const struct logged_run *run)
{
    struct setup setup = {.run = run, .notes = json_array()};
    struct error error = {0};

    for (uint32_t i = 0; i < run->row_count; i++) {
        assert_true(run->rows[i].time_us > 0);
        assert_true(run->rows[i].size_bytes >= (i ? run->rows[i - 1].size_bytes : 1));
    }
    if (setup_infer(&setup, &error) && setup_place(&setup, 8, &error)) {
        assert_in_range(setup.ranks, 2, LOG_MOST_RANKS);
        assert_int_equal(setup.nodes * setup.gpus_per_node, setup.ranks);
    } else {
        fuzz_check_refusal(&error);
    }
    json_decref(setup.notes);
}

void fuzz_nccl_log(struct fuzz_input input)
{
    struct logged_runs runs = {0};
    struct error error = {0};

    if (!logged_runs_read(&runs, (const char *)input.bytes, input.length, &error))
        fuzz_check_refusal(&error);
    for (uint32_t i = 0; i < runs.count; i++)
        check_run(&runs.items[i]);
    logged_runs_free(&runs);
}
