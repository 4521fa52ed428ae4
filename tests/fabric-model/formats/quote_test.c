#include "fabric-model/formats/quote.h"

#include "tests/support/check.h"

static void check(void (*quote)(struct text *out, const char *string), const char *given,
                  const char *expected)
{
    struct text out = {0};

    quote(&out, given);
    assert_string_equal(text_string(&out), expected);
    text_free(&out);
}

static void markup_stays_text(void **state)
{
    (void)state;
    check(quote_xml, "<script a=\"b\" c='d'>&]]>", "&lt;script a=&quot;b&quot; c=&#39;d&#39;&gt;&amp;]]&gt;");
    check(quote_xml, "a\tb\r\n", "a\tb&#13;\n");
}

static void xml_holds_only_its_own_characters(void **state)
{
    (void)state;
    check(quote_xml, "\x1b[0m\xef\xbf\xbf", "\ufffd[0m\ufffd");
    check(quote_xml, "\u00e9 \ufffd", "\u00e9 \ufffd");
}

static void a_cell_stays_one_cell_of_text(void **state)
{
    (void)state;
    check(quote_csv, "leaf001/1", "leaf001/1");
    check(quote_csv, "a,\"b\"\n", "\"a,\"\"b\"\"\n\"");
    check(quote_csv, "=1+1", "\"'=1+1\"");
    check(quote_csv, "caf\u00e9", "caf\u00e9");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(markup_stays_text),
        cmocka_unit_test(xml_holds_only_its_own_characters),
        cmocka_unit_test(a_cell_stays_one_cell_of_text),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
