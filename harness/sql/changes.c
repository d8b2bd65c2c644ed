#include "sql/changes.h"

static const char *text_of(struct sql_script *script, const char *path)
{
    return script_fill(script, script->dialect->text_at, "message", SQL(script, "'$.%s'", path));
}

static const char *number_of(struct sql_script *script, const char *path)
{
    return SQL(script, "TRY_CAST(%s AS DECIMAL(38, 0))", text_of(script, path));
}

static const char *parse(struct sql_script *script, const char *text)
{
    return script_fill(script, script->dialect->parse, text, NULL);
}

static const char *list_debezium(struct sql_script *script)
{
    return SQL(
        script,
        "CASE %s WHEN 'c' THEN 'insert' WHEN 'r' THEN 'snapshot' WHEN 'u' THEN 'update' WHEN 'd' THEN "
        "'delete'\n"
        "      WHEN 't' THEN 'truncate' END AS kind,\n    %s AS new_row, %s AS old_row, %s AS table_name,\n"
        "    coalesce(%s, %s) AS change_time,\n"
        "    coalesce(%s, (TRY_CAST(regexp_extract(%s, '[.]([0-9]+)$', 1) AS DECIMAL(10, 0)) * "
        "1000000000000\n"
        "      + %s) * 10000000 + coalesce(%s, 0)) AS log_position,\n    '' AS transaction_id",
        text_of(script, "op"), text_of(script, "after"), text_of(script, "before"),
        text_of(script, "source.table"), number_of(script, "source.ts_ms"), number_of(script, "ts_ms"),
        number_of(script, "source.lsn"), text_of(script, "source.file"), number_of(script, "source.pos"),
        number_of(script, "source.row"));
}

static const char *list_maxwell_or_canal(struct sql_script *script)
{
    const struct dialect *dialect = script->dialect;
    const char *rows[] = {text_of(script, "data"), text_of(script, "old")};
    bool is_canal = script->input->changes == CHANGES_CANAL;
    if (is_canal) {
        script_step(script,
                    SQL(script, "*, %s AS new_rows, %s AS old_rows",
                        script_fill(script, dialect->array_of, rows[0], NULL),
                        script_fill(script, dialect->array_of, rows[1], NULL)),
                    "");
        script_step(script,
                    SQL(script, "*, %s AS item",
                        script_fill(script, dialect->count_up, "0",
                                    SQL(script, "greatest(%s - 1, 0)",
                                        script_fill(script, dialect->array_size, "new_rows", NULL)))),
                    "");
        rows[0] = script_fill(script, dialect->array_item, "new_rows", "item");
        rows[1] = script_fill(script, dialect->array_item, "old_rows", "item");
    }
    const char *type = SQL(script, "lower(%s)", text_of(script, "type"));
    return SQL(script,
               "CASE WHEN %s IN ('bootstrap-insert', 'init') THEN 'snapshot'\n"
               "      WHEN %s IN ('insert', 'update', 'delete', 'truncate') THEN %s END AS kind,\n"
               "    %s AS new_row, %s AS old_row, %s AS table_name, nullif(%s, 0) AS change_time,\n"
               "    CAST(NULL AS DECIMAL(38, 0)) AS log_position, coalesce(%s || ':' || coalesce(%s, ''), "
               "'') AS transaction_id",
               type, type, type, rows[0], rows[1], text_of(script, "table"),
               number_of(script, is_canal ? "es" : "ts"), text_of(script, "xid"), text_of(script, "xoffset"));
}

static const char *list_upsert(struct sql_script *script)
{
    return SQL(
        script,
        "CASE WHEN value IS NULL OR %s = 'd' OR lower(%s) = 'true' THEN 'delete' ELSE 'update' END AS kind,\n"
        "    %s AS new_row, CAST(NULL AS STRING) AS old_row, CAST(NULL AS STRING) AS table_name,\n"
        "    CAST(NULL AS DECIMAL(38, 0)) AS change_time, CAST(NULL AS DECIMAL(38, 0)) AS log_position, '' "
        "AS transaction_id",
        text_of(script, "__op"), text_of(script, "__deleted"),
        script_fill(script, script->dialect->text_at, "message", "'$'"));
}

