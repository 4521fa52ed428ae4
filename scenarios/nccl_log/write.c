/* The judged runs of a log, as text for people. */
#include <string.h>

#include "fabric-model/base/units.h"
#include "scenarios/json/fields.h"
#include "scenarios/nccl_log/nccl_log.h"

static bool is_set(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static double share_of_expected(const json_t *row)
{
    return number_at(row, "expected_us") / number_at(row, "measured_us");
}

static void write_rows(const json_t *rows, struct text *out)
{
    text_print(out, "\n  %10s  %21s  %21s\n  %10s  %10s %10s  %10s %10s  %6s  %7s\n", "", "TIME (us)",
               "BUSBW (GB/s)", "SIZE", "MEASURED", "EXPECTED", "MEASURED", "EXPECTED", "SHARE", "HEALTHY");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);

        text_print(out, "  %10s  %10.1f %10.1f  %10.2f %10.2f  %5.0f%%  >= %3.0f%%%s\n",
                   units_size((uint64_t)number_at(row, "size_bytes")).text, number_at(row, "measured_us"),
                   number_at(row, "expected_us"), number_at(row, "measured_busbw_gbs"),
                   number_at(row, "expected_busbw_gbs"), 100 * share_of_expected(row),
                   100 * (1 - number_at(row, "spread")), is_set(row, "short") ? "  short" : "");
    }
    text_print(out, "\n");
}

static void write_causes(const json_t *causes, struct text *out)
{
    uint32_t fitting = 0;

    if (json_array_size(causes) > 0)
        text_print(out, "\n  %6s  %10s  CAUSE\n", "MISFIT", "WOULD GIVE");
    for (size_t i = 0; i < json_array_size(causes); i++) {
        const json_t *cause = json_array_get(causes, i);

        fitting += is_set(cause, "fits");
        text_print(out, "  %5.0f%%  %5.1f GB/s  %s\n", 100 * number_at(cause, "misfit"),
                   number_at(cause, "busbw_gbs"), string_at(cause, "description"));
    }
    if (fitting == 0)
        text_print(out, "\n  No known cause reproduces this curve. Several may act together, or one that the "
                        "model lacks:\n"
                        "  PCIe ACS, an IOMMU, a NIC's firmware settings, NCCL's settings or plugin, or "
                        "other traffic.\n");
    else if (fitting == 1)
        text_print(out, "\n  Only the first reproduces the curve, though a cause that the model lacks may "
                        "too. To check:\n");
    else
        text_print(out,
                   "\n  The first %u reproduce the curve, and this log cannot tell them apart. To check:\n",
                   fitting);
    for (size_t i = 0; i < fitting; i++)
        text_print(out, "    %s: %s\n", string_at(json_array_get(causes, i), "kind"),
                   string_at(json_array_get(causes, i), "check"));
}

static void write_verdict(const json_t *run, struct text *out)
{
    const json_t *rows = json_object_get(run, "rows");
    const json_t *causes = json_object_get(run, "causes");
    size_t last = json_array_size(rows) - 1;

    if (*string_at(run, "failure"))
        text_print(out, "  The run failed: %s.\n", string_at(run, "failure"));
    if (*string_at(run, "reason")) {
        text_print(out, "  Not judged: %s.\n", string_at(run, "reason"));
        return;
    }
    while (causes && last > 0 && !is_set(json_array_get(rows, last), "short"))
        last--;

    const json_t *row = json_array_get(rows, last);

    text_print(out, "  %s: %.0f%% of the expected bandwidth at %s.\n",
               causes ? "Slower than this fabric should be" : "As expected on this fabric, within the spread",
               100 * share_of_expected(row), units_size((uint64_t)number_at(row, "size_bytes")).text);
    if (json_is_array(causes))
        write_causes(causes, out);
}

void nccl_log_write(const json_t *runs, struct text *out)
{
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        const json_t *notes = json_object_get(run, "notes");

        text_print(out, "%s%s:%.0f: ", out->length ? "\n" : "", string_at(run, "file"),
                   number_at(run, "line"));
        if (json_object_get(run, "ranks"))
            text_print(out, "%s on %.0f ranks\n", string_at(run, "collective"), number_at(run, "ranks"));
        else
            text_print(out, "a run of nccl-tests\n");
        if (json_object_get(run, "rows"))
            text_print(out, "  Replayed on %s.\n", string_at(run, "replayed_on"));
        for (size_t j = 0; j < json_array_size(notes); j++)
            text_print(out, "  %s\n", json_string_value(json_array_get(notes, j)));
        if (json_object_get(run, "rows"))
            write_rows(json_object_get(run, "rows"), out);
        write_verdict(run, out);
    }
}
