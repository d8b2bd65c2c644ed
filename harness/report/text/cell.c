#include "report/text/cell.h"

#include "base/pack.h"
#include "base/text.h"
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
    for (size_t i = 0; i < metric->measure_count; i++) {
        json_put_decimal(out, metric->measures[i].name, values[i]);
    }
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
    for (size_t i = 0; both && i < finding->metric->measure_count; i++) {
        any_differs |= !decimal_same(expected[i], observed[i]);
    }
    const char *separator = observed == NULL ? "no row, for " : expected == NULL ? "no events, but " : "";
    for (size_t i = 0; i < finding->metric->measure_count; i++) {
        if (any_differs && decimal_same(expected[i], observed[i])) {
            continue;
        }
        buffer_printf(out, "%s%s ", separator, finding->metric->measures[i].name);
        decimal_write(out, observed != NULL ? observed[i] : expected[i]);
        if (any_differs) {
            buffer_add_text(out, ", not ");
            decimal_write(out, expected[i]);
        }
        separator = "; ";
    }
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
