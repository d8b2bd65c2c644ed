#include "infer/sample_column.h"

#include <ctype.h>

enum {
    FORMATS_TRIED = 20
};

static void settle_type(struct sample_column *column)
{
    column->least = column->most = DECIMAL_NULL;
    column->type = event_sample_is_most(column->numbers, column->filled)    ? FIELD_INTEGER
                   : event_sample_is_most(column->booleans, column->filled) ? FIELD_BOOLEAN
                   : column->numbers + column->booleans == 0                ? FIELD_STRING
                                                                            : FIELD_ANY;
    for (uint32_t i = 0; sample_column_is_numeric(column) && i < interner_count(&column->values); i++) {
        struct decimal number;
        if (decimal_parse(interner_key(&column->values, i), &number) == DECIMAL_OK) {
            bool first = decimal_is_null(column->least);
            column->type = number.scale > 0 ? FIELD_DECIMAL : column->type;
            column->least = first || decimal_compare(number, column->least) < 0 ? number : column->least;
            column->most = first || decimal_compare(number, column->most) > 0 ? number : column->most;
        }
    }
}

static struct time_format format_named(const char *name)
{
    for (int style = 0; time_style_names[style] != NULL; style++) {
        if (strcmp(time_style_names[style], name) == 0) {
            return (struct time_format){(enum time_style)style};
        }
    }
    return (struct time_format){TIME_PATTERN, name};
}

static size_t count_times(const struct sample_column *column, const struct time_format *format)
{
    size_t count = 0;
    for (size_t i = 0; i < column->cells.count; i++) {
        int64_t time_ms = 0;
        struct span cell = sample_column_cell(column, i);
        count += cell.data != NULL && timestamp_parse(format, cell, &time_ms);
    }
    return count;
}

static void settle_time(struct sample_column *column)
{
    /* ISO 8601 would be generated with a T and a Z, which a job written for these might not take. */
    static const char *const zoneless[] = {"%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S.%f",
                                           "%Y-%m-%dT%H:%M:%S.%f"};
    size_t best = 0;
    size_t distinct = interner_count(&column->values);
    for (size_t i = 0; i < distinct && best < column->filled; i += distinct / FORMATS_TRIED + 1) {
        const char *name = timestamp_guess_format(interner_key(&column->values, (uint32_t)i));
        struct time_format format = format_named(name != NULL ? name : "");
        size_t count = name != NULL ? count_times(column, &format) : 0;
        column->format = count > best ? format : column->format;
        best = GREATER(best, count);
    }
    column->is_time = event_sample_is_most(best, column->filled);
    for (size_t i = 0; column->is_time && column->format.style == TIME_ISO8601 && i < COUNT_OF(zoneless);
         i++) {
        struct time_format format = format_named(zoneless[i]);
        column->format = count_times(column, &format) == best ? format : column->format;
    }
}

void sample_column_settle(struct sample_column *column, struct arena *arena)
{
    settle_type(column);
    settle_time(column);
    struct time_format shifted = column->format;
    shifted.zone = zone_fixed(arena, HOUR_MS);
    column->parsed = arena_new(arena, interner_count(&column->values), sizeof *column->parsed);
    for (uint32_t i = 0; i < interner_count(&column->values); i++) {
        struct span text = interner_key(&column->values, i);
        struct sample_value *parsed = &column->parsed[i];
        struct decimal number;
        int64_t time_ms = 0;
        *parsed = (struct sample_value){(double)NAN, 0, TIME_NONE};
        if (sample_column_is_numeric(column) && decimal_parse_nearest(text, &number)) {
            parsed->number = strtod(text.data, NULL);
            parsed->last_place = number.scale > 0 ? pow(10, -number.scale) : 0;
        }
        if (column->is_time && timestamp_parse(&column->format, text, &time_ms)) {
            parsed->time_ms = time_ms;
            column->is_local_time = timestamp_parse(&shifted, text, &time_ms) && time_ms != parsed->time_ms;
        }
    }
}

int64_t sample_column_bound(const struct sample_column *column, size_t record)
{
    int64_t time_ms = sample_column_time(column, record);
    return time_ms + (time_ms % SECOND_MS == SECOND_MS - 1);
}

struct span sample_column_cell(const struct sample_column *column, size_t record)
{
    return record < column->cells.count && column->cells.items[record] != INTERNER_ABSENT
               ? interner_key(&column->values, column->cells.items[record])
               : (struct span){0};
}

bool sample_name_says(const char *name, const char *words)
{
    for (const char *at = name; *at != '\0';) {
        const char *end = at + 1;
        while (isalnum((unsigned char)*at) && isalnum((unsigned char)*end) &&
               !(islower((unsigned char)end[-1]) && isupper((unsigned char)*end))) {
            end++;
        }
        for (struct span rest = span_of(words); rest.data != NULL;) {
            struct span word = span_split(&rest, ' ');
            if (word.length == (size_t)(end - at) && strncasecmp(at, word.data, word.length) == 0) {
                return true;
            }
        }
        at = end;
    }
    return false;
}

bool sample_column_is_code(const struct sample_column *column)
{
    size_t length = strlen(column->leaf);
    return sample_column_says(column, "id uuid guid no") ||
           (length > 4 && strcasecmp(column->leaf + length - 2, "id") == 0 &&
            !sample_column_says(column,
                                "paid unpaid prepaid repaid valid invalid bid grid void liquid humid"));
}

bool sample_column_is_bookkeeping(const struct sample_column *column)
{
    return sample_column_says(column, "version revision metric updated") ||
           strncmp(column->leaf, "__", 2) == 0;
}
