#include "sql/times.h"

#include <ctype.h>

enum part {
    YEAR,
    MONTH,
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    FRACTION,
    HALF_DAY,
    OFFSET,
    PART_COUNT
};

#define OFFSET_FORM "[Zz]|(?i:utc|gmt)(?:[+-][0-9]{2}(?::?[0-9]{2})?)?|[+-][0-9]{2}(?::?[0-9]{2})?"
#define MONTH_STEMS "jan feb mar apr may jun jul aug sep oct nov dec"

/* A regular expression, and which of its groups holds each part. */
struct form {
    struct buffer expression;
    int groups[PART_COUNT];
    char directives[PART_COUNT];
    int group_count;
};

static const struct {
    const char *directives;
    enum part part;
    const char *expression;
} pieces[] = {
    {"Y", YEAR, "([0-9]{4})"},        {"y", YEAR, "([0-9]{2})"},           {"m", MONTH, "([0-9]{1,2})"},
    {"bB", MONTH, "([A-Za-z]{3,9})"}, {"de", DAY, " ?([0-9]{1,2})"},       {"HI", HOUR, "([0-9]{1,2})"},
    {"M", MINUTE, "([0-9]{1,2})"},    {"S", SECOND, "([0-9]{1,2})"},       {"f", FRACTION, "([0-9]+)"},
    {"p", HALF_DAY, "([AaPp])[Mm]"},  {"zZ", OFFSET, "(" OFFSET_FORM ")"},
};

static void add_piece(struct form *form, char directive)
{
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        if (strchr(pieces[i].directives, directive) != NULL) {
            buffer_add_text(&form->expression, pieces[i].expression);
            form->groups[pieces[i].part] = ++form->group_count;
            form->directives[pieces[i].part] = directive;
        }
    }
}

static void add_pattern(struct form *form, const char *pattern, bool fraction_follows)
{
    for (const char *at = pattern; *at != '\0'; at++) {
        if (*at != '%' || *++at == '%') {
            buffer_printf(&form->expression, ispunct((unsigned char)*at) ? "\\%c" : "%c", *at);
        } else if (*at == 'F' || *at == 'T' || *at == 'R') {
            add_pattern(form, *at == 'F' ? "%Y-%m-%d" : *at == 'T' ? "%H:%M:%S" : "%H:%M", at[1] == '.');
        } else if (*at == 'a' || *at == 'A') {
            buffer_add_text(&form->expression, "[A-Za-z]{3,9}");
        } else {
            add_piece(form, *at);
            if (*at == 'S' && at[1] != '.' && !fraction_follows && form->groups[FRACTION] == 0) {
                buffer_add_text(&form->expression, "(?:[.]");
                add_piece(form, 'f');
                buffer_add_text(&form->expression, ")?");
            }
        }
    }
}

static struct form form_of(const struct time_format *format)
{
    struct form form = {0};
    buffer_add_char(&form.expression, '^');
    if (format->style == TIME_PATTERN) {
        add_pattern(&form, format->pattern, false);
    } else {
        buffer_add_text(&form.expression,
                        "([0-9]{4})-([0-9]{2})-([0-9]{2})(?:[Tt ]([0-9]{2}):([0-9]{2})"
                        "(?::([0-9]{2})(?:[.,]([0-9]+))?)?(?: ?(" OFFSET_FORM ")(?:\\[.+\\])?)?)?");
        for (int part = YEAR; part < PART_COUNT; part++) {
            form.groups[part] = part == HALF_DAY ? 0 : ++form.group_count;
        }
    }
    buffer_add_char(&form.expression, '$');
    return form;
}

/* An absent part reads as 0. */
static const char *number_of(struct sql_script *script, const char *text)
{
    return SQL(script, "CAST('0' || %s AS BIGINT)", text);
}

static const char *write_date(struct sql_script *script, const struct form *form, const char *const *parts)
{
    const char *year = parts[YEAR];
    const char *month = parts[MONTH];
    if (form->directives[YEAR] == 'y') {
        year = SQL(script, "CASE WHEN %s < '69' THEN '20' ELSE '19' END || %s", year, year);
    }
    if (tolower(form->directives[MONTH]) == 'b') {
        month = SQL(script, "CAST(%s AS STRING)",
                    script_fill(script, script->dialect->quotient,
                                SQL(script, "instr('" MONTH_STEMS "', lower(left(%s, 3))) + 3", month), "4"));
    }
    return SQL(script, "%s || '-' || %s || '-' || %s", year, month, parts[DAY]);
}

