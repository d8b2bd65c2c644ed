/* The user's SQL as the truth, on DuckDB. */
#include <stdio.h>

#include "base/file.h"
#include "dumps/dump.h"
#include "truth/source.h"
#include "truth/sql_tables.h"
#include "wire/json/scan.h"

/* No input can have this name. */
#define ANSWER "\"the answer\""

enum {
    REPLY_BYTES_MAX = 1 << 24,
    NESTING_MAX = 16
};

struct sql_session {
    struct source_state *state;
    const struct metric *metric;
    struct duckdb *duckdb;
    struct buffer load; /* the statements that make the tables */
    bool is_loaded;
    bool has_time_expression;
    struct buffer text;
};

static void add_advice(struct error *error)
{
    static const char *const undeclared =
        "A table has only the fields that the contract mentions: declare others under `fields`";
    static const char *const too_wide = "A decimal has as many places as its longest value, and a product "
                                        "adds them up: cast the field to DOUBLE, or to a narrower DECIMAL";
    static const struct {
        const char *words;
        const char *const *advice;
    } known[] = {{"Referenced column", &undeclared},
                 {"does not have a column named", &undeclared},
                 {"Could not find key", &undeclared},
                 {"Needed scale", &too_wide},
                 {"Overflow in multiplication of DECIMAL", &too_wide}};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (strstr(error->message, known[i].words) != NULL) {
            size_t length = strlen(error->message);
            (void)snprintf(error->message + length, sizeof error->message - length, "\n%s", *known[i].advice);
            return;
        }
    }
}

/* A message quotes the line of our statement, whose first line is ours. */
static bool blame_query(const struct sql_session *session, struct error *error)
{
    const char *place = strstr(error->message, "\nLINE ");
    long line = place != NULL ? strtol(place + strlen("\nLINE "), NULL, 10) - 1 : 0;
    if (place != NULL) {
        error->message[span_trim(span_between(error->message, place)).length] = '\0';
    }
    add_advice(error);
    return query_locate(session->metric->query, session->metric->name, (int)GREATER(line, 0), error);
}

static bool run(struct sql_session *session, struct span statements, struct error *error)
{
    session->is_loaded = duckdb_run(session->duckdb, statements, session->metric->query->timeout_ms, error);
    return session->is_loaded;
}

static bool select_file(struct sql_session *session, const char *select, const char **path,
                        struct error *error)
{
    bool ok = duckdb_select(session->duckdb, select, session->metric->query->timeout_ms, path, error);
    session->is_loaded &= ok;
    return ok;
}

/* For a SELECT of one row. */
static bool select_value(struct sql_session *session, const char *select, struct value *row,
                         struct error *error)
{
    struct arena *arena = &session->state->arena;
    struct buffer text = {0};
    const char *path = NULL;
    bool ok = select_file(session, select, &path, error) && file_read(&text, path, REPLY_BYTES_MAX, error) &&
              (json_parse(arena_span(arena, buffer_span(&text)), 0, row, arena) == NULL ||
               error_environment(error, "DuckDB's reply is not JSON: %.*s", SPAN_SHORT(buffer_span(&text))));
    buffer_free(&text);
    return ok;
}

static int line_at(const char *sql, struct span position)
{
    int64_t characters = 0;
    int line = span_to_integer(position, &characters);
    for (; *sql != '\0' && characters > 0; sql++) {
        characters -= (*sql & 0xc0) != 0x80;
        line += *sql == '\n' && sql[1] != '\0';
    }
    return line;
}

/* The text goes to DuckDB as a string first. Only once it is known to be one SELECT is it sent as SQL. */
static bool parse(struct sql_session *session, const char *sql, struct value *tables, int *line,
                  struct error *error)
{
    struct arena *arena = &session->state->arena;
    struct value row;
    session->text.length = 0;
    buffer_add_text(&session->text,
                    "SELECT tree->>'error_message' AS problem, tree->>'position' AS place, "
                    "json_array_length(tree, 'statements') AS statements, "
                    "regexp_extract_all(tree::VARCHAR, '\"table_name\":\"([^\"]*)\"', 1) AS tables "
                    "FROM (SELECT json_serialize_sql(");
    duckdb_add_text(&session->text, span_of(sql));
    buffer_add_text(&session->text, ") AS tree)");
    if (!select_value(session, buffer_text(&session->text), &row, error)) {
        return false;
    }
    struct value problem = json_member(&row, "problem", arena);
    *tables = json_member(&row, "tables", arena);
    *line = line_at(sql, json_member(&row, "place", arena).text);
    if (*line > 0) {
        return error_set(error, "Parser Error: %.*s", SPAN_ARGS(problem.text));
    }
    return span_is(json_member(&row, "statements", arena).text, "1") ||
           error_set(error, "the SQL must be one SELECT statement%s%.*s", value_is_null(&problem) ? "" : ": ",
                     SPAN_ARGS(value_is_null(&problem) ? span_of("") : problem.text));
}

