#include "sql/events.h"

#include "events/lookup.h"
#include "sql/changes.h"
#include "sql/conditions.h"
#include "sql/times.h"

/* A dotted path also finds a member that has the dots in its name. */
static bool write_access(struct sql_script *script, const char *template, const char *document,
                         const char *path, const char **out, struct error *error)
{
    struct span rest = span_of(path);
    if (span_starts(rest, "@value.")) {
        rest = span_after(rest, strlen("@value."));
    } else if (path[0] == '@') {
        return error_set(error, "SQL reads only fields of the value, and @timestamp; the contract uses %s",
                         path);
    }
    if (strpbrk(path, "\"\\?*{") != NULL) {
        return error_set(error, "the engines' JSON paths cannot name the field %s, for one of \" \\ ? * {",
                         path);
    }
    const char *steps = "$";
    const char *flat = SQL(script, "$%s", script_fill(script, script->dialect->path_step, rest.data, NULL));
    while (rest.data != NULL) {
        const char *member = arena_text(&script->arena, span_split(&rest, '.'));
        steps = SQL(script, "%s%s", steps, script_fill(script, script->dialect->path_step, member, NULL));
    }
    *out = script_fill(script, template, document, script_text(script, span_of(steps)));
    if (strcmp(flat, steps) != 0) {
        *out = SQL(script, "coalesce(%s, %s)", *out,
                   script_fill(script, template, document, script_text(script, span_of(flat))));
    }
    return true;
}

/* A delete names its row by the old key, where that is given. */
static bool write_changed_field(struct sql_script *script, int field, const char **text, struct error *error)
{
    const struct input *input = script->input;
    for (size_t i = 0; i < input->dedup.by.count; i++) {
        const char *old = NULL;
        if (input->dedup.by.items[i] != field) {
            continue;
        }
        if (!write_access(script, script->dialect->text_at, "old_document", input->fields[field].path, &old,
                          error)) {
            return false;
        }
        bool has_tombstones =
            input->changes == CHANGES_UPSERT && script->has_own_view && input->dedup.by.count == 1;
        *text = SQL(script, "coalesce(%s, %s%s)", old, *text,
                    has_tombstones ? ", CASE WHEN value IS NULL THEN kafka_key END" : "");
    }
    if (input->fields[field].type == FIELD_BOOLEAN) {
        *text = SQL(script, "CASE %s WHEN '1' THEN 'true' WHEN '0' THEN 'false' ELSE %s END", *text, *text);
    }
    return true;
}

static bool select_fields(struct sql_script *script, struct error *error)
{
    const struct dialect *dialect = script->dialect;
    const char *columns = "*";
    for (int i = 0; i < (int)script->input->field_count; i++) {
        const char *path = script->input->fields[i].path;
        const char *text = "CAST(kafka_ms AS STRING)";
        const char *kind = "'BIGINT'";
        if (script->input->fields[i].lookup >= 0) {
            continue;
        }
        if (strcmp(path, "@timestamp") != 0 &&
            !(write_access(script, dialect->text_at, "document", path, &text, error) &&
              write_access(script, dialect->kind_at, "document", path, &kind, error))) {
            return false;
        }
        if (script->input->changes != CHANGES_NONE && !write_changed_field(script, i, &text, error)) {
            return false;
        }
        columns = script_list(script, columns,
                              SQL(script, "%s AS %s, %s AS %s", text, script_column(script, i, "text"), kind,
                                  script_column(script, i, "kind")));
    }
    if (script->input->changes != CHANGES_NONE) {
        changes_unwrap(script);
    } else {
        script_step(script,
                    SQL(script, "*, %s AS document", script_fill(script, dialect->parse, "value", NULL)), "");
    }
    script_step(script, columns, "");
    return true;
}

static int places_of(const struct sql_script *script, const struct field *field)
{
    return field->type == FIELD_INTEGER || field->type == FIELD_TIMESTAMP ? 0 : script->places;
}

