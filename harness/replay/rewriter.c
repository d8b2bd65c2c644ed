#include "replay/rewriter.h"

#include <assert.h>

#include "events/event_encoder.h"

void rewriter_free(struct rewriter *rewriter)
{
    event_decoders_release(&rewriter->decoders);
    buffer_free(&rewriter->text);
    buffer_free(&rewriter->bytes);
    buffer_free(&rewriter->spare);
}

int64_t rewriter_unit_ms(const struct contract *contract)
{
    int64_t unit_ms = 1;
    for (size_t i = 0; i < contract->metric_count; i++) {
        const struct metric *metric = &contract->metrics[i];
        /* A query may have windows of its own, which its timescale stands for. */
        int64_t step_ms =
            metric->query != NULL || grid_has_windows(&metric->grid) ? metric->drill_grid.every_ms : 1;
        assert(step_ms > 0 && unit_ms > 0);
        int64_t divisor = unit_ms;
        for (int64_t rest = step_ms; rest != 0;) {
            int64_t next = divisor % rest;
            divisor = rest;
            rest = next;
        }
        unit_ms = (int64_t)LESSER((int128)(unit_ms / divisor) * step_ms, (int128)TIME_LAST_MS);
    }
    return unit_ms;
}

static bool check_windows(struct rewriter *rewriter, int64_t time_ms, struct error *error)
{
    const struct contract *contract = rewriter->setup->contract;
    int64_t shift_ms = rewriter->shift_ms;
    if (time_ms >= rewriter->checked_from_ms && time_ms < rewriter->checked_to_ms) {
        return true;
    }
    if (time_ms + shift_ms < TIME_FIRST_MS || time_ms + shift_ms > TIME_LAST_MS) {
        return error_set(error, "an event would be moved out of the years 1 to 9999");
    }
    int64_t from_ms = TIME_NONE;
    int64_t to_ms = INT64_MAX;
    for (size_t i = 0; i < contract->metric_count; i++) {
        const struct grid *grid = &contract->metrics[i].grid;
        if (!grid_has_windows(grid)) {
            continue;
        }
        int64_t start_ms = grid_floor(grid, time_ms);
        if (grid_floor(grid, time_ms + shift_ms) != start_ms + shift_ms ||
            grid_end(grid, start_ms + shift_ms) != grid_end(grid, start_ms) + shift_ms) {
            struct arena arena = {0};
            error_write(
                error, ERROR_INPUT, "the window of %s at %s would not land on a window, as %s",
                contract->metrics[i].name, calendar_text(&arena, start_ms),
                grid->size_months > 0
                    ? "months differ in length; choose a shift of whole years, in days"
                    : "its zone changes its clocks between the two; choose a shift to the same season");
            arena_free(&arena);
            return false;
        }
        from_ms = GREATER(from_ms, start_ms);
        to_ms = LESSER(to_ms, grid_next(grid, time_ms));
    }
    rewriter->checked_from_ms = from_ms;
    rewriter->checked_to_ms = to_ms;
    return true;
}

static bool write_epoch(struct buffer *out, enum time_style style, struct span text, int64_t shift_ms)
{
    struct decimal shift = style == TIME_EPOCH_S    ? decimal_trim((struct decimal){shift_ms, 3})
                           : style == TIME_EPOCH_US ? (struct decimal){(int128)shift_ms * 1000, 0}
                           : style == TIME_EPOCH_NS ? (struct decimal){(int128)shift_ms * 1000000, 0}
                                                    : decimal_of(shift_ms);
    struct decimal number;
    if (decimal_parse(text, &number) != DECIMAL_OK || !decimal_add(number, shift, &number)) {
        return false;
    }
    decimal_write(out, number);
    return true;
}

static bool write_iso(struct buffer *out, struct span text, int64_t shift_ms)
{
    const size_t date_length = strlen("2026-03-01");
    const size_t length = strlen("2026-03-01T00:00:00");
    int64_t local_ms = 0;
    if (text.length < length ||
        !timestamp_parse(&(struct time_format){TIME_ISO8601}, (struct span){text.data, length}, &local_ms) ||
        local_ms + shift_ms < TIME_FIRST_MS || local_ms + shift_ms > TIME_LAST_MS) {
        return false;
    }
    calendar_write(out, local_ms + shift_ms, false);
    out->length = length;
    out->data[date_length] = text.data[date_length];
    buffer_add(out, span_after(text, length));
    return true;
}

