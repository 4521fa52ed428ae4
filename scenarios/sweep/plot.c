/*
 * A sweep's summary as one SVG. One setting runs along the bottom, as lines if it is a quantity and as bars
 * if it is not. A second gives the colours. Each metric, at each value of any further settings, has a panel.
 */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "fabric-model/formats/quote.h"
#include "scenarios/input/utf8.h"
#include "scenarios/sweep/panel.h"
#include "scenarios/sweep/scale.h"
#include "scenarios/sweep/summary.h"

enum {
    MOST_PANELS = 48,
    MOST_LABEL_LINES = 6,
    /* In pixels. */
    EDGE = 24,
    PANEL_HEIGHT = 316,
    NARROWEST_WRAP = 12 * LETTER,
};

/* Returns where the next thing may start. */
static double draw_legend(const struct plot *plot, double y)
{
    const struct axis *series = plot->series;

    if (!series->key)
        return y;

    double x = EDGE + (double)utf8_length(series->key) * LETTER + 24;

    plot_draw_text(plot, EDGE, y + 16, "font-weight=\"600\"", plot->width, series->key);
    for (uint32_t i = 0; i < series->count; i++) {
        const double width = (double)utf8_length(axis_value(series, i)) * LETTER + 36;

        if (x + width > plot->width) {
            x = EDGE + 6;
            y += 20;
        }
        plot_open_mark(plot, i, x, plot->x.spacing == SPACING_NAMES ? y + 7 : y + 12, 10, 10, true);
        text_print(plot->out, "</path>");
        plot_draw_text(plot, x + 12, y + 16, "", plot->width - x - EDGE, axis_value(series, i));
        x += width;
    }
    return y + 24;
}

static double draw_note(const struct plot *plot, double y, struct text *note)
{
    const bool is_empty = note->length == 0;

    if (!is_empty)
        plot_draw_text(plot, EDGE, y + 14, "fill=\"#666\"", plot->width, text_string(note));
    text_free(note);
    return is_empty ? y : y + 18;
}

static double draw_heading(const struct plot *plot, const char *name, uint64_t panel_count)
{
    const struct grid *grid = plot->grid;
    struct text note = {0};
    double y = 42;

    plot_draw_text(plot, EDGE, 34, "font-size=\"18\" font-weight=\"600\"", plot->width * 0.6, name);
    if (grid->seed_count > 1)
        text_print(&note,
                   "Modelled by Railyard. Mean of %u seeds; whiskers run from the lowest to the highest.",
                   grid->seed_count);
    else
        text_print(&note, "Modelled by Railyard, with seed %" PRIu64 ".", grid_seed(grid, 0));
    y = draw_note(plot, y, &note);
    for (const struct axis *axis = grid->axes; axis < grid->axes + grid->axis_count; axis++) {
        if (axis->count == 1 && axis_value(axis, 0)[0])
            text_print(&note, "%s%s = %s", note.length ? ", " : "With ", axis->key, axis_value(axis, 0));
    }
    y = draw_note(plot, y, &note);
    if (!json_is_true(json_object_get(plot->summary, "passed")))
        text_print(&note, "A hollow mark has a run that failed; a cross has no result. ");
    if (panel_count > MOST_PANELS)
        text_print(&note, "The first %d of %" PRIu64 " panels.", MOST_PANELS, panel_count);
    return draw_legend(plot, draw_note(plot, y, &note) + 6) + 6;
}

/* Along the bottom goes a quantity if there is one, and of those the setting with most values. */
static void choose_axes(struct plot *plot)
{
    const struct axis *end = plot->grid->axes + plot->grid->axis_count;
    uint32_t best = 0;

    plot->x = (struct setting_scale){.axis = &plot->none};
    plot->series = &plot->none;
    for (const struct axis *axis = plot->grid->axes; axis < end; axis++) {
        const struct setting_scale scale = scale_for_setting(axis);
        const uint32_t merit = axis->count + (scale.spacing == SPACING_NAMES ? 0 : MAX_SWEEP_RUNS);

        if (axis->count > 1 && merit > best) {
            plot->x = scale;
            best = merit;
        }
    }
    for (const struct axis *axis = plot->grid->axes; axis < end && !plot->series->key; axis++) {
        if (plot_is_facet(plot, axis) && axis->count <= MOST_SERIES)
            plot->series = axis;
    }
    plot->facet_count = plot->grid->point_count / plot->x.axis->count / plot->series->count;
}

static int compare_places(const void *one, const void *other, void *scale)
{
    const double gap =
        scale_place(scale, *(const uint32_t *)one) - scale_place(scale, *(const uint32_t *)other);

    return (gap > 0) - (gap < 0);
}

static void lay_out(struct plot *plot, uint32_t panels)
{
    const struct axis *axis = plot->x.axis;
    const uint32_t row = plot->facet_count > 1 ? plot->facet_count : panels;

    plot->columns = row <= 3 ? (row ? row : 1) : row == 4 ? 2 : 3;
    plot->frame_width = plot->columns == 1 ? 600 : 380;
    plot->width = plot->columns * (FRAME_LEFT + plot->frame_width + EDGE);
    plot->label_lines = 1;
    for (uint32_t i = 0; i < axis->count; i++) {
        const char *label = axis->key && plot->x.spacing == SPACING_NAMES ? axis_value(axis, i) : "";

        plot->order[i] = i;
        for (uint32_t lines = 1; *label && lines <= MOST_LABEL_LINES; lines++) {
            label += plot_line_bytes(plot, label);
            if (lines > plot->label_lines)
                plot->label_lines = lines;
        }
    }
    plot->slanted = plot->label_lines > 1 && plot->frame_width / axis->count < NARROWEST_WRAP;
    if (plot->slanted)
        plot->label_lines = MOST_LABEL_LINES;
    qsort_r(plot->order, axis->count, sizeof *plot->order, compare_places, &plot->x);
}

void summary_plot(const struct sweep *sweep, const json_t *summary, struct text *out)
{
    struct text body = {0};
    struct plot plot = {.grid = &sweep->grid, .summary = summary, .none = {.count = 1}, .out = &body};

    choose_axes(&plot);

    const uint64_t panel_count = json_array_size(sweep->metrics) * (uint64_t)plot.facet_count;
    const uint32_t panels = (uint32_t)MIN(panel_count, MOST_PANELS);

    plot.order = calloc(plot.x.axis->count, sizeof *plot.order);
    if (!plot.order) {
        out->failed = true;
        return;
    }
    lay_out(&plot, panels);

    double bottom = draw_heading(&plot, sweep_name(sweep), panel_count);
    double top = bottom;

    for (uint32_t i = 0; i < panels; i++) {
        if (i % plot.columns == 0) {
            top = bottom;
            bottom += PANEL_HEIGHT + plot.label_lines * LINE;
        }
        plot_draw_panel(&plot, i, i % plot.columns * plot.width / plot.columns, top);
    }
    text_print(
        out,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" viewBox=\"0 0 %.0f %.0f\" "
        "font-family=\"system-ui, sans-serif\" font-size=\"12\" fill=\"#222\">\n<title>Sweep of ",
        plot.width, bottom, plot.width, bottom);
    quote_xml(out, sweep_name(sweep));
    text_print(out, "</title>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n%s</svg>\n",
               text_string(&body));
    out->failed |= body.failed;
    text_free(&body);
    free(plot.order);
}
