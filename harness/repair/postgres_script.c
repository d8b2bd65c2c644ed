/* The script stages rows in temporary tables that have the user's column types, and then compares and edits
 * in one DO block, which is one statement and so cannot half succeed. What is the same for every repair is in
 * postgres/, as temporary functions.
 *
 *     paritydrill_target   a view of the user's rows in these windows, with the columns c0, c1...
 *     paritydrill_exact    the rebuilt rows, with figures as exact numbers
 *     paritydrill_new      the same, as the user's columns would keep them
 *     paritydrill_seen     the rows that the packet saw
 *     paritydrill_filled   the windows that it saw rows in; a text column may spell some of them otherwise
 *     paritydrill_present  the user's rows again, and paritydrill_wanted the new ones, as JSON objects
 *
 * The block names only those, so no text from a packet or a user is ever inside dollar quotes. */
#include "repair/postgres_script.h"

#include <inttypes.h>

#include "base/asset.h"
#include "compare/grand_totals.h"
#include "repair/changes.h"
#include "repair/postgres_text.h"

enum {
    ROWS_PER_STATEMENT = 1000
};

struct postgres_script {
    struct buffer *out;
    struct postgres_text text;
    const struct restatement_plan *restatement;
    const struct repair_columns *columns;
    struct buffer scratch;
    size_t rows; /* in the INSERT that is being written */
};

static const char *quote_name(struct postgres_script *script, const char *name)
{
    return postgres_quote_name(&script->text, span_of(name));
}

static void add_literal(struct postgres_script *script, const char *text)
{
    postgres_add_literal(&script->text, span_of(text));
}

static const char *quote_table(struct postgres_script *script)
{
    struct span rest = span_of(script->restatement->table);
    const char *first = postgres_quote_name(&script->text, span_split(&rest, '.'));
    return rest.data == NULL
               ? first
               : arena_printf(&script->text.arena, "%s.%s", first, postgres_quote_name(&script->text, rest));
}

static void end_rows(struct postgres_script *script)
{
    buffer_add_text(script->out, script->rows > 0 ? ";\n" : "");
    script->rows = 0;
}

/* Writes the row's first `count` columns. */
static bool add_row(struct postgres_script *script, const char *table, const struct rebuilt_row *row,
                    size_t count, struct error *error)
{
    if (script->rows == ROWS_PER_STATEMENT) {
        end_rows(script);
    }
    if (script->rows++ == 0) {
        buffer_printf(script->out, "INSERT INTO %s VALUES\n  (", table);
    } else {
        buffer_add_text(script->out, ",\n  (");
    }
    for (size_t i = 0; i < count; i++) {
        struct value value;
        if (!repair_columns_value(script->columns, &script->columns->list.items[i], row, &script->scratch,
                                  &value, error)) {
            return false;
        }
        buffer_add_text(script->out, i > 0 ? ", " : "");
        postgres_add_literal(&script->text, value.text);
    }
    buffer_add_char(script->out, ')');
    return true;
}

static void add_scope(struct postgres_script *script)
{
    const struct repair_columns *columns = script->columns;
    const struct repair_column *metric = repair_columns_with_role(columns, ROLE_METRIC);
    buffer_printf(script->out, "\n  FROM %s AS t WHERE t.%s IN (TABLE paritydrill_windows)",
                  quote_table(script), quote_name(script, columns->list.items[0].name));
    if (metric != NULL) {
        buffer_printf(script->out, " AND t.%s = ", quote_name(script, metric->name));
        add_literal(script, columns->comparison->metric->name);
    }
    buffer_add_text(script->out, ";\n");
}

static bool write_target(struct postgres_script *script, struct error *error)
{
    const struct rebuild *rebuild = script->restatement->rebuild;
    const struct repair_columns *columns = script->columns;
    buffer_printf(
        script->out,
        "CREATE TEMP TABLE paritydrill_windows (c0) ON COMMIT DROP AS SELECT %s FROM %s WITH NO DATA;\n",
        quote_name(script, columns->list.items[0].name), quote_table(script));
    bool ok = true;
    for (size_t i = 0; ok && i < rebuild->windows.count; i++) {
        struct rebuilt_row row = {rebuild->order[rebuild->windows.items[i].first]};
        ok = add_row(script, "paritydrill_windows", &row, 1, error);
    }
    end_rows(script);
    buffer_add_text(script->out, "CREATE TEMP VIEW paritydrill_target AS SELECT ");
    for (size_t i = 0; i < columns->list.count; i++) {
        buffer_printf(script->out, "%st.%s AS c%zu", i > 0 ? ", " : "",
                      quote_name(script, columns->list.items[i].name), i);
    }
    add_scope(script);
    return ok;
}

