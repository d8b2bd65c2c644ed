#include "report/text/cell.h"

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

void cell_finding_text(struct buffer *out, const struct finding *finding)
{
    bool has_window = finding->cell.window.start_ms != TIME_NONE;
    if (has_window) {
        calendar_write(out, finding->cell.window.start_ms, false);
    }
    buffer_add_text(out, has_window && finding->cell.group.length > 0 ? " " : "");
    cell_group_text(out, finding->metric, finding->cell.group);
    buffer_add_text(out, has_window || finding->cell.group.length > 0 ? ": " : "");
    const struct decimal *expected = finding->expected;
    const struct decimal *observed = finding->observed;
    if (expected == NULL && observed == NULL) {
        return;
    }
    bool both = expected != NULL && observed != NULL;
    bool any_differs = false;
    const struct metric *metric = finding->metric;
    for (size_t i = 0; both && i < figures_count(metric); i++) {
        any_differs |= !figures_are_same(metric, expected, observed, i);
    }
    const char *absent = observed == NULL        ? "no row"
                         : expected != NULL      ? ""
                         : metric->query != NULL ? "not expected"
                                                 : "no events";
    const char *separator = both ? "" : observed == NULL ? ", for " : ", but ";
    buffer_add_text(out, both && figures_count(metric) == 0 ? "another number of such rows" : absent);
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
