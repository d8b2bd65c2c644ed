#include "report/text/cell.h"

#include "base/local_time.h"
#include "base/pack.h"
#include "base/text.h"
#include "recompute/figures.h"
#include "report/text/escape.h"
#include "wire/json/write.h"

void cell_group_json(struct buffer *out, const struct metric *metric, struct span group)
{
    if (group.data == NULL) {
        buffer_add_text(out, "null");
        return;
    }
    struct unpacker in = unpacker_of(group);
    buffer_add_char(out, '{');
    for (size_t i = 0; i < metric->group_by.count; i++) {
        json_put_span(out, metric->input->fields[metric->group_by.items[i]].path, unpack_span(&in));
    }
    buffer_add_char(out, '}');
}

void cell_values_json(struct buffer *out, const struct metric *metric, const struct decimal *values)
{
    if (values == NULL) {
        buffer_add_text(out, "null");
        return;
    }
    buffer_add_char(out, '{');
    struct buffer scratch = {0};
    for (size_t i = 0; i < figures_count(metric); i++) {
        json_put_span(out, figures_name(metric, i), figures_text(metric, values, i, &scratch));
    }
    buffer_free(&scratch);
    buffer_add_char(out, '}');
}

/* Those that differ; all, if none does or only one side has figures. */
static void add_figures(struct buffer *out, const struct finding *finding, bool any_differs)
{
    const struct metric *metric = finding->metric;
    const struct decimal *expected = finding->expected;
    const struct decimal *observed = finding->observed;
    const char *separator = "";
    for (size_t i = 0; i < figures_count(metric); i++) {
        if (any_differs && figures_are_same(metric, expected, observed, i)) {
            continue;
        }
        buffer_add_text(out, separator);
        text_add_printable(out, span_of(figures_name(metric, i)));
        buffer_add_char(out, ' ');
        cell_figure_text(out, metric, observed != NULL ? observed : expected, i);
        if (any_differs) {
            buffer_add_text(out, ", not ");
            cell_figure_text(out, metric, expected, i);
        }
        separator = "; ";
    }
}

static void add_place(struct buffer *out, const struct finding *finding)
{
    enum {
        GROUP_BYTES_SHOWN = 400
    };
    bool has_window = finding->cell.window.start_ms != TIME_NONE;
    if (has_window) {
        local_time_write(out, finding->metric->grid.zone, finding->cell.window.start_ms);
    }
    struct buffer group = {0};
    cell_group_text(&group, finding->metric, finding->cell.group);
    if (group.length > 0) {
        buffer_add_text(out, has_window ? " " : "");
        escape_plain(out, buffer_span(&group), GROUP_BYTES_SHOWN);
    }
    buffer_add_text(out, has_window || group.length > 0 ? ": " : "");
    buffer_free(&group);
}

void cell_finding_text(struct buffer *out, const struct finding *finding)
{
    const struct metric *metric = finding->metric;
    const struct decimal *expected = finding->expected;
    const struct decimal *observed = finding->observed;
    add_place(out, finding);
    if (expected == NULL && observed == NULL) {
        return;
    }
    bool any_differs = false;
    for (size_t i = 0; expected != NULL && observed != NULL && i < figures_count(metric); i++) {
        any_differs |= !figures_are_same(metric, expected, observed, i);
    }
    if (metric->query == NULL || any_differs) {
        buffer_add_text(out, observed == NULL ? "no row, for " : expected == NULL ? "no events, but " : "");
        add_figures(out, finding, any_differs);
        return;
    }
    buffer_add_text(out, observed == NULL   ? "missing"
                         : expected == NULL ? "not expected"
                                            : "wrong number of copies");
    if (figures_count(metric) > 0) {
        buffer_add_text(out, " (");
        add_figures(out, finding, false);
        buffer_add_char(out, ')');
    }
}

void cell_figure_text(struct buffer *out, const struct metric *metric, const struct decimal *figures,
                      size_t index)
{
    enum {
        FIGURE_BYTES_SHOWN = 200
    };
    struct buffer scratch = {0};
    struct span text = figures_text(metric, figures, index, &scratch);
    escape_plain(out, text.data != NULL ? text : span_of("null"), FIGURE_BYTES_SHOWN);
    buffer_free(&scratch);
}

void cell_ids_text(struct buffer *out, const struct finding *finding, size_t most)
{
    enum {
        ID_BYTES_SHOWN = 100
    };
    for (size_t i = 0; i < finding->event_ids.count && i < most; i++) {
        buffer_add_text(out, i > 0 ? " " : finding->evidence <= EVIDENCE_EXACT ? "events: " : "candidates: ");
        escape_plain(out, span_of(finding->event_ids.items[i]), ID_BYTES_SHOWN);
    }
    if (finding->event_ids.count > most) {
        buffer_printf(out, " and %zu more", finding->event_ids.count - most);
    }
}