static bool find_inputs(struct sql_session *session, struct error *error)
{
    struct source_state *state = session->state;
    const struct contract *contract = state->setup->contract;
    struct value tables;
    struct value table;
    int line = 0;
    if (!parse(session, session->metric->query->sql, &tables, &line, error)) {
        return query_locate(session->metric->query, session->metric->name, line, error);
    }
    uint32_t inputs = 0;
    struct json_items items = json_items_of(&tables);
    for (struct span name; json_items_next(&items, &name, &table, &state->arena);) {
        for (size_t i = 0; i < contract->input_count; i++) {
            inputs |= (uint32_t)span_is_folded(table.text, contract->inputs[i].name) << i;
        }
    }
    state->inputs_read = inputs != 0 ? inputs : state->inputs_read;
    return true;
}

static bool load(struct sql_session *session, struct error *error)
{
    const struct source_state *state = session->state;
    session->text.length = 0;
    buffer_add(&session->text, buffer_span(&session->load));
    sql_tables_add_views(&session->text, state->setup->contract, state->inputs_read, &(struct question){0});
    if (!run(session, buffer_span(&session->text), error)) {
        return error_prefix(error, "cannot load the events for %s", session->metric->name);
    }
    session->text.length = 0;
    buffer_printf(&session->text, "CREATE VIEW " ANSWER " AS\n%s", session->metric->query->sql);
    return run(session, buffer_span(&session->text), error) || blame_query(session, error);
}

static bool add_leaf(struct sql_session *session, const char *path, struct span type, struct error *error)
{
    static const struct {
        const char *prefix;
        enum field_type type;
        int float_digits;
        enum time_part time_part;
    } types[] = {
        {"VARCHAR", FIELD_STRING},
        {"ENUM", FIELD_STRING},
        {"UUID", FIELD_STRING},
        {"INTERVAL", FIELD_ANY},
        {"BOOLEAN", FIELD_BOOLEAN},
        {"TIMESTAMP", FIELD_TIMESTAMP},
        {"DATE", FIELD_TIMESTAMP, 0, TIME_PART_DATE},
        {"TIME", FIELD_STRING, 0, TIME_PART_CLOCK},
        {"DECIMAL", FIELD_DECIMAL},
        {"DOUBLE", FIELD_DECIMAL, 11},
        {"FLOAT", FIELD_DECIMAL, 6},
        {"\"NULL\"", FIELD_STRING},
    };
    struct leaf leaf = {path, span_contains(type, span_of("INT")) && !span_contains(type, span_of("("))
                                  ? FIELD_INTEGER
                                  : FIELD_ANY};
    for (size_t i = COUNT_OF(types); i-- > 0;) {
        leaf = span_starts(type, types[i].prefix)
                   ? (struct leaf){path, types[i].type, types[i].float_digits, types[i].time_part}
                   : leaf;
    }
    LIST_PUSH(session->state->leaves, leaf);
    return leaf.type != FIELD_ANY ||
           error_set(error, "the column %s is a %.*s, which cannot be compared; %s", path, SPAN_SHORT(type),
                     span_is(type, "INTERVAL") ? "give it a unit, with epoch_ms() or epoch()"
                                               : "select its parts, or cast it to VARCHAR");
}

/* Adds the leaves of a relation. `path` leads to it, and `is_element` says that its one column has no name.
 */