static void write_settings(struct postgres_script *script)
{
    const struct repair_columns *columns = script->columns;
    const struct repair_column *metric = repair_columns_with_role(columns, ROLE_METRIC);
    struct buffer *out = script->out;
    buffer_add_text(out, "\nCREATE TEMP TABLE paritydrill_settings ON COMMIT DROP AS SELECT ");
    add_literal(script, quote_table(script));
    buffer_printf(out, "::regclass AS target,\n  %s AS keeps_versions, %s AS allows_trigger_deletes, ",
                  columns->comparison->layout->mode == MODE_APPEND ? "true" : "false",
                  script->restatement->allows_trigger_deletes ? "true" : "false");
    add_literal(script, metric != NULL ? metric->name : NULL);
    buffer_add_text(out, "::text AS metric_column,\n  jsonb_build_array(");
    for (size_t i = 0; i < columns->list.count; i++) {
        buffer_add_text(out, i > 0 ? ", " : "");
        add_literal(script, columns->list.items[i].name);
    }
    buffer_add_text(out, ") AS columns,\n  jsonb_build_array(");
    for (size_t i = 0, count = 0; i < columns->list.count; i++) {
        const struct repair_column *column = &columns->list.items[i];
        const struct measure *measures = columns->comparison->metric->measures;
        if (column->role == ROLE_MEASURE && measure_adds_up(&measures[column->index])) {
            buffer_add_text(out, count++ > 0 ? ", ARRAY[" : "ARRAY[");
            add_literal(script, measures[column->index].name);
            buffer_add_text(out, ", ");
            add_literal(script, column->name);
            buffer_add_char(out, ']');
        }
    }
    buffer_add_text(out, ") AS summed;\nDO $$ BEGIN PERFORM pg_temp.paritydrill_open(target) FROM "
                         "paritydrill_settings; END $$; -- Writers wait, and readers do not.\n");
}

/* A row as three objects: what identifies it, what may be wrong, and its status and version. */
static void add_objects(struct postgres_script *script, bool by_name)
{
    static const char *const parts[] = {"key", "figures", "labels"};
    const struct repair_columns *columns = script->columns;
    const char *version = "NULL::integer";
    for (size_t part = 0; part < COUNT_OF(parts); part++) {
        buffer_add_text(script->out, "\n  jsonb_build_object(");
        for (size_t i = 0, count = 0; i < columns->list.count; i++) {
            const struct repair_column *column = &columns->list.items[i];
            bool is_key = i == 0 || column->role == ROLE_METRIC || column->role == ROLE_GROUP;
            if (part != (is_key ? 0 : column->role <= ROLE_MEASURE ? 1U : 2U)) {
                continue;
            }
            const char *source =
                by_name ? quote_name(script, column->name) : arena_printf(&script->text.arena, "c%zu", i);
            buffer_add_text(script->out, count++ > 0 ? ", " : "");
            add_literal(script, column->name);
            buffer_printf(script->out, ", t.%s", source);
            if (column->role == ROLE_VERSION) {
                version = arena_printf(&script->text.arena, "t.%s::%s", source,
                                       column->is_time ? "timestamptz" : "numeric");
            }
        }
        buffer_printf(script->out, ") AS %s,", parts[part]);
    }
    buffer_printf(script->out, " %s AS version", version);
}

static void write_views(struct postgres_script *script)
{
    buffer_add_text(script->out,
                    "\nCREATE TEMP VIEW paritydrill_present AS SELECT t.tableoid AS rel, t.ctid AS tid,");
    add_objects(script, true);
    add_scope(script);
    buffer_add_text(script->out, "CREATE TEMP VIEW paritydrill_wanted AS SELECT");
    add_objects(script, false);
    buffer_add_text(script->out, "\n  FROM paritydrill_new AS t;\n");
}

enum column_set {
    COLUMNS_STAGED,   /* all, with figures as numbers */
    COLUMNS_COMPARED, /* the cell and its figures */
    COLUMNS_EXACT     /* the cell, and the figures that must not be rounded, as numbers */
};

static const char *list_columns(struct postgres_script *script, enum column_set set)
{
    struct buffer text = {0};
    for (size_t i = 0; i < script->columns->list.count; i++) {
        const struct repair_column *column = &script->columns->list.items[i];
        const struct measure *measure = column->role == ROLE_MEASURE
                                            ? &script->columns->comparison->metric->measures[column->index]
                                            : NULL;
        bool may_round =
            measure != NULL && (measure->kind == MEASURE_AVG || measure->tolerance.value.units > 0);
        bool is_compared = column->role <= ROLE_MEASURE && (i == 0 || column->role != ROLE_END);
        if ((set == COLUMNS_STAGED || is_compared) && !(set == COLUMNS_EXACT && may_round)) {
            buffer_separate(&text, ", ");
            buffer_printf(&text, "c%zu%s", i,
                          measure != NULL && set != COLUMNS_COMPARED ? "::text::numeric" : "");
        }
    }
    return buffer_move_text(&text, &script->text.arena);
}

