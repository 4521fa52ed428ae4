/* The solver against rates worked out by hand, and against plain progressive filling. */
#include <math.h>

#include "fabric-model/base/random.h"
#include "fabric-model/flow/solver.h"
#include "tests/support/check.h"

enum {
    STAGES = 4,
    PIPES_A_STAGE = 5,
    PIPES = STAGES * PIPES_A_STAGE,
    MOST_FLOWS = 24,
};

#define assert_rate(solver, group, expected)                                                                 \
    assert_between((solver)->groups[group].rate, 0.99 * (expected), 1.01 * (expected))

static void add_pipes(struct solver *solver, const uint32_t *ranks, uint32_t count)
{
    solver_reset(solver);
    for (uint32_t i = 0; i < count; i++)
        solver_add_pipe(solver, &(struct solver_pipe){400, INFINITY, .width = 1, .rank = ranks[i]});
}

static void add_flow(struct solver *solver, uint32_t lane, const uint32_t *pipes, uint32_t count)
{
    solver_add_group(solver, 400, 0, 0);
    solver_add_flow(solver, &(struct solver_stretch){lane, 1, 1, pipes, count});
}

/* Pipes 0 to 4 leave the senders, 5 joins the switches, 6 leads to the busy host and 7 to the idle one. */
static void pose_victim(struct solver *solver, uint32_t victim_lane)
{
    add_pipes(solver, (const uint32_t[]){2, 2, 2, 2, 2, 1, 0, 0}, 8);
    add_flow(solver, victim_lane, (const uint32_t[]){0, 5, 7}, 3);
    add_flow(solver, 0, (const uint32_t[]){1, 5, 6}, 3);
    for (uint32_t sender = 2; sender < 5; sender++)
        add_flow(solver, 0, (const uint32_t[]){sender, 6}, 2);
    solver_run(solver, SOLVER_AMPLE_PASSES);
}

static void a_victim_is_held_to_the_rate_of_the_flow_it_queues_behind(void **state)
{
    const struct fabric_settings settings = fabric_settings_default(LINK_LAYER_INFINIBAND);
    struct solver solver = {.settings = &settings};

    (void)state;
    pose_victim(&solver, 0);
    for (uint32_t group = 0; group < 5; group++)
        assert_rate(&solver, group, 100);
    assert_int_equal(solver.pipes[5].held_lane, 0);
    assert_int_equal(solver.pipes[5].held_by_pipe, 6);
    assert_int_equal(solver.pipes[7].held_lane, NO_INDEX);
    pose_victim(&solver, 1);
    assert_rate(&solver, 0, 300);
    solver.per_flow = true;
    pose_victim(&solver, 0);
    assert_rate(&solver, 0, 300);
    solver_free(&solver);
}

/* Two flows come in by one input and one by another, so they get a quarter, a quarter and a half. */
static void inputs_take_turns_whatever_they_carry(void **state)
{
    const struct fabric_settings settings = fabric_settings_default(LINK_LAYER_INFINIBAND);
    struct solver solver = {.settings = &settings};

    (void)state;
    add_pipes(&solver, (const uint32_t[]){2, 2, 2, 1, 0}, 5);
    add_flow(&solver, 0, (const uint32_t[]){0, 3, 4}, 3);
    add_flow(&solver, 0, (const uint32_t[]){1, 3, 4}, 3);
    add_flow(&solver, 0, (const uint32_t[]){2, 4}, 2);
    solver_run(&solver, SOLVER_AMPLE_PASSES);
    assert_rate(&solver, 0, 100);
    assert_rate(&solver, 1, 100);
    assert_rate(&solver, 2, 200);
    solver_free(&solver);
}

static void a_group_leaves_to_others_what_its_slowest_flow_cannot_use(void **state)
{
    const struct fabric_settings settings = fabric_settings_default(LINK_LAYER_INFINIBAND);
    struct solver solver = {.settings = &settings};

    (void)state;
    add_pipes(&solver, (const uint32_t[]){1, 1, 1, 0, 0}, 5);
    solver.pipes[3].capacity = 100;
    add_flow(&solver, 0, (const uint32_t[]){0, 3}, 2);
    solver_add_flow(&solver, &(struct solver_stretch){0, 1, 1, (const uint32_t[]){1, 4}, 2});
    add_flow(&solver, 0, (const uint32_t[]){2, 4}, 2);
    solver_run(&solver, SOLVER_AMPLE_PASSES);
    assert_rate(&solver, 0, 100);
    assert_rate(&solver, 1, 300);
    solver_free(&solver);
}

