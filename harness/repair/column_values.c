/* The part of repair/columns.h that spells a row's values as the table's other rows have them. */
#include "compare/cell_view.h"
#include "recompute/figures.h"
#include "repair/columns.h"

static bool spell_time(const struct repair_column *column, int64_t time_ms, struct buffer *scratch,
                       struct value *value, struct error *error)
{
    if (!time_spelling_write(scratch, &column->spelling, time_ms)) {
        return error_set(error, "the column %s cannot hold a time of this repair: '%s' would read as another",
                         column->name, buffer_text(scratch));
    }
    bool is_number = timestamp_is_number(&column->spelling.format) && column->sample.kind != VALUE_STRING;
    *value = (struct value){is_number ? VALUE_NUMBER : VALUE_STRING, buffer_span(scratch)};
    return true;
}

static struct value spell_number(const struct repair_column *column, struct decimal number,
                                 struct buffer *scratch)
{
    if (decimal_is_null(number)) {
        return (struct value){VALUE_NULL};
    }
    decimal_write(scratch, number);
    return (struct value){column->sample.kind == VALUE_STRING ? VALUE_STRING : VALUE_NUMBER,
                          buffer_span(scratch)};
}

static struct value spell_status(const struct repair_column *column, enum row_status status,
                                 struct buffer *scratch)
{
    if (status == STATUS_UNSTATED) {
        return (struct value){VALUE_NULL};
    }
    bool in_capitals = column->sample.text.length > 1 && column->sample.text.data[1] < 'a';
    for (const char *letter = row_status_names[status]; *letter != '\0'; letter++) {
        buffer_add_char(scratch, (char)(in_capitals ? *letter - 'a' + 'A' : *letter));
    }
    return (struct value){VALUE_STRING, buffer_span(scratch)};
}

static struct span group_value(struct span group, size_t index)
{
    struct unpacker in = unpacker_of(group);
    for (; index > 0; index--) {
        (void)unpack_span(&in);
    }
    return unpack_span(&in);
}

static bool spell_field(const struct repair_column *column, struct span text, struct buffer *scratch,
                        struct value *value, struct error *error)
{
    const struct field *field = column->field;
    int64_t time_ms = 0;
    if (column->is_time && timestamp_parse(&(struct time_format){TIME_ISO8601}, text, &time_ms)) {
        return spell_time(column, time_ms, scratch, value, error);
    }
    *value = (struct value){text.data != NULL ? VALUE_STRING : VALUE_NULL, text};
    bool is_text =
        text.data == NULL || column->sample.kind == VALUE_STRING ||
        (value_is_null(&column->sample) && !field_is_numeric(field) && field->type != FIELD_BOOLEAN);
    struct decimal number;
    if (!is_text && (span_is(text, "true") || span_is(text, "false"))) {
        *value = column->sample.kind == VALUE_NUMBER
                     ? (struct value){VALUE_NUMBER, span_of(span_is(text, "true") ? "1" : "0")}
                     : (struct value){VALUE_BOOLEAN, text};
    } else if (!is_text && decimal_parse(text, &number) == DECIMAL_OK) {
        /* A group such as 007 is no number, though it reads as one. */
        decimal_write(scratch, decimal_trim(number));
        value->kind = span_equal(text, buffer_span(scratch)) ? VALUE_NUMBER : VALUE_STRING;
    }
    return true;
}

bool repair_columns_value(const struct repair_columns *columns, const struct repair_column *column,
                          const struct rebuilt_row *row, struct buffer *scratch, struct value *value,
                          struct error *error)
{
    const struct comparison *comparison = columns->comparison;
    struct window window = cell_at(comparison, row->cell).key.window;
    scratch->length = 0;
    switch (column->role) {
    case ROLE_START:
    case ROLE_END:
        return spell_time(column,
                          column->role == ROLE_START ? window.start_ms : window.end_ms - column->end_short_ms,
                          scratch, value, error);
    case ROLE_GROUP:
        return spell_field(column, group_value(cell_at(comparison, row->cell).key.group, column->index),
                           scratch, value, error);
    case ROLE_METRIC:
        *value = (struct value){VALUE_STRING, span_of(comparison->metric->name)};
        return true;
    case ROLE_STATUS:
        *value = spell_status(column, row->status, scratch);
        return true;
    case ROLE_MEASURE:
        if (column->field != NULL) {
            return spell_field(column, figures_text(comparison->metric, row->figures, column->index, scratch),
                               scratch, value, error);
        }
        *value = spell_number(column, row->figures[column->index], scratch);
        return true;
    case ROLE_VERSION:
        break;
    }
    if (column->is_time && !decimal_is_null(row->version)) {
        return spell_time(column, (int64_t)row->version.units, scratch, value, error);
    }
    *value = spell_number(column, row->version, scratch);
    return true;
}
