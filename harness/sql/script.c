#include "sql/script.h"

#include <ctype.h>

/* About 100 days. A join on equal buckets is a hash join, where one on ranges alone tries every pair. */
#define BUCKET_MS (INT64_C(1) << 33)

const char *script_view(struct sql_script *script, const char *kind)
{
    return script->input->is_one_of_several ? SQL(script, "%s_%s", kind, script->input->name) : kind;
}

void script_open_view(struct sql_script *script, const char *name, const char *source)
{
    script->steps = 0;
    buffer_printf(script->out, "\nCREATE OR REPLACE TEMPORARY VIEW %s AS\nWITH step_0 AS (SELECT * FROM %s)",
                  name, source);
}

void script_step(struct sql_script *script, const char *columns, const char *rest)
{
    script->steps++;
    buffer_printf(script->out, ",\nstep_%d AS (\n  SELECT %s\n  FROM step_%d%s%s)", script->steps, columns,
                  script->steps - 1, rest[0] != '\0' ? "\n  " : "", rest);
}

void script_close_view(struct sql_script *script, const char *columns, const char *rest)
{
    buffer_printf(script->out, "\nSELECT %s\nFROM step_%d%s%s;\n", columns, script->steps,
                  rest[0] != '\0' ? "\n" : "", rest);
}

/* The index keeps apart paths that differ only in case or punctuation. */
const char *script_column(struct sql_script *script, int field, const char *part)
{
    char word[32] = "";
    const char *path = script->input->fields[field].path;
    for (size_t i = 0; path[i] != '\0' && i + 1 < sizeof word; i++) {
        word[i] = isalnum((unsigned char)path[i]) ? path[i] : '_';
    }
    return SQL(script, "f%d_%s_%s", field, word, part);
}

const char *script_fill(struct sql_script *script, const char *template, const char *first,
                        const char *second)
{
    return dialect_fill(&script->arena, template, first, second);
}

const char *script_text(struct sql_script *script, struct span text)
{
    return dialect_text(script->dialect, &script->arena, text);
}

const char *script_number(struct sql_script *script, struct decimal number)
{
    struct buffer digits = {0};
    decimal_write(&digits, decimal_trim(number));
    const char *text = SQL(script, number.units < 0 ? "(%s)" : "%s", buffer_text(&digits));
    buffer_free(&digits);
    return text;
}

const char *script_trim(struct sql_script *script, const char *number, int places)
{
    return SQL(script,
               places > 0 ? "regexp_replace(CAST(%s AS STRING), '[.]?0+$', '')" : "CAST(%s AS STRING)",
               number);
}

const char *script_and(struct sql_script *script, const char *terms, const char *term)
{
    return terms == NULL ? term : SQL(script, "%s\n    AND %s", terms, term);
}

const char *script_list(struct sql_script *script, const char *items, const char *item)
{
    return items == NULL ? item : SQL(script, "%s,\n    %s", items, item);
}

static const char *bucket_of(struct sql_script *script, const char *time)
{
    return script_fill(
        script, script->dialect->quotient,
        SQL(script, "least(greatest(%s, %lld), %lld)", time, (long long)SQL_FIRST_MS, (long long)SQL_LAST_MS),
        SQL(script, "%lld", (long long)BUCKET_MS));
}

void script_join_stretches(struct sql_script *script, const char *name, const char *time,
                           const struct stretch *stretches, size_t count)
{
    struct buffer join = {0};
    buffer_printf(&join, "LEFT JOIN (\n    SELECT *, %s AS bucket FROM (VALUES",
                  script_fill(script, script->dialect->count_up, bucket_of(script, "from_ms"),
                              bucket_of(script, "to_ms")));
    for (size_t i = 0; i < count; i++) {
        const struct stretch *stretch = &stretches[i];
        buffer_printf(&join, "%s\n      (%lld, %lld, %lld, %lld, %lld)", i > 0 ? "," : "",
                      (long long)stretch->from_ms, (long long)stretch->to_ms, (long long)stretch->values[0],
                      (long long)stretch->values[1], (long long)stretch->values[2]);
    }
    buffer_printf(
        &join,
        ") AS t(from_ms, to_ms, a, b, c)) AS s\n  ON s.bucket = %s AND %s >= s.from_ms AND %s < s.to_ms",
        bucket_of(script, time), time, time);
    script_step(script,
                SQL(script,
                    "step_%d.*, CAST(s.a AS BIGINT) AS %s_0, CAST(s.b AS BIGINT) AS %s_1, "
                    "CAST(s.c AS BIGINT) AS %s_2",
                    script->steps, name, name, name),
                buffer_text(&join));
    buffer_free(&join);
}