struct problem {
    double capacities[PIPES];
    uint32_t paths[MOST_FLOWS][STAGES];
    uint32_t flow_count;
};

static struct problem pose_random(struct solver *solver, uint64_t seed)
{
    struct random random = {seed};
    struct problem problem = {.flow_count = 2 + random_below(&random, MOST_FLOWS - 1)};

    solver_reset(solver);
    for (uint32_t pipe = 0; pipe < PIPES; pipe++) {
        problem.capacities[pipe] = 100 * (1 + random_below(&random, 4));
        solver_add_pipe(solver, &(struct solver_pipe){problem.capacities[pipe], INFINITY, .width = 1,
                                                      .rank = STAGES - pipe / PIPES_A_STAGE});
    }
    for (uint32_t flow = 0; flow < problem.flow_count; flow++) {
        for (uint32_t stage = 0; stage < STAGES; stage++)
            problem.paths[flow][stage] = stage * PIPES_A_STAGE + random_below(&random, PIPES_A_STAGE);
        add_flow(solver, 0, problem.paths[flow], STAGES);
    }
    return problem;
}

/* Raises all flows in small steps, and stops each when a pipe on its path is full. */
static void fill_progressively(struct problem problem, double *rates)
{
    const double step = 0.01;

    for (bool rising = true; rising;) {
        rising = false;
        for (uint32_t flow = 0; flow < problem.flow_count; flow++) {
            bool room = true;

            for (uint32_t stage = 0; stage < STAGES; stage++)
                room = room && problem.capacities[problem.paths[flow][stage]] >= step;
            for (uint32_t stage = 0; room && stage < STAGES; stage++)
                problem.capacities[problem.paths[flow][stage]] -= step;
            rates[flow] += room ? step : 0;
            rising = rising || room;
        }
    }
}

static void with_congestion_control_rates_are_max_min_fair(void **state)
{
    const struct fabric_settings settings = fabric_settings_default(LINK_LAYER_INFINIBAND);
    struct solver solver = {.settings = &settings, .per_flow = true};

    (void)state;
    for (uint64_t seed = 0; seed < 100; seed++) {
        const struct problem problem = pose_random(&solver, seed);
        double expected[MOST_FLOWS] = {0};

        fill_progressively(problem, expected);
        solver_run(&solver, SOLVER_AMPLE_PASSES);
        for (uint32_t flow = 0; flow < problem.flow_count; flow++)
            assert_rate(&solver, flow, expected[flow]);
    }
    solver_free(&solver);
}

static void without_it_no_pipe_is_overloaded_and_one_is_full(void **state)
{
    const struct fabric_settings settings = fabric_settings_default(LINK_LAYER_INFINIBAND);
    struct solver solver = {.settings = &settings};

    (void)state;
    for (uint64_t seed = 0; seed < 300; seed++) {
        const struct problem problem = pose_random(&solver, seed);
        double loads[PIPES] = {0};
        double fullest = 0;

        solver_run(&solver, SOLVER_AMPLE_PASSES);
        for (uint32_t flow = 0; flow < problem.flow_count; flow++)
            for (uint32_t stage = 0; stage < STAGES; stage++)
                loads[problem.paths[flow][stage]] += solver.groups[flow].rate;
        for (uint32_t pipe = 0; pipe < PIPES; pipe++)
            fullest = fmax(fullest, loads[pipe] / problem.capacities[pipe]);
        assert_between(fullest, 0.99, 1 + 1e-9);
    }
    solver_free(&solver);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_victim_is_held_to_the_rate_of_the_flow_it_queues_behind),
        cmocka_unit_test(inputs_take_turns_whatever_they_carry),
        cmocka_unit_test(a_group_leaves_to_others_what_its_slowest_flow_cannot_use),
        cmocka_unit_test(with_congestion_control_rates_are_max_min_fair),
        cmocka_unit_test(without_it_no_pipe_is_overloaded_and_one_is_full),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
