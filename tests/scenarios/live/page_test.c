/* The key that guards the live page beyond loopback, asked for within the process so that nothing listens. */
#include <string.h>

#include "scenarios/live/page.h"
#include "scenarios/live/provision.h"
#include "scenarios/sections/load.h"
#include "tests/support/check.h"

static uint32_t status_of(const struct cloud *cloud, const char *target)
{
    struct http_response response;

    http_call(&cloud->site, &(struct http_message){.method = "GET", .target = target}, &response);

    const uint32_t status = response.status;

    http_response_free(&response);
    return status;
}

static void only_the_printed_address_opens_a_page_with_a_key(void **state)
{
    struct error error;
    struct scenario *scenario = scenario_parse("fabric: {nodes: 2}", "test", ".", NULL, &error);
    struct rehearsal rehearsal = {0};

    (void)state;
    assert_ok(scenario && rehearsal_open(&rehearsal, scenario, &error), &error);
    rehearsal.cloud->url = "";
    assert_ok(live_page_open(rehearsal.cloud, true, &error), &error);
    assert_int_equal(status_of(rehearsal.cloud, rehearsal.cloud->page_url), 200);
    assert_int_equal(status_of(rehearsal.cloud, "/"), 403);
    assert_int_equal(status_of(rehearsal.cloud, "/?since=0"), 403);
    assert_int_equal(status_of(rehearsal.cloud, "/?key="), 403);
    assert_int_equal(status_of(rehearsal.cloud, "/?key=00000000000000000000000000000000"), 403);
    live_page_close(rehearsal.cloud);
    rehearsal_close(&rehearsal);
    scenario_destroy(scenario);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_the_printed_address_opens_a_page_with_a_key)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