/* A cast would round. So a fraction is no integer, and a decimal that is too fine stops the query. */
static const char *read_number(struct sql_script *script, int index)
{
    const struct field *field = &script->input->fields[index];
    const char *text = script_column(script, index, "text");
    int places = places_of(script, field);
    const char *too_fine =
        SQL(script, "%s has more than the %d decimal places that this query keeps: ", field->path, places);
    return SQL(script,
               "CASE WHEN NOT %s THEN NULL\n"
               "      WHEN length(regexp_extract(%s, '[.]([0-9]*[1-9])', 1))\n"
               "        - coalesce(TRY_CAST(regexp_extract(%s, '[eE](.+)', 1) AS INTEGER), 0) > %d THEN %s\n"
               "      ELSE %sCAST(%s AS DECIMAL(38, %d)) END",
               script_fill(script, script->dialect->matches, text, SQL_NUMBER), text, text, places,
               field->type == FIELD_DECIMAL
                   ? script_fill(script, script->dialect->fail,
                                 SQL(script, "%s || %s", script_text(script, span_of(too_fine)), text), NULL)
                   : "NULL",
               field->type == FIELD_ANY ? "TRY_" : "", text, places);
}

static const char *write_name(struct sql_script *script, int index)
{
    const struct field *field = &script->input->fields[index];
    const char *text = script_column(script, index, "text");
    const char *number =
        script_trim(script, script_column(script, index, "number"), places_of(script, field));
    if (field->type == FIELD_ANY) {
        return SQL(
            script, "coalesce(CASE WHEN %s THEN %s END, %s)",
            script_fill(script, script->dialect->is_number, script_column(script, index, "kind"), NULL),
            number, text);
    }
    return field->type == FIELD_STRING || field->type == FIELD_BOOLEAN ? text : number;
}

/* Gives numbers and names to the fields of one lookup, or with -1 to the event's own. */
static void type_fields(struct sql_script *script, int lookup)
{
    const char *numbers = "*";
    const char *names = "*";
    for (int i = 0; i < (int)script->input->field_count; i++) {
        const struct field *field = &script->input->fields[i];
        if (field->lookup != lookup) {
            continue;
        }
        if (field->type == FIELD_TIMESTAMP) {
            times_read(script, i);
        } else if (field_is_numeric(field) || field->type == FIELD_ANY) {
            numbers = script_list(
                script, numbers,
                SQL(script, "%s AS %s", read_number(script, i), script_column(script, i, "number")));
        }
        names = script_list(script, names,
                            SQL(script, "%s AS %s", write_name(script, i), script_column(script, i, "name")));
    }
    script_step(script, numbers, "");
    script_step(script, names, "");
}

static void write_lookup_row(struct sql_script *script, struct buffer *out, const struct lookup *lookup,
                             const struct lookup_table *table, size_t row)
{
    struct span key = lookup_table_key(table, row);
    int64_t time_ms = 0;
    if (script->input->fields[lookup->on].type == FIELD_TIMESTAMP &&
        timestamp_parse(&(struct time_format){TIME_ISO8601}, key, &time_ms)) {
        key = span_of(SQL(script, "%lld", (long long)time_ms));
    }
    buffer_printf(out, "%s\n    (%s", row > 0 ? "," : "", script_text(script, key));
    for (size_t i = 0; i < lookup->fields.count; i++) {
        const struct value *value = lookup_table_value(table, row, i);
        buffer_printf(out, ", %s, '%s'",
                      value_is_null(value) ? "CAST(NULL AS STRING)" : script_text(script, value->text),
                      value->kind == VALUE_NUMBER ? "DOUBLE" : "");
    }
    buffer_add_char(out, ')');
}

static bool join_lookup(struct sql_script *script, int index, struct error *error)
{
    const struct lookup *lookup = &script->input->lookups[index];
    struct lookup_table *table = NULL;
    if (!lookup_table_load(&table, script->input, lookup, error)) {
        return false;
    }
    struct buffer join = {0};
    size_t rows = lookup_table_count(table);
    buffer_add_text(&join, "LEFT JOIN (VALUES");
    for (size_t row = 0; row < rows; row++) {
        write_lookup_row(script, &join, lookup, table, row);
    }
    buffer_printf(&join, ") AS t(lookup_%d", index);
    for (size_t i = 0; i < lookup->fields.count; i++) {
        buffer_printf(&join, ", %s, %s", script_column(script, lookup->fields.items[i], "text"),
                      script_column(script, lookup->fields.items[i], "kind"));
    }
    buffer_printf(&join, ")\n  ON lookup_%d = %s", index, script_column(script, lookup->on, "name"));
    script_step(script, "*", buffer_text(&join));
    type_fields(script, index);
    buffer_free(&join);
    lookup_table_free(table);
    return rows > 0 || error_set(error, "%s: SQL cannot hold a lookup with no rows", lookup->file);
}