static bool write_rows(struct postgres_script *script, struct error *error)
{
    const struct rebuild *rebuild = script->restatement->rebuild;
    size_t count = script->columns->list.count;
    buffer_printf(script->out,
                  "\n-- The rebuilt rows.\n"
                  "CREATE TEMP TABLE paritydrill_exact ON COMMIT DROP AS SELECT %s FROM paritydrill_target "
                  "WITH NO DATA;\n",
                  list_columns(script, COLUMNS_STAGED));
    struct decimal figures[MEASURES_MAX];
    bool ok = true;
    for (size_t i = 0; ok && i < rebuild->cells.count; i++) {
        struct rebuilt_row row = {rebuild->cells.items[i], figures, rebuild->version, STATUS_FINAL};
        ok = !rebuild_figures(rebuild, row.cell, figures) ||
             add_row(script, "paritydrill_exact", &row, count, error);
    }
    end_rows(script);
    buffer_add_text(
        script->out,
        "CREATE TEMP TABLE paritydrill_new ON COMMIT DROP AS TABLE paritydrill_target WITH NO DATA;\n"
        "INSERT INTO paritydrill_new TABLE paritydrill_exact;\n");
    return ok;
}

static bool write_seen(struct postgres_script *script, struct error *error)
{
    const struct rebuild *rebuild = script->restatement->rebuild;
    buffer_add_text(script->out,
                    "\n-- The rows that the packet saw, which may be replaced.\n"
                    "CREATE TEMP TABLE paritydrill_published ON COMMIT DROP AS TABLE paritydrill_exact;\n");
    bool ok = true;
    for (size_t i = 0; i < rebuild->cells.count; i++) {
        uint32_t cell = rebuild->cells.items[i];
        for (const struct published_row *seen = cell_at(rebuild->comparison, cell).newest; ok && seen != NULL;
             seen = seen->earlier) {
            ok = seen->values == NULL ||
                 add_row(script, "paritydrill_published",
                         &(struct rebuilt_row){cell, seen->values, rebuild->version, STATUS_FINAL},
                         script->columns->list.count, error);
        }
    }
    end_rows(script);
    buffer_add_text(
        script->out,
        "CREATE TEMP TABLE paritydrill_seen ON COMMIT DROP AS TABLE paritydrill_target WITH NO DATA;\n"
        "INSERT INTO paritydrill_seen TABLE paritydrill_published;\n"
        "CREATE TEMP TABLE paritydrill_filled (LIKE paritydrill_windows) ON COMMIT DROP;\n");
    for (size_t i = 0; ok && i < rebuild->windows.count; i++) {
        struct rebuilt_row row = {rebuild->order[rebuild->windows.items[i].first]};
        ok = rebuild->windows.items[i].rows_before == 0 ||
             add_row(script, "paritydrill_filled", &row, 1, error);
    }
    end_rows(script);
    return ok;
}

static void write_record(struct postgres_script *script)
{
    struct restatement_field fields[RESTATEMENT_FIELDS];
    restatement_describe(script->restatement, &script->text.arena, fields);
    buffer_add_text(script->out,
                    "\nCREATE TEMP TABLE paritydrill_record ON COMMIT DROP AS SELECT now() AS restated_at");
    for (size_t i = 0; i < RESTATEMENT_FIELDS; i++) {
        buffer_add_text(script->out, ",\n  ");
        add_literal(script, fields[i].text);
        buffer_printf(script->out, "::text AS %s", fields[i].name);
    }
    buffer_add_text(script->out, ";\n");
}

static void write_guards(struct postgres_script *script)
{
    const struct repair_column *version = repair_columns_with_role(script->columns, ROLE_VERSION);
    const char *compared = list_columns(script, COLUMNS_COMPARED);
    buffer_printf(script->out,
                  "  SELECT * INTO odd_row FROM (SELECT %s FROM paritydrill_target\n"
                  "                               EXCEPT SELECT %s FROM paritydrill_seen) AS rows;\n",
                  compared, compared);
    if (version != NULL) {
        const char *cast = version->is_time ? "::timestamptz" : "::numeric";
        size_t index = (size_t)(version - script->columns->list.items);
        buffer_printf(script->out,
                      "  IF NOT FOUND THEN\n"
                      "    SELECT * INTO odd_row FROM paritydrill_target\n"
                      "      WHERE c%zu%s > (SELECT max(c%zu%s) FROM paritydrill_seen);\n"
                      "  END IF;\n",
                      index, cast, index, cast);
    }
    buffer_add_text(
        script->out,
        "  IF FOUND THEN\n"
        "    RAISE 'the table holds a row that the packet never saw: %', odd_row USING HINT =\n"
        "      'It may count events that the snapshot lacks. Reconcile again, or pass --force.';\n"
        "  END IF;\n");
    buffer_add_text(script->out,
                    "  SELECT * INTO odd_row FROM (TABLE paritydrill_filled\n"
                    "                               EXCEPT SELECT c0 FROM paritydrill_target) AS rows;\n"
                    "  IF FOUND THEN\n"
                    "    RAISE 'the table has no rows in the window %, though the packet saw some', odd_row\n"
                    "      USING HINT = 'Check --table and --time-format, or pass --force.';\n"
                    "  END IF;\n");
}