static bool describe(struct sql_session *session, const char *relation, const char *path, bool is_element,
                     int depth, struct error *error)
{
    struct arena *arena = &session->state->arena;
    struct value row;
    struct value column;
    if (depth > NESTING_MAX || session->state->leaves.count > FIELDS_MAX) {
        return error_set(error, "its rows are past the limit of %d columns and %d levels", FIELDS_MAX,
                         NESTING_MAX);
    }
    bool ok = select_value(
        session,
        arena_printf(arena,
                     "SELECT list({name: column_name, type: column_type}) AS columns FROM (DESCRIBE %s)",
                     relation),
        &row, error);
    struct value columns = ok ? json_member(&row, "columns", arena) : (struct value){0};
    struct json_items items = json_items_of(&columns);
    for (struct span name; ok && json_items_next(&items, &name, &column, arena);) {
        name = json_member(&column, "name", arena).text;
        struct span type = json_member(&column, "type", arena).text;
        const char *own =
            is_element ? path : arena_printf(arena, "%s%s%.*s", path, depth > 0 ? "." : "", SPAN_ARGS(name));
        struct buffer quoted = {0};
        duckdb_add_name(&quoted, name);
        if (type.length > 0 && type.data[type.length - 1] == ']') {
            ok = describe(
                session,
                arena_printf(arena, "SELECT unnest(%s) AS element FROM (%s)", buffer_text(&quoted), relation),
                arena_printf(arena, "%s[]", own), true, depth + 1, error);
        } else if (span_starts(type, "STRUCT")) {
            ok = describe(session,
                          arena_printf(arena, "SELECT unnest(%s) FROM (%s)", buffer_text(&quoted), relation),
                          own, false, depth + 1, error);
        } else {
            ok = add_leaf(session, own, type, error);
        }
        buffer_free(&quoted);
    }
    return ok;
}

static const char *select_rows(struct sql_session *session, const char *table)
{
    struct arena *arena = &session->state->arena;
    return session->has_time_expression
               ? arena_printf(arena, "SELECT *, (\n%s\n) AS " COLUMN_OF_TIME " FROM %s",
                              session->metric->query->time, table)
               : arena_printf(arena, "FROM %s", table);
}

static bool find_leaves(struct sql_session *session, struct error *error)
{
    struct source_state *state = session->state;
    const struct query *query = session->metric->query;
    bool ok = describe(session, "FROM " ANSWER, "", false, 0, error);
    session->has_time_expression = query->time != NULL;
    for (size_t i = 0; i < state->leaves.count; i++) {
        session->has_time_expression &= !span_is_folded(span_of(query->time), state->leaves.items[i].path);
    }
    if (ok && session->has_time_expression) {
        struct value tables;
        int line = 0;
        state->leaves.count = 0;
        ok = (parse(session, select_rows(session, ANSWER), &tables, &line, error) &&
              describe(session, select_rows(session, ANSWER), "", false, 0, error)) ||
             error_prefix(error, "`time`");
        char *place = ok ? NULL : strstr(error->message, "\n\nLINE ");
        if (place != NULL) {
            *place = '\0';
        }
    }
    return ok || query_locate(query, session->metric->name, 0, error);
}

static bool open_sql(struct source_state *state, struct error *error)
{
    struct sql_session *session = arena_new(&state->arena, 1, sizeof *session);
    *session = (struct sql_session){state, &state->setup->contract->metrics[state->metric]};
    state->own = session;
    return duckdb_new(&session->duckdb, state->setup->resources, error) && find_inputs(session, error) &&
           (sql_tables_prepare(&session->load, session->duckdb, state->setup->contract, state->arrivals,
                               state->inputs_read, error) ||
            query_locate(session->metric->query, session->metric->name, 0, error)) &&
           load(session, error) && find_leaves(session, error);
}

/* A value that does not fit its column is null, and its row then has no time. */
static bool load_rows(struct sql_session *session, struct span rows, struct error *error)
{
    const char *path = duckdb_file(session->duckdb, "published.jsonl");
    buffer_add_text(&session->text, "CREATE OR REPLACE TABLE records.published AS FROM " ANSWER
                                    " LIMIT 0; COPY records.published FROM ");
    duckdb_add_text(&session->text, span_of(path));
    buffer_add_text(&session->text, " (FORMAT json, IGNORE_ERRORS true)");
    return file_write(path, rows, error);
}

static bool answer_sql(struct source_state *state, const struct question *question, struct record_sink rows,
                       struct error *error)
{
    struct sql_session *session = state->own;
    bool of_times = question->kind == QUESTION_TIMES;
    const char *path = NULL;
    if (!session->is_loaded && !load(session, error)) {
        return false;
    }
    session->text.length = 0;
    sql_tables_add_views(&session->text, state->setup->contract, state->inputs_read, question);
    if ((of_times && !load_rows(session, question->rows, error)) ||
        !run(session, buffer_span(&session->text), error) ||
        !select_file(session, select_rows(session, of_times ? "records.published" : ANSWER), &path, error)) {
        return blame_query(session, error);
    }
    return dump_read_lines(path, rows, error);
}

static void close_sql(struct source_state *state)
{
    struct sql_session *session = state->own;
    duckdb_free(session->duckdb);
    buffer_free(&session->load);
    buffer_free(&session->text);
}

const struct truth_source source_sql = {open_sql, answer_sql, close_sql, .questions_max = 400};