static const char *choose_tables(struct sql_script *script)
{
    const struct text_list *tables = &script->input->tables;
    const char *names = NULL;
    for (size_t i = 0; i < tables->count; i++) {
        if (strcmp(tables->items[i], "*") == 0) {
            return "";
        }
        names = script_list(script, names, script_text(script, span_of(tables->items[i])));
    }
    return names != NULL ? SQL(script, " AND (table_name IS NULL OR table_name IN (%s))", names) : "";
}

void changes_unwrap(struct sql_script *script)
{
    const struct dialect *dialect = script->dialect;
    enum change_format format = script->input->changes;
    script_step(script, SQL(script, "*, %s AS whole", parse(script, "value")), "");
    script_step(script,
                SQL(script, "*, CASE WHEN %s IS NULL OR %s IS NULL THEN whole ELSE %s END AS message%s",
                    script_fill(script, dialect->kind_at, "whole", "'$.schema'"),
                    script_fill(script, dialect->kind_at, "whole", "'$.payload'"),
                    parse(script, script_fill(script, dialect->text_at, "whole", "'$.payload'")),
                    format != CHANGES_CANAL ? ", 0 AS item" : ""),
                "");
    const char *columns = (format == CHANGES_DEBEZIUM ? list_debezium
                           : format == CHANGES_UPSERT ? list_upsert
                                                      : list_maxwell_or_canal)(script);
    script_step(script, SQL(script, "*, %s", columns), "");
    script_step(script,
                SQL(script, "*, %s AS half",
                    script_fill(script, dialect->count_up,
                                "CASE WHEN kind = 'update' AND old_row IS NOT NULL THEN 0 ELSE 1 END", "1")),
                SQL(script, "WHERE kind IS NOT NULL%s", choose_tables(script)));
    script_step(script,
                SQL(script,
                    "*, CASE WHEN half = 0 THEN 'old key' ELSE kind END AS operation, %s AS document,\n"
                    "    CASE WHEN half = 0 OR kind = 'delete' THEN %s END AS old_document,\n"
                    "    CASE WHEN kind <> 'snapshot' THEN log_position END AS change_position,\n"
                    "    log_position IS NOT NULL OR transaction_id <> '' AS is_unique",
                    parse(script, "new_row"), parse(script, "old_row")),
                "");
}

const char *changes_rank(struct sql_script *script, const char *key)
{
    const char *before = SQL(script,
                             "OVER (PARTITION BY %s ORDER BY arrival, item, half\n      ROWS BETWEEN "
                             "UNBOUNDED PRECEDING AND 1 PRECEDING)",
                             key);
    script_step(
        script,
        SQL(script,
            "*, max(change_time) %s AS latest_time,\n    max(change_position) %s AS latest_position,\n"
            "    row_number() OVER (PARTITION BY %s, operation, change_time, log_position, transaction_id, "
            "new_row\n"
            "      ORDER BY arrival, item) AS times_sent",
            before, before, key),
        "WHERE sound AND operation <> 'truncate'");
    script_step(
        script,
        SQL(script,
            "*, row_number() OVER (PARTITION BY %s ORDER BY arrival DESC, item DESC, half DESC) AS place",
            key),
        "WHERE NOT coalesce(change_position < latest_position AND coalesce(change_time <= latest_time, "
        "true), false)\n"
        "    AND NOT coalesce(times_sent > 1 AND (is_unique OR change_time < latest_time), false)");
    return SQL(script,
               "place = 1 AND operation NOT IN ('delete', 'old key') AND coalesce(arrival > (\n"
               "  SELECT max(first_arrival) FROM (SELECT min(arrival) AS first_arrival FROM %s WHERE "
               "operation = 'truncate'\n"
               "    GROUP BY log_position, transaction_id, CASE WHEN NOT is_unique THEN arrival END) AS "
               "truncates), true)",
               script_view(script, "paritydrill_records"));
}