static const char *write_soundness(struct sql_script *script)
{
    const char *all = SQL(script, "document IS NOT NULL AND %s IS NOT NULL",
                          script_column(script, script->input->time, "number"));
    if (script->input->id != FIELD_NONE) {
        all = script_and(script, all,
                         SQL(script, "%s IS NOT NULL AND NOT %s",
                             script_column(script, script->input->id, "text"),
                             script_fill(script, script->dialect->is_nested,
                                         script_column(script, script->input->id, "kind"), NULL)));
    }
    for (int i = 0; i < (int)script->input->field_count; i++) {
        enum field_type type = script->input->fields[i].type;
        const char *text = script_column(script, i, "text");
        const char *fits =
            type == FIELD_STRING
                ? script_fill(script, script->dialect->is_string, script_column(script, i, "kind"), NULL)
            : type == FIELD_BOOLEAN ? SQL(script, "%s IN ('true', 'false')", text)
                                    : SQL(script, "%s IS NOT NULL", script_column(script, i, "number"));
        if (script->input->fields[i].lookup < 0 && type != FIELD_ANY) {
            all = script_and(script, all, SQL(script, "(%s IS NULL OR %s)", text, fits));
        }
    }
    return script->input->schema == FIELD_NONE
               ? all
               : script_and(
                     script, all,
                     conditions_listed(script, script->input->schema, &script->input->accepted_schemas));
}

/* Returns the condition that a record counts. */
static const char *remove_copies(struct sql_script *script)
{
    const struct dedup *dedup = &script->input->dedup;
    struct buffer key = {0};
    for (size_t i = 0; i < dedup->by.count; i++) {
        buffer_separate(&key, ", ");
        buffer_add_text(&key, script_column(script, dedup->by.items[i], "name"));
    }
    if (script->input->changes != CHANGES_NONE) {
        return changes_rank(script, buffer_move_text(&key, &script->arena));
    }
    const char *order = dedup->keep == KEEP_FIRST  ? "arrival"
                        : dedup->keep == KEEP_LAST ? "arrival DESC"
                                                   : SQL(script, "%s DESC NULLS LAST, arrival",
                                                         script_column(script, dedup->rank, "number"));
    script_step(script,
                SQL(script,
                    "*, CASE WHEN coalesce(%s) IS NULL THEN 1\n"
                    "      ELSE row_number() OVER (PARTITION BY %s ORDER BY %s) END AS place",
                    buffer_text(&key), buffer_text(&key), order),
                "WHERE sound");
    buffer_free(&key);
    return "place = 1";
}

bool events_write_views(struct sql_script *script, struct error *error)
{
    script_open_view(script, script_view(script, "paritydrill_records"), script_view(script, "records"));
    if (!select_fields(script, error)) {
        return false;
    }
    type_fields(script, -1);
    for (int i = 0; i < (int)script->input->lookup_count; i++) {
        if (!join_lookup(script, i, error)) {
            return false;
        }
    }
    script_step(script,
                SQL(script, "*, %scoalesce(%s, false) AS sound",
                    script->input->changes != CHANGES_NONE ? "operation IN ('delete', 'truncate') OR " : "",
                    write_soundness(script)),
                "");
    script_close_view(script, script->dialect->fence, "");
    buffer_printf(script->out,
                  "\nCREATE OR REPLACE TEMPORARY VIEW %s AS\n"
                  "SELECT arrival, value FROM %s WHERE NOT sound;\n",
                  script_view(script, "paritydrill_rejected"), script_view(script, "paritydrill_records"));
    script_open_view(script, script_view(script, "paritydrill_events"),
                     script_view(script, "paritydrill_records"));
    const char *counts = script->input->dedup.by.count > 0 ? remove_copies(script) : "sound";
    script_close_view(script, "*",
                      SQL(script, "WHERE %s AND %s", counts, conditions_of(script, &script->input->where)));
    return true;
}
