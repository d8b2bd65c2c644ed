#include "sql/dialect.h"

#include "base/buffer.h"

const char *const dialect_names[] = {"duckdb", "spark", NULL};

const struct dialect dialects[] = {
    {
        .settings = "",
        .name_quote = '"',
        .read_file = "SELECT json AS value, row_number() OVER () AS arrival\n"
                     "FROM read_ndjson_objects(?1, ignore_errors = true)",
        .parse = "CASE WHEN json_valid(?1) THEN ?1 END",
        .path_step = ".\"?1\"",
        .text_at = "json_extract_string(?1, ?2)",
        .kind_at = "json_type(?1, ?2)",
        .is_string = "?1 = 'VARCHAR'",
        .is_number = "?1 IN ('BIGINT', 'UBIGINT', 'DOUBLE')",
        .is_nested = "?1 IN ('OBJECT', 'ARRAY')",
        .matches = "regexp_matches(?1, ?2)",
        .day_number = "(TRY_CAST(?1 AS DATE) - DATE '1970-01-01')",
        .quotient = "((?1) // ?2)",
        .count_up = "unnest(generate_series(?1, ?2))",
        .array_of = "CASE WHEN json_valid(?1) THEN json_extract_string(?1, '$[*]') END",
        .array_size = "len(?1)",
        .array_item = "?1[?2 + 1]",
        .time_text = "strftime(epoch_ms(?1), '%Y-%m-%dT%H:%M:%S.%gZ')",
        .fail = "error(?1)",
        .fence = "*",
        .save = "COPY ?1 TO ?2;",
    },
    {
        .settings = "SET spark.sql.ansi.enabled = true;\n"
                    "SET spark.sql.decimalOperations.allowPrecisionLoss = false;\n"
                    "SET spark.sql.variant.allowDuplicateKeys = true;\n"
                    "SET spark.sql.session.timeZone = UTC;\n",
        .name_quote = '`',
        .has_backslash_escapes = true,
        .read_file = "SELECT value, struct(_metadata.file_path, _metadata.file_block_start, "
                     "monotonically_increasing_id()) AS arrival\nFROM text.?2",
        .parse = "try_parse_json(?1)",
        .path_step = "[\"?1\"]",
        .text_at = "try_variant_get(?1, ?2, 'string')",
        .kind_at = "schema_of_variant(try_variant_get(?1, ?2))",
        .is_string = "?1 = 'STRING'",
        .is_number = "left(?1, 6) IN ('BIGINT', 'DECIMA', 'DOUBLE')",
        .is_nested = "left(?1, 5) IN ('OBJEC', 'ARRAY')",
        .matches = "regexp_like(?1, ?2)",
        .day_number = "unix_date(TRY_CAST(?1 AS DATE))",
        .quotient = "((?1) div ?2)",
        .count_up = "explode(sequence(?1, ?2))",
        .array_of = "from_json(?1, 'array<string>')",
        .array_size = "size(?1)",
        .array_item = "get(?1, CAST(?2 AS INT))",
        .time_text = "date_format(timestamp_millis(?1), \"yyyy-MM-dd'T'HH:mm:ss.SSS'Z'\")",
        .fail = "raise_error(?1)",
        .fence = "inline(array(struct(*)))",
        .save = "INSERT OVERWRITE DIRECTORY ?2 USING json SELECT * FROM ?1;",
    },
};

static const char *finish(struct arena *arena, struct buffer *text)
{
    const char *copy = arena_text(arena, buffer_span(text));
    buffer_free(text);
    return copy;
}

const char *dialect_fill(struct arena *arena, const char *template, const char *first, const char *second)
{
    struct buffer text = {0};
    for (const char *at = template; *at != '\0'; at++) {
        if (*at == '?') {
            buffer_add_text(&text, *++at == '1' ? first : second);
        } else {
            buffer_add_char(&text, *at);
        }
    }
    return finish(arena, &text);
}

const char *dialect_name(const struct dialect *dialect, struct arena *arena, const char *name)
{
    struct buffer text = {0};
    buffer_add_char(&text, dialect->name_quote);
    for (const char *at = name; *at != '\0'; at++) {
        if (*at == dialect->name_quote) {
            buffer_add_char(&text, *at);
        }
        buffer_add_char(&text, *at);
    }
    buffer_add_char(&text, dialect->name_quote);
    return finish(arena, &text);
}

const char *dialect_text(const struct dialect *dialect, struct arena *arena, struct span text)
{
    if (text.data == NULL) {
        return "NULL";
    }
    struct buffer out = {0};
    buffer_add_char(&out, '\'');
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        /* Spark would put a variable in place of ${NAME}, even in a string. */
        if (dialect->has_backslash_escapes && (byte < ' ' || byte == '{') &&
            (byte != '{' || (i > 0 && text.data[i - 1] == '$'))) {
            buffer_printf(&out, "\\u%04x", byte);
        } else if (byte < ' ') {
            buffer_printf(&out, "' || chr(%d) || '", byte);
        } else if (dialect->has_backslash_escapes && (byte == '\'' || byte == '\\')) {
            buffer_printf(&out, "\\%c", byte);
        } else {
            buffer_printf(&out, byte == '\'' ? "%c'" : "%c", byte);
        }
    }
    buffer_add_char(&out, '\'');
    return finish(arena, &out);
}