static const char *write_local(struct sql_script *script, const struct form *form, const char *const *parts)
{
    const char *hour = number_of(script, parts[HOUR]);
    const char *minute = number_of(script, parts[MINUTE]);
    const char *second = number_of(script, parts[SECOND]);
    bool twelve_hour = form->directives[HOUR] == 'I';
    return SQL(script,
               "CASE WHEN %s BETWEEN %s AND %s < 60 AND %s <= 60\n"
               "      THEN CAST(%s AS BIGINT) * 86400000\n"
               "        + (%s) * 3600000 + %s * 60000 + least(%s, 59) * 1000\n"
               "        + CAST(left(%s || '000', 3) AS BIGINT) END",
               hour, twelve_hour ? "1 AND 12" : "0 AND 23", minute, second,
               script_fill(script, script->dialect->day_number, write_date(script, form, parts), NULL),
               twelve_hour ? SQL(script, "%s %% 12 + CASE WHEN upper(%s) = 'P' THEN 12 ELSE 0 END", hour,
                                 parts[HALF_DAY])
                           : hour,
               minute, second, parts[FRACTION]);
}

/* The offset by which a local time is read: for a repeated or a skipped one, that before the change. */
static const char *join_zone(struct sql_script *script, int field)
{
    const struct zone *zone = script->input->fields[field].format.zone;
    LIST(struct stretch) stretches = {0};
    struct zone_period period = zone_period_at(zone, SQL_FIRST_MS);
    LIST_PUSH(stretches, (struct stretch){TIME_FIRST_MS - DAY_MS, TIME_LAST_MS + DAY_MS, {period.offset_ms}});
    while (period.end_ms < SQL_LAST_MS) {
        struct zone_period next = zone_period_at(zone, period.end_ms);
        int64_t change_ms = period.end_ms + GREATER(period.offset_ms, next.offset_ms);
        stretches.items[stretches.count - 1].to_ms = change_ms;
        LIST_PUSH(stretches, (struct stretch){change_ms, TIME_LAST_MS + DAY_MS, {next.offset_ms}});
        period = next;
    }
    const char *offset = SQL(script, "(%lld)", (long long)period.offset_ms);
    if (stretches.count > 1) {
        script_join_stretches(script, script_column(script, field, "zone"),
                              script_column(script, field, "local"), stretches.items, stretches.count);
        offset = script_column(script, field, "zone_0");
    }
    free(stretches.items);
    return offset;
}

static const char *read_text_time(struct sql_script *script, int field)
{
    static const char *const names[PART_COUNT] = {"year",   "month",    "day",  "hour",  "minute",
                                                  "second", "fraction", "half", "offset"};
    struct form form = form_of(&script->input->fields[field].format);
    const char *expression = script_text(script, buffer_span(&form.expression));
    buffer_free(&form.expression);
    const char *parts[PART_COUNT];
    const char *columns = "*";
    for (int part = YEAR; part < PART_COUNT; part++) {
        parts[part] = form.groups[part] == 0 ? "''" : script_column(script, field, names[part]);
        if (form.groups[part] != 0) {
            columns = script_list(script, columns,
                                  SQL(script, "regexp_extract(%s, %s, %d) AS %s",
                                      script_column(script, field, "text"), expression, form.groups[part],
                                      parts[part]));
        }
    }
    script_step(script, columns, "");
    const char *local = script_column(script, field, "local");
    script_step(script, SQL(script, "*,\n    %s AS %s", write_local(script, &form, parts), local), "");
    const char *offset = parts[OFFSET];
    const char *hours = number_of(script, SQL(script, "regexp_extract(%s, '[+-]([0-9]{2})', 1)", offset));
    const char *minutes =
        number_of(script, SQL(script, "regexp_extract(%s, '[0-9]{2}:?([0-9]{2})', 1)", offset));
    return SQL(script,
               "%s - CASE WHEN %s = '' THEN %s\n      WHEN %s < 24 AND %s < 60\n"
               "      THEN CASE WHEN instr(%s, '-') > 0 THEN -60000 ELSE 60000 END * (%s * 60 + %s) END",
               local, offset, join_zone(script, field), hours, minutes, offset, hours, minutes);
}

static const char *read_epoch(struct sql_script *script, int field)
{
    static const char *const factors[] = {[TIME_EPOCH_S] = "1000",
                                          [TIME_EPOCH_MS] = "1",
                                          [TIME_EPOCH_US] = "0.001",
                                          [TIME_EPOCH_NS] = "0.000001"};
    const char *text = script_column(script, field, "text");
    return SQL(script,
               "CASE WHEN %s\n      THEN TRY_CAST(floor(TRY_CAST(%s AS DECIMAL(30, 9)) * %s) AS BIGINT) END",
               script_fill(script, script->dialect->matches, text, SQL_NUMBER), text,
               factors[script->input->fields[field].format.style]);
}

void times_read(struct sql_script *script, int field)
{
    const char *time = timestamp_is_number(&script->input->fields[field].format)
                           ? read_epoch(script, field)
                           : read_text_time(script, field);
    const char *instant = script_column(script, field, "instant");
    script_step(script, SQL(script, "*,\n    %s AS %s", time, instant), "");
    script_step(script,
                SQL(script, "*, CASE WHEN %s BETWEEN %lld AND %lld THEN %s END AS %s", instant,
                    (long long)TIME_FIRST_MS, (long long)TIME_LAST_MS, instant,
                    script_column(script, field, "number")),
                "");
}