/* A pipeline's bug may lie in how it reads an offset or a fraction, so a time keeps its format. */
static bool write_shifted_time(struct rewriter *rewriter, const struct event *event, int index,
                               struct value *value)
{
    const struct field *field = &event->input->fields[index];
    const struct value *old = &event->values[index];
    int64_t wanted_ms =
        (index == event->input->time ? event->time_ms : (int64_t)event->numbers[index].units) +
        rewriter->shift_ms;
    int64_t read_ms = 0;
    struct buffer *text = &rewriter->text;
    text->length = 0;
    if ((write_iso(text, old->text, rewriter->shift_ms) ||
         write_epoch(text, field->format.style, old->text, rewriter->shift_ms)) &&
        timestamp_parse(&field->format, buffer_span(text), &read_ms) && read_ms == wanted_ms) {
        *value = (struct value){old->kind, buffer_span(text)};
        return true;
    }
    *value = event_time_value(field, wanted_ms, text);
    return timestamp_parse(&field->format, value->text, &read_ms) && read_ms == wanted_ms;
}

static bool shift_field(struct rewriter *rewriter, struct record *record, int field, struct error *error)
{
    const struct input *input = &rewriter->setup->contract->inputs[record->input];
    const char *path = input->fields[field].path;
    struct event event;
    struct value value;
    if (strcmp(path, "@timestamp") == 0) {
        return true;
    }
    if (!event_decoders_decode(&rewriter->decoders, record, &event, error)) {
        return false;
    }
    if (field != input->time && (event.values == NULL || decimal_is_null(event.numbers[field]))) {
        return true;
    }
    /* The record may lie in the buffer that the last field was written to. */
    struct buffer in_use = rewriter->bytes;
    rewriter->bytes = rewriter->spare;
    rewriter->spare = in_use;
    if (!write_shifted_time(rewriter, &event, field, &value)) {
        return error_set(error, "the format of %s cannot state a time that is moved so far", path);
    }
    return event_replace(&event, field, &value, record, &rewriter->bytes) ||
           error_set(error, "only a time in the record's value or its Kafka timestamp can be moved, not %s",
                     path);
}

/* A query may compare any of an event's times with another. */
static bool shift_fields(struct rewriter *rewriter, struct record *record, struct error *error)
{
    const struct contract *contract = rewriter->setup->contract;
    const struct input *input = &contract->inputs[record->input];
    bool ok = true;
    for (int i = 0; ok && i < (int)input->field_count; i++) {
        bool is_queried = input->fields[i].type == FIELD_TIMESTAMP && input->fields[i].lookup < 0 &&
                          contract_has_query(contract);
        ok = (i != input->time && !is_queried) || shift_field(rewriter, record, i, error);
    }
    return ok;
}

static bool shift(struct rewriter *rewriter, struct step *step, struct error *error)
{
    struct record *record = &step->record;
    if (step->event_time_ms != TIME_NONE) {
        if (!check_windows(rewriter, step->event_time_ms, error) || !shift_fields(rewriter, record, error)) {
            return false;
        }
        step->event_time_ms += rewriter->shift_ms;
    }
    step->due_ms += step->due_ms != TIME_NONE ? rewriter->shift_ms : 0;
    if (record->timestamp_ms >= 0 && record->timestamp_ms <= TIME_LAST_MS) {
        /* A time of sending that is moved into the future is one that brokers refuse. */
        bool is_event_time = rewriter->setup->scenario->traffic.timestamp == TIMESTAMP_EVENT;
        int64_t moved_ms = record->timestamp_ms + rewriter->shift_ms;
        record->timestamp_ms =
            is_event_time || (moved_ms > 0 && moved_ms <= rewriter->now_ms) ? moved_ms : TIME_NONE;
    }
    return true;
}

bool rewriter_apply(struct rewriter *rewriter, struct step *step, struct error *error)
{
    return rewriter->shift_ms == 0 || shift(rewriter, step, error) || error_prefix(error, "--shift");
}
