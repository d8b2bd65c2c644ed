#include "events/change_splitter.h"

#include "wire/json/write.h"

static bool read_envelope(struct change_reader **reader, const struct input *input,
                          const struct record *record, struct change_envelope *envelope, struct error *error)
{
    *reader = *reader != NULL ? *reader : change_reader_new(input);
    return change_reader_read(*reader, record, envelope, error);
}

static bool pass_on(const struct change_splitter *splitter, struct record record, bool changes_key,
                    struct error *error)
{
    record.marks |= MARK_SPLIT;
    bool ok = splitter->sink.take(splitter->sink.context, &record, error);
    record.marks |= MARK_FURTHER_CHANGE | MARK_OLD_KEY;
    return ok && (!changes_key || splitter->sink.take(splitter->sink.context, &record, error));
}

/* Each further row becomes a message with that row alone. */
static bool pass_further_rows(struct change_splitter *splitter, const struct record *record,
                              const struct change_envelope *whole, struct error *error)
{
    const struct input *input = &splitter->contract->inputs[record->input];
    struct buffer *out = &splitter->message;
    struct json_items rows = json_items_of(&whole->rows);
    struct json_items old_rows = json_items_of(&whole->old_rows);
    struct value row;
    struct span name;
    bool ok = true;
    arena_reset(&splitter->scratch);
    for (bool is_first = true; ok && json_items_next(&rows, &name, &row, &splitter->scratch);
         is_first = false) {
        struct value old_row = {VALUE_NULL};
        (void)json_items_next(&old_rows, &name, &old_row, &splitter->scratch);
        if (is_first) {
            continue;
        }
        out->length = 0;
        buffer_add_char(out, '{');
        json_put_text(out, "type",
                      whole->operation == OPERATION_SNAPSHOT ? "init" : operation_names[whole->operation]);
        json_put_span(out, "table", whole->change.table);
        json_put_integer(out, "es", GREATER(whole->change.stamp.time_ms, 0));
        json_open(out, "data", '[');
        json_write_value(out, &row);
        buffer_add_text(out, "],\"old\":[");
        json_write_value(out, &old_row);
        buffer_add_text(out, "]}");
        struct record single = *record;
        struct change_envelope envelope;
        single.value = buffer_span(out);
        single.marks |= MARK_FURTHER_CHANGE;
        ok = read_envelope(&splitter->row_readers[record->input], input, &single, &envelope, error) &&
             pass_on(splitter, single, envelope.changes_key, error);
    }
    return ok;
}

static bool take(void *context, const struct record *record, struct error *error)
{
    struct change_splitter *splitter = context;
    const struct input *input =
        &splitter->contract->inputs[LESSER(record->input, splitter->contract->input_count - 1)];
    struct change_envelope envelope;
    struct error told_when_decoded;
    if (input->changes == CHANGES_NONE || input->changes == CHANGES_UPSERT || input->index != record->input ||
        (record->marks & MARK_SPLIT) != 0 ||
        !read_envelope(&splitter->readers[record->input], input, record, &envelope, &told_when_decoded) ||
        envelope.operation == OPERATION_NONE || !envelope.change.has_more) {
        return splitter->sink.take(splitter->sink.context, record, error);
    }
    return pass_on(splitter, *record, envelope.changes_key, error) &&
           pass_further_rows(splitter, record, &envelope, error);
}

struct record_sink change_splitter_input(struct change_splitter *splitter)
{
    bool has_changes = false;
    for (size_t i = 0; i < splitter->contract->input_count; i++) {
        has_changes |= splitter->contract->inputs[i].changes != CHANGES_NONE;
    }
    return has_changes ? (struct record_sink){take, splitter} : splitter->sink;
}

void change_splitter_release(struct change_splitter *splitter)
{
    for (size_t i = 0; i < INPUTS_MAX; i++) {
        change_reader_free(splitter->readers[i]);
        change_reader_free(splitter->row_readers[i]);
    }
    buffer_free(&splitter->message);
    arena_free(&splitter->scratch);
}