static void write_block(struct postgres_script *script)
{
    const char *exact = list_columns(script, COLUMNS_EXACT);
    const struct rebuild *rebuild = script->restatement->rebuild;
    buffer_printf(script->out,
                  "\nDO $$\nDECLARE\n  odd_row record;\n  repair_id bigint;\nBEGIN\n"
                  "  IF (SELECT count(*) FROM paritydrill_new) <> %" PRId64
                  " OR (SELECT count(*) FROM paritydrill_windows) <> %zu THEN\n"
                  "    RAISE 'an earlier statement failed';\n"
                  "  END IF;\n"
                  "  PERFORM pg_temp.paritydrill_compare('paritydrill_before');\n"
                  "  IF NOT EXISTS (SELECT FROM paritydrill_before WHERE change <> 'unchanged') THEN\n"
                  "    RAISE NOTICE 'these windows are repaired already';\n"
                  "    RETURN;\n"
                  "  END IF;\n",
                  rebuild->rows, rebuild->windows.count);
    if (!script->restatement->forced) {
        write_guards(script);
    }
    buffer_printf(
        script->out,
        "  repair_id := pg_temp.paritydrill_repair();\n"
        "  IF repair_id IS NULL THEN\n"
        "    RETURN;\n"
        "  END IF;\n"
        "  SELECT * INTO odd_row FROM (SELECT %s FROM paritydrill_exact\n"
        "                              EXCEPT SELECT %s FROM paritydrill_target) AS rows;\n"
        "  IF FOUND THEN\n"
        "    RAISE 'the table does not keep this rebuilt row as it was written: %%', odd_row;\n"
        "  END IF;\n"
        "  RAISE NOTICE 'Repaired. To undo it: paritydrill repair --undo %% --postgres undo.sql', "
        "repair_id;\n"
        "END\n$$;\n\n"
        "DROP VIEW paritydrill_comparison, paritydrill_wanted, paritydrill_present, paritydrill_target;\n",
        exact, exact);
}

static void begin_script(struct postgres_script *script, const char *title)
{
    buffer_printf(
        script->out,
        "-- %s by paritydrill. It is one transaction, and may be repeated.\n"
        "-- Its plan:  psql -X -v ON_ERROR_STOP=1 -c 'SET paritydrill.plan = on' -f FILE\n"
        "-- To run it: psql -X -v ON_ERROR_STOP=1 -f FILE\n"
        "SET client_encoding = 'UTF8';\nBEGIN ISOLATION LEVEL READ COMMITTED;\nSET LOCAL jit = off;\n%s",
        title, asset_find("harness/repair/postgres/edit.sql"));
}

static bool end_script(struct postgres_script *script, bool ok, struct error *error)
{
    buffer_add_text(script->out, "COMMIT;\n");
    buffer_free(&script->scratch);
    return postgres_text_end(&script->text, ok, error);
}

bool postgres_script_repair(struct buffer *out, const struct restatement_plan *restatement,
                            struct error *error)
{
    if (!grid_has_windows(&restatement->columns->comparison->metric->grid)) {
        return error_set(error, "--postgres repairs windows, and this metric has none; write its rows with "
                                "--rows, and load those");
    }
    struct postgres_script script = {out, {out}, restatement, restatement->columns};
    begin_script(&script, "A repair");
    write_settings(&script);
    bool ok = write_target(&script, error) && write_rows(&script, error) &&
              (restatement->forced || write_seen(&script, error));
    write_record(&script);
    write_views(&script);
    buffer_add_text(out, asset_find("harness/repair/postgres/repair.sql"));
    write_block(&script);
    return end_script(&script, ok, error);
}

bool postgres_script_undo(struct buffer *out, int64_t id, const char *approver, bool allows_trigger_deletes,
                          struct error *error)
{
    struct postgres_script script = {out, {out}};
    begin_script(&script, "The undo of a repair");
    buffer_printf(out, "%s\nCALL pg_temp.paritydrill_undo(%" PRId64 ", ",
                  asset_find("harness/repair/postgres/undo.sql"), id);
    postgres_add_literal(&script.text, span_of(approver));
    buffer_printf(out, ", %s);\n", allows_trigger_deletes ? "true" : "false");
    return end_script(&script, true, error);
}
