#include "truth/normaliser.h"

#include "base/pack.h"
#include "wire/json/scan.h"

static bool may_be_epoch_ms(const struct columns *columns, size_t column)
{
    return columns->query.truth == TRUTH_COMMAND && columns->input.fields[column].type == FIELD_INTEGER;
}

struct normaliser normaliser_of(const struct columns *columns)
{
    struct normaliser normaliser = {columns, columns->has_lists};
    for (size_t i = 0; i < columns->input.field_count; i++) {
        normaliser.has_work |= columns->rules[i].time_part != TIME_PART_NONE || may_be_epoch_ms(columns, i);
    }
    return normaliser;
}

void normaliser_release(struct normaliser *normaliser)
{
    buffer_free(&normaliser->row);
    buffer_free(&normaliser->value);
    arena_free(&normaliser->scratch);
}

/* Connect and Debezium write a date as days since 1970. Read as milliseconds, all are within its first day.
 */
static void write_date(struct buffer *out, struct span text)
{
    int64_t number = 0;
    if (timestamp_parse(&(struct time_format){TIME_ISO8601}, text, &number) && llabs(number) < DAY_MS &&
        calendar_is_time(number * DAY_MS)) {
        calendar_write(out, number * DAY_MS, false);
    }
}

static void write_time_of_day(struct buffer *out, struct span text, struct arena *scratch)
{
    int64_t time_ms = 0;
    if (span_to_integer(text, &time_ms)
            ? time_ms >= 0 && time_ms < DAY_MS
            : timestamp_parse(&(struct time_format){TIME_ISO8601},
                              span_of(arena_printf(scratch, "1970-01-01T%.*s", SPAN_ARGS(text))), &time_ms)) {
        timestamp_write(out, &(struct time_format){TIME_PATTERN, time_ms % SECOND_MS != 0 ? "%T.%f" : "%T"},
                        time_ms);
    }
}

/* Writes nothing if the text stays as it is. */
static void write_value(struct normaliser *normaliser, size_t column, struct span text)
{
    const struct columns *columns = normaliser->columns;
    const struct column_rule *rule = &columns->rules[column];
    struct buffer *out = &normaliser->value;
    struct value list;
    int64_t time_ms = 0;
    if (rule->list != NULL) {
        if (json_parse(text, 0, &list, &normaliser->scratch) == NULL && list.kind == VALUE_ARRAY) {
            field_writer_add(&(struct field_writer){&columns->leaf_input, out, &normaliser->scratch},
                             rule->list, &list);
        }
    } else if (rule->time_part == TIME_PART_DATE) {
        write_date(out, text);
    } else if (rule->time_part == TIME_PART_CLOCK) {
        write_time_of_day(out, text, &normaliser->scratch);
    } else if (may_be_epoch_ms(columns, column) &&
               timestamp_parse(&(struct time_format){TIME_ISO8601}, text, &time_ms)) {
        buffer_add_integer(out, time_ms);
    }
}

struct span normalise_row(struct normaliser *normaliser, struct span packed)
{
    if (!normaliser->has_work) {
        return packed;
    }
    struct unpacker in = unpacker_of(packed);
    normaliser->row.length = 0;
    arena_reset(&normaliser->scratch);
    for (size_t i = 0; i < normaliser->columns->input.field_count; i++) {
        struct span text = unpack_span(&in);
        normaliser->value.length = 0;
        if (text.data != NULL) {
            write_value(normaliser, i, text);
        }
        pack_span(&normaliser->row, normaliser->value.length > 0 ? buffer_span(&normaliser->value) : text);
    }
    return buffer_span(&normaliser->row);
}
